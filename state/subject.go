package state

import (
	"strconv"
	"strings"

	"github.com/reeve-project/reeve/internal/hook"
	"github.com/reeve-project/reeve/internal/names"
)

// SubjectKind is a kind of thing that clients watch. Each comes after those that it rests on.
type SubjectKind int

// The kinds of subject.
const (
	ModelSubject SubjectKind = iota
	CharmSubject
	MachineSubject
	ApplicationSubject
	UnitSubject
	RelationSubject
	AnnotationSubject
	TaskSubject
)

// subjectPrefixes begin the keys of each kind's own records.
var subjectPrefixes = [...]Topic{TheModel, "charm/", Machines, "application/", Units, Relations, Annotated, "task/"}

// Subject is one thing that clients watch, whether or not it exists.
type Subject struct {
	Kind SubjectKind
	// Name is a charm's URL, an annotated entity's tag, or a number. The model has none.
	Name string
}

// SubjectOfTask returns that of the task with an id.
func SubjectOfTask(id int) Subject { return Subject{TaskSubject, ordinal(id)} }

// Number is the id of a relation or a task.
func (s Subject) Number() int {
	n, _ := strconv.Atoi(s.Name) // Their keys are made from numbers.
	return n
}

// Has reports whether a subject is in the snapshot.
func (m Model) Has(s Subject) bool {
	_, ok := m.s.tree.get(string(subjectPrefixes[s.Kind]) + s.Name)
	return ok
}

// Subjects is a set of them.
type Subjects map[Subject]bool

// Subjects returns all that the model has, apart from finished tasks.
func (m Model) Subjects() Subjects {
	all := Subjects{{Kind: ModelSubject}: true}
	for kind := CharmSubject; kind <= TaskSubject; kind++ {
		prefix := string(subjectPrefixes[kind])
		for r := range scan[record](m.s, prefix, "") {
			if t, isTask := r.(Task); !isTask || !t.Status.Finished() {
				all[Subject{kind, r.key()[len(prefix):]}] = true
			}
		}
	}
	return all
}

// Concerned returns the subjects that may look different since some keys changed,
// and the agents of some machines came, went or began a hook. A unit's agent is busy
// while it owes a hook, so this has to cover all that Model.view reads.
func (m Model) Concerned(keys, machines []string) Subjects {
	c := concern{m: m, found: Subjects{}, hosts: map[string]bool{}, crowds: map[string]bool{}}
	for _, key := range keys {
		c.ownRecord(key)
		c.otherRecord(key)
	}
	for _, id := range machines {
		c.hosts[id] = true
	}
	for id := range c.hosts {
		c.add(MachineSubject, id)
		c.addUnits(unitsOn(id))
	}
	for prefix := range c.crowds {
		c.addUnits(prefix)
	}
	return c.found
}

type concern struct {
	m     Model
	found Subjects
	// Groups of units are listed once, at the end: by their machine, or by a prefix of their keys.
	hosts, crowds map[string]bool
}

func (c concern) add(kind SubjectKind, name string) { c.found[Subject{kind, name}] = true }

func (c concern) addUnits(prefix string) {
	for unit := range scan[Unit](c.m.s, prefix, "") {
		c.add(UnitSubject, unit.Name)
	}
}

func (c concern) unitsOf(app string) { c.crowds[string(Units)+app+"/"] = true }

func (c concern) ownRecord(key string) {
	for kind := CharmSubject; kind <= TaskSubject; kind++ {
		if name, ok := strings.CutPrefix(key, string(subjectPrefixes[kind])); ok {
			c.add(kind, name)
		}
	}
	if machine, ok := strings.CutPrefix(key, string(Members)); ok {
		c.add(MachineSubject, machine)
	}
}

// otherRecord prefers index keys, since they still say whom a deleted record concerned.
func (c concern) otherRecord(key string) {
	kind, rest, _ := strings.Cut(key, "/")
	// In an index, what the record is filed under comes before its own id.
	under := rest[:max(0, strings.LastIndexByte(rest, '/'))]
	switch kind {
	case "model":
		c.add(ModelSubject, "")
		c.crowds[string(Units)] = true
	case "survey", "firewall":
		c.add(ModelSubject, "")
	case "machine":
		c.hosts[rest] = true
		for _, container := range c.m.ContainersOn(rest) {
			c.add(MachineSubject, container.ID)
		}
	case "ledger":
		if r, _ := get[Resource](c.m.s, key); r.Machine != "" {
			c.add(MachineSubject, r.Machine)
		}
	case "unit":
		if unit, ok := get[Unit](c.m.s, key); !ok || unit.WorkloadVersion != "" {
			c.add(ApplicationSubject, names.ApplicationOf(rest))
		}
	case "progress":
		c.add(UnitSubject, rest)
	case "status":
		if names.IsUnit(rest) {
			c.add(UnitSubject, rest)
		} else {
			c.add(ApplicationSubject, rest)
		}
	case "application", "leadership", "rollout":
		c.add(ApplicationSubject, rest)
		c.unitsOf(rest)
	case "relation-of":
		c.unitsOf(under)
	case "task-of":
		c.add(UnitSubject, strings.TrimSuffix(under, ":"))
	case "subordinate-of", "storage-of":
		c.add(UnitSubject, under[:max(0, strings.LastIndexByte(under, '/'))])
	case "bag":
		c.bag(key)
	case "secret":
		for reader := range scan[secretReader](c.m.s, readersOf(rest), "") {
			c.add(UnitSubject, reader.Unit)
		}
	case "secret-calling", "secret-read-by":
		if unit, err := names.Unit.Parse(under); err == nil {
			c.add(UnitSubject, unit)
		} else if app, err := names.Application.Parse(under); err == nil {
			c.add(UnitSubject, c.m.Leadership(app).Holder)
		}
	}
}

// bag covers the units that hear of one. A bag goes only with its relation.
func (c concern) bag(key string) {
	b, ok := get[bag](c.m.s, key)
	r, _ := get[Relation](c.m.s, Relation{ID: b.Relation}.key())
	own, related := hook.RelationOf(names.ApplicationOf(b.Owner), r.ID, r.Sides)
	switch {
	case !ok || !related:
	case b.Container != "":
		c.add(UnitSubject, b.Container)
		c.crowds[subordinatesOf(b.Container)] = true
	default:
		c.unitsOf(own.RemoteApp)
	}
}
