package state

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/charm"
	"github.com/reeve-project/reeve/internal/constraints"
	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/hook"
	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/network"
	"github.com/reeve-project/reeve/internal/replica"
)

// Application is a deployed charm.
type Application struct {
	Name string `json:"name"`
	Lifecycle
	Since    time.Time  `json:"since"`
	CharmURL string     `json:"charm-url"`
	Base     charm.Base `json:"base"`
	// Channel is the one that a store's charm is refreshed from.
	Channel string `json:"channel,omitempty"`
	// Config holds the options that the operator has set, as canonical text.
	Config map[string]string `json:"config,omitempty"`
	// ConfigHash stands for the values that the charm sees.
	ConfigHash string `json:"config-hash"`

	Subordinate bool `json:"subordinate,omitempty"`
	// Trust lets its units read the model's credential.
	Trust bool `json:"trust,omitempty"`
	// ForceUpgrade lets units that are in error take its charm.
	ForceUpgrade bool `json:"force-upgrade,omitempty"`
	// Resources gives the id of each that is attached, by its name in the charm.
	Resources map[string]string `json:"resources,omitempty"`
	// Storage says what each new unit gets, by the name of a store.
	Storage map[string]StorageDirective `json:"storage,omitempty"`

	Constraints constraints.Value `json:"constraints,omitempty"`
	Bindings    network.Bindings  `json:"bindings,omitempty"`
	// Exposed is by endpoint. That of network.AllEndpoints serves any that is not listed.
	Exposed map[string]Exposure `json:"exposed,omitempty"`
}

func (a Application) key() string       { return "application/" + a.Name }
func (a Application) indexes() []string { return []string{"charm-user/" + a.CharmURL + "/" + a.Name} }

// charmStamp changes with what owes a unit upgrade-charm.
func (a Application) charmStamp() string {
	return a.CharmURL + " [" + strings.Join(slices.Sorted(maps.Values(a.Resources)), " ") + "]"
}

// Application looks an application up.
func (m Model) Application(name string) (Application, error) {
	return find(m.s, Application{Name: name}, "application", name)
}

// ApplicationNames yields them in no useful order.
func (m Model) ApplicationNames() iter.Seq[string] { return m.s.names("application/") }

// Applications lists the applications by name.
func (m Model) Applications() []Application { return list[Application](m.s, "application/") }

// Deployment asks for a new application.
type Deployment struct {
	// Name defaults to the charm's.
	Name     string
	CharmURL string
	// Channel counts only for a store's charm.
	Channel string
	// Base defaults to the model's if the charm lists it, else the charm's first.
	Base charm.Base
	// ForceBase allows a base that the charm does not list.
	ForceBase bool
	Config    map[string]string
	Trust     bool
	Resources map[string]string
	Storage   map[string]StorageDirective
	NumUnits  int
	// Placements is as for AddUnits.
	Placements  []string
	Constraints constraints.Value
	Bindings    network.Bindings
}

// Deploy adds an application with its peer relations, units and machines.
func (tx ModelTx) Deploy(d Deployment) error {
	if err := tx.mustLive(); err != nil {
		return err
	}
	c, err := tx.Charm(d.CharmURL)
	if err != nil {
		return err
	}
	app := Application{Name: cmp.Or(d.Name, c.Meta.Name), Lifecycle: Lifecycle{Life: Alive}, Since: tx.t.now, CharmURL: c.URL, Constraints: d.Constraints}
	app.Subordinate, app.Trust, app.Channel = c.Meta.Subordinate, d.Trust, c.channel(d.Channel)
	if app.Subordinate && len(d.Constraints) > 0 {
		return errNoOwnMachines(app)
	}
	if err := cmp.Or(c.Meta.CheckRunnable(), tx.checkNewName(app.Name)); err != nil {
		return err
	}
	if app.Base, err = tx.chooseBase(c.Meta, d); err != nil {
		return err
	}
	if app.Bindings, err = tx.bind(c.Meta, d.Bindings); err != nil {
		return err
	}
	if app.Storage, err = planStorage(c.Meta, nil, d.Storage); err != nil {
		return err
	}
	if err := tx.takeResources(&app, c.Meta, d.Resources); err != nil {
		return err
	}
	if err := app.configure(c.Meta, d.Config, nil); err != nil {
		return err
	}
	tx.t.put(app)
	tx.t.put(Leadership{Application: app.Name, Leadership: replica.Leadership{SettingsVersion: tx.s.rev}})
	for _, endpoint := range c.Meta.Endpoints {
		if endpoint.Role == charm.Peer {
			tx.addRelation(app.side(endpoint))
		}
	}
	if d.NumUnits != 0 || len(d.Placements) > 0 {
		_, err = tx.AddUnits(app.Name, d.NumUnits, d.Placements)
	}
	return err
}

func (a Application) side(endpoint charm.Endpoint) hook.Side {
	return hook.Side{Application: a.Name, Endpoint: endpoint, Subordinate: a.Subordinate}
}

func errNoOwnMachines(app Application) error {
	return fault.New(errors.NotValid, "%s is a subordinate, so it takes no units, placement or constraints; relate it to a principal application", app.Name)
}

func (m Model) checkNewName(name string) error {
	if !names.IsApplication(name) {
		return fault.New(errors.NotValid,
			"%.100q is not a valid application name; use up to %d lower-case letters, digits and hyphens, with a letter first and in every part",
			name, names.MaxLength)
	}
	other, err := m.Application(name)
	if err != nil {
		return nil
	}
	return cmp.Or(other.mustLive("application", name),
		fault.New(errors.AlreadyExists, "application %q already exists; give this one another name, or use add-unit", name))
}

func (m Model) chooseBase(meta charm.Meta, d Deployment) (charm.Base, error) {
	fits := func(b charm.Base) bool { return len(meta.Bases) == 0 || slices.Contains(meta.Bases, b) }
	switch {
	case d.Base == charm.Base{} && fits(m.defaultBase()):
		return m.defaultBase(), nil
	case d.Base == charm.Base{}:
		return meta.Bases[0], nil
	case fits(d.Base) || d.ForceBase:
		return d.Base, nil
	}
	var listed []string
	for _, b := range meta.Bases {
		listed = append(listed, b.String())
	}
	return d.Base, fault.New(fault.IncompatibleBase, "charm %q does not list base %s; use one of %s, or --force",
		meta.Name, d.Base, strings.Join(listed, ", "))
}

func (m Model) defaultBase() charm.Base { return m.Info().Config.DefaultBase() }
