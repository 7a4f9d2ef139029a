package state

import (
	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/hook"
	"github.com/reeve-project/reeve/internal/replica"
)

// Feed works out the updates to one machine's replica. It remembers only
// revisions, which a reload leaves as they were, so it outlives a scope.
type Feed struct {
	machine string
	// sent gives, for each topic that the replica depends on, the revision that
	// it has been sent.
	sent map[Topic]int64
	// held is what the replica has, to be told when it has gone.
	units, apps map[string]bool
	relations   map[int]bool
}

// NewFeed returns a feed whose first update holds everything.
func NewFeed(machine string) *Feed { return &Feed{machine: machine} }

// Next returns what has changed since the last call, and the topics to watch
// for the next change. It fails with errors.NotFound once the machine needs no agent.
func (f *Feed) Next(m Model) (replica.Update, []Topic, error) {
	machine, _ := m.Machine(f.machine)
	if !m.NeedsAgent(machine) {
		return replica.Update{}, nil, fault.New(errors.NotFound, "machine %s has been removed", f.machine)
	}
	d := delta{m: m, old: f.sent, sent: map[Topic]int64{Topic(unitsOn(f.machine)): 0}, Update: replica.Update{
		Units:        map[string]*replica.Unit{},
		Applications: map[string]*replica.Application{},
		Leaders:      map[string]*replica.Leadership{},
		Relations:    map[int]*replica.Relation{},
		Bags:         map[int][]hook.Bag{},
	}}
	if info := m.Info(); d.changed(machine, info) {
		d.Machine = &replica.Machine{
			Address: machine.Address, PublicAddress: machine.PublicAddress, Links: machine.Links, Zone: machine.Zone, Boot: machine.Boot,
			ModelName: info.Name, ModelConfig: info.Config.ForAgents(),
		}
	}
	units, apps, relations := map[string]bool{}, map[string]bool{}, map[int]bool{}
	for _, unit := range m.UnitsOn(f.machine) {
		units[unit.Name], apps[unit.Application()] = true, true
		d.addUnit(unit)
		d.addApplication(unit.Application())
		for _, r := range m.RelationsOf(unit.Application()) {
			relations[r.ID] = true
			d.addRelation(r, unit)
		}
	}
	markGone(d.Units, f.units, units)
	markGone(d.Applications, f.apps, apps)
	markGone(d.Leaders, f.apps, apps)
	markGone(d.Relations, f.relations, relations)
	f.sent, f.units, f.apps, f.relations = d.sent, units, apps, relations

	topics := make([]Topic, 0, len(d.sent))
	for topic := range d.sent {
		topics = append(topics, topic)
	}
	return d.Update, topics, nil
}

func markGone[K comparable, V any](update map[K]*V, before, now map[K]bool) {
	for key := range before {
		if !now[key] {
			update[key] = nil
		}
	}
}

// delta is one update in the making.
type delta struct {
	replica.Update
	m         Model
	old, sent map[Topic]int64
}

// changed notes that the replica depends on some records, and reports whether
// any is news to it. Each is news only once in an update.
func (d *delta) changed(records ...record) bool {
	news := false
	for _, r := range records {
		topic, rev := Topic(r.key()), d.m.s.revOf(r.key())
		if _, done := d.sent[topic]; !done {
			d.sent[topic] = rev
			news = news || rev != d.old[topic]
		}
	}
	return news
}

func (d *delta) addUnit(unit Unit) {
	if p := d.m.progress(unit.Name); d.changed(unit, p) {
		d.Units[unit.Name] = &replica.Unit{Dying: unit.Life != Alive, Resolution: unit.Resolution, Ports: unit.Ports, Seq: p.Seq}
	}
}

func (d *delta) addApplication(name string) {
	d.sent[Topic(relationsOf(name))] = 0
	if app, _ := d.m.Application(name); d.changed(app) {
		c := d.m.CharmOf(app)
		d.Applications[name] = &replica.Application{
			Charm:   replica.Charm{URL: c.URL, Revision: c.Revision, SHA256: c.SHA256, Size: c.Size},
			Options: c.Meta.Options, Config: app.values(c.Meta), ConfigHash: app.ConfigHash, Bindings: d.m.BindingsOf(app),
		}
	}
	if l := d.m.Leadership(name); d.changed(l) {
		d.Leaders[name] = &l.Leadership
	}
}

func (d *delta) addRelation(r Relation, unit Unit) {
	if d.changed(r) {
		d.Relations[r.ID] = &replica.Relation{Sides: r.Sides, Dying: r.Life != Alive}
	}
	own, _ := hook.RelationOf(unit.Application(), r.ID, r.Sides)
	remote := Topic(bagsByAge(r.ID, own.RemoteApp))
	if _, done := d.sent[remote]; !done {
		d.sent[remote] = d.m.s.rev
		for b := range d.m.bagsSince(r.ID, own.RemoteApp, d.old[remote]) {
			d.Bags[r.ID] = append(d.Bags[r.ID], b)
		}
	}
	if own.Peer {
		return
	}
	owners := []string{unit.Name}
	if d.m.Leadership(unit.Application()).Holder == unit.Name {
		owners = append(owners, unit.Application())
	}
	for _, owner := range owners {
		if d.changed(bag{Relation: r.ID, Bag: hook.Bag{Owner: owner}}) {
			b, _ := d.m.Bag(r.ID, owner)
			d.Bags[r.ID] = append(d.Bags[r.ID], b)
		}
	}
}
