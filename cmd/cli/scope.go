package cli

import (
	"context"
	"fmt"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/reeve-project/reeve/internal/clientstore"
	"github.com/reeve-project/reeve/internal/cloud"
)

// scope says whose clouds and credentials a command acts on: the client's, a
// controller's, or both.
type scope struct {
	store      *clientstore.Store
	client     bool
	controller *controller
	// open is set if neither flag was given.
	open bool
}

// scoped gives cmd --client and --controller, and makes run its action.
func (a *app) scoped(cmd *cobra.Command, run func(ctx context.Context, s *scope, args []string) error) *cobra.Command {
	client := cmd.Flags().Bool("client", false, "act on this client's files")
	controllerName := controllerFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		s := &scope{client: *client || *controllerName == "", open: !*client && *controllerName == ""}
		if s.store, err = clientstore.Open(); err != nil {
			return err
		}
		if *controllerName != "" {
			if s.controller, err = a.controller(*controllerName); err != nil {
				return err
			}
		}
		defer func() {
			if s.controller != nil {
				s.controller.api.Close()
			}
		}()
		return run(cmd.Context(), s, args)
	}
	return cmd
}

// widen brings the current controller into an open scope, if it is on a cloud
// that is being updated, and calls that cloud.
func (a *app) widen(s *scope, isUpdated func(cloudName string) bool) error {
	if !s.open {
		return nil
	}
	c, err := a.controller("")
	if errors.Is(err, errors.NotFound) {
		return nil
	}
	if err == nil && isUpdated(c.Cloud) && callsCloud(c.Controller) {
		s.controller = c
	}
	return err
}

// callsCloud reports whether c has an endpoint and a credential to keep up.
func callsCloud(c clientstore.Controller) bool { return len(cloud.AuthTypes(c.CloudType)) > 0 }

// spared adds to the controller's error that the client's copy is as it was.
func (s *scope) spared(err error) error {
	if err == nil || !s.client {
		return err
	}
	if one, ok := errors.AsType[failures](err); ok {
		err = one[0]
	}
	return fmt.Errorf("%w; the client's copy is unchanged, and --client changes it alone", err)
}

// checkOn refuses any cloud but the controller's own.
func (c *controller) checkOn(cloudName string) error {
	if cloudName != c.Cloud {
		return unsupportedf("controller %q is on cloud %q, and using a second cloud is not supported; bootstrap another controller for %.64q", c.Name, c.Cloud, cloudName)
	}
	return nil
}

// checkSpare refuses to take from the client what a controller depends on.
func checkSpare(store *clientstore.Store, what string, needs func(clientstore.Controller) bool) error {
	all, _, err := store.Controllers()
	for _, c := range all {
		if needs(c) {
			return errors.Errorf("controller %q was bootstrapped with %s, which kill-controller needs; destroy the controller first, or use --force", c.Name, what)
		}
	}
	return err
}
