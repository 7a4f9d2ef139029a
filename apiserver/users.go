package apiserver

import (
	"cmp"
	"crypto/rand"
	"strings"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/state"
)

// maxUserItems bounds the hashing that one call can ask for.
const maxUserItems = 1000

func parseUser(tag string) (string, error) {
	return names.User.Parse(strings.TrimSuffix(tag, "@local"))
}

// changeUsers applies f to each of n items. By its return, whoever has lost
// something has been disconnected.
func (c *call) changeUsers(n int, f func(tx state.ControllerTx, i int) error) (params.ErrorResults, error) {
	defer c.reviewUsers()
	return changeController(c, func(tx state.ControllerTx) (params.ErrorResults, error) {
		// Or a call under way could undo the change that cut its caller off.
		before, _ := tx.User(c.id.user.Name)
		if !c.id.stands(before) {
			return params.ErrorResults{}, errDenied()
		}
		results := make([]params.ErrorResult, n)
		for i := range n {
			results[i].Error = params.NewError(tx.Try(func(tx state.ControllerTx) error {
				if err := f(tx, i); err != nil {
					return err
				} else if caller, _ := tx.User(before.Name); !caller.Active() {
					return fault.New(errors.NotValid, "that would shut you out yourself; have another superuser do it")
				}
				return nil
			}))
		}
		if after, _ := tx.User(before.Name); after.Generation != before.Generation {
			tx.Spare(before.Name, c.id.connection)
		}
		return params.ErrorResults{Results: results}, nil
	})
}

func (c *call) changeTagged(args params.UserTags, f func(tx state.ControllerTx, name string) error) (params.ErrorResults, error) {
	return c.changeUsers(len(args.Entities), func(tx state.ControllerTx, i int) error {
		name, err := parseUser(args.Entities[i].Tag)
		if err != nil {
			return err
		}
		return f(tx, name)
	})
}

// newKey is a password's hash, or why it has none.
type newKey struct {
	state.Key
	err error
}

// makeKeys does the slow part of a change beforehand.
func makeKeys[T any](items []T, key func(T) (state.Key, error)) ([]newKey, error) {
	if len(items) > maxUserItems {
		return nil, fault.New(errors.QuotaLimitExceeded, "one call can be about %d users at most; make several", maxUserItems)
	}
	keys := make([]newKey, len(items))
	for i, item := range items {
		keys[i].Key, keys[i].err = key(item)
	}
	return keys, nil
}

func (c *call) passwordKey(password string) (state.Key, error) {
	hash, err := c.passwords.Hash(c.ctx, password)
	return state.Key{PasswordHash: hash}, err
}

func (c *call) addUsers(args params.AddUsersArgs) (params.Results[params.Invited], error) {
	keys, err := makeKeys(args.Users, func(u params.NewUser) (state.Key, error) {
		if u.Password == "" {
			return state.Key{Invitation: rand.Text()}, nil
		}
		return c.passwordKey(u.Password)
	})
	if err != nil {
		return params.Results[params.Invited]{}, err
	}
	outcomes, err := c.changeUsers(len(keys), func(tx state.ControllerTx, i int) error {
		return cmp.Or(keys[i].err, tx.AddUser(args.Users[i].Name, args.Users[i].DisplayName, c.id.user.Name, keys[i].Key))
	})
	return c.invited(outcomes, err, func(i int) string { return names.User.Tag(args.Users[i].Name) })
}

func (c *call) resetPasswords(args params.UserTags) (params.Results[params.Invited], error) {
	outcomes, err := c.changeTagged(args, func(tx state.ControllerTx, name string) error {
		return tx.SetKey(name, state.Key{Invitation: rand.Text()})
	})
	return c.invited(outcomes, err, func(i int) string { return args.Entities[i].Tag })
}

// invited adds the secret keys after the change, whose answer is stored.
func (c *call) invited(outcomes params.ErrorResults, err error, tag func(int) string) (result params.Results[params.Invited], _ error) {
	if err != nil {
		return result, err
	}
	controller, err := c.controller(c.ctx)
	if err != nil {
		return result, errors.WithType(err, state.ErrInDoubt)
	}
	result.Results = make([]params.Invited, len(outcomes.Results))
	for i, outcome := range outcomes.Results {
		item := &result.Results[i]
		if item.Error = outcome.Error; item.Error == nil {
			name, _ := parseUser(tag(i))
			user, _ := controller.Snapshot().User(name)
			item.Tag, item.SecretKey = tag(i), c.invitationKey(user)
		}
	}
	return result, nil
}

func (c *call) setPasswords(args params.Changes[params.NewPassword]) (params.ErrorResults, error) {
	keys, err := makeKeys(args.Changes, func(change params.NewPassword) (state.Key, error) {
		if name, _ := parseUser(change.Tag); !c.id.actsFor(name) {
			return state.Key{}, errDenied()
		}
		return c.passwordKey(change.Password)
	})
	if err != nil {
		return params.ErrorResults{}, err
	}
	return c.changeUsers(len(keys), func(tx state.ControllerTx, i int) error {
		name, err := parseUser(args.Changes[i].Tag)
		return cmp.Or(keys[i].err, err, tx.SetKey(name, keys[i].Key))
	})
}

func (c *call) disableUsers(args params.UserTags) (params.ErrorResults, error) {
	return c.changeTagged(args, func(tx state.ControllerTx, name string) error { return tx.SetDisabled(name, true) })
}

func (c *call) enableUsers(args params.UserTags) (params.ErrorResults, error) {
	return c.changeTagged(args, func(tx state.ControllerTx, name string) error { return tx.SetDisabled(name, false) })
}

func (c *call) removeUsers(args params.UserTags) (params.ErrorResults, error) {
	return c.changeTagged(args, state.ControllerTx.RemoveUser)
}

// visibleUser answers alike for one who is missing and one who is hidden, as clients expect.
func (c *call) visibleUser(name string) (state.User, error) {
	user, ok := c.id.view.User(strings.TrimSuffix(name, "@local"))
	if !ok || !c.id.actsFor(user.Name) {
		return state.User{}, errDenied()
	}
	return user, nil
}

func (c *call) getUsers(args params.GetUsersArgs) (params.Results[params.Result[params.User]], error) {
	if len(args.Entities) == 0 {
		for _, user := range c.id.view.Users() {
			if c.id.actsFor(user.Name) && (args.IncludeDisabled || !user.Disabled) {
				args.Entities = append(args.Entities, params.Entity{Tag: names.User.Tag(user.Name)})
			}
		}
	}
	return describeEach(params.Entities{Entities: args.Entities}, names.User, func(name string) (params.User, error) {
		u, err := c.visibleUser(name)
		return params.User{
			Name: u.Name, DisplayName: u.DisplayName, Access: string(u.ControllerAccess()),
			CreatedBy: u.CreatedBy, Created: u.Created, LastConnection: u.LastLogin, Disabled: u.Disabled,
		}, err
	}), nil
}
