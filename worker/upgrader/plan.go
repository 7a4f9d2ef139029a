package upgrader

import (
	"fmt"
	"strings"

	"github.com/reeve-project/reeve/state"
)

// member is a controller, as it stands with the order that is under way.
type member struct {
	id string
	// up means in touch with the active one.
	active, up bool
	// ordered means that it has been given its turn, and answered that it has had it.
	ordered, answered bool
	failure           string
}

type action int

const (
	// order gives a controller its turn. The zero action is to wait.
	order action = iota + 1
	turnBack
	finish
)

type step struct {
	action
	machine string
	// why is what went wrong, if anything did.
	why string
}

// next is the whole course of an upgrade. It rests only on what is stored and on who
// is in touch, so any controller can take over at any step.
func next(u state.Upgrade, members []member) step {
	var failures []string
	var waiting []member
	allUp, busy := true, false
	for _, m := range members {
		switch {
		case m.answered && m.failure != "":
			failures = append(failures, fmt.Sprintf("machine %s could not run Reeve %s: %s", m.id, u.Order.Build, m.failure))
		case m.answered:
		case m.ordered:
			busy = true
		default:
			waiting = append(waiting, m)
		}
		allUp = allUp && m.up
	}
	why := strings.Join(failures, "; ")
	switch {
	case why != "" && !u.GoingBack():
		return step{action: turnBack, why: why}
	case busy:
		return step{}
	case len(waiting) == 0:
		return step{action: finish, why: why}
	case !allUp && !u.GoingBack():
		return step{} // With one down already, no other is put at risk.
	}
	var last step
	for _, m := range waiting {
		if m.active {
			last = step{action: order, machine: m.id}
		} else if m.up {
			return step{action: order, machine: m.id}
		}
	}
	return last
}
