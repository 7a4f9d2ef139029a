// Package replica is a machine agent's copy of the part of its model that
// concerns its units, and the updates that keep it current.
package replica

import (
	"maps"

	"github.com/reeve-project/reeve/internal/charm"
	"github.com/reeve-project/reeve/internal/hook"
	"github.com/reeve-project/reeve/internal/modelconfig"
	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/network"
	"github.com/reeve-project/reeve/internal/storage"
)

// Replica is one consistent state of the copy. It is never changed in place,
// so a hook sees the same data from start to end.
type Replica struct {
	Machine      Machine
	Units        map[string]Unit
	Applications map[string]Application
	Leaders      map[string]Leadership
	Relations    map[int]Relation
	// Bags holds, by relation and owner, those that the units may read, apart
	// from their fellow units' in a relation that is not between peers.
	Bags map[int]map[string]hook.Bag
	// Tasks are the unfinished ones of the machine and its units, oldest first.
	Tasks []Task
	// Controllers are the addresses of them all, as host:port.
	Controllers []string
}

// Update holds what has changed since the last one on the same connection.
// A nil entry has gone.
type Update struct {
	Machine      *Machine                `json:"machine,omitempty"`
	Units        map[string]*Unit        `json:"units,omitempty"`
	Applications map[string]*Application `json:"applications,omitempty"`
	Leaders      map[string]*Leadership  `json:"leaders,omitempty"`
	Relations    map[int]*Relation       `json:"relations,omitempty"`
	Bags         map[int][]hook.Bag      `json:"bags,omitempty"`
	Tasks        *[]Task                 `json:"tasks,omitempty"`
	Controllers  []string                `json:"controllers,omitempty"`
}

// Machine is the agent's machine and its model.
type Machine struct {
	Address string `json:"address"`
	// PublicAddress is empty if it is the same. Links are what the cloud knows, if anything.
	PublicAddress string             `json:"public-address,omitempty"`
	Links         []network.Link     `json:"links,omitempty"`
	Zone          string             `json:"zone,omitempty"`
	Boot          string             `json:"boot"`
	ModelName     string             `json:"model-name"`
	ModelConfig   modelconfig.Config `json:"model-config,omitempty"`
	// BuildOrder is the id of the latest order to run another build, if there has been one.
	BuildOrder string `json:"build-order,omitempty"`
}

// Unit is a unit on the machine.
type Unit struct {
	Dying      bool              `json:"dying,omitempty"`
	Resolution hook.Resolution   `json:"resolution,omitempty"`
	Ports      network.OpenPorts `json:"ports,omitempty"`
	Storage    []Store           `json:"storage,omitempty"`
	// Held, if set, stands for its application while a rolling refresh holds it back.
	Held *Application `json:"held,omitempty"`
	// These are as in hook.View.
	Withheld        []int       `json:"withheld,omitempty"`
	SecretHooks     []hook.Hook `json:"secret-hooks,omitempty"`
	Principal       string      `json:"principal,omitempty"`
	HasSubordinates bool        `json:"has-subordinates,omitempty"`
	// Seq is the unit's last run whose effects the replica holds.
	Seq int64 `json:"seq"`
}

// Application is the application of such a unit.
type Application struct {
	Charm   Charm                   `json:"charm"`
	Options map[string]charm.Option `json:"options,omitempty"`
	// Config holds every option that has a value, defaults included.
	Config     map[string]string `json:"config,omitempty"`
	ConfigHash string            `json:"config-hash"`
	// CharmStamp and ForceUpgrade are hook.View's Charm and ForceUpgrade.
	CharmStamp   string `json:"charm-stamp"`
	ForceUpgrade bool   `json:"force-upgrade,omitempty"`
	// Bindings has each of the charm's endpoints and extra bindings.
	Bindings network.Bindings `json:"bindings,omitempty"`
}

// Charm identifies an archive.
type Charm struct {
	URL      string `json:"url"`
	Revision int    `json:"revision"`
	SHA256   string `json:"sha256"`
	Size     int64  `json:"size"`
}

// Leadership says who leads an application, and what its leaders have set.
type Leadership struct {
	// Holder is empty while nobody leads.
	Holder          string        `json:"holder,omitempty"`
	Term            int64         `json:"term,omitempty"`
	Settings        hook.Settings `json:"settings,omitempty"`
	SettingsVersion int64         `json:"settings-version"`
}

// TermOf returns the term if unit leads, and otherwise 0.
func (l Leadership) TermOf(unit string) int64 {
	if l.Holder != unit {
		return 0
	}
	return l.Term
}

// Relation is a relation of such an application.
type Relation struct {
	Sides []hook.Side `json:"sides"`
	Dying bool        `json:"dying,omitempty"`
}

// Empty reports whether u changes nothing.
func (u Update) Empty() bool {
	return u.Machine == nil && u.Tasks == nil && len(u.Units)+len(u.Applications)+len(u.Leaders)+len(u.Relations)+len(u.Bags)+len(u.Controllers) == 0
}

// With returns the replica that follows an update.
func (r Replica) With(u Update) Replica {
	if u.Machine != nil {
		r.Machine = *u.Machine
	}
	if u.Tasks != nil {
		r.Tasks = *u.Tasks
	}
	if u.Controllers != nil {
		r.Controllers = u.Controllers
	}
	r.Units = patch(r.Units, u.Units)
	r.Applications = patch(r.Applications, u.Applications)
	r.Leaders = patch(r.Leaders, u.Leaders)
	r.Relations = patch(r.Relations, u.Relations)

	bags := make(map[int]map[string]hook.Bag, len(r.Relations))
	for id := range r.Relations {
		changes := make(map[string]*hook.Bag, len(u.Bags[id]))
		for _, bag := range u.Bags[id] {
			changes[bag.Owner] = &bag
		}
		bags[id] = patch(r.Bags[id], changes)
	}
	r.Bags = bags
	return r
}

func patch[K comparable, V any](old map[K]V, changes map[K]*V) map[K]V {
	if len(changes) == 0 {
		return old
	}
	next := make(map[K]V, len(old)+len(changes))
	maps.Copy(next, old)
	for key, value := range changes {
		if value == nil {
			delete(next, key)
		} else {
			next[key] = *value
		}
	}
	return next
}

// ApplicationFor returns a unit's application as that unit is to see it.
func (r Replica) ApplicationFor(unit string) Application {
	if held := r.Units[unit].Held; held != nil {
		return *held
	}
	return r.Applications[names.ApplicationOf(unit)]
}

// View returns what the replica says of one of its units.
func (r Replica) View(unit string) hook.View {
	v := r.Units[unit].View(unit, r.Machine, r.ApplicationFor(unit), r.Leaders[names.ApplicationOf(unit)])
	for id, relation := range r.Relations {
		v.AddRelation(id, relation.Sides, relation.Dying, maps.Values(r.Bags[id]))
	}
	return v
}

// View returns all of a unit's but its relations. The controller uses it too, so
// that the two cannot disagree.
func (u Unit) View(name string, machine Machine, app Application, leadership Leadership) hook.View {
	v := hook.View{
		Unit: name, Dying: u.Dying, Resolution: u.Resolution, Boot: machine.Boot,
		Config: app.ConfigHash + "@" + machine.Address, Charm: app.CharmStamp, ForceUpgrade: app.ForceUpgrade,
		Term: leadership.TermOf(name), LeaderSettings: leadership.SettingsVersion,
		Principal: u.Principal, HasSubordinates: u.HasSubordinates, Withheld: u.Withheld,
	}
	for _, subnet := range machine.ModelConfig.EgressSubnets() {
		v.Config += "," + subnet
	}
	v.SecretHooks = append(v.SecretHooks, u.SecretHooks...)
	for _, store := range u.Storage {
		if !store.Dying {
			v.Storage = append(v.Storage, store.ID)
		}
	}
	return v
}

// Store is one piece of a unit's storage.
type Store struct {
	storage.Spec
	storage.Report
	Dying bool `json:"dying,omitempty"`
}
