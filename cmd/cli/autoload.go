package cli

import (
	"context"
	"os"
	"strings"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/reeve-project/reeve/internal/clientstore"
	"github.com/reeve-project/reeve/internal/cloud"
	"github.com/reeve-project/reeve/internal/fault"
)

func (a *app) autoloadCredentialsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "autoload-credentials [openstack]",
		Short: "Add an OpenStack cloud and its credential from OpenStack's own settings",
		Long: `Add an OpenStack cloud and its credential from the first of these that there is:
the entry of OpenStack's clouds.yaml that OS_CLOUD names; the OS_* variables; every entry of that file.
The file and its secure.yaml are looked for in the current folder, ~/.config/openstack and
/etc/openstack, unless OS_CLIENT_CONFIG_FILE or OS_CLIENT_SECURE_FILE names one.
It asks nothing, and calls neither a cloud nor a controller.`,
		Example: "  . ./openrc && reeve autoload-credentials\n  OS_CLOUD=prod reeve autoload-credentials",
		Args:    between(0, 1),
	}
	replace := cmd.Flags().Bool("replace", false, "replace the client's credential for the same user if its secret differs")
	a.scoped(cmd, func(_ context.Context, s *scope, args []string) error {
		switch {
		case len(args) > 0 && args[0] != cloud.OpenStack:
			return unsupportedf("finding %.40q credentials is not supported; use `reeve add-credential`", args[0])
		case s.controller != nil:
			return unsupportedf("--controller is not supported here; leave it out, and then run `reeve update-credential CLOUD NAME -c %s`", s.controller.Name)
		}
		logins, err := cloud.Detect(os.Environ(), cloud.SearchPath())
		var failed failures
		for _, login := range logins {
			if err := a.addLogin(s, login, *replace); err != nil {
				failed = append(failed, err)
			}
		}
		return failed.and(err)
	})
	cmd.Flags().Lookup("client").Hidden, cmd.Flags().Lookup("controller").Hidden = true, true
	return cmd
}

func (a *app) addLogin(s *scope, login cloud.Login, replace bool) error {
	if login.Err != nil {
		return login.Err
	}
	def, err := a.addCloudOf(s.store, login)
	if err != nil {
		return err
	}
	credential := login.Credential
	var had, differs bool
	err = s.store.ChangeCredentials(def.Name, func(own *cloud.Credentials) error {
		var old cloud.Credential
		credential.Name = login.NameAmong(*own)
		old, had = own.Get(credential.Name)
		if differs = !old.Same(credential); had && differs && !replace {
			return fault.New(errors.AlreadyExists, "credential %q of cloud %q has another secret than %s; to replace it, use --replace", old.Name, def.Name, login.Source)
		}
		if differs {
			own.Put(credential)
		}
		return nil
	})
	switch {
	case err != nil:
		return err
	case had && differs:
		a.infof("Replaced credential %q of cloud %q, from %s.", credential.Name, def.Name, login.Source)
		a.remindOfOthers(s, "update-credential "+def.Name+" "+credential.Name, bootstrappedWith(def.Name, credential.Name))
		return nil
	case had:
		a.infof("Credential %q of cloud %q is there already, and is the same as in %s.", credential.Name, def.Name, login.Source)
	default:
		a.infof("Added credential %q of cloud %q, from %s.", credential.Name, def.Name, login.Source)
	}
	var region string
	if regions := login.Cloud.Regions; len(regions) > 0 {
		region = regions[0].Name
	}
	a.suggestBootstrap(s.store, def, region, credential.Name)
	return nil
}

// addCloudOf returns the client's cloud for a login, which it adds if need be.
func (a *app) addCloudOf(store *clientstore.Store, login cloud.Login) (def cloud.Cloud, err error) {
	var isNew bool
	var added []string
	err = store.ChangeClouds(func(f *cloud.CloudsFile) error {
		def, isNew, added = login.MergeCloud(f)
		_, err := def.Check()
		return errors.Annotatef(err, "cannot use %s", login.Source)
	})
	switch {
	case err != nil:
		return def, err
	case isNew:
		a.infof("Added cloud %q, at %s.", def.Name, def.Endpoint)
	case len(added) > 0:
		a.infof("Added %s to cloud %q.", strings.Join(added, " and "), def.Name)
	}
	for _, note := range login.Notes {
		a.warnf("%s", note)
	}
	if def.SkipTLSVerify && isNew {
		a.warnf("the certificate of cloud %q will not be checked, as in %s", def.Name, login.Source)
	} else if login.Cloud.SkipTLSVerify && !def.SkipTLSVerify {
		a.warnf("the certificate of cloud %q will still be checked; to stop that, set skip-tls-verify with `reeve update-cloud`", def.Name)
	}
	return def, nil
}
