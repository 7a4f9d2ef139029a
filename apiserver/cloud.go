package apiserver

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/cloud"
	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/secret"
	"github.com/reeve-project/reeve/provider"
	"github.com/reeve-project/reeve/state"
)

// askTimeout is how long a call waits for an answer that only the cloud has.
const askTimeout = 30 * time.Second

// askCloud puts a question to the cloud, with the controller's own credential.
func askCloud[R any](c *call, ask func(context.Context, provider.Provider) (R, error)) (R, error) {
	reached, err := await(c.ctx, &c.Sources.Cloud, c.Controller.UUID, "the cloud")
	if err != nil {
		return *new(R), err
	}
	ctx, cancel := context.WithTimeout(c.ctx, askTimeout)
	defer cancel()
	return ask(ctx, reached)
}

func (s *server) box() secret.Box { return secret.Box(s.Controller.SealKey) }

func (s *server) checkCloudName(name string) error {
	if own := s.Controller.Cloud.Name; name != own {
		return fault.New(errors.NotSupported, "this controller has only the cloud %q, and a second one is not supported; bootstrap another controller for %.100q", own, name)
	}
	return nil
}

// checkReach makes sure that a site and a credential lead to the controller's own
// instance. In any other project, every instance would seem to have gone.
func (c *call) checkReach(site cloud.Site, credential cloud.Credential) error {
	reached, err := c.OpenCloud(site, credential)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(c.ctx, askTimeout)
	defer cancel()
	listing, err := provider.List(ctx, reached, c.Controller.UUID)
	if err == nil && !slices.ContainsFunc(slices.Collect(maps.Values(listing)), func(tags provider.Tags) bool { return tags.IsController }) {
		return fault.New(errors.NotValid, "credential %q does not show the controller's own instance at %s; use one for the same project or MAAS user", credential.Name, site.Endpoint)
	}
	return errors.Annotatef(err, "cannot use credential %q", credential.Name)
}

func (c *call) listClouds(params.None) (params.Clouds, error) {
	controller, err := c.controller(c.ctx)
	if err != nil {
		return params.Clouds{}, err
	}
	site := controller.Snapshot().Info().Cloud
	own := params.Cloud{
		Type: site.Type, AuthTypes: cloud.AuthTypes(site.Type), Endpoint: site.Endpoint, Regions: []params.CloudRegion{{Name: site.Region, Endpoint: site.Endpoint}},
		CACertificates: site.CACertificates, SkipTLSVerify: site.SkipTLSVerify, IsControllerCloud: true,
	}
	if len(own.AuthTypes) == 0 {
		own.AuthTypes = []string{"empty"} // Juju's word for a cloud that needs no credential.
	}
	return withOtherClouds(params.Clouds{Clouds: map[string]params.Cloud{names.Cloud.Tag(site.Name): own}}, controller.Snapshot())
}

func (c *call) getCloud(args params.Entities) (params.Results[params.CloudResult], error) {
	all, err := c.listClouds(params.None{})
	results := make([]params.CloudResult, len(args.Entities))
	for i, entity := range args.Entities {
		if found, ok := all.Clouds[entity.Tag]; ok {
			results[i].Cloud = &found
		} else {
			results[i].Error = params.NewError(fault.New(errors.NotFound, "%.100q not found; `reeve clouds` lists those that the controller has", entity.Tag))
		}
	}
	return params.Results[params.CloudResult]{Results: results}, err
}

func (c *call) updateCloud(args params.UpdateCloudArgs) (result params.ErrorResults, _ error) {
	for _, named := range args.Clouds {
		err := c.setCloud(named)
		if errors.Is(err, fault.TryAgain) {
			return result, err
		}
		result.Results = append(result.Results, params.ErrorResult{Error: params.NewError(err)})
	}
	return result, nil
}

func (c *call) setCloud(named params.NamedCloud) error {
	if named.Name != c.Controller.Cloud.Name {
		return c.putOtherCloud(named, state.ControllerTx.UpdateOtherCloud)
	}
	controller, err := c.controller(c.ctx)
	if err != nil {
		return err
	}
	snapshot, definition := controller.Snapshot(), named.Cloud
	site, own := snapshot.Info().Cloud, snapshot.Info().Credential
	region := slices.IndexFunc(definition.Regions, func(r params.CloudRegion) bool { return r.Name == site.Region })
	switch {
	case own == state.CredentialID{}:
		return fault.New(errors.NotSupported, "a %s cloud has nothing to update on its controller; use --client", site.Type)
	case definition.Type != site.Type:
		return fault.New(errors.NotValid, "cloud %q is of type %s, which cannot change", site.Name, site.Type)
	case region >= 0:
		definition.Endpoint = cmp.Or(definition.Regions[region].Endpoint, definition.Endpoint)
	case len(definition.Regions) > 0:
		return fault.New(errors.NotValid, "the controller is in region %q; keep that region in the cloud's definition", site.Region)
	}
	site.Endpoint, site.CACertificates, site.SkipTLSVerify = definition.Endpoint, definition.CACertificates, definition.SkipTLSVerify
	if err := site.Check(); err != nil {
		return err
	}
	if !named.Force {
		stored, errMissing := snapshot.Credential(own)
		credential, errOpen := stored.Open(c.box())
		if err := cmp.Or(errMissing, errOpen); err != nil {
			return err
		} else if err := c.checkReach(site, credential); err != nil {
			return err
		}
	}
	return controller.Change(c.ctx, func(tx state.ControllerTx) error {
		tx.SetCloud(site)
		return nil
	})
}
