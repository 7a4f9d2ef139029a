package state

import (
	"cmp"
	"slices"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/constraints"
	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/secret"
)

// maxControllers is the most members that MongoDB lets vote.
const maxControllers = 7

// Members is the topic of all their records.
const Members Topic = "member/"

// Member is how a controller's machine stood when the active controller last looked.
type Member struct {
	Machine string `json:"machine"`
	// Up means that its controller is running, and in touch with the active one.
	Up     bool `json:"up,omitempty"`
	Active bool `json:"active,omitempty"`
	// Copy is empty while its mongod is not in the replica set.
	Copy  CopyState `json:"copy,omitempty"`
	Votes bool      `json:"votes,omitempty"`
	// Trouble is why the replica set could not be changed for it.
	Trouble string `json:"trouble,omitempty"`
}

func (m Member) key() string { return string(Members) + m.Machine }

// Ailment says what keeps it from being a full member, if anything does.
func (m Member) Ailment() string {
	switch {
	case !m.Up:
		return "its controller is not connected"
	case m.Trouble != "":
		return m.Trouble
	case m.Copy == "" || m.Copy == Syncing:
		return "copying the database"
	case m.Copy == Unreachable:
		return "its mongod does not answer"
	case !m.Votes:
		return "waiting for its vote"
	}
	return ""
}

// Member returns a controller machine's record, or a zero one.
func (m Model) Member(machine string) Member {
	member, _ := get[Member](m.s, Member{Machine: machine}.key())
	return member
}

// Controllers lists the machines that run one, are to, or still do.
func (m Model) Controllers() []Machine {
	var machines []Machine
	for member := range scan[Member](m.s, string(Members), "") {
		machine, _ := m.Machine(member.Machine)
		machines = append(machines, machine)
	}
	slices.SortFunc(machines, func(a, b Machine) int { return names.Compare(a.ID, b.ID) })
	return machines
}

// Joined reports whether a machine's controller has enrolled, and has not left. The
// first had no nonce to use up.
func (m Machine) Joined() bool {
	return m.IsController && m.Life != Dead && m.InstanceID != "" && m.NonceHash == ""
}

// WantsVote reports whether the machine is to be a full member.
func (m Machine) WantsVote() bool { return m.IsController && m.Life == Alive }

// AddControllers adds machines until there are n, and returns the new ones. They are
// like the oldest, but for what is asked.
func (tx ModelTx) AddControllers(n int, asked constraints.Value, placements []string) ([]string, error) {
	living := slices.DeleteFunc(tx.Controllers(), func(m Machine) bool { return m.Life != Alive })
	switch {
	case n < 1 || n%2 == 0 || n > maxControllers:
		return nil, fault.New(errors.NotValid, "cannot run %d controllers; choose 1, 3, 5 or 7", n)
	case n < len(living):
		return nil, fault.New(errors.NotValid, "there are %d controllers already; to have fewer, run %s", len(living), tx.command("remove-machine NUMBER"))
	case len(placements) > n-len(living):
		return nil, fault.New(errors.NotValid, "%d places are named for %d new controllers; name fewer", len(placements), n-len(living))
	}
	var added []string
	for i := range n - len(living) {
		var placement string
		if i < len(placements) {
			placement = placements[i]
		}
		m, err := tx.addMachine(living[0].Base, asked.Over(living[0].Constraints), placement)
		if err != nil {
			return nil, err
		}
		m.IsController = true
		tx.t.put(m)
		tx.t.put(Member{Machine: m.ID})
		added = append(added, m.ID)
	}
	return added, nil
}

// EnrolController stores the key with which the active controller will log in when
// it is a standby.
func (tx ModelTx) EnrolController(id, key string) {
	if m, err := tx.Machine(id); err == nil && m.Joined() && !secret.Matches(m.KeyHash, key) {
		m.KeyHash = secret.Hash(key)
		tx.t.put(m)
	}
}

// Observe records how members stand.
func (tx ModelTx) Observe(members ...Member) {
	for _, member := range members {
		if old := tx.Member(member.Machine); old.Machine != "" && old != member {
			tx.t.put(member)
		}
	}
}

// CheckSpare refuses to do without one of some members, if the rest would have no
// controller or no majority.
func CheckSpare(machine string, members []Member) error {
	var up, voters, sound int
	for _, m := range members {
		if m.Machine == machine {
			continue
		}
		if m.Up && m.Copy.Sound() {
			up++
		}
		if m.Votes {
			if voters++; m.Copy.Sound() {
				sound++
			}
		}
	}
	if up == 0 {
		return fault.New(errors.NotValid, "no other controller is ready to take over; add some with `reeve enable-ha`, or use `reeve destroy-controller`")
	} else if sound <= voters/2 {
		return fault.New(errors.NotValid, "the database would lose its quorum, with %d of %d votes left working; first mend or remove the controllers that `reeve show-controller` shows as failed", sound, voters)
	}
	return nil
}

// destroyController starts a controller's removal. Even a forced one waits until it
// has left the replica set, which needs nothing of the machine.
func (tx ModelTx) destroyController(machine Machine, force Force) error {
	if !machine.Joined() {
		tx.destroyMachine(machine.ID, force.deadline(tx.t.now))
		return nil
	}
	var staying []Member
	for _, other := range tx.Controllers() {
		if other.Life == Alive {
			staying = append(staying, tx.Member(other.ID))
		}
	}
	if err := CheckSpare(machine.ID, staying); err != nil && machine.Life == Alive {
		return errors.Annotatef(err, "cannot remove machine %s, which runs a controller", machine.ID)
	}
	if machine.destroy(force.deadline(tx.t.now)) {
		tx.t.put(machine)
	}
	return nil
}

// ReleaseController finishes the removal of one that has left the replica set.
func (tx ModelTx) ReleaseController(id string) {
	if machine, err := tx.Machine(id); err == nil && machine.IsController && machine.Life == Dying {
		tx.retire(machine)
	}
}

func (m Model) memberBusy(machine Machine) Busy {
	b, member := Busy{Entity: "machine " + machine.ID}, m.Member(machine.ID)
	if machine.Life != Alive {
		b.Reason = cmp.Or(member.Trouble, "leaving the replica set")
	} else if b.Reason = member.Ailment(); member.Votes && (!member.Up || member.Copy == Unreachable) {
		b.Remedy = "bring the machine back, or replace it with " + m.command("remove-machine %s --force", machine.ID) + " and `reeve enable-ha`"
	}
	return b
}
