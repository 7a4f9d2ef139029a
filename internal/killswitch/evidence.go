package killswitch

import (
	"cmp"
	"sync"

	"github.com/reeve-project/reeve/internal/harvest"
	"github.com/reeve-project/reeve/internal/params"
)

// evidence is all that has been learnt that bears on an instance's fate.
type evidence struct {
	// early was read while the controller was in service, so it may be out of
	// date. beforeEarly is what the cloud held before that.
	early       ledger
	beforeEarly harvest.Listing
	// final was read once the controller had stopped starting instances.
	final ledger
	// emptied means that no model is left, so final leaves nothing out.
	emptied bool

	mu sync.Mutex
	// marked holds the most cautious mode ever seen in each model, since the
	// instance that carried it may have been destroyed by now.
	marked map[string]harvest.Mode
}

// observe takes note of the marks on some instances.
func (e *evidence) observe(instances harvest.Listing) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.marked == nil {
		e.marked = map[string]harvest.Mode{}
	}
	for model, mode := range harvest.MarkedModes(instances) {
		e.marked[model] = harvest.Cautious(cmp.Or(e.marked[model], mode), mode)
	}
}

// caseOf puts an instance's case, from the best source that speaks of its model.
func (e *evidence) caseOf(controller, id string, tags harvest.Tags) harvest.Case {
	e.mu.Lock()
	marked := e.marked[tags.Model]
	e.mu.Unlock()
	c := harvest.WithoutLedger(controller, tags, marked)

	entry, recorded := e.final.find(id, tags)
	mode, complete := e.final.modes[tags.Model]
	if complete = complete || e.emptied; complete {
		c.Mode = mode
	} else {
		if !recorded {
			if entry, recorded = e.early.find(id, tags); entry.State == harvest.Starting {
				entry.State = harvest.InUse // Its agent may have enrolled since.
			}
		}
		if mode, ok := e.early.modes[tags.Model]; ok {
			if c.Mode = mode; mode != "" {
				c.Mode = harvest.Cautious(mode, cmp.Or(marked, mode))
			}
			// An entry precedes its instance, so only a newer one can have been missed.
			before, older := e.beforeEarly[id]
			complete = older && before.Token == tags.Token
		}
	}

	switch {
	case recorded:
		c.State, c.KeepAsked, c.Released = entry.State, entry.KeepAsked, entry.Released
	case complete && !tags.IsController:
		c.State = harvest.Unknown
	}
	return c
}

// unanswered counts the starts that yielded no instance, but may yet.
func (e *evidence) unanswered() (n int) {
	latest := e.final
	if latest.entries == nil {
		latest = e.early
	}
	for key := range latest.entries {
		if key.id == "" {
			n++
		}
	}
	return n
}

// ledger is a params.Ledger, indexed. The zero value knows nothing.
type ledger struct {
	modes   map[string]harvest.Mode
	entries map[entryKey]params.LedgerEntry
}

// entryKey has all three parts because a cloud may use an id again, and a copy
// of an instance carries its token.
type entryKey struct{ model, token, id string }

func newLedger(from params.Ledger) ledger {
	l := ledger{from.Modes, make(map[entryKey]params.LedgerEntry, len(from.Entries))}
	for _, entry := range from.Entries {
		l.entries[entryKey{entry.Model, entry.Token, entry.ID}] = entry
	}
	return l
}

func (l ledger) find(id string, tags harvest.Tags) (params.LedgerEntry, bool) {
	entry, ok := l.entries[entryKey{tags.Model, tags.Token, id}]
	if !ok {
		entry, ok = l.entries[entryKey{tags.Model, tags.Token, ""}]
	}
	return entry, ok
}

// marksFor returns the marks that an instance must carry for a later run,
// which may know nothing else, to be no bolder than this one.
func marksFor(c harvest.Case, fate harvest.Fate) harvest.Marks {
	marks := c.Live.Marks
	switch fate {
	case harvest.Keep:
		marks.Kept = true
	case harvest.Leave:
		if harvest.Decide(harvest.WithoutLedger(c.Controller, *c.Live, marks.Mode)).Fate == harvest.Destroy {
			marks.Mode, marks.Stray = harvest.Cautious(marks.Mode, c.Mode), c.State == harvest.Unknown
		}
	}
	return marks
}
