package cli

import (
	"context"

	"github.com/reeve-project/reeve/internal/cloud"
	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/rpc"
)

// isPublicCloud is true for those that Juju's clients know without a definition.
// Reeve cannot use them, and only keeps their credentials.
func isPublicCloud(def cloud.Cloud) bool {
	return def.Type == "" && listed("aws aws-china aws-gov azure azure-china equinix google oracle", def.Name)
}

// addOtherCloud gives the scope's controller a definition to keep.
func (a *app) addOtherCloud(ctx context.Context, s *scope, def cloud.Cloud) error {
	c := s.controller
	if _, err := rpc.Call(ctx, c.api, params.AddCloud, params.NamedCloud{Name: def.Name, Cloud: wireCloud(def)}); err != nil {
		return s.spared(err)
	}
	a.infof("Added cloud %q to controller %q.", def.Name, c.Name)
	a.warnf("controller %q only keeps the definition, and makes models on %q alone; for models on %[3]q, run `reeve bootstrap %[3]s`", c.Name, c.Cloud, def.Name)
	return nil
}

func (a *app) removeOtherCloud(ctx context.Context, s *scope, name string) error {
	c := s.controller
	if err := bulkError(rpc.Call(ctx, c.api, params.RemoveClouds, params.Entities{Entities: []params.Entity{{Tag: names.Cloud.Tag(name)}}})); err != nil {
		return s.spared(err)
	}
	a.infof("Removed cloud %q from controller %q.", name, c.Name)
	return nil
}
