package cli

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/charm"
	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/network"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/rpc"
)

// checkDeployment foresees the refusals that depend on the charm. The
// controller has the last word, but by then the charm has been uploaded.
func checkDeployment(d params.DeployApplication, meta charm.Meta) error {
	if err := meta.CheckRunnable(); err != nil {
		return refusef(errors.NotSupported, "%v", err)
	}
	switch base := charm.Base(d.CharmOrigin.Base); {
	case !names.IsApplication(d.Application):
		return refusef(errors.NotValid, "the charm's name is too long for an application; give one after the charm")
	case meta.Subordinate && d.NumUnits+len(d.Placement)+len(d.Constraints) > 0:
		return refusef(errors.NotValid, "%s is a subordinate, so it takes no -n, --to or --constraints; it gets units when it is integrated", meta.Name)
	case base != charm.Base{} && len(meta.Bases) > 0 && !slices.Contains(meta.Bases, base) && !d.Force:
		return refusef(fault.IncompatibleBase, "%s does not list the base %s; use one of %v, or --force", meta.Name, base, meta.Bases)
	}
	for _, name := range slices.Sorted(maps.Keys(d.EndpointBindings)) {
		if known := meta.Bindable(); name != network.AllEndpoints && !slices.Contains(known, name) {
			return refusef(errors.NotValid, "cannot bind unknown endpoint %.60q; %s has %s", name, meta.Name, strings.Join(known, ", "))
		}
	}
	return checkOptions(d.Config, meta)
}

func checkOptions(config map[string]string, meta charm.Meta) error {
	for _, key := range slices.Sorted(maps.Keys(config)) {
		option, ok := meta.Options[key]
		if key == trustOption {
			option = charm.Option{Type: "boolean"}
		} else if !ok {
			return refusef(errors.NotValid, "unknown option %.60q; %s", key, listOptions(meta))
		}
		if _, err := option.Parse(config[key]); err != nil {
			return refusef(errors.NotValid, "option %q %v", key, err)
		}
	}
	return nil
}

func listOptions(meta charm.Meta) string {
	switch n := len(meta.Options); {
	case n == 0:
		return meta.Name + " has none"
	case n > 10:
		return "the charm's config.yaml lists them"
	}
	return meta.Name + " has " + strings.Join(slices.Sorted(maps.Keys(meta.Options)), ", ")
}

// checkRoom foresees the refusals that depend on the model.
func checkRoom(ctx context.Context, m *model, d params.DeployApplication) error {
	var machines []string
	for _, p := range d.Placement {
		if p.Scope == params.MachineScope || p.Scope == names.LXD && p.Directive != "" {
			machines = append(machines, p.Directive)
		}
	}
	status, err := rpc.Call(ctx, m.api, params.GetStatus, params.StatusArgs{Patterns: append([]string{d.Application}, machines...)})
	if err != nil {
		return err
	}
	if existing, ok := status.Applications[d.Application]; ok && existing.Life != "" {
		return refusef(errors.AlreadyExists, "application %q is still being removed; wait for it with `reeve wait`, or give another name", d.Application)
	} else if ok {
		return refusef(errors.AlreadyExists, "application %q already exists; give another name after the charm, or use `reeve add-unit`", d.Application)
	}
	for _, id := range machines {
		if _, ok := status.AllMachines()[id]; !ok {
			return refusef(errors.NotFound, "machine %s not found; `reeve add-machine` adds one", id)
		}
	}
	return nil
}
