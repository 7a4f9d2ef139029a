// Package rollout decides the next step of a rolling refresh.
package rollout

import (
	"fmt"
	"slices"
)

// Unit is a living unit of the application.
type Unit struct {
	Name   string
	Leader bool
	// Held means that it has yet to be given the new charm.
	Held bool
	// Was is its status before that, if it is in the latest batch.
	Was string
	// Status is what its charm says, or Failed.
	Status, Message string
	// Busy says why it is not at rest, unless it has failed.
	Busy string
	// Lost means that its agent has been heard from, and is not connected now.
	Lost bool
}

// Failed is the status of a unit whose hook has failed.
const Failed = "error"

// View is all that the next step depends on.
type View struct {
	// Units are in the order in which they are to go, but for the leader.
	Units     []Unit
	BatchSize int
	// Stirring means that a unit of this application or a related one has hooks to run.
	Stirring bool
}

// Step has exactly one field set.
type Step struct {
	// Wait says what will pass by itself, and Pause what the operator must judge.
	Wait, Pause string
	Release     []string
	Finish      bool
}

// Next returns the step to take now.
func Next(v View) Step {
	batch := filter(v.Units, func(u Unit) bool { return u.Was != "" })
	worse := filter(batch, func(u Unit) bool { return Worse(u.Status, u.Was) })
	if failed := filter(worse, func(u Unit) bool { return u.Status == Failed }); len(failed) > 0 {
		return Step{Pause: failed[0].Name + ": " + failed[0].Message}
	}
	if step, ok := waitFor(batch); ok {
		return step
	}
	if len(worse) > 0 {
		u := worse[0]
		if v.Stirring {
			// Another unit's hook may be all that it is waiting for.
			return Step{Wait: fmt.Sprintf("%s is %s, and related hooks have yet to run", u.Name, u.Status)}
		}
		return Step{Pause: fmt.Sprintf("%s was %s, and is now %s (%q)", u.Name, u.Was, u.Status, u.Message)}
	}

	held := filter(v.Units, func(u Unit) bool { return u.Held })
	if len(held) == 0 {
		return Step{Finish: true}
	}
	if followers := filter(held, func(u Unit) bool { return !u.Leader }); len(followers) > 0 {
		held = followers[:min(len(followers), v.BatchSize)]
	}
	// With one unit out of reach, disturbing another could cost a quorum. And only
	// a unit at rest has a status that is worth comparing with.
	if step, ok := waitFor(append(filter(v.Units, func(u Unit) bool { return u.Lost }), held...)); ok {
		return step
	}
	var step Step
	for _, u := range held {
		step.Release = append(step.Release, u.Name)
	}
	return step
}

func waitFor(units []Unit) (Step, bool) {
	for _, u := range units {
		if u.Lost {
			return Step{Wait: u.Name + ": its agent is not connected"}, true
		} else if u.Busy != "" {
			return Step{Wait: u.Name + ": " + u.Busy}, true
		}
	}
	return Step{}, false
}

func filter(units []Unit, keep func(Unit) bool) []Unit {
	return slices.DeleteFunc(slices.Clone(units), func(u Unit) bool { return !keep(u) })
}

// Worse compares two workload statuses. A charm that sets none is as well as an active one.
func Worse(status, than string) bool {
	worsening := []string{"waiting", "maintenance", "blocked", Failed}
	return slices.Index(worsening, status) > slices.Index(worsening, than)
}
