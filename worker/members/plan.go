package members

import (
	"slices"

	"github.com/reeve-project/reeve/state"
)

// action is one change to the membership.
type action int

const (
	nothing action = iota
	// add puts a mongod in the replica set, with no vote until it has the data.
	add
	giveVote
	// resign hands the controller lease to another.
	resign
	// stepDown does the same for the replica set's primary.
	stepDown
	takeVote
	remove
	// release lets the provisioner have the machine.
	release
)

// member is a controller that has joined, as it stands now.
type member struct {
	state.Member
	hostPort string
	leaving  bool
}

// step is an action, and whom it is for.
type step struct {
	action action
	member
}

// next returns the one step that brings the controllers closer to what the model wants.
// Removals come first: a dead member's vote makes every majority harder to reach.
func next(members []member) step {
	for _, m := range members {
		if m.leaving && blocker(m, members) == nil {
			return step{leave(m), m}
		}
	}
	for _, m := range members {
		switch {
		case m.leaving:
		case m.Copy == "":
			return step{add, m}
		case m.Copy == state.Secondary && !m.Votes:
			return step{giveVote, m}
		}
	}
	return step{}
}

func leave(m member) action {
	switch {
	case m.Active:
		return resign
	case m.Copy == state.External:
	case m.Copy == state.Primary:
		return stepDown
	case m.Votes:
		return takeVote
	case m.Copy != "":
		return remove
	}
	return release
}

// blocker says why a member cannot leave now. Others may have failed since its
// removal was accepted.
func blocker(m member, members []member) error {
	if !m.Active && !m.Votes {
		return nil
	}
	rest := make([]state.Member, len(members))
	for i, other := range members {
		rest[i] = other.Member
		rest[i].Up = other.Up && !other.leaving
	}
	return state.CheckSpare(m.Machine, rest)
}

// atRest reports whether nothing can change without a change to the model.
func atRest(members []member) bool {
	return len(members) == 1 && !slices.ContainsFunc(members, func(m member) bool { return m.leaving })
}
