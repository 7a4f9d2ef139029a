package apiserver

import (
	"cmp"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/state"
)

func parseAccessChange(change params.AccessChange) (user string, granted bool, err error) {
	if user, err = parseUser(change.UserTag); change.Action != "grant" && change.Action != "revoke" {
		err = fault.New(errors.NotValid, "%.50q is not an action; use grant or revoke", change.Action)
	}
	return user, change.Action == "grant", err
}

func (c *call) modifyControllerAccess(args params.Changes[params.AccessChange]) (params.ErrorResults, error) {
	return c.changeUsers(len(args.Changes), func(tx state.ControllerTx, i int) error {
		user, granted, err := parseAccessChange(args.Changes[i])
		return cmp.Or(err, tx.SetControllerAccess(user, state.Access(args.Changes[i].Access), granted))
	})
}

func (c *call) modifyModelAccess(args params.ModelAccessChanges) (params.ErrorResults, error) {
	return c.changeUsers(len(args.Changes), func(tx state.ControllerTx, i int) error {
		change := args.Changes[i]
		user, granted, err := parseAccessChange(change.AccessChange)
		uuid, errTag := names.Model.Parse(change.ModelTag)
		return cmp.Or(err, errTag, tx.SetModelAccess(user, uuid, state.Access(change.Access), granted))
	})
}

func (c *call) modifyCloudAccess(args params.Changes[params.CloudAccessChange]) (params.ErrorResults, error) {
	return c.changeUsers(len(args.Changes), func(tx state.ControllerTx, i int) error {
		change := args.Changes[i]
		if state.Access(change.Access) != state.AddModel {
			return fault.New(errors.NotSupported, "%.50q access to a cloud is not supported; use add-model, or make the user a superuser", change.Access)
		}
		user, granted, err := parseAccessChange(change.AccessChange)
		cloud, errTag := names.Cloud.Parse(change.CloudTag)
		return cmp.Or(err, errTag, c.checkCloudName(cloud), tx.SetControllerAccess(user, state.AddModel, granted))
	})
}

func (c *call) getControllerAccess(args params.UserTags) (params.Results[params.Result[params.UserAccess]], error) {
	return describeEach(args, names.User, func(name string) (params.UserAccess, error) {
		user, err := c.visibleUser(name)
		return params.UserAccess{UserTag: names.User.Tag(user.Name), Access: string(user.ControllerAccess())}, err
	}), nil
}

func (c *call) getModelUsers(args params.Entities) (params.Results[params.Result[params.ModelUser]], error) {
	results := []params.Result[params.ModelUser]{}
	for _, uuid := range modelsNamed(args.ModelTags()) {
		if _, err := c.id.view.Model(uuid); err != nil {
			results = append(results, params.Result[params.ModelUser]{Error: params.NewError(err)})
			continue
		}
		for _, user := range c.usersOf(uuid) {
			results = append(results, params.Result[params.ModelUser]{Result: &user})
		}
	}
	return params.Results[params.Result[params.ModelUser]]{Results: results}, nil
}

// usersOf lists who has been granted a model. Only its admins see more than themselves.
func (c *call) usersOf(uuid string) []params.ModelUser {
	users := []params.ModelUser{}
	for _, grant := range c.id.view.Grants(uuid) {
		if user, _ := c.id.view.User(grant.User); user.Name == c.id.user.Name || c.id.mayOn(uuid, state.Admin) {
			users = append(users, params.ModelUser{
				ModelTag: names.Model.Tag(uuid), User: user.Name, DisplayName: cmp.Or(user.DisplayName, user.Name), Access: string(grant.Access),
			})
		}
	}
	return users
}

// checkMayFollow is for a call that may also be about a model that has just gone,
// and its grants with it.
func (c *call) checkMayFollow(uuid string) error {
	if _, gone := c.id.view.Model(uuid); (gone == nil || uuid == "") && !c.id.mayOn(uuid, state.Read) {
		return errDenied()
	}
	return nil
}
