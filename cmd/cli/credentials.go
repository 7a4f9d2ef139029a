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

	"github.com/reeve-project/reeve/internal/bootstrap"
	"github.com/reeve-project/reeve/internal/clientstore"
	"github.com/reeve-project/reeve/internal/cloud"
	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/rpc"
)

func (a *app) addCredentialCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "add-credential CLOUD",
		Short: "Add a cloud's credentials from a file",
		Long: `Add a cloud's credentials from a file, which looks like this:

  credentials:
    lab:
      me:
        auth-type: oauth1
        maas-oauth: "THE API KEY"
    os:
      me:
        auth-type: userpass
        username: me
        password: "THE PASSWORD"
        tenant-name: my-project
        user-domain-name: Default
        project-domain-name: Default
      robot:
        auth-type: application-credential
        application-credential-id: "THE ID"
        application-credential-secret: "THE SECRET"

For OpenStack, autoload-credentials needs no such file.`,
		Example: "  reeve add-credential lab --file credentials.yaml",
		Args:    between(1, 1),
	}
	file, region := fileFlag(cmd, "the credentials"), regionFlag(cmd)
	return a.scoped(cmd, func(ctx context.Context, s *scope, args []string) error {
		if *file == "" {
			return usagef("give the credentials with --file; `reeve help add-credential` shows some")
		}
		def, err := s.cloud(args[0], *region)
		if err != nil {
			return err
		}
		all, err := a.readCredentials(*file, def.Name, "")
		if err != nil {
			return err
		}
		given := all[def.Name]
		if err := completeCredentials(ctx, def, given); err != nil {
			return errors.Annotatef(err, "cannot use %s", *file)
		}
		return a.addCredentials(ctx, s, def, given)
	})
}

func regionFlag(cmd *cobra.Command) *string {
	return cmd.Flags().String("region", "", "check that the cloud has this `region`")
}

// cloud returns the definition that credentials are to suit, if it has the
// region. Of a controller's cloud, the client need know no more than the type.
func (s *scope) cloud(name, region string) (def cloud.Cloud, err error) {
	c := s.controller
	if c != nil && !s.open {
		if err := c.checkOn(name); err != nil {
			return def, err
		}
	}
	if s.client {
		def, err = s.store.Cloud(name)
	}
	if !s.client || errors.Is(err, errors.NotFound) && c != nil && c.Cloud == name {
		def, err = cloud.Cloud{Name: name, Type: c.CloudType, Regions: cloud.Regions{{Name: c.Region}}}, nil
	}
	switch public := (cloud.Cloud{Name: name}); {
	case errors.Is(err, errors.NotFound) && isPublicCloud(public):
		return public, nil
	case err != nil:
	case !def.TakesCredential() && (def.Type != cloud.LXD || cloud.IsBuiltIn(name) || c == nil): // A controller's record has no endpoint.
		err = errors.Errorf("cloud %q takes no credential; it is ready for `reeve bootstrap %s`", name, name)
	case len(cloud.AuthTypes(def.Type)) == 0:
		_, err = def.Site("")
	default:
		_, err = def.Region(region)
	}
	return def, err
}

// readCredentials returns a file's by cloud, narrowed by any names given.
func (a *app) readCredentials(path, cloudName, name string) (map[string]cloud.Credentials, error) {
	all, err := parseFile(a, path, cloud.ParseCredentials)
	if err != nil || cloudName == "" {
		return all, err
	}
	given, ok := all[cloudName]
	if !ok {
		return nil, fault.New(errors.NotFound, "%s has no credential for cloud %.64q; it has some for %.200s", path, cloudName, strings.Join(slices.Sorted(maps.Keys(all)), ", "))
	}
	if _, ok := given.Get(name); !ok && name != "" {
		return nil, fault.New(errors.NotFound, "%s has no credential %.64q for cloud %q; it has %.200s", path, name, cloudName, strings.Join(given.Names(), ", "))
	}
	maps.DeleteFunc(given.Entries, func(other string, _ map[string]string) bool { return name != "" && other != name })
	return map[string]cloud.Credentials{cloudName: given}, nil
}

// completeCredentials makes them, in place, what is to be kept, and checks them.
func completeCredentials(ctx context.Context, def cloud.Cloud, given cloud.Credentials) error {
	for _, credential := range given.All() {
		if err := cloud.CheckCredentialName(credential.Name); err != nil {
			return err
		}
		if isPublicCloud(def) {
			continue
		}
		credential, err := bootstrap.CompleteCredential(ctx, def, credential)
		if err := cmp.Or(err, credential.Check(def.Type)); err != nil {
			return err
		}
		given.Put(credential)
	}
	return nil
}

// addCredentials changes nothing if any of them would replace another.
func (a *app) addCredentials(ctx context.Context, s *scope, def cloud.Cloud, given cloud.Credentials) error {
	fresh := func(held cloud.Credentials, where string) (list []cloud.Credential, err error) {
		for _, credential := range given.All() {
			if old, ok := held.Get(credential.Name); !ok {
				list = append(list, credential)
			} else if !old.Same(credential) {
				return nil, fault.New(errors.AlreadyExists, "another credential %q of cloud %q is on %s; replace it with `reeve update-credential`, or choose another name", old.Name, def.Name, where)
			}
		}
		return list, nil
	}
	report := func(added []cloud.Credential, where string) {
		for _, credential := range added {
			a.infof("Added credential %q of cloud %q to %s.", credential.Name, def.Name, where)
		}
		if len(added) == 0 {
			a.infof("Nothing is new to %s.", where)
		}
	}
	const client = "this client"
	var added []cloud.Credential
	addToClient := func(own *cloud.Credentials) (err error) {
		if added, err = fresh(*own, client); err != nil {
			return err
		}
		for _, credential := range added {
			own.Put(credential)
		}
		return adoptChoices(def, own, given)
	}
	if c := s.controller; c != nil {
		if s.client { // On a copy, for the refusal alone.
			all, err := s.store.Credentials()
			if own := all[def.Name]; err == nil {
				err = addToClient(&own)
			}
			if err != nil {
				return err
			}
		}
		where := fmt.Sprintf("controller %q", c.Name)
		held, err := c.credentials(ctx, true)
		if err == nil {
			added, err = fresh(held, where)
		}
		for i := 0; err == nil && i < len(added); i++ {
			_, err = c.putCredential(ctx, added[i], false)
		}
		if err != nil {
			return s.spared(err)
		}
		report(added, where)
	}
	if !s.client {
		return nil
	}
	if err := s.store.ChangeCredentials(def.Name, addToClient); err != nil {
		return err
	}
	report(added, client)
	if isPublicCloud(def) {
		a.warnf("cloud %q is not supported, so its credentials are unchecked, and kept only for other clients", def.Name)
	} else if s.controller == nil {
		a.suggestBootstrap(s.store, def, "", cmp.Or(given.Chosen(), given.Names()[0]))
	}
	return nil
}

// adoptChoices takes the defaults that a file sets.
func adoptChoices(def cloud.Cloud, own *cloud.Credentials, given cloud.Credentials) error {
	if given.Default != "" {
		if _, ok := own.Get(given.Default); !ok {
			return errors.Errorf("the file's default-credential names no credential of cloud %q; set it to one of %s", def.Name, strings.Join(own.Names(), ", "))
		}
		own.Default = given.Default
	}
	if given.DefaultRegion != "" {
		r, err := def.Region(given.DefaultRegion)
		own.DefaultRegion = r.Name
		return errors.Annotate(err, "cannot use the file's default-region")
	}
	return nil
}

// suggestBootstrap gives the shortest command that uses a credential and, if
// one is named, a region.
func (a *app) suggestBootstrap(store *clientstore.Store, def cloud.Cloud, region, credential string) {
	all, _ := store.Credentials() // Without them, the command is only longer.
	own, command := all[def.Name], "reeve bootstrap "+def.Name
	if usual, _ := def.Region(own.DefaultRegion); region != "" && !strings.EqualFold(region, usual.Name) {
		command += "/" + region
	}
	if credential != own.Chosen() {
		command += " --credential " + credential
	}
	a.infof("Start a controller with `%s`.", command)
}

func bootstrappedWith(cloudName, credential string) func(clientstore.Controller) bool {
	return func(c clientstore.Controller) bool { return c.Cloud == cloudName && c.Credential == credential }
}

func (a *app) removeCredentialCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "remove-credential CLOUD NAME",
		Short:   "Forget a credential",
		Long:    "Forget a credential. It stays valid in the cloud.",
		Example: "  reeve remove-credential my-maas old --client",
		Args:    between(2, 2),
	}
	force := cmd.Flags().Bool("force", false, "forget it even if a controller was bootstrapped with it, or a model uses it")
	return a.scoped(cmd, func(ctx context.Context, s *scope, args []string) error {
		cloudName, name := args[0], args[1]
		if s.client && !*force {
			if err := checkSpare(s.store, fmt.Sprintf("credential %q", name), bootstrappedWith(cloudName, name)); err != nil {
				return err
			}
		}
		if c := s.controller; c != nil {
			if err := c.checkOn(cloudName); err != nil {
				return err
			}
			err := bulkError(rpc.Call(ctx, c.api, params.RevokeCredentials, params.RevokeCredentialsArgs{
				Credentials: []params.RevokeCredential{{Tag: c.credentialTag(name), Force: *force}},
			}))
			if err != nil {
				return s.spared(err)
			}
			a.infof("Removed credential %q of cloud %q from controller %q.", name, cloudName, c.Name)
		}
		if !s.client {
			return nil
		}
		err := s.store.ChangeCredentials(cloudName, func(own *cloud.Credentials) error {
			if _, ok := own.Get(name); !ok {
				return clientstore.CredentialNotFound(cloudName, name)
			}
			own.Remove(name)
			return nil
		})
		if err == nil {
			a.infof("Removed credential %q of cloud %q from this client.", name, cloudName)
		}
		return err
	})
}

func (a *app) defaultCredentialCommand() *cobra.Command {
	return a.defaultCommand("credential", "set-default-credentials",
		func(own *cloud.Credentials) *string { return &own.Default },
		func(def cloud.Cloud, own *cloud.Credentials, name string) (string, error) {
			if _, ok := own.Get(name); !ok {
				return "", clientstore.CredentialNotFound(def.Name, name)
			}
			return name, nil
		})
}
