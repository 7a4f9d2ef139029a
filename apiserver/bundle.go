package apiserver

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/bundle"
	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/state"
	"github.com/reeve-project/reeve/worker"
)

// maxLookups is how many charms of one bundle are asked of the store at once.
const maxLookups = 8

// readBundle reads one that a client has sent. It opens no file.
func readBundle(sent params.Bundle) (_ *bundle.Bundle, faults, warnings bundle.Faults) {
	files := make([]bundle.File, len(sent.Files))
	for i, f := range sent.Files {
		files[i] = bundle.File{Name: cmp.Or(f.Name, "bundle.yaml"), Data: f.Data}
	}
	return bundle.Read(files, func(_, path string) ([]byte, error) {
		if data, ok := sent.Included[path]; ok {
			return data, nil
		}
		return nil, errors.New("the controller opens no files; send its content")
	})
}

func wireFaults(faults bundle.Faults) []params.BundleFault {
	var all []params.BundleFault
	for _, f := range faults.Sorted() {
		all = append(all, params.BundleFault{File: f.File, Line: f.Line, Cause: f.Cause})
	}
	return all
}

// bundleDeployment is a bundle, and all that had to be asked of the store and the
// cloud before its change.
type bundleDeployment struct {
	params.DeployBundleArgs
	bundle   *bundle.Bundle
	machines bundle.MachineMap
	// fromStore is by application. It holds nil for a charm that could not be had.
	fromStore        map[string]*storeCharm
	faults, warnings bundle.Faults
}

// rehearsal reports whether the change is sure to be thrown away.
func (d *bundleDeployment) rehearsal() bool { return d.DryRun || len(d.faults) > 0 }

// deployBundle plans inside its change, so the plan is for the model that it is applied to.
func (c *call) deployBundle(args params.DeployBundleArgs) (result params.BundleDeployed, err error) {
	d := &bundleDeployment{DeployBundleArgs: args}
	if d.machines, err = bundle.ParseMachineMap(args.MapMachines); err != nil {
		return result, errors.WithType(err, errors.NotValid)
	}
	if d.bundle, d.faults, d.warnings = readBundle(args.Bundle); d.bundle == nil {
		return params.BundleDeployed{Faults: wireFaults(d.faults)}, nil
	}
	c.checkAgainstCloud(d.bundle, &d.faults)
	c.resolveBundle(d)
	if len(d.fromStore) > 0 {
		if args.DryRun && !args.Prelude {
			d.warnings.Check(bundle.Pos{}, c.admitStoreCharm(args.Force))
		} else {
			d.faults.Check(bundle.Pos{}, c.admitStoreCharm(args.Force))
		}
	}
	if d.rehearsal() {
		err = c.model.Rehearse(c.ctx, func(tx state.ModelTx) (err error) {
			result, err = d.apply(tx)
			return err
		})
		return result, err
	}

	const faulty = errors.ConstError("the bundle has faults")
	stored, err := changeWithStore(c, slices.Collect(maps.Values(d.fromStore)), func(tx state.ModelTx) (_ params.BundleDeployed, err error) {
		if result, err = d.apply(tx); len(result.Faults) > 0 {
			err = faulty
		}
		return result, err
	})
	if errors.Is(err, faulty) {
		return result, nil
	}
	return stored, err
}

// checkAgainstCloud finds the constraints, spaces and placements that the cloud has not got.
func (c *call) checkAgainstCloud(b *bundle.Bundle, faults *bundle.Faults) {
	spaces := c.spaces()
	for _, machine := range b.Machines {
		faults.Check(machine.Constraints.Pos, c.checkConstraints(machine.Constraints.Value, spaces))
	}
	for _, app := range b.Applications {
		faults.Check(app.Constraints.Pos, c.checkConstraints(app.Constraints.Value, spaces))
		for _, space := range app.Bindings {
			faults.Check(space.Pos, spaces.check(space.Value))
		}
		for _, exposure := range app.Exposed {
			faults.Check(exposure.Pos, spaces.check(exposure.Value.Spaces...))
		}
		for _, to := range app.To {
			if to.Value.Directive != "" {
				faults.Check(to.Pos, checkDirective(c.Controller.Cloud.Type, to.Value.Directive))
			}
		}
	}
}

// resolveBundle asks the store about the applications that lack something of it.
func (c *call) resolveBundle(d *bundleDeployment) {
	var lookups sync.WaitGroup
	var mu sync.Mutex
	model, room := describeModel(c.model.Snapshot()), make(chan struct{}, maxLookups)
	d.fromStore = map[string]*storeCharm{}
	for _, app := range d.bundle.Applications {
		have := model.Applications[app.Name]
		ref, needed := storeRef(d.bundle, app, have)
		if !needed {
			continue
		}
		own := notFromStore(app, have)
		room <- struct{}{}
		lookups.Go(func() {
			defer func() { <-room }()
			var sc *storeCharm
			err := worker.Protect(func() (err error) {
				sc, err = c.resolveCharm(ref, app.Name, own)
				return err
			})
			mu.Lock()
			defer mu.Unlock()
			if d.fromStore[app.Name] = nil; d.faults.Check(app.Charm.Pos, err) {
				d.fromStore[app.Name] = sc
			}
		})
	}
	lookups.Wait()
}

// storeRef returns what to ask the store for, unless the application needs nothing of it.
func storeRef(b *bundle.Bundle, app *bundle.Application, have bundle.Deployed) (ref params.StoreRef, needed bool) {
	ref = params.StoreRef{
		Name: app.Charm.Value.Name, Channel: app.Channel.Value, Base: params.Base(cmp.Or(have.Base, b.BaseOf(app).Value)), Resources: map[string]int{},
	}
	if have.Charm.Name != "" {
		ref.Channel = keepTrack(ref.Channel, have.Charm.Channel)
	}
	if needed = !app.Takes(have.Charm); !needed {
		ref.Revision = &have.Charm.Revision
	} else if app.Revision.Given() {
		ref.Revision = &app.Revision.Value
	}
	for name, r := range app.Resources {
		if had := have.Resources[name].Revision; r.Value.Path == "" {
			ref.Resources[name] = r.Value.Revision
			needed = needed || had == nil || *had != r.Value.Revision
		}
	}
	return ref, needed && ref.Name != ""
}

// notFromStore gives an empty pending id to each resource that the store is not to supply:
// the bundle's files and, while the charm stays, all that the bundle does not name.
func notFromStore(app *bundle.Application, have bundle.Deployed) map[string]string {
	ids := map[string]string{}
	if app.Takes(have.Charm) {
		for name := range have.Charm.Meta.Resources {
			ids[name] = ""
		}
	}
	for name, r := range app.Resources {
		if ids[name] = ""; r.Value.Path == "" {
			delete(ids, name)
		}
	}
	return ids
}

// charms returns that of each application. One that is yet to be uploaded has no URL.
func (d *bundleDeployment) charms(model state.Model, live bundle.Model, faults *bundle.Faults) (map[string]bundle.Charm, error) {
	charms, uploaded := map[string]bundle.Charm{}, map[string]state.Charm{}
	for _, c := range model.Charms() {
		if !c.FromStore() {
			uploaded[c.SHA256] = c
		}
	}
	for name, app := range d.bundle.Applications {
		source, have := app.Charm.Value, live.Applications[name].Charm
		sc, asked := d.fromStore[name]
		sent := d.Charms[source.Path]
		switch {
		case sc != nil:
			charms[name] = describeCharm(sc.Charm, sc.Channel)
		case asked || source == bundle.Source{}: // Its fault has been noted.
		case app.Takes(have), source.URL != "" && source.URL == have.URL, sent.SHA256 != "" && sent.SHA256 == have.SHA256:
			charms[name] = have
		case source.Name != "":
			return nil, fault.New(fault.TryAgain, "application %s has just changed; try again", name)
		case source.URL != "":
			if c, err := model.Charm(source.URL); err != nil {
				faults.Add(app.Charm.Pos, "charm %.100q is not in this model; give its path in place of that, starting with ./", source.URL)
			} else {
				charms[name] = describeCharm(c, "")
			}
		case sent.SHA256 != "" && uploaded[sent.SHA256].URL != "":
			charms[name] = describeCharm(uploaded[sent.SHA256], "")
		case sent.Meta != nil && d.rehearsal():
			charms[name] = bundle.Charm{SHA256: sent.SHA256, Meta: sent.Meta}
		default:
			faults.Add(app.Charm.Pos, "the charm at %.200s has not been uploaded; deploy the bundle again", source.Path)
		}
	}
	return charms, nil
}
