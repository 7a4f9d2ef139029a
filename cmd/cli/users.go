package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/reeve-project/reeve/cmd/cli/display"
	"github.com/reeve-project/reeve/internal/invitation"
	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/rpc"
)

func (a *app) userCommands() []*cobra.Command {
	return slices.Concat([]*cobra.Command{
		a.addUserCommand(), a.registerCommand(), a.loginCommand(), a.logoutCommand(), a.whoamiCommand(),
		a.usersCommand(), a.showUserCommand(), a.changePasswordCommand(),
		a.switchUserCommand("disable", "Stop a user from logging in, and end their connections", params.DisableUsers),
		a.switchUserCommand("enable", "Let a disabled user log in again", params.EnableUsers),
		a.removeUserCommand(), a.auditLogCommand(),
	}, a.grantCommands(), a.blockCommands())
}

func userTags(name string) params.UserTags {
	return params.UserTags{Entities: []params.Entity{{Tag: names.User.Tag(name)}}}
}

func (a *app) addUserCommand() *cobra.Command {
	return a.runOnController(&cobra.Command{
		Use:     "add-user NAME [DISPLAY-NAME]",
		Short:   "Add a user, and print the command with which they register",
		Example: "  reeve add-user bob 'Bob Brown'\n  reeve grant bob write web",
		Args:    between(1, 2),
	}, func(ctx context.Context, c *controller, args []string) error {
		reply, err := rpc.Call(ctx, c.api, params.AddUsers, params.AddUsersArgs{Users: []params.NewUser{{Name: args[0], DisplayName: first(args[1:])}}})
		if err != nil {
			return err
		}
		return a.showInvitation(c, args[0], reply, "Added user %[1]q, who can use no model until `reeve grant %[1]s LEVEL MODEL`.")
	})
}

func (a *app) showInvitation(c *controller, user string, reply params.Results[params.Invited], news string) error {
	if len(reply.Results) != 1 {
		return errors.New("the controller gave no result")
	} else if err := reply.Results[0].Error; err != nil {
		return err
	}
	token, err := invitation.Token{User: user, Addresses: c.Endpoints, Key: reply.Results[0].SecretKey, Controller: c.Name}.Encode()
	if err != nil {
		return err
	}
	a.infof(news, user)
	a.infof("Send them this command in private. It works once, within 7 days.")
	_, err = fmt.Fprintln(a.stdout, "reeve register", token)
	return err
}

func (a *app) switchUserCommand(verb, short string, method params.Method[params.UserTags, params.ErrorResults]) *cobra.Command {
	return a.runOnController(&cobra.Command{Use: verb + "-user NAME", Short: short, Example: "  reeve " + verb + "-user bob", Args: between(1, 1)},
		func(ctx context.Context, c *controller, args []string) error {
			err := bulkError(rpc.Call(ctx, c.api, method, userTags(args[0])))
			if err == nil {
				a.infof("User %q is %sd.", args[0], verb)
			}
			return err
		})
}

func (a *app) removeUserCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "remove-user NAME", Short: "Remove a user, with their grants and credentials", Args: between(1, 1),
		Example: "  reeve remove-user bob",
	}
	var noPrompt bool
	cmd.Flags().BoolVar(&noPrompt, "no-prompt", false, "do not ask")
	cmd.Flags().BoolVarP(&noPrompt, "yes", "y", false, "the same as --no-prompt")
	return a.runOnController(cmd, func(ctx context.Context, c *controller, args []string) error {
		if !noPrompt {
			if err := a.confirm(ctx, fmt.Sprintf("This removes user %q from controller %q, with their grants and credentials.", args[0], c.Name)); err != nil {
				return err
			}
		}
		err := bulkError(rpc.Call(ctx, c.api, params.RemoveUsers, userTags(args[0])))
		if err == nil {
			a.infof("User %q is removed.", args[0])
		}
		return err
	})
}

// userEntry has Juju's keys.
type userEntry struct {
	Name           string `json:"user-name" yaml:"user-name"`
	DisplayName    string `json:"display-name,omitempty" yaml:"display-name,omitempty"`
	Access         string `json:"access" yaml:"access"`
	Created        string `json:"date-created,omitempty" yaml:"date-created,omitempty"`
	LastConnection string `json:"last-connection,omitempty" yaml:"last-connection,omitempty"`
	Disabled       bool   `json:"disabled,omitempty" yaml:"disabled,omitempty"`
}

func newUserEntry(u params.User) userEntry {
	stamp := func(t time.Time) string {
		if t.IsZero() {
			return ""
		}
		return t.UTC().Format(time.RFC3339)
	}
	return userEntry{u.Name, u.DisplayName, u.Access, stamp(u.Created), cmp.Or(stamp(u.LastConnection), "never connected"), u.Disabled}
}

// usersOf gathers the items of a reply, or fails with the first that did.
func usersOf[T any](reply params.Results[params.Result[T]], err error, convert func(T) userEntry) ([]userEntry, error) {
	users := []userEntry{}
	for _, item := range reply.Results {
		if item.Error != nil {
			return nil, item.Error
		} else if item.Result != nil {
			users = append(users, convert(*item.Result))
		}
	}
	return users, err
}

func (c *controller) user(ctx context.Context, name string) (userEntry, error) {
	reply, err := rpc.Call(ctx, c.api, params.GetUsers, params.GetUsersArgs{Entities: userTags(name).Entities, IncludeDisabled: true})
	if err != nil {
		return userEntry{}, err
	}
	users, err := usersOf(reply, nil, newUserEntry)
	if err != nil || len(users) != 1 {
		return userEntry{}, refusef(errors.NotFound, "there is no user %.80q whom you may see; `reeve users --all` lists them", name)
	}
	return users[0], nil
}

func (a *app) usersCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "users [MODEL]", Aliases: []string{"list-users"}, Short: "List a controller's users, or a model's", Args: between(0, 1),
		Example: "  reeve users --all\n  reeve users shop",
	}
	out := a.outputFlags(cmd, formatTabular, formatJSON, formatYAML)
	all := cmd.Flags().Bool("all", false, "include disabled users")
	acceptFlag(cmd.Flags(), "exact-time", "")
	return a.runOnController(cmd, func(ctx context.Context, c *controller, args []string) error {
		users, err := c.users(ctx, first(args), *all)
		if err != nil {
			return err
		}
		return out.write(users, func() string {
			t := display.NewTable("Name", "Display name", "Access", "Created", "Last connection", "Notes")
			for _, u := range users {
				var notes string
				if u.Disabled {
					notes = "disabled"
				}
				t.Row(starred(u.Name, u.Name == c.User), u.DisplayName, cmp.Or(u.Access, "none"), u.Created, u.LastConnection, notes)
			}
			return t.Render(out.color())
		})
	})
}

func (c *controller) users(ctx context.Context, model string, withDisabled bool) ([]userEntry, error) {
	if model == "" {
		reply, err := rpc.Call(ctx, c.api, params.GetUsers, params.GetUsersArgs{IncludeDisabled: withDisabled})
		return usersOf(reply, err, newUserEntry)
	}
	m, err := c.findModel(ctx, model)
	if err != nil {
		return nil, err
	}
	reply, err := rpc.Call(ctx, c.api, params.GetModelUsers, params.Entities{Entities: []params.Entity{{Tag: names.Model.Tag(m.UUID)}}})
	return usersOf(reply, err, func(u params.ModelUser) userEntry {
		return userEntry{Name: u.User, DisplayName: u.DisplayName, Access: u.Access}
	})
}

func (a *app) showUserCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "show-user [NAME]", Short: "Show a user; by default, yourself", Args: between(0, 1),
		Example: "  reeve show-user bob",
	}
	out := a.outputFlags(cmd, formatYAML, formatJSON)
	acceptFlag(cmd.Flags(), "exact-time", "")
	return a.runOnController(cmd, func(ctx context.Context, c *controller, args []string) error {
		user, err := c.user(ctx, cmp.Or(first(args), c.User))
		if err != nil {
			return err
		}
		return out.write(user, nil)
	})
}
