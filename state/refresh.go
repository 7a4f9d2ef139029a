package state

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/charm"
	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/hook"
)

// Refresh asks that an application take another charm. What it leaves out stays as it is.
type Refresh struct {
	Application, CharmURL string
	// Channel counts only for a store's charm.
	Channel string
	// Base is that of new units.
	Base charm.Base
	// ForceBase allows a base that the charm does not list, and ForceUnits lets
	// units that are in error take the charm.
	ForceBase, ForceUnits bool
	Config                map[string]string
	Unset                 []string
	Trust                 *bool
	Resources             map[string]string
	Storage               map[string]StorageDirective
	// BatchSize, if set, makes it a rolling refresh.
	BatchSize int
}

// Refresh changes an application's charm, and returns the names of the options
// whose values the new one has no place for.
func (tx ModelTx) Refresh(r Refresh) (dropped []string, _ error) {
	old, err := tx.Application(r.Application)
	if err := cmp.Or(err, old.mustLive("application", r.Application), tx.checkRollout(old, r)); err != nil {
		return nil, err
	}
	c, err := tx.Charm(cmp.Or(r.CharmURL, old.CharmURL))
	if err != nil {
		return nil, err
	}
	app := old
	app.CharmURL, app.Base, app.ForceUpgrade = c.URL, cmp.Or(r.Base, old.Base), r.ForceUnits
	app.Trust, app.Channel = *cmp.Or(r.Trust, &old.Trust), c.channel(cmp.Or(r.Channel, old.Channel))
	if c.URL != old.CharmURL || app.Base != old.Base {
		if err := tx.checkSuccessor(app, c.Meta, r.ForceBase); err != nil {
			return nil, err
		}
	}
	if app.Storage, err = planStorage(c.Meta, old.Storage, r.Storage); err != nil {
		return nil, err
	}
	app.Config = fitting(c.Meta, old.Config)
	if err := cmp.Or(tx.takeResources(&app, c.Meta, r.Resources), app.configure(c.Meta, r.Config, r.Unset)); err != nil {
		return nil, err
	}
	if err := tx.install(app); err != nil {
		return nil, err
	}
	// A refresh that changes nothing must not cost the way back from the last one.
	if app.charmStamp() != old.charmStamp() || app.ConfigHash != old.ConfigHash || !maps.Equal(app.Storage, old.Storage) {
		tx.beginRollout(old, app, r.BatchSize)
	}
	tx.retryUpgrades(app.Name)
	tx.dropUnusedFiles(app.Name)

	for _, name := range slices.Sorted(maps.Keys(old.Config)) {
		if _, kept := app.Config[name]; !kept && !slices.Contains(r.Unset, name) {
			dropped = append(dropped, name)
		}
	}
	return dropped, nil
}

// checkSuccessor refuses a charm that cannot take the place of an application's.
func (m Model) checkSuccessor(app Application, meta charm.Meta, forceBase bool) error {
	if err := meta.CheckRunnable(); err != nil {
		return err
	}
	if meta.Subordinate != app.Subordinate {
		return fault.New(errors.NotValid, "cannot refresh %s: only one of the two charms is a subordinate; deploy the new one as another application", app.Name)
	}
	bases := []charm.Base{app.Base}
	for _, unit := range m.UnitsOf(app.Name) {
		machine, _ := m.Machine(unit.Machine)
		bases = append(bases, machine.Base)
	}
	for _, base := range bases {
		if len(meta.Bases) > 0 && !slices.Contains(meta.Bases, base) && !forceBase {
			return fault.New(fault.IncompatibleBase, "cannot refresh %s: charm %q does not list base %s; use a charm that does, or --force-base", app.Name, meta.Name, base)
		}
	}
	return nil
}

// fitting returns those of some values that a charm's options accept.
func fitting(meta charm.Meta, values map[string]string) map[string]string {
	kept := map[string]string{}
	for name, text := range values {
		if option, ok := meta.Options[name]; ok {
			if value, err := option.Parse(text); err == nil {
				kept[name] = value
			}
		}
	}
	return kept
}

// install stores an application whose charm may have changed, and fits its
// relations to that charm. A lost peer relation is left to dropLostEndpoints.
func (tx ModelTx) install(app Application) error {
	tx.t.put(app)
	meta, uses, peers := tx.CharmOf(app).Meta, map[string]int{}, map[string]bool{}
	for _, r := range tx.RelationsOf(app.Name) {
		i := r.sideOf(app.Name)
		had := r.Sides[i].Endpoint
		now, _ := meta.Endpoint(had.Name)
		if had.Role == charm.Peer {
			if now.Role != charm.Peer || r.Life != Alive {
				continue
			}
			peers[had.Name] = true
		} else {
			uses[had.Name]++
			if now.Role != had.Role || now.Interface != had.Interface || now.Scope != had.Scope || now.Limit > 0 && uses[had.Name] > now.Limit {
				return fault.New(errors.NotValid, "charm %s would break relation %q; run %s, and try again once it has gone",
					app.CharmURL, r, tx.command("remove-relation %s", r))
			}
			if err := tx.checkContainer(r); err != nil {
				return err
			}
		}
		if now != had {
			r.Sides = slices.Clone(r.Sides)
			r.Sides[i].Endpoint = now
			tx.t.put(r)
		}
	}
	for _, endpoint := range meta.Endpoints {
		if endpoint.Role == charm.Peer && !peers[endpoint.Name] {
			tx.addRelation(app.side(endpoint))
		}
	}
	return nil
}

func (r Relation) sideOf(app string) int {
	return slices.IndexFunc(r.Sides, func(s hook.Side) bool { return s.Application == app })
}

// fits reports whether a charm has an application's endpoint in a relation.
func (r Relation) fits(app string, meta charm.Meta) bool {
	own := r.Sides[r.sideOf(app)].Endpoint
	declared, _ := meta.Endpoint(own.Name)
	return declared.Role == own.Role && (own.Role == charm.Peer || declared.Interface == own.Interface)
}

// dropLostEndpoints removes the peer relations, bindings and exposures that only
// an earlier charm had a use for.
func (tx ModelTx) dropLostEndpoints(app Application) {
	meta := tx.CharmOf(app).Meta
	for _, r := range tx.RelationsOf(app.Name) {
		if !r.fits(app.Name, meta) {
			tx.destroyRelation(r, r.ForceAt)
		}
	}
	exposed := len(app.Exposed)
	app.Bindings, app.Exposed = bindable(meta, app.Bindings), bindable(meta, app.Exposed)
	if tx.t.put(app); len(app.Exposed) != exposed {
		tx.wantFirewall()
	}
}

func bindable[V any](meta charm.Meta, byEndpoint map[string]V) map[string]V {
	kept := maps.Clone(byEndpoint)
	maps.DeleteFunc(kept, func(endpoint string, _ V) bool { return checkBindable(meta, endpoint) != nil })
	return kept
}

// retryUpgrades has the units whose install or upgrade-charm failed try again at
// once, if they now have something else to try.
func (tx ModelTx) retryUpgrades(app string) {
	for _, unit := range tx.UnitsOf(app) {
		if tx.rescue(unit) == hook.Retry {
			unit.Resolution = hook.Retry
			tx.t.put(unit)
		}
	}
}

// rescue says how a unit that failed with one charm can be brought to the one that
// it is now to have. It is empty if there is no call for that.
func (m Model) rescue(unit Unit) hook.Resolution {
	p := m.Progress(unit.Name)
	if p.Failures == 0 || unit.Resolution != "" {
		return ""
	}
	stamp := m.ApplicationFor(unit).charmStamp()
	if p.Failed.Kind == hook.Install || p.Failed.Kind == hook.UpgradeCharm {
		if p.Failed.Stamp != stamp {
			return hook.Retry
		}
	} else if p.Installed && p.Charm != stamp && unit.Life == Alive {
		return hook.Upgrade
	}
	return ""
}

// dropRefreshOf forgets the resources and refreshes of an application that has gone.
func (tx ModelTx) dropRefreshOf(app Application) {
	tx.t.remove(rolloutRecord{Application: app.Name}.key())
	tx.dropUnusedFiles(app.Name)
}

// UpgradingFrom returns the URL of the charm that a unit runs, if that is not its application's.
func (m Model) UpgradingFrom(unit Unit) string {
	app, _ := m.Application(unit.Application())
	if url, _, _ := strings.Cut(m.Progress(unit.Name).Charm, " "); url != app.CharmURL {
		return url
	}
	return ""
}
