package history

import (
	"maps"
	"slices"
	"strconv"
)

// Verb says what an operator learnt about a thing.
type Verb string

// The verbs.
const (
	// Set is a change that was acknowledged.
	Set Verb = "set"
	// Saw is a later look. The empty value stands for a thing that is not there.
	Saw Verb = "saw"
	// Numbered is the number that the next of a series was given.
	Numbered Verb = "numbered"
	// Refused is a change that the answers so far had shown to be valid.
	Refused Verb = "refused"
)

// Event is an answer to an operator. Each thing has one operator, who repeats a
// command until it is answered.
type Event struct {
	Verb         Verb
	Thing, Value string
	// Doubts counts the tries before it that got no answer, and may each have had an effect.
	Doubts int
}

// Changes objects to an acknowledged change that was lost, or applied twice.
func Changes(events []Event) []string {
	var o objections
	values, next := map[string]string{}, map[string]int{}
	for _, e := range events {
		switch e.Verb {
		case Set:
			values[e.Thing] = e.Value
		case Saw:
			if e.Value != values[e.Thing] {
				o.add("%s: %q was acknowledged, and then %q was seen", e.Thing, values[e.Thing], e.Value)
			}
		case Numbered:
			n, err := strconv.Atoi(e.Value)
			if due := next[e.Thing]; err != nil || n < due || n > due+e.Doubts {
				o.add("%s: number %d was due, and %s was given, after %d tries in doubt", e.Thing, due, e.Value, e.Doubts)
			}
			next[e.Thing] = n + 1
		case Refused:
			o.add("%s was refused: %s", e.Thing, e.Value)
		}
	}
	return o
}

// Instances holds the cloud's against those of the machines, which are given by name.
func Instances(machines map[string]string, cloud []string) []string {
	var o objections
	owners := map[string]string{}
	for _, machine := range slices.Sorted(maps.Keys(machines)) {
		id := machines[machine]
		if other, taken := owners[id]; taken {
			o.add("machines %s and %s share instance %s", other, machine, id)
		} else if !slices.Contains(cloud, id) {
			o.add("instance %s was destroyed under machine %s", id, machine)
		}
		owners[id] = machine
	}
	for _, id := range cloud {
		if owners[id] == "" {
			o.add("instance %s is leaked", id)
		}
	}
	return o
}

// Settled holds what the units' hooks told them against what they should know, which
// has an entry for each unit that is left.
func Settled(told map[string]*Unit, left map[string]Knowledge) []string {
	var o objections
	for name, u := range told {
		if _, ok := left[name]; !ok && u.ran["install"] && !u.Removed() {
			o.add("%s has gone without its last hook", name)
		}
	}
	for name, want := range left {
		switch u := told[name]; {
		case u == nil || !u.ran["start"] || u.ran["stop"]:
			o.add("%s is not started", name)
		case u.Config != want.Config:
			o.add("%s last read the setting %q, and not %q", name, u.Config, want.Config)
		case !slices.Equal(u.Related(), slices.Sorted(slices.Values(want.Related))):
			o.add("%s knows of the units %v, and not %v", name, u.Related(), want.Related)
		}
	}
	return o
}

// Knowledge is what a unit's hooks should have told it.
type Knowledge struct {
	Config  string
	Related []string
}
