package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/reeve-project/reeve/internal/clientstore"
	"github.com/reeve-project/reeve/internal/cloud"
	"github.com/reeve-project/reeve/internal/fault"
)

func (a *app) cloudCommands() []*cobra.Command {
	return []*cobra.Command{
		a.autoloadCredentialsCommand(),
		a.cloudsCommand(), a.showCloudCommand(), a.regionsCommand(),
		a.addCloudCommand(), a.updateCloudCommand(), a.removeCloudCommand(), a.defaultRegionCommand(),
		a.credentialsCommand(), a.addCredentialCommand(), a.updateCredentialCommand(), a.removeCredentialCommand(), a.defaultCredentialCommand(),
	}
}

func (a *app) addCloudCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "add-cloud [CLOUD [FILE]]",
		Short: "Add a cloud from a file",
		Long: `Add a cloud from a file. Its type is lxd, maas, openstack or manual.
The name may be left out if the file has only one. A file looks like this:

  clouds:
    lab:
      type: maas
      endpoint: http://maas.example:5240/MAAS

For OpenStack, autoload-credentials needs no such file.`,
		Example: "  reeve add-cloud lab --file clouds.yaml",
		Args:    between(0, 2),
	}
	file := fileFlag(cmd, "the cloud")
	acceptFlag(cmd.Flags(), "force", "") // Juju's lets a controller mix types of cloud.
	return a.scoped(cmd, func(ctx context.Context, s *scope, args []string) error {
		if len(args) == 2 && *file != "" {
			return usagef("give the file either as an argument or with --file")
		} else if len(args) == 2 {
			*file = args[1]
		}
		def, err := s.store.Cloud(first(args))
		if *file != "" {
			def, err = a.readCloud(*file, first(args))
		} else if s.controller == nil || len(args) == 0 {
			err = usagef("give the cloud's definition with --file; `reeve help add-cloud` shows one")
		}
		if err == nil && s.controller != nil {
			err = a.addOtherCloud(ctx, s, def)
		}
		if err != nil || !s.client {
			return err
		}
		var had bool
		err = s.store.ChangeClouds(func(f *cloud.CloudsFile) error {
			var old cloud.Cloud
			if old, had = f.Cloud(def.Name); had && !old.Same(def) {
				return fault.New(errors.AlreadyExists, "cloud %q already exists; replace it with `reeve update-cloud %s --file %s`", def.Name, def.Name, *file)
			}
			f.Put(def)
			return nil
		})
		switch {
		case err != nil:
			return err
		case had:
			a.infof("Cloud %q is there already, and is the same.", def.Name)
		default:
			a.infof("Added cloud %q.", def.Name)
		}
		if _, err := s.store.Credential(def.Name, ""); errors.Is(err, errors.NotFound) {
			a.infof("Next, add a credential with `reeve add-credential %s --file FILE`.", def.Name)
		} else if err == nil {
			a.infof("Start a controller with `reeve bootstrap %s`.", def.Name)
		}
		return nil
	})
}

// readCloud returns a checked definition: the one of that name, or the only one.
func (a *app) readCloud(path, name string) (cloud.Cloud, error) {
	f, err := parseFile(a, path, cloud.ParseClouds)
	if err != nil {
		return cloud.Cloud{}, err
	}
	all := f.Names()
	if name == "" && len(all) > 1 {
		return cloud.Cloud{}, usagef("%s has several clouds; name one of %.200s", path, strings.Join(all, ", "))
	}
	def, ok := f.Cloud(cmp.Or(name, all[0]))
	if !ok {
		return def, fault.New(errors.NotFound, "%s has no cloud %.64q; it has %.200s", path, name, strings.Join(all, ", "))
	}
	notes, err := def.Check()
	if err != nil {
		return def, errors.Annotatef(err, "cannot use %s", path)
	}
	for _, note := range notes {
		a.warnf("%s", note)
	}
	settings := map[string]string{}
	for _, r := range def.AllRegions() {
		maps.Copy(settings, def.Settings(r.Name))
	}
	// Those that are not a model's are for bootstrap to judge.
	maps.DeleteFunc(settings, func(key, _ string) bool { return strings.HasPrefix(key, "bootstrap-") || key == "api-port" })
	a.warnOfUnknownKeys(settings)
	if len(def.AuthTypes) == 0 {
		def.AuthTypes = cloud.AuthTypes(def.Type)
	}
	return def, nil
}

func (a *app) updateCloudCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "update-cloud CLOUD",
		Short: "Replace a cloud's definition",
		Long: `Replace a cloud's definition. With neither --client nor --controller, that is the client's,
and also the current controller's if it is on that cloud.
With no file, the controller is given the client's definition.`,
		Example: "  reeve update-cloud lab --file clouds.yaml\n  reeve update-cloud lab --controller prod",
		Args:    between(1, 1),
	}
	file := fileFlag(cmd, "the cloud")
	force := cmd.Flags().Bool("force", false, "go ahead even if the new definition does not lead to a controller's own instance")
	return a.scoped(cmd, func(ctx context.Context, s *scope, args []string) error {
		name := args[0]
		if cloud.IsBuiltIn(name) {
			return errBuiltIn(name, "changed")
		}
		if err := a.widen(s, func(cloudName string) bool { return cloudName == name }); err != nil {
			return err
		}
		def, err := s.store.Cloud(name)
		switch {
		case *file == "" && s.controller == nil:
			return usagef("give the cloud's new definition with --file")
		case *file == "":
			s.client = false
			if err == nil {
				_, err = def.Check()
			}
		case s.controller != nil && (!s.client || s.open && errors.Is(err, errors.NotFound)):
			s.client = false
			def, err = a.readCloud(*file, name)
		case err == nil:
			def, err = a.readCloud(*file, name)
		}
		if err != nil {
			return err
		}
		return a.updateCloud(ctx, s, def, *force)
	})
}

// updateCloud asks the controller first, since only it can try the definition.
func (a *app) updateCloud(ctx context.Context, s *scope, def cloud.Cloud, force bool) error {
	if s.client && !force {
		err := checkSpare(s.store, fmt.Sprintf("a type or region that the new %q lacks", def.Name), func(c clientstore.Controller) bool {
			_, err := def.Region(c.Region)
			return c.Cloud == def.Name && (err != nil || c.CloudType != def.Type)
		})
		if err != nil {
			return err
		}
	}
	if c := s.controller; c != nil {
		if err := c.updateCloud(ctx, def, force); err != nil {
			return s.spared(err)
		}
		a.infof("Updated cloud %q on controller %q.", def.Name, c.Name)
	}
	if !s.client {
		return nil
	}
	err := s.store.ChangeClouds(func(f *cloud.CloudsFile) error {
		f.Put(def)
		return nil
	})
	if err == nil {
		a.infof("Updated cloud %q on this client.", def.Name)
		a.remindOfOthers(s, "update-cloud "+def.Name, func(c clientstore.Controller) bool { return c.Cloud == def.Name })
	}
	return err
}

// remindOfOthers names the controllers that an update of the client left behind.
func (a *app) remindOfOthers(s *scope, command string, uses func(clientstore.Controller) bool) {
	all, _, _ := s.store.Controllers() // The update stands without this advice.
	for _, c := range all {
		if uses(c) && callsCloud(c) && (s.controller == nil || c.Name != s.controller.Name) {
			a.infof("Controller %q has its own copy; update that with `reeve %s -c %s`.", c.Name, command, c.Name)
		}
	}
}

func errBuiltIn(name, done string) error {
	return errors.Errorf("cloud %q is built in, and cannot be %s", name, done)
}

func (a *app) removeCloudCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "remove-cloud CLOUD",
		Short:   "Forget a cloud",
		Long:    "Forget a cloud. Its credentials are kept, and nothing in the cloud is touched.",
		Example: "  reeve remove-cloud my-maas --client",
		Args:    between(1, 1),
	}
	force := cmd.Flags().Bool("force", false, "forget it even if a controller was bootstrapped on it")
	return a.scoped(cmd, func(ctx context.Context, s *scope, args []string) error {
		name := args[0]
		if s.controller != nil {
			if err := a.removeOtherCloud(ctx, s, name); err != nil || !s.client {
				return err
			}
		}
		if cloud.IsBuiltIn(name) {
			return errBuiltIn(name, "removed")
		}
		err := s.store.ChangeClouds(func(f *cloud.CloudsFile) error {
			if _, ok := f.Cloud(name); !ok {
				return clientstore.CloudNotFound(name)
			}
			delete(f.Clouds, name)
			if *force {
				return nil
			}
			return checkSpare(s.store, fmt.Sprintf("cloud %q", name), func(c clientstore.Controller) bool { return c.Cloud == name })
		})
		if err != nil {
			return err
		}
		a.infof("Removed cloud %q.", name)
		all, _ := s.store.Credentials() // The removal stands without this advice.
		for _, credential := range slices.Sorted(maps.Keys(all[name].Entries)) {
			a.infof("Its credential %q is kept; remove that with `reeve remove-credential %s %s`.", credential, name, credential)
		}
		return nil
	})
}

func (a *app) defaultRegionCommand() *cobra.Command {
	return a.defaultCommand("region", "set-default-region",
		func(own *cloud.Credentials) *string { return &own.DefaultRegion },
		func(def cloud.Cloud, _ *cloud.Credentials, name string) (string, error) {
			r, err := def.Region(name)
			return r.Name, err
		})
}

// defaultCommand shows or makes one of the user's choices for a cloud. find
// returns the proper spelling of a name that can be chosen.
func (a *app) defaultCommand(noun, alias string, choice func(*cloud.Credentials) *string, find func(cloud.Cloud, *cloud.Credentials, string) (string, error)) *cobra.Command {
	cmd := &cobra.Command{
		Use:     fmt.Sprintf("default-%s CLOUD [%s]", noun, strings.ToUpper(noun)),
		Aliases: []string{alias},
		Short:   fmt.Sprintf("Show or choose the %s that bootstrap uses on a cloud", noun),
		Example: fmt.Sprintf("  reeve default-%s my-openstack\n  reeve default-%[1]s my-openstack --reset", noun),
		Args:    between(1, 2),
	}
	reset := cmd.Flags().Bool("reset", false, "forget the choice")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		name := first(args[1:])
		if *reset && name != "" {
			return usagef("give either a %s or --reset", noun)
		}
		store, err := clientstore.Open()
		if err != nil {
			return err
		}
		def, err := store.Cloud(args[0])
		if err != nil {
			return err
		}
		err = store.ChangeCredentials(def.Name, func(own *cloud.Credentials) (err error) {
			if name != "" {
				name, err = find(def, own, name)
			} else if !*reset {
				name = *choice(own)
			}
			*choice(own) = name
			return err
		})
		switch {
		case err != nil:
		case name == "":
			a.infof("Cloud %q has no default %s.", def.Name, noun)
		case len(args) == 1:
			err = (&output{stdout: a.stdout}).writeValue(name)
		default:
			a.infof("The default %s of cloud %q is now %q.", noun, def.Name, name)
		}
		return err
	}
	return cmd
}
