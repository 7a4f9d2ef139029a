package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/reeve-project/reeve/internal/clientstore"
	"github.com/reeve-project/reeve/internal/cloud"
	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/rpc"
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

// fileFlag gives cmd --file.
func fileFlag(cmd *cobra.Command, of string) *string {
	return cmd.Flags().StringP("file", "f", "", "read "+of+" from a YAML `file`, or - for stdin")
}

// parseFile returns what parse makes of a file, or of stdin for "-".
func parseFile[T any](a *app, path string, parse func([]byte) (T, error)) (content T, err error) {
	data, err := a.readFile(path)
	if err == nil {
		content, err = parse(data)
	} else {
		err = fault.Root(err)
	}
	return content, errors.Annotatef(err, "cannot read %s", path)
}

// clouds returns the controller's own, and those whose definitions it keeps.
func (c *controller) clouds(ctx context.Context) ([]cloud.Cloud, error) {
	reply, err := rpc.Call(ctx, c.api, params.ListClouds, params.None{})
	var all []cloud.Cloud
	for tag, wire := range reply.Clouds {
		one := cloud.Cloud{
			Name: strings.TrimPrefix(tag, names.Cloud.Tag("")), Type: wire.Type, AuthTypes: wire.AuthTypes,
			Endpoint: wire.Endpoint, CACertificates: wire.CACertificates, SkipTLSVerify: wire.SkipTLSVerify,
		}
		for _, r := range wire.Regions {
			one.Regions = append(one.Regions, cloud.Region{Name: r.Name, Endpoint: r.Endpoint})
		}
		all = append(all, one)
	}
	slices.SortFunc(all, func(a, b cloud.Cloud) int { return strings.Compare(a.Name, b.Name) })
	return all, err
}

func wireCloud(def cloud.Cloud) params.Cloud {
	wire := params.Cloud{
		Type: def.Type, AuthTypes: def.AuthTypes, Endpoint: def.Endpoint,
		CACertificates: def.CACertificates, SkipTLSVerify: def.SkipTLSVerify,
	}
	for _, r := range def.AllRegions() {
		wire.Regions = append(wire.Regions, params.CloudRegion{Name: r.Name, Endpoint: r.Endpoint})
	}
	return wire
}

func (c *controller) updateCloud(ctx context.Context, def cloud.Cloud, force bool) error {
	return bulkError(rpc.Call(ctx, c.api, params.UpdateCloud, params.UpdateCloudArgs{
		Clouds: []params.NamedCloud{{Name: def.Name, Cloud: wireCloud(def), Force: force}},
	}))
}

// credentials returns the user's own on the controller.
func (c *controller) credentials(ctx context.Context, withSecrets bool) (cloud.Credentials, error) {
	var held cloud.Credentials
	reply, err := rpc.Call(ctx, c.api, params.CredentialContents, params.CredentialContentsArgs{IncludeSecrets: withSecrets})
	for _, item := range reply.Results {
		if item.Error != nil {
			return held, item.Error
		}
		if item.Result != nil {
			content := item.Result.Content
			held.Put(cloud.Credential{Name: content.Name, AuthType: content.AuthType, Attributes: content.Attributes})
		}
	}
	return held, err
}

func (c *controller) credentialTag(name string) string {
	return params.CredentialID{Cloud: c.Cloud, Owner: c.User, Name: name}.Tag()
}

// putCredential adds or replaces one, and returns the models that use it.
func (c *controller) putCredential(ctx context.Context, credential cloud.Credential, force bool) (models []string, err error) {
	wire := params.Credential{AuthType: credential.AuthType, Attributes: credential.Attributes}
	reply, err := rpc.Call(ctx, c.api, params.UpdateCredentials, params.UpdateCredentialsArgs{
		Credentials: []params.TaggedCredential{{Tag: c.credentialTag(credential.Name), Credential: wire}}, Force: force,
	})
	for _, result := range reply.Results {
		if result.Error != nil {
			return nil, result.Error
		}
		for _, m := range result.Models {
			models = append(models, m.Name)
		}
	}
	return models, err
}
