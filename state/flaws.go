package state

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/reeve-project/reeve/internal/names"
)

// Flaw is something that no sequence of changes should have brought about.
type Flaw struct{ Subject, Cause, Remedy string }

// damaged is the remedy for records that no command can mend.
const damaged = "keep a copy with `reeve create-backup` and report it; if it does harm, restore a backup from before it"

// examiner collects the flaws of one snapshot.
type examiner struct {
	s     *snapshot
	flaws []Flaw
}

// records calls f for each, once: index keys are passed over.
func (s *snapshot) records(f func(record)) {
	s.tree.all(func(key string, e entry) bool {
		if key == e.record.key() {
			f(e.record)
		}
		return true
	})
}

func (e *examiner) flaw(key, format string, args ...any) {
	e.flaws = append(e.flaws, Flaw{"record " + key, fmt.Sprintf(format, args...), damaged})
}

// refers checks that the records which r needs exist.
func (e *examiner) refers(r record, targets ...record) {
	for _, target := range targets {
		if _, ok := e.s.tree.get(target.key()); !ok {
			e.flaw(r.key(), "it refers to %s, which does not exist", target.key())
		}
	}
}

// numbered checks that a counter will not give r's number again.
func (e *examiner) numbered(r record, counter string, number int) {
	if s, _ := get[sequence](e.s, sequence{Name: counter}.key()); s.Next <= number {
		e.flaw(r.key(), "its number is %d, and the counter %q has only reached %d", number, counter, s.Next)
	}
}

func lastNumber(id string) int {
	n, _ := strconv.Atoi(id[strings.LastIndexByte(id, '/')+1:]) // A name was checked when it was made.
	return n
}

func unitOrApplication(name string) record {
	if names.IsUnit(name) {
		return Unit{Name: name}
	}
	return Application{Name: name}
}

// Flaws checks that references resolve, and that counters are ahead of what they numbered.
func (m Model) Flaws() []Flaw {
	e := &examiner{s: m.s}
	m.s.records(func(r record) {
		e.examineEntity(m, r)
		e.examinePart(r)
	})
	return e.flaws
}

func (e *examiner) examineEntity(m Model, r record) {
	switch r := r.(type) {
	case Machine:
		if host := r.Host(); host == "" {
			e.numbered(r, "machine", lastNumber(r.ID))
		} else if e.numbered(r, "container/"+host, lastNumber(r.ID)); r.Life != Dead {
			e.refers(r, Machine{ID: host})
		}
		if r.Token != "" && r.Life != Dead {
			e.refers(r, Resource{Model: m.Info().UUID, Token: r.Token})
		}
	case Application:
		e.refers(r, Charm{URL: r.CharmURL})
		for _, id := range r.Resources {
			e.refers(r, File{Application: r.Name, ID: id})
		}
	case Unit:
		e.numbered(r, "unit/"+r.Application(), lastNumber(r.Name))
		if e.refers(r, Application{Name: r.Application()}, Machine{ID: r.Machine}); r.Principal != "" {
			e.refers(r, Unit{Name: r.Principal})
		}
	case Relation:
		e.numbered(r, "relation", r.ID)
		for _, side := range r.Sides {
			e.refers(r, Application{Name: side.Application})
		}
	case Charm:
		if strings.HasPrefix(r.URL, "local:") {
			e.numbered(r, "charm/"+r.Meta.Name, r.Revision)
		}
	case Storage:
		if e.numbered(r, "storage", lastNumber(r.ID)); r.Unit != "" {
			e.refers(r, Unit{Name: r.Unit})
		}
	case Operation:
		e.numbered(r, taskSequence, r.ID)
	case Task:
		e.numbered(r, taskSequence, r.ID)
	case secretRecord:
		if r.Owner != "" {
			e.refers(r, unitOrApplication(r.Owner))
		}
		for _, revision := range r.Revisions {
			e.refers(r, secretContent{Secret: r.ID, Revision: revision.Number})
		}
	}
}

// examinePart checks a record that must go with its owner.
func (e *examiner) examinePart(r record) {
	secret := func(id string) (s secretRecord) {
		s.ID = id
		return s
	}
	switch r := r.(type) {
	case bag:
		if e.refers(r, Relation{ID: r.Relation}); r.InScope {
			e.refers(r, unitOrApplication(r.Owner))
		}
	case progress:
		e.refers(r, Unit{Name: r.Unit})
	case stateEntry:
		e.refers(r, Unit{Name: r.Unit})
	case statusRecord:
		e.refers(r, unitOrApplication(r.Entity))
	case Leadership:
		e.refers(r, Application{Name: r.Application})
	case rolloutRecord:
		e.refers(r, Application{Name: r.Application})
	case File:
		if !r.Pending {
			e.refers(r, Application{Name: r.Application})
		}
	case Member:
		e.refers(r, Machine{ID: r.Machine})
	case secretContent:
		e.refers(r, secret(r.Secret))
	case secretReader:
		e.refers(r, secret(r.Secret), Unit{Name: r.Unit})
	}
}

// Flaws is Model.Flaws for the controller's own records.
func (c Controller) Flaws() []Flaw {
	e := &examiner{s: c.s}
	c.s.records(func(r record) {
		switch r := r.(type) {
		case Grant:
			e.refers(r, User{Name: r.User}, ModelEntry{UUID: r.Model})
		case User:
			if r.Generation > 0 {
				e.numbered(r, "user-generation", r.Generation)
			}
		}
	})
	return e.flaws
}
