package state

import (
	"strconv"
	"strings"
	"time"

	"github.com/reeve-project/reeve/internal/backup"
	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/harvest"
)

// TheRestoration is the topic of a scope's.
const TheRestoration Topic = "restoration"

const (
	heldReason = "restored from a backup, and on hold"
	heldRemedy = "look at `reeve restore --status`, then run `reeve restore --confirm`"
	// tasksPerMachine is how much further the tasks' counter jumps than the others.
	tasksPerMachine = 50
)

// Restoration is the latest restore of a scope, if it has had one.
type Restoration struct {
	Incarnation int64 `json:"incarnation"`
	// Taken is when the backup was.
	Taken time.Time `json:"taken"`
	// Held means that nothing may happen until the operator confirms.
	Held bool `json:"held,omitempty"`
}

func (Restoration) key() string { return string(TheRestoration) }

// Restoration returns that of the ledger's scope.
func (l Ledger) Restoration() Restoration {
	r, _ := get[Restoration](l.s, Restoration{}.key())
	return r
}

// CheckReleased refuses a change while the controller is on hold.
func (c Controller) CheckReleased() error {
	if Ledger(c).Restoration().Held {
		return fault.New(fault.Blocked, "the controller was %s; %s", heldReason, heldRemedy)
	}
	return nil
}

// restoreBusy says what a restore keeps a machine waiting for, if anything.
func (m Model) restoreBusy(machine Machine, agents Agents) (Busy, bool) {
	b := Busy{Entity: "machine " + machine.ID}
	switch r, _ := m.ResourceOf(machine); {
	case machine.IsController:
	case m.Ledger().Restoration().Held:
		b.Reason, b.Remedy, b.Failed = heldReason, heldRemedy, true
	case !m.Absent(machine.ID) || machine.Life == Dead || machine.GaveUp || r.Missing:
	case agents.Connected(machine.ID):
		b.Reason = "its agent is rejoining after the restore"
	default:
		b.Reason, b.Remedy = "its agent has not come since the restore", "run `reeve restore --status`"
	}
	return b, b.Reason != ""
}

// NextMachine returns the number that the model's next machine would have.
func (m Model) NextMachine() int { return m.reached("machine") }

// reached returns how far any sequence of a kind has come.
func (m Model) reached(kind string) int {
	n := m.s.floorOf(kind).Next
	for s := range scan[sequence](m.s, sequence{Name: kind}.key(), "") {
		n = max(n, s.Next)
	}
	return n
}

// jumpCounters leaves out the numbers that may have been used since the backup.
func (tx ModelTx) jumpCounters(least int) {
	for _, kind := range []string{"machine", "container", "unit", "relation", "storage", "charm"} {
		tx.raiseFloor(kind, max(backup.Jump(tx.reached(kind)), least))
	}
	tx.raiseFloor(taskSequence, backup.Jump(tx.reached(taskSequence))+least*tasksPerMachine)
}

func (tx ModelTx) raiseFloor(kind string, n int) {
	if floor := tx.s.floorOf(kind); n > floor.Next {
		floor.Next = n
		tx.t.put(floor)
	}
}

// sawUsed moves a counter on, if the world shows that it had jumped too little.
func (tx ModelTx) sawUsed(kind, name string) {
	if n, ok := numberIn(name); ok && n >= tx.s.floorOf(kind).Next {
		tx.raiseFloor(kind, backup.Jump(n))
	}
}

// numberIn returns that which ends a name.
func numberIn(name string) (int, bool) {
	n, err := strconv.ParseInt(name[strings.LastIndexByte(name, '/')+1:], 10, 32)
	return int(n), err == nil
}

func counterOf(machine string) string {
	if strings.Contains(machine, "/") {
		return "container"
	}
	return "machine"
}

// predatesRestore reports whether a machine in no record was an earlier incarnation's
// to add. It may well be in use.
func (l Ledger) predatesRestore(machine string) bool {
	n, ok := numberIn(machine)
	return l.Restoration().Held || ok && n < l.s.floorOf(counterOf(machine)).Next
}

const newerThanBackup = "it is newer than the backup that the controller was restored from"

// EndHold ends a scope's hold. listing is the cloud's, in which all that is newer than
// the backup is kept.
func (tx LedgerTx) EndHold(listing harvest.Listing) {
	r := tx.Restoration()
	if !r.Held {
		return
	}
	model := editModel(tx.t)
	for id, tags := range tx.unrecorded(listing) {
		if machine, ok := tx.startedSince(tags); ok {
			tx.withhold(machine, id)
		}
		if tx.discover(id, tags); tags.Model == model.Info().UUID && !tags.IsController {
			model.sawUsed("machine", tags.Machine)
		}
	}
	for _, machine := range model.Machines() {
		if machine.awaited() || machine.deploying() {
			machine.Began = tx.t.now // The time since the backup is not its agent's fault.
			tx.t.put(machine)
		}
	}
	r.Held = false
	tx.t.put(r)
	tx.WantSurvey()
}

// startedSince returns the machine of an instance, if the backup has it without one.
func (l Ledger) startedSince(tags harvest.Tags) (Machine, bool) {
	machine, err := Model(l).Machine(tags.Machine)
	return machine, err == nil && !tags.IsController && machine.Life == Alive && machine.InstanceID == ""
}

// withhold leaves it to the operator whether a machine's units are to exist twice.
func (tx LedgerTx) withhold(machine Machine, instance string) {
	tx.AbandonStart(harvest.Tags{Model: editModel(tx.t).Info().UUID, Token: machine.Token}, Failure{})
	machine.dropInstance()
	machine.GaveUp, machine.Since = true, tx.t.now
	machine.Trouble = "instance " + instance + " was started for it after the backup, and is kept; a retry would install its units again on another"
	tx.t.put(machine)
}

// unrecorded returns the part of a listing that is this ledger's, and not in it.
func (l Ledger) unrecorded(listing harvest.Listing) harvest.Listing {
	found := harvest.Listing{}
	for id, tags := range listing {
		if _, known := l.entryOf(id, tags); !known && tags.Controller == l.Controller() && l.covers(tags.Model) {
			found[id] = tags
		}
	}
	return found
}

// Successor returns an instance that runs a later restore of the controller whose own
// model this is: it has a number that was never given out here. The listing must be
// older than the snapshot.
func (m Model) Successor(listing harvest.Listing) (id string, found bool) {
	for id, tags := range listing {
		if n, ok := numberIn(tags.Machine); ok && tags.IsController && tags.Model == m.Info().UUID && n >= m.NextMachine() {
			return id, true
		}
	}
	return "", false
}

// Superseded pauses all cloud work for as long as the cloud lists a successor.
func (tx LedgerTx) Superseded(id string) {
	tx.setSurvey(Survey{
		Due: true, Rejected: true, Superseded: true,
		Trouble: "instance " + id + " runs a controller that was restored from this one's backup; stop one of the two",
	})
}
