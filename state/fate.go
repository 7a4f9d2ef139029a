package state

import (
	"github.com/reeve-project/reeve/internal/harvest"
)

// A fate is decided twice. The first verdict rests on what the cloud last said,
// and is stored, so that no removal waits for the cloud to be decided. The
// second is reached from the stored one and the live tags, just before acting.

func (l Ledger) mode(r Resource) harvest.Mode {
	if info, ok := l.model(); ok {
		return info.Config.HarvestMode()
	}
	return r.Mode
}

// tags returns those that an entry's instance was last known to have.
func (l Ledger) tags(r Resource) harvest.Tags {
	return harvest.Tags{
		Controller: l.Controller(), Model: r.Model, ModelName: r.ModelName, Machine: r.Machine, Token: r.Token,
		IsController: r.IsController, Marks: r.Marks,
	}
}

func (l Ledger) decide(r Resource, live harvest.Tags, unwanted bool) harvest.Verdict {
	return harvest.Decide(harvest.Case{
		Controller: l.Controller(), Model: r.Model, Token: r.Token, State: r.State, Mode: l.mode(r), Live: &live,
		Unwanted: unwanted, KeepAsked: r.KeepAsked, Existing: r.Existing, Released: r.Released,
		HostKept: l.leavesWithKeptHost(r), HoldsKept: l.HoldsKept(r),
	})
}

// Verdict returns what may be done now to an entry's instance, given its live tags.
func (l Ledger) Verdict(r Resource, live harvest.Tags) harvest.Verdict {
	return l.decide(r, live, false)
}

// judged returns r with a verdict stored in it.
func (r Resource) judged(v harvest.Verdict) Resource {
	state := r.State
	switch v.Fate {
	case harvest.Destroy:
		state = harvest.Doomed
	case harvest.Keep:
		state = harvest.Kept
	default:
	}
	// The first reason for a lasting fate is the one worth knowing.
	if state != r.State || state == harvest.Unknown {
		r.State, r.Reason = state, v.Reason
	}
	return r
}

// discard returns the entry of an instance that no machine wants any more.
func (l Ledger) discard(r Resource) Resource { return r.judged(l.decide(r, l.tags(r), true)) }

// WantedMarks returns those that an entry's instance should carry.
func (l Ledger) WantedMarks(r Resource) harvest.Marks {
	marks := harvest.Marks{Mode: l.mode(r), Kept: r.Marks.Kept || r.KeepAsked || r.State == harvest.Kept, Stray: r.State == harvest.Unknown}
	// The mode is for kill-controller, which sees only hosts.
	if marks.Kept = marks.Kept || l.HoldsKept(r); marks.Mode == "" || r.IsContainer() {
		marks.Mode = r.Marks.Mode
	}
	return marks
}

// Chore is what the cloud still has to be told about an entry.
type Chore int

// The chores.
const (
	NoChore Chore = iota
	// ToEnd is a start that must be seen to its end, or given up.
	ToEnd
	ToDestroy
	ToMark
	// ToSeek is a start that was given up, and may have left a container on its host.
	ToSeek
	// ToFree is a container's addresses, once it has gone.
	ToFree
)

// Chore returns what remains to be done about an entry.
func (l Ledger) Chore(r Resource) Chore {
	switch {
	case r.Open:
		return ToEnd
	case r.IsContainer():
		return l.containerChore(r)
	case r.Existing && (r.State != harvest.Kept || r.Marks.Kept):
		return NoChore // Its one chore is to see its agent off.
	case r.InstanceID == "":
		return NoChore // A survey will find it, if there is anything to find.
	case r.State == harvest.Doomed:
		return ToDestroy
	case !r.Missing && (r.Marking || r.Marks != l.WantedMarks(r)):
		return ToMark
	}
	return NoChore
}

// Unfinished lists the entries that are in no machine's use and have a chore.
func (l Ledger) Unfinished() []Resource {
	var unfinished []Resource
	for r := range scan[Resource](l.s, string(Resources), "") {
		if r.State != harvest.InUse && r.State != harvest.Starting && l.Chore(r) != NoChore {
			unfinished = append(unfinished, r)
		}
	}
	return unfinished
}

// Unmarked lists the entries whose instances may not carry the model's harvest
// mode yet, or that they are kept. It leaves out those that are doomed.
func (l Ledger) Unmarked() []Resource {
	var unmarked []Resource
	for r := range scan[Resource](l.s, string(Resources), "") {
		want := l.WantedMarks(r)
		lacking := r.Marking || r.Marks.Mode != want.Mode || r.Marks.Kept != want.Kept
		if lacking && r.State != harvest.Doomed && !r.IsContainer() && l.Chore(r) != NoChore {
			unmarked = append(unmarked, r)
		}
	}
	return unmarked
}

// update stores an entry if it has changed. The dead machine that was waiting
// for it goes once nothing is left to do.
func (tx LedgerTx) update(r Resource) {
	old, had := tx.Resource(r)
	if r.IsContainer() {
		if r = tx.followHost(r); tx.spent(r) {
			tx.forget(r)
			return
		}
		if tx.Chore(r) == ToFree && (!old.Missing || old.State != r.State) && r.Reservation != "" {
			r.Trouble = "" // That was with its host.
		}
	}
	if tx.Chore(r) == NoChore {
		r.Trouble = ""
		tx.dropMachine(r)
	}
	if !had || old != r {
		tx.t.put(r)
		tx.spread(r)
	}
}

func (tx LedgerTx) forget(r Resource) {
	tx.t.remove(r.key())
	tx.dropMachine(r)
	tx.spread(r)
}

func (tx LedgerTx) dropMachine(r Resource) {
	if m, ok := get[Machine](tx.s, Machine{ID: r.Machine}.key()); ok && m.Life == Dead && m.Token == r.Token && !r.Found {
		editModel(tx.t).removeAnnotated(m)
	}
}

// BeginMarking records that an entry's marks are about to change.
func (tx LedgerTx) BeginMarking(r Resource) {
	if r, ok := tx.Resource(r); ok {
		r.Marking = true
		tx.update(r)
	}
}

// Marked is Seen, for one who knows that no call to mark the instance is under way.
func (tx LedgerTx) Marked(r Resource, marks harvest.Marks) {
	if r, ok := tx.Resource(r); ok && r.Marking {
		r.Marking = false
		tx.t.put(r)
	}
	tx.Seen(r, marks)
}

// Seen records the marks that an entry's instance carries, and what follows
// from them.
func (tx LedgerTx) Seen(r Resource, marks harvest.Marks) {
	r, ok := tx.Resource(r)
	if !ok {
		return
	}
	r.Marks, r.Missing = marks, false
	if r.State != harvest.InUse {
		r = r.judged(tx.Verdict(r, tx.tags(r)))
	}
	tx.update(r)
}

// Gone records that an entry's instance is not in the cloud, or is another's now.
func (tx LedgerTx) Gone(r Resource) {
	r, ok := tx.Resource(r)
	switch {
	case !ok:
	case (r.State == harvest.Doomed || r.State == harvest.Unknown) && !r.IsContainer():
		tx.forget(r)
	default:
		// Were the cloud mistaken, a forgotten instance would come back as unknown.
		r.Missing = true
		tx.update(r)
	}
}

// Failed records why an entry's chore is not done.
func (tx LedgerTx) Failed(r Resource, cause string) {
	if r, ok := tx.Resource(r); ok {
		r.Trouble = clip(cause, maxMessageSize)
		tx.update(r)
	}
}
