package state

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/names"
)

// Users is the topic of all of them.
const Users Topic = "user/"

const (
	// InvitationLength is how long a user has to register.
	InvitationLength = 7 * 24 * time.Hour
	maxDisplayName   = 256
)

// User is someone who has an account.
type User struct {
	Name        string    `json:"name"`
	DisplayName string    `json:"display-name,omitempty"`
	CreatedBy   string    `json:"created-by,omitempty"`
	Created     time.Time `json:"created,omitzero"`
	LastLogin   time.Time `json:"last-login,omitzero"`
	Key
	Disabled bool `json:"disabled,omitempty"`

	// These three are the user's access to the controller and its cloud.
	NoLogin   bool `json:"no-login,omitempty"`
	Superuser bool `json:"superuser,omitempty"`
	AddsModel bool `json:"adds-model,omitempty"`

	// Generation changes whenever something is taken from the user, which ends the
	// connections made before, except the one that Spared names.
	Generation int    `json:"generation,omitempty"`
	Spared     string `json:"spared,omitempty"`
}

func (u User) key() string { return string(Users) + u.Name }

// Key is a user's way in: a password, or else an invitation to choose one.
type Key struct {
	PasswordHash string `json:"password-hash"`
	// Invitation is no secret. It gives one only with the controller's own key.
	Invitation   string    `json:"invitation,omitempty"`
	InvitedUntil time.Time `json:"invited-until,omitzero"`
}

// Active reports whether the user may log in.
func (u User) Active() bool { return u.PasswordHash != "" && !u.Disabled && !u.NoLogin }

// User looks a user up.
func (c Controller) User(name string) (User, bool) { return get[User](c.s, User{Name: name}.key()) }

// Users lists them by name.
func (c Controller) Users() []User { return list[User](c.s, string(Users)) }

// ErrNoUser says that there is none of that name.
func ErrNoUser(name string) error {
	return fault.New(fault.UserNotFound, "user %.100q not found; `reeve users --all` lists them", name)
}

// isUserName follows Juju's rule for a local user.
func isUserName(name string) bool {
	const inner = ".+-"
	return len(name) >= 2 && len(name) <= names.MaxLength && strings.Trim(name, inner) == name &&
		strings.Trim(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"+inner) == ""
}

// AddUser adds one who may log in, and do nothing else.
func (tx ControllerTx) AddUser(name, displayName, by string, key Key) error {
	switch {
	case strings.Contains(name, "@"):
		return fault.New(errors.NotSupported, "external users such as %.100q are not supported; use a name with no @", name)
	case !isUserName(name):
		return fault.New(errors.NotValid, "%.100q is not a valid user name; use 2 to %d letters and digits, with any of .+- between them", name, names.MaxLength)
	case len(displayName) > maxDisplayName:
		return fault.New(errors.NotValid, "the display name is longer than the limit of %d bytes; shorten it", maxDisplayName)
	}
	for _, other := range tx.Users() {
		if strings.EqualFold(other.Name, name) {
			return fault.New(errors.AlreadyExists, "user %q already exists; choose another name", other.Name)
		}
	}
	user := User{Name: name, DisplayName: displayName, CreatedBy: by, Created: tx.t.now, Key: tx.dated(key)}
	tx.cutOff(&user) // From any earlier user of that name.
	tx.t.put(user)
	return nil
}

func (tx ControllerTx) dated(key Key) Key {
	if key.Invitation != "" {
		key.InvitedUntil = tx.t.now.Add(InvitationLength)
	}
	return key
}

func (tx ControllerTx) cutOff(u *User) { u.Generation, u.Spared = tx.t.next("user-generation", 1), "" }

// Spare lets one connection outlast the change that it has just made to its own user.
func (tx ControllerTx) Spare(name, connection string) {
	if user, ok := tx.User(name); ok {
		user.Spared = connection
		tx.t.put(user)
	}
}

func (tx ControllerTx) editUser(name string, edit func(*User) error) error {
	user, ok := tx.User(name)
	if !ok {
		return ErrNoUser(name)
	}
	if err := edit(&user); err != nil {
		return err
	}
	inCharge := func(u User) bool { return u.Superuser && u.Active() }
	if was, _ := tx.User(name); inCharge(was) && !inCharge(user) &&
		!slices.ContainsFunc(tx.Users(), func(u User) bool { return u.Name != name && inCharge(u) }) {
		return fault.New(errors.NotValid, "%s is the last superuser who can log in; make another first, with `reeve grant USER superuser`", name)
	}
	tx.t.put(user)
	return nil
}

// SetKey replaces a user's password or invitation.
func (tx ControllerTx) SetKey(name string, key Key) error {
	return tx.editUser(name, func(u *User) error {
		u.Key = tx.dated(key)
		tx.cutOff(u)
		return nil
	})
}

// Register spends an invitation on a password.
func (tx ControllerTx) Register(name, invitation, passwordHash string) error {
	switch user, _ := tx.User(name); {
	case invitation == "" || user.Invitation != invitation || tx.t.now.After(user.InvitedUntil):
		return ErrNotInvited()
	case user.Disabled || user.NoLogin:
		return fault.New(errors.Unauthorized, "user %s may not log in; ask a superuser to allow it", name)
	}
	return tx.SetKey(name, Key{PasswordHash: passwordHash})
}

// ErrNotInvited is the one answer to every token that does not work.
func ErrNotInvited() error {
	return fault.New(errors.Unauthorized, "the token is wrong, used or expired; ask a superuser for another, from `reeve change-user-password USER --reset`")
}

// SetDisabled stops a user from logging in, or allows it again. Grants stay.
func (tx ControllerTx) SetDisabled(name string, disabled bool) error {
	return tx.editUser(name, func(u *User) error {
		if u.Disabled = disabled; disabled {
			tx.cutOff(u)
		}
		return nil
	})
}

// NoteLogin records that a user has just logged in.
func (tx ControllerTx) NoteLogin(name string) {
	if user, ok := tx.User(name); ok {
		user.LastLogin = tx.t.now
		tx.t.put(user)
	}
}

// RemoveUser leaves nothing for a later user of the same name to inherit.
func (tx ControllerTx) RemoveUser(name string) error {
	for _, entry := range tx.Models() {
		if entry.Owner == name || entry.Credential.Owner == name {
			return fault.New(errors.NotValid, "cannot remove user %s, who owns model %s or its credential; destroy the model first, or use `reeve disable-user %[1]s`", name, entry.Label())
		}
	}
	if err := tx.SetDisabled(name, true); err != nil {
		return err
	}
	for _, grant := range list[Grant](tx.s, grantsOf(name)) {
		tx.t.remove(grant.key())
	}
	for _, credential := range tx.Credentials(name) {
		tx.t.remove(credential.key())
	}
	tx.t.remove(User{Name: name}.key())
	return nil
}

// Readers reads the users who can read a model, for a controller that has loaded no scope.
func (db *DB) Readers(ctx context.Context, modelUUID string) ([]User, error) {
	users, errUsers := readStored[User](ctx, db, "user")
	grants, errGrants := readStored[Grant](ctx, db, "grant")
	return slices.DeleteFunc(users, func(u User) bool {
		return !u.Superuser && !slices.ContainsFunc(grants, func(g Grant) bool { return g.User == u.Name && g.Model == modelUUID })
	}), cmp.Or(errUsers, errGrants)
}

// readStored reads the controller's records of one kind.
func readStored[R record](ctx context.Context, db *DB, kind string) ([]R, error) {
	cursor, err := db.records.Find(ctx, under(controllerScope+"/"+kind))
	if err != nil {
		return nil, unavailable(err)
	}
	var docs []recordDoc
	if err := cursor.All(ctx, &docs); err != nil {
		return nil, unavailable(err)
	}
	records := make([]R, len(docs))
	for i, doc := range docs {
		if err := json.Unmarshal([]byte(doc.JSON), &records[i]); err != nil {
			return nil, err
		}
	}
	return records, nil
}
