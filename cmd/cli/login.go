package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/reeve-project/reeve/cmd/cli/display"
	"github.com/reeve-project/reeve/internal/api"
	"github.com/reeve-project/reeve/internal/clientstore"
	"github.com/reeve-project/reeve/internal/invitation"
	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/rpc"
	"github.com/reeve-project/reeve/internal/secret"
	"github.com/reeve-project/reeve/internal/version"
)

func (a *app) registerCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "register TOKEN",
		Short:   "Choose a password for a controller that you have been added to",
		Long:    "Choose a password, and record the controller in this client's files. The token comes from `reeve add-user`.",
		Example: "  reeve register \"$TOKEN\" --name prod",
		Args:    between(1, 1),
	}
	name := cmd.Flags().String("name", "", "what this client is to call the `controller`; by default, what the token does")
	replace := cmd.Flags().Bool("replace", false, "replace the login that this client has for the same controller")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		token, err := invitation.Parse(args[0])
		if err != nil {
			return err
		}
		store, err := clientstore.Open()
		if err != nil {
			return err
		}
		// All that can be refused is, before the token is spent.
		record := clientstore.Controller{Name: cmp.Or(*name, token.Controller), Endpoints: token.Addresses, AgentVersion: version.Juju}
		if !names.IsModel(strings.NewReplacer("_", "-", ".", "-").Replace(strings.ToLower(record.Name))) {
			return usagef("%.80q cannot name a controller; choose a name with --name", record.Name)
		}
		known, err := store.Controller(record.Name)
		isKnown, inToken := err == nil, func(address string) bool { return slices.Contains(token.Addresses, address) }
		switch {
		case !isKnown && !errors.Is(err, errors.NotFound):
			return err
		case isKnown && (!*replace || !slices.ContainsFunc(known.Endpoints, inToken)):
			return errors.Errorf("this client has a controller %q already; choose another name with --name or, if it is the same one, use --replace", record.Name)
		case isKnown:
			if err := checkPasswordKnown(known); err != nil {
				return err
			}
		}
		password, err := a.askNewPassword(ctx, token.User, false)
		if err != nil {
			return err
		}
		welcome, err := api.Register(ctx, token, password)
		if err != nil {
			return err
		}
		record.UUID, record.CACert, record.User, record.Password = welcome.ControllerUUID, welcome.CACert, token.User, password
		if !isKnown {
			err = store.Add(record)
		}
		c := &controller{Controller: record, store: store, api: api.NewClient(record.APIInfo(""))}
		defer func() { c.api.Close() }()
		if err = cmp.Or(err, store.Select(record, "")); err != nil {
			return fmt.Errorf("your password is set, but the controller was not recorded: %w", err)
		}
		return a.logIn(ctx, c, token.User, password)
	}
	return cmd
}

// logIn records a login once it has worked, with what the user can see.
func (a *app) logIn(ctx context.Context, c *controller, user, password string) error {
	a.accounts = "" // This password was typed.
	c.api.Close()
	c.User, c.Password = user, password
	c.api = api.NewClient(c.APIInfo(""))
	me, err := c.user(ctx, user)
	if err != nil {
		return err
	}
	clouds, err := rpc.Call(ctx, c.api, params.ListClouds, params.None{})
	if err != nil {
		return err
	}
	err = c.update(func(latest *clientstore.Controller) {
		latest.User, latest.Password, latest.Access = me.Name, password, me.Access
		for tag, cloud := range clouds.Clouds {
			if name, _ := names.Cloud.Parse(tag); latest.Cloud == "" && len(cloud.Regions) > 0 {
				latest.Cloud, latest.CloudType, latest.Region = name, cloud.Type, cloud.Regions[0].Name
			}
		}
	})
	if err != nil {
		return err
	}
	// python-libjuju cannot add a model without this key.
	if _, err := c.store.SSHKey(); err != nil {
		return err
	}
	models, err := c.listModels(ctx)
	if err != nil {
		return err
	}
	a.infof("You are logged in to controller %q as %s, and can see %s.", c.Name, me.Name, count(len(models), "model"))
	return c.update(func(latest *clientstore.Controller) {
		if latest.Models[latest.CurrentModel] == "" {
			if latest.CurrentModel = ""; len(models) == 1 {
				latest.CurrentModel = qualifiedName(models[0].ModelDetails)
			}
		}
	})
}

// checkPasswordKnown refuses to forget the one that bootstrap made up.
func checkPasswordKnown(c clientstore.Controller) error {
	if c.User == "admin" && len(c.Password) == len(secret.New()) && strings.Trim(c.Password, "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567") == "" {
		return errors.New("this client may have the only copy of admin's password; first choose one with `reeve change-user-password`, or forget it with `reeve logout --force`")
	}
	return nil
}

func (a *app) loginCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "login",
		Short:   "Log in to a controller that this client knows",
		Long:    "Log in, and keep the password in accounts.yaml. It is read from the terminal, or else is the first line of the standard input.",
		Example: "  reeve login -u bob\n  reeve login -u bob --no-prompt <password.txt",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return unsupportedf("logging in by address is not supported; name a known controller with -c, or use `reeve register`")
			}
			return nil
		},
	}
	user := cmd.Flags().StringP("user", "u", "", "the `user` to log in as")
	noPrompt := cmd.Flags().Bool("no-prompt", false, "read the password without asking for it")
	return a.runOnController(cmd, func(ctx context.Context, c *controller, _ []string) (err error) {
		name := cmp.Or(*user, c.User)
		if name == "" && !*noPrompt {
			name, err = a.askLine(ctx, "User: ", false)
		}
		if err != nil || name == "" {
			return cmp.Or(err, usagef("name the user, with --user"))
		}
		if name != c.User {
			if err := checkPasswordKnown(c.Controller); err != nil {
				return err
			}
		}
		password, err := a.askPassword(ctx, fmt.Sprintf("Password for %s on %s: ", name, c.Name), *noPrompt)
		if err != nil {
			return err
		}
		return a.logIn(ctx, c, name, password)
	})
}

func (a *app) logoutCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "logout", Short: "Forget your password for a controller", Args: between(0, 0),
		Example: "  reeve logout",
	}
	force := cmd.Flags().Bool("force", false, "forget even the password that bootstrap made up")
	return a.runOnController(cmd, func(_ context.Context, c *controller, _ []string) error {
		if err := checkPasswordKnown(c.Controller); err != nil && !*force {
			return err
		}
		err := c.store.LogOut(c.Controller)
		if err == nil {
			a.infof("You are logged out of controller %q.", c.Name)
		}
		return err
	})
}

func (a *app) whoamiCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "whoami", Short: "Show the current controller, model and user", Args: between(0, 0),
		Example: "  reeve whoami",
	}
	out := a.outputFlags(cmd, formatTabular, formatJSON, formatYAML)
	return a.runOnController(cmd, func(_ context.Context, c *controller, _ []string) error {
		if c.User == "" {
			return errors.Errorf("you are not logged in to controller %q; run `reeve login`", c.Name)
		}
		doc := struct {
			Controller string `json:"controller" yaml:"controller"`
			Model      string `json:"model,omitempty" yaml:"model,omitempty"`
			User       string `json:"user" yaml:"user"`
		}{c.Name, c.shorten(c.CurrentModel), c.User}
		return out.write(doc, func() string {
			return display.Text(fmt.Sprintf("Controller:  %s\nModel:       %s\nUser:        %s\n", doc.Controller, cmp.Or(doc.Model, "-"), doc.User))
		})
	})
}

func (a *app) changePasswordCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "change-user-password [NAME]",
		Short:   "Change a user's password; by default, your own",
		Long:    "Change a password, which ends that user's other connections. Only a superuser can change another's.",
		Example: "  reeve change-user-password\n  reeve change-user-password bob --reset",
		Args:    between(0, 1),
	}
	reset := cmd.Flags().Bool("reset", false, "remove the password, and print a command with which the user chooses another")
	noPrompt := cmd.Flags().Bool("no-prompt", false, "read the password once, without asking for it")
	return a.runOnController(cmd, func(ctx context.Context, c *controller, args []string) error {
		name := cmp.Or(first(args), c.User)
		if *reset {
			reply, err := rpc.Call(ctx, c.api, params.ResetPasswords, userTags(name))
			if err != nil {
				return err
			}
			return a.showInvitation(c, name, reply, "The password of user %q is removed.")
		}
		me, err := c.user(ctx, name)
		if err != nil {
			return err
		}
		password, err := a.askNewPassword(ctx, name, *noPrompt)
		if err != nil {
			return err
		}
		change := params.Changes[params.NewPassword]{Changes: []params.NewPassword{{Tag: names.User.Tag(name), Password: password}}}
		if err := bulkError(rpc.Call(ctx, c.api, params.SetPasswords, change)); err != nil {
			return err
		}
		a.infof("The password of user %q is changed.", name)
		if me.Name != c.User {
			return nil
		}
		return errors.Annotate(c.update(func(latest *clientstore.Controller) { latest.Password = password }), "cannot record it; mend that, then run `reeve login`")
	})
}
