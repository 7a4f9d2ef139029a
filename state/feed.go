package state

import (
	"reflect"
	"slices"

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
	apps      map[string]bool
	relations map[int]bool
	// These two are drawn from many records, so what was sent is compared.
	units map[string]*replica.Unit
	tasks []replica.Task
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
	d := delta{m: m, old: f.sent, sent: make(map[Topic]int64, len(f.sent)), Update: replica.Update{
		Units:        map[string]*replica.Unit{},
		Applications: map[string]*replica.Application{},
		Leaders:      map[string]*replica.Leadership{},
		Relations:    map[int]*replica.Relation{},
		Bags:         map[int][]hook.Bag{},
	}}
	d.follow(Topic(unitsOn(f.machine)))
	if info := m.Info(); d.changed(machine, info, agentBuild{}) {
		d.Machine = &replica.Machine{
			Address: machine.Address, PublicAddress: machine.PublicAddress, Links: machine.Links, Zone: machine.Zone, Boot: machine.Boot,
			ModelName: info.Name, ModelConfig: info.Config.ForAgents(), BuildOrder: m.OrderFor(machine).ID,
		}
	}
	units, apps, relations := map[string]*replica.Unit{}, map[string]bool{}, map[int]bool{}
	for _, unit := range m.UnitsOn(f.machine) {
		units[unit.Name], apps[unit.Application()] = new(d.unit(unit)), true
		if old, sent := f.units[unit.Name]; !sent || !reflect.DeepEqual(old, units[unit.Name]) {
			d.Units[unit.Name] = units[unit.Name]
		}
		d.addApplication(unit.Application())
		for _, r := range m.RelationsOf(unit.Application()) {
			if hook.Enters(r.Sides, unit.Application(), unit.Principal) {
				relations[r.ID] = true
				d.addRelation(r, unit)
			}
		}
	}
	d.follow(taskTopics(f.machine)...)
	if tasks := m.tasksOn(f.machine); len(tasks)+len(f.tasks) > 0 && !reflect.DeepEqual(tasks, f.tasks) {
		f.tasks, d.Tasks = tasks, new(append([]replica.Task{}, tasks...))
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

func markGone[K comparable, V, H any](update map[K]*V, before, now map[K]H) {
	for key := range before {
		if _, held := now[key]; !held {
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

// follow notes that the replica depends on some topics.
func (d *delta) follow(topics ...Topic) {
	for _, topic := range topics {
		if _, done := d.sent[topic]; !done {
			d.sent[topic] = 0
		}
	}
}

func (d *delta) unit(unit Unit) replica.Unit {
	// Not its progress: the answer to a commit says if that is all that has changed.
	d.follow(storageTopics(unit)...)
	d.follow(d.m.secretTopics(unit)...)
	d.follow(rolloutTopics(unit)...)
	u := d.m.bareUnit(unit)
	u.Ports, u.Seq = unit.Ports, d.m.Progress(unit.Name).Seq
	if held, ok := d.m.heldBack(unit); ok {
		u.Held = d.m.replicaOf(held)
	}
	return u
}

func (m Model) replicaOf(app Application) *replica.Application {
	a, c := app.stamps(), m.CharmOf(app)
	a.Charm = replica.Charm{URL: c.URL, Revision: c.Revision, SHA256: c.SHA256, Size: c.Size}
	a.Options, a.Config, a.Bindings = c.Meta.Options, app.values(c.Meta), m.BindingsOf(app)
	return &a
}

func (d *delta) addApplication(name string) {
	d.sent[Topic(relationsOf(name))] = 0
	if app, _ := d.m.Application(name); d.changed(app) {
		d.Applications[name] = d.m.replicaOf(app)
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
	for _, remote := range remoteBags(r, unit) {
		if _, done := d.sent[remote]; !done {
			d.sent[remote] = d.m.s.rev
			d.Bags[r.ID] = slices.AppendSeq(d.Bags[r.ID], d.m.bagsSince(d.old[remote], remote))
		}
	}
	if len(d.Bags[r.ID]) == 0 {
		delete(d.Bags, r.ID)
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
