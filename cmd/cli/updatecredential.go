package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/reeve-project/reeve/internal/clientstore"
	"github.com/reeve-project/reeve/internal/cloud"
	"github.com/reeve-project/reeve/internal/fault"
)

func (a *app) updateCredentialCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "update-credential [CLOUD [NAME]]",
		Aliases: []string{"update-credentials"},
		Short:   "Replace credentials",
		Long: `Replace credentials with those in a file; the arguments narrow down which.
With neither --client nor --controller, that is the client's, and also the current controller's
if it has them. The controller tries each on the cloud first, and work that waited for it resumes.
With no file, the controller is given the client's credential.`,
		Example: "  reeve update-credential lab me --file credentials.yaml\n  reeve update-credential lab me --controller prod",
		Args:    between(0, 2),
	}
	file, region := fileFlag(cmd, "the credentials"), regionFlag(cmd)
	force := cmd.Flags().Bool("force", false, "have the controller take it even if the cloud does not")
	return a.scoped(cmd, func(ctx context.Context, s *scope, args []string) error {
		cloudName, name := first(args), first(args[min(len(args), 1):])
		if *file == "" && name == "" {
			return usagef("give the new credentials with --file, or name the cloud and the client's credential that the controller is to have")
		}
		all := map[string]cloud.Credentials{cloudName: {}}
		if *file != "" {
			var err error
			if all, err = a.readCredentials(*file, cloudName, name); err != nil {
				return err
			}
		}
		if err := a.widen(s, func(cloudName string) bool { _, ok := all[cloudName]; return ok }); err != nil {
			return err
		}
		if *file == "" {
			return a.sendCredential(ctx, s, cloudName, name, *region, *force)
		}
		var failed failures
		for _, cloudName := range slices.Sorted(maps.Keys(all)) {
			given := all[cloudName]
			def, err := s.cloud(cloudName, *region)
			if err == nil {
				err = errors.Annotatef(completeCredentials(ctx, def, given), "cannot use %s", *file)
			}
			if err != nil {
				failed = append(failed, err)
				continue
			}
			for _, credential := range given.All() {
				if err := a.updateCredential(ctx, *s, cloudName, credential, *force); err != nil {
					failed = append(failed, err)
				}
			}
		}
		return failed.err()
	})
}

// sendCredential gives the controller the client's copy.
func (a *app) sendCredential(ctx context.Context, s *scope, cloudName, name, region string, force bool) error {
	if s.controller == nil {
		return usagef("give the new credential with --file, or name a controller on cloud %.64q with --controller", cloudName)
	}
	if _, err := s.cloud(cloudName, region); err != nil {
		return err
	}
	credential, err := s.store.Credential(cloudName, name)
	if err != nil {
		return err
	}
	s.client = false
	return a.updateCredential(ctx, *s, cloudName, credential, force)
}

// narrow leaves in an open scope only those that have a credential, and refuses
// to update one that is not there.
func (s *scope) narrow(ctx context.Context, cloudName, name string) error {
	// The one that it was bootstrapped with is its own, even if it was removed.
	if c := s.controller; c != nil && s.open && (c.Cloud != cloudName || c.Credential != name) {
		s.controller = nil
		if c.Cloud == cloudName {
			held, err := c.credentials(ctx, false)
			if _, ok := held.Get(name); err != nil {
				return s.spared(err)
			} else if ok {
				s.controller = c
			} else if !s.client {
				return fault.New(errors.NotFound, "credential %q not found on controller %q; to add it there, use --controller", name, c.Name)
			}
		}
	}
	if !s.client {
		return nil
	}
	all, err := s.store.Credentials()
	if _, ok := all[cloudName].Entries[name]; ok || err != nil {
		return err
	}
	if s.client = false; s.open && s.controller != nil {
		return nil
	}
	return clientstore.CredentialNotFound(cloudName, name)
}

// updateCredential asks the controller first, so that one which the cloud
// refuses does not replace the client's.
func (a *app) updateCredential(ctx context.Context, s scope, cloudName string, credential cloud.Credential, force bool) error {
	name := credential.Name
	if err := s.narrow(ctx, cloudName, name); err != nil {
		return err
	}
	if c := s.controller; c != nil {
		models, err := c.putCredential(ctx, credential, force)
		if err != nil {
			return s.spared(err)
		}
		a.infof("Updated credential %q of cloud %q on controller %q, for %s.", name, cloudName, c.Name, count(len(models), "model"))
	}
	if !s.client {
		return nil
	}
	err := s.store.ChangeCredentials(cloudName, func(own *cloud.Credentials) error {
		own.Put(credential)
		return nil
	})
	if err == nil {
		a.infof("Updated credential %q of cloud %q on this client.", name, cloudName)
		a.remindOfOthers(&s, fmt.Sprintf("update-credential %s %s", cloudName, name), bootstrappedWith(cloudName, name))
	}
	return err
}
