package state

import (
	"slices"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
)

// Access is a level of it, under Juju's name.
type Access string

// The levels on a model, on the controller, and on its cloud.
const (
	Read  Access = "read"
	Write Access = "write"
	Admin Access = "admin"

	Login     Access = "login"
	Superuser Access = "superuser"

	AddModel Access = "add-model"
)

var modelLevels = [...]Access{"", Read, Write, Admin}

func (a Access) rank() int { return slices.Index(modelLevels[:], a) }

// Covers reports whether one level on a model includes another.
func (a Access) Covers(other Access) bool { return other.rank() > 0 && a.rank() >= other.rank() }

// Grant is one user's access to one model.
type Grant struct {
	User   string `json:"user"`
	Model  string `json:"model"`
	Access Access `json:"access"`
}

func (g Grant) key() string       { return grantsOf(g.User) + g.Model }
func (g Grant) indexes() []string { return []string{grantsOn(g.Model) + g.User} }

func grantsOf(user string) string  { return "grant/" + user + "/" }
func grantsOn(model string) string { return "grant-by-model/" + model + "/" }

// Grants lists those on a model, by user.
func (c Controller) Grants(modelUUID string) []Grant { return list[Grant](c.s, grantsOn(modelUUID)) }

func (c Controller) granted(user, modelUUID string) Grant {
	grant := Grant{User: user, Model: modelUUID}
	stored, _ := get[Grant](c.s, grant.key())
	grant.Access = stored.Access
	return grant
}

// ModelAccess is what a user may do in a model. A superuser is an admin of all.
func (c Controller) ModelAccess(user User, modelUUID string) Access {
	if user.Superuser {
		return Admin
	}
	level := c.granted(user.Name, modelUUID).Access
	if c.takesSuperuser(modelUUID, level) {
		return Read // Its owner has been demoted.
	}
	return level
}

// takesSuperuser is true of changing the controller's own model. Its SSH keys and
// user data reach the machines that hold every secret.
func (c Controller) takesSuperuser(modelUUID string, level Access) bool {
	entry, _ := get[ModelEntry](c.s, ModelEntry{UUID: modelUUID}.key())
	return entry.Host != nil && level.Covers(Write)
}

// ControllerAccess is empty for a user whose login has been revoked.
func (u User) ControllerAccess() Access {
	switch {
	case u.Superuser:
		return Superuser
	case u.NoLogin:
		return ""
	}
	return Login
}

// Clients match the first three words.
func errAlreadyHas(level Access) error {
	return fault.New(errors.AlreadyExists, "user already has %q access or greater", level)
}

// SetModelAccess grants a level, or else revokes it and those above it.
func (tx ControllerTx) SetModelAccess(user, modelUUID string, level Access, granted bool) error {
	if level.rank() < 1 {
		return fault.New(errors.NotValid, "%.50q is not a level of access to a model; use read, write or admin", level)
	}
	if _, err := tx.Model(modelUUID); err != nil {
		return err
	}
	return tx.editUser(user, func(u *User) error {
		grant := tx.granted(user, modelUUID)
		switch has := grant.Access.Covers(level); {
		case granted && tx.takesSuperuser(modelUUID, level):
			return fault.New(errors.NotValid, "%s on the controller's own model would give the whole controller; grant read, or run `reeve grant %s superuser`", level, user)
		case granted && has:
			return errAlreadyHas(level)
		case granted:
			grant.Access = level
		case has:
			grant.Access = modelLevels[level.rank()-1]
			tx.cutOff(u)
		}
		if grant.Access == "" {
			tx.t.remove(grant.key())
		} else {
			tx.t.put(grant)
		}
		return nil
	})
}

// SetControllerAccess does the same for the controller and its one cloud.
func (tx ControllerTx) SetControllerAccess(user string, level Access, granted bool) error {
	return tx.editUser(user, func(u *User) error {
		was := *u
		switch level {
		case Login:
			u.NoLogin, u.Superuser = !granted, u.Superuser && granted
		case Superuser:
			u.Superuser, u.NoLogin = granted, u.NoLogin && !granted
		case AddModel:
			u.AddsModel = granted
		default:
			return fault.New(errors.NotValid, "%.50q is not a level of access to a controller; use login or superuser, or name a model", level)
		}
		if granted && *u == was {
			return errAlreadyHas(level)
		} else if *u != was && !granted {
			tx.cutOff(u)
		}
		return nil
	})
}

// pruneGrants drops those on models that have gone. They stay while the ledger
// speaks of the model, so that its users can see what it left in the cloud.
func (tx ControllerTx) pruneGrants() {
	remembered := map[string]bool{}
	for _, entry := range tx.Models() {
		remembered[entry.UUID] = true
	}
	for r := range scan[Resource](tx.s, string(Resources), "") {
		remembered[r.Model] = true
	}
	for _, grant := range list[Grant](tx.s, "grant/") {
		if !remembered[grant.Model] {
			tx.t.remove(grant.key())
		}
	}
}

// GrantedModels lists the UUIDs of those on which a user has a grant.
func (c Controller) GrantedModels(user string) (uuids []string) {
	for grant := range scan[Grant](c.s, grantsOf(user), "") {
		uuids = append(uuids, grant.Model)
	}
	return uuids
}
