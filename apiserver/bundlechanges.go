package apiserver

import (
	"cmp"
	"fmt"
	"maps"
	"strings"

	"github.com/reeve-project/reeve/internal/bundle"
	"github.com/reeve-project/reeve/internal/charm"
	"github.com/reeve-project/reeve/internal/constraints"
	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/params"
)

// getBundleChanges plans for a client that makes each change itself. As in Juju, the
// plan is for an empty model, and nothing is checked against the charms.
func (c *call) getBundleChanges(args params.BundleChangesArgs) (result params.BundleChanges, _ error) {
	b, faults, _ := readBundle(params.Bundle{Files: []params.BundleFile{{Data: []byte(args.YAML)}}})
	if b != nil {
		in := bundle.Inputs{Model: bundle.Model{DefaultBase: c.model.Snapshot().Info().Config.DefaultBase()}, Charms: map[string]bundle.Charm{}, Trust: true}
		for name, app := range b.Applications {
			source := app.Charm.Value
			if source.Path != "" {
				faults.Add(app.Charm.Pos, "the controller opens no files; upload the charm of %s, and give its URL", name)
			}
			// The client deploys an upload on the series that it gave it.
			series, _, _ := strings.Cut(strings.TrimPrefix(source.URL, "local:"), "/")
			if base, ok := charm.BaseOfSeries(series); ok {
				app.Base = bundle.At[charm.Base]{Value: base, Pos: app.Charm.Pos}
			}
			in.Charms[name] = bundle.Charm{URL: cmp.Or(source.URL, "ch:"+source.Name)}
		}
		changes, planFaults, _ := bundle.Plan(b, in)
		if faults = append(faults, planFaults...); len(faults) == 0 {
			result.Changes = clientChanges(b, changes)
		}
	}
	for _, f := range faults.Sorted() {
		result.Errors = append(result.Errors, f.Error())
	}
	return result, nil
}

// clientPlan is a plan in Juju's form. Its maps hold the ids of its changes.
type clientPlan struct {
	bundle  *bundle.Bundle
	changes []params.BundleChange
	// These two are by application.
	deploys, lastUnit map[string]string
	// machines is for each AddMachine and AddUnit, and hosts for those that are in containers.
	machines, hosts map[bundle.ChangeID]string
	bases           map[string]charm.Base
	shared          map[bundle.ChangeID]bool
}

func clientChanges(b *bundle.Bundle, changes []bundle.Change) []params.BundleChange {
	p := clientPlan{
		bundle: b, deploys: map[string]string{}, lastUnit: map[string]string{}, bases: map[string]charm.Base{},
		machines: map[bundle.ChangeID]string{}, hosts: map[bundle.ChangeID]string{}, shared: map[bundle.ChangeID]bool{},
	}
	for _, change := range changes {
		if op, ok := change.Op.(bundle.AddUnit); ok {
			p.shared[op.On.Of] = true
		}
	}
	for _, change := range changes {
		switch op := change.Op.(type) {
		case bundle.Deploy:
			p.deploy(op)
		case bundle.AddMachine:
			p.machines[change.ID] = p.addMachine(op.Base, op.Constraints, "")
		case bundle.AddUnit:
			p.addUnit(change.ID, op)
		case bundle.Relate:
			a, endA := p.endpoint(op.A)
			b, endB := p.endpoint(op.B)
			p.add("addRelation", map[string]any{"endpoint1": endA, "endpoint2": endB}, a, b)
		case bundle.Expose:
			p.expose(op)
		case bundle.Annotate:
			id, kind := p.deploys[op.Application], names.Application
			if id == "" {
				id, kind = p.machines[op.Machine.Of], names.Machine
			}
			p.add("setAnnotations", map[string]any{"id": "$" + id, "entity-type": kind, "annotations": op.Values}, id)
		}
	}
	return p.changes
}

// add leaves out the arguments and requirements that are empty, and returns the change's id.
func (p *clientPlan) add(method string, args map[string]any, requires ...string) string {
	maps.DeleteFunc(args, func(_ string, value any) bool { return value == "" })
	change := params.BundleChange{ID: fmt.Sprint(method, "-", len(p.changes)), Method: method, Args: args, Requires: []string{}}
	for _, id := range requires {
		if id != "" {
			change.Requires = append(change.Requires, id)
		}
	}
	p.changes = append(p.changes, change)
	return change.ID
}

// withBase names it both ways, since python-libjuju reads only the series.
func withBase(base charm.Base, args map[string]any) map[string]any {
	args["base"] = base.String()
	args["series"], _ = base.Series()
	return args
}

func (p *clientPlan) deploy(op bundle.Deploy) {
	app := p.bundle.Applications[op.Application]
	args := withBase(op.Base, map[string]any{"charm": op.Charm.URL, "channel": app.Channel.Value})
	if app.Revision.Given() {
		args["revision"] = app.Revision.Value
	}
	addCharm := p.add("addCharm", args)

	stores, revisions := map[string]string{}, map[string]int{}
	for name, directive := range op.Storage {
		stores[name] = directive.String()
	}
	for name, r := range op.Resources {
		if r.Path == "" {
			revisions[name] = r.Revision
		}
	}
	p.bases[app.Name] = op.Base
	p.deploys[app.Name] = p.add("deploy", withBase(op.Base, map[string]any{
		"charm": "$" + addCharm, "application": app.Name, "channel": app.Channel.Value, "options": op.Options,
		"constraints": op.Constraints.String(), "storage": stores, "endpoint-bindings": op.Bindings, "resources": revisions,
	}), addCharm)
}

// addMachine adds one or, given a host, a container.
func (p *clientPlan) addMachine(base charm.Base, wanted constraints.Value, host string) string {
	args := withBase(base, map[string]any{"constraints": wanted.String()})
	if host != "" {
		args["container-type"], args["parent-id"] = names.LXD, "$"+host
	}
	return p.add("addMachines", args, host)
}

// addUnit gives a change of its own to each machine that a later one has to name.
func (p *clientPlan) addUnit(id bundle.ChangeID, op bundle.AddUnit) {
	base, wanted := p.bases[op.Application], p.bundle.Applications[op.Application].Constraints.Value
	machine, host := p.machines[op.On.Of], p.hosts[op.On.Of]
	if machine == "" && op.Directive == "" && (op.Container || p.shared[id]) {
		machine = p.addMachine(base, wanted, "")
	}
	if op.Container {
		host = cmp.Or(host, machine)
		machine = p.addMachine(base, wanted, host)
	}
	deploy, to := p.deploys[op.Application], op.Directive
	if machine != "" {
		to = "$" + machine
	}
	unit := p.add("addUnit", map[string]any{"application": "$" + deploy, "to": to}, deploy, machine, p.lastUnit[op.Application])
	p.machines[id], p.hosts[id], p.lastUnit[op.Application] = cmp.Or(machine, unit), host, unit
}

// endpoint returns the change that deploys an endpoint's application, and the endpoint in terms of it.
func (p *clientPlan) endpoint(end string) (deploy, reference string) {
	app, _, _ := strings.Cut(end, ":")
	return p.deploys[app], "$" + p.deploys[app] + end[len(app):]
}

func (p *clientPlan) expose(op bundle.Expose) {
	deploy := p.deploys[op.Application]
	args := map[string]any{"application": "$" + deploy}
	if len(p.bundle.Applications[op.Application].Exposed) > 0 {
		endpoints := map[string]params.Exposure{}
		for endpoint, e := range op.Endpoints {
			endpoints[endpoint] = params.Exposure{ToCIDRs: asText(e.CIDRs), ToSpaces: e.Spaces}
		}
		args["exposed-endpoints"] = endpoints
	}
	p.add("expose", args, deploy)
}
