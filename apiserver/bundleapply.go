package apiserver

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/reeve-project/reeve/internal/bundle"
	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/state"
)

// apply plans the bundle and makes each change. It goes on past one that is
// refused, so that state's own rules give all their faults at once too.
func (d *bundleDeployment) apply(tx state.ModelTx) (params.BundleDeployed, error) {
	faults, live := slices.Clone(d.faults), describeModel(tx.Model)
	charms, err := d.charms(tx.Model, live, &faults)
	if err != nil {
		return params.BundleDeployed{}, err
	}
	changes, planFaults, warnings := bundle.Plan(d.bundle, bundle.Inputs{
		Model: live, Charms: charms, Files: d.Resources, Machines: d.machines, Trust: d.Trust, Force: d.Force,
	})
	run := bundleRun{bundleDeployment: d, machines: map[bundle.ChangeID]string{}, standIns: map[string]string{}}
	failed := map[bundle.ChangeID]bool{}
	for _, change := range changes {
		failed[change.ID] = slices.ContainsFunc(change.Requires, func(id bundle.ChangeID) bool { return failed[id] }) ||
			!faults.Check(change.Pos, tx.Try(func(tx state.ModelTx) error { return run.make(tx, change) }))
	}
	if faults = append(faults, planFaults...); len(faults) > 0 {
		return params.BundleDeployed{Faults: wireFaults(faults)}, nil
	}
	run.result.Warnings = wireFaults(slices.Concat(d.warnings, warnings))
	return run.result, nil
}

// bundleRun is one pass over a plan.
type bundleRun struct {
	*bundleDeployment
	result params.BundleDeployed
	// machines holds that of each AddMachine and AddUnit.
	machines map[bundle.ChangeID]string
	// standIns gives by checksum the URLs of the charms that a dry run has pretended to upload.
	standIns map[string]string
}

// say records a change for the operator. It names options, whose values may be secret.
func (r *bundleRun) say(format string, args ...any) {
	r.result.Changes = append(r.result.Changes, fmt.Sprintf(format, args...))
}

func keysOf[V any](m map[string]V) string { return strings.Join(slices.Sorted(maps.Keys(m)), ", ") }

func (r *bundleRun) machine(ref bundle.MachineRef) string { return cmp.Or(ref.ID, r.machines[ref.Of]) }

func (r *bundleRun) make(tx state.ModelTx, change bundle.Change) (err error) {
	switch op := change.Op.(type) {
	case bundle.Deploy:
		return r.deploy(tx, op)
	case bundle.Refresh:
		return r.refresh(tx, op)
	case bundle.Configure:
		r.say("set options of %s: %s", op.Application, keysOf(op.Options))
		return tx.ConfigureApplication(op.Application, op.Options)
	case bundle.Constrain:
		r.say("set constraints of %s to %q", op.Application, op.Constraints)
		return tx.SetConstraints(op.Application, op.Constraints)
	case bundle.Trust:
		r.say("trust %s with the cloud credential", op.Application)
		return tx.SetTrust(op.Application, true)
	case bundle.Expose:
		r.say("expose %s", op.Application)
		exposures := map[string]state.Exposure{}
		for endpoint, e := range op.Endpoints {
			exposures[endpoint] = state.Exposure(e)
		}
		return tx.Expose(op.Application, exposures)
	case bundle.AddMachine:
		r.machines[change.ID], err = tx.AddMachine(state.NewMachine{Base: op.Base, Constraints: op.Constraints})
		r.say("add machine %s on %s", r.machines[change.ID], op.Base)
	case bundle.AddUnit:
		r.machines[change.ID], err = r.addUnit(tx, op)
	case bundle.Relate:
		return r.relate(tx, op)
	case bundle.Annotate:
		what, tag := op.Application, names.Application.Tag(op.Application)
		if id := r.machine(op.Machine); id != "" {
			what, tag = "machine "+id, names.Machine.Tag(id)
		}
		r.say("annotate %s", what)
		return tx.Annotate(tag, op.Values)
	}
	return err
}

func (r *bundleRun) deploy(tx state.ModelTx, op bundle.Deploy) error {
	url, resources, err := r.supply(tx, op.Application, op.Charm, op.Resources)
	if err != nil {
		return err
	}
	d := state.Deployment{
		Name: op.Application, CharmURL: url, Channel: op.Charm.Channel, Base: op.Base, ForceBase: r.Force, Config: op.Options, Trust: op.Trust,
		Resources: resources, Storage: map[string]state.StorageDirective{}, Constraints: op.Constraints, Bindings: op.Bindings,
	}
	for name, s := range op.Storage {
		d.Storage[name] = state.StorageDirective{Pool: s.Pool, Count: s.Count, Size: s.Size}
	}
	r.say("deploy %s from %s on %s", op.Application, url, op.Base)
	if op.Trust {
		r.say("trust %s with the cloud credential", op.Application)
	}
	return tx.Deploy(d)
}

func (r *bundleRun) refresh(tx state.ModelTx, op bundle.Refresh) error {
	old, _ := tx.Application(op.Application)
	url, resources, err := r.supply(tx, op.Application, op.Charm, op.Resources)
	if err != nil {
		return err
	}
	dropped, err := tx.Refresh(state.Refresh{
		Application: op.Application, CharmURL: url, Channel: op.Charm.Channel, ForceBase: r.Force, Config: op.Options, Resources: resources,
	})
	if url != old.CharmURL {
		r.say("refresh %s to %s", op.Application, url)
	}
	if op.Charm.Channel != old.Channel && op.Charm.Channel != "" {
		r.say("set the channel of %s to %s", op.Application, op.Charm.Channel)
	}
	if len(resources) > 0 {
		r.say("attach resources to %s: %s", op.Application, keysOf(resources))
	}
	if len(dropped) > 0 {
		r.say("drop options of %s that its charm no longer takes: %s", op.Application, strings.Join(dropped, ", "))
	}
	if len(op.Options) > 0 {
		r.say("set options of %s: %s", op.Application, keysOf(op.Options))
	}
	return err
}

// supply sees that the model has an application's charm and resources, and returns
// the URL and the pending ids. What has yet to be uploaded gets a stand-in, and is
// asked for.
func (r *bundleRun) supply(tx state.ModelTx, app string, c bundle.Charm, resources map[string]bundle.Resource) (url string, ids map[string]string, err error) {
	url, ids = cmp.Or(c.URL, r.standIns[c.SHA256]), map[string]string{}
	if sc := r.fromStore[app]; sc != nil {
		ids, err = sc.addTo(tx)
		maps.DeleteFunc(ids, func(_, id string) bool { return id == "" })
	} else if _, missing := tx.Charm(url); missing != nil && c.URL == "" {
		var upload state.Upload
		upload, err = tx.AddCharm(state.Charm{Meta: *c.Meta, SHA256: c.SHA256}, "")
		url, r.standIns[c.SHA256] = upload.URL, upload.URL
		r.result.Uploads = append(r.result.Uploads, params.BundleUpload{Path: r.bundle.Applications[app].Charm.Value.Path})
	}
	for _, name := range slices.Sorted(maps.Keys(resources)) {
		path := resources[name].Path
		if err != nil || path == "" {
			continue
		}
		if i := slices.IndexFunc(r.Uploaded, func(u params.BundleUpload) bool { return u.Application == app && u.Resource == name }); i >= 0 {
			ids[name] = r.Uploaded[i].PendingID
		} else if ids[name] = newUploadID(); r.rehearsal() {
			err = tx.AddPendingFile(state.File{Application: app, ID: ids[name], Name: name, SHA384: r.Resources[path]})
			r.result.Uploads = append(r.result.Uploads, params.BundleUpload{Path: path, Application: app, Resource: name})
		}
	}
	return url, ids, err
}

// addUnit returns the new unit's machine.
func (r *bundleRun) addUnit(tx state.ModelTx, op bundle.AddUnit) (string, error) {
	on := r.machine(op.On)
	to := cmp.Or(on, op.Directive)
	if op.Container {
		to = strings.TrimSuffix(names.LXD+":"+cmp.Or(names.HostOf(on), on), ":")
	}
	added, err := tx.AddUnits(op.Application, 1, []string{to})
	if err != nil {
		return "", err
	}
	unit, err := tx.Unit(added[0])
	place := "machine"
	if names.IsContainer(unit.Machine) {
		place = "container"
	}
	if unit.Machine != on {
		place = "new " + place
	}
	r.say("add unit %s to %s %s", unit.Name, place, unit.Machine)
	return unit.Machine, err
}

func (r *bundleRun) relate(tx state.ModelTx, op bundle.Relate) error {
	// The bundle may have named it already, with other endpoints spelt out.
	if existing, err := tx.FindRelation(op.A, op.B); err == nil && existing.Life == state.Alive {
		return nil
	}
	relation, err := tx.AddRelation(op.A, op.B)
	r.say("relate %s", relation)
	return err
}
