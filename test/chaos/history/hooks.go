package history

import (
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Unit is what a unit's hooks have told it.
type Unit struct {
	// Config is the setting that it read last.
	Config string

	ran  map[string]bool
	last string
	// relations holds each that has been created.
	relations map[string]*relation
}

type relation struct {
	members map[string]bool
	// owed is the unit that has joined, and whose changed hook is next.
	owed   string
	broken bool
}

// Removed reports whether it has run its last hook.
func (u *Unit) Removed() bool { return u.ran["remove"] }

// Related lists the units that have joined it, and not departed.
func (u *Unit) Related() (units []string) {
	for _, r := range u.relations {
		units = slices.AppendSeq(units, maps.Keys(r.members))
	}
	slices.Sort(units)
	return units
}

// Hooks objects to each broken guarantee in the trace of models that have settled,
// and returns what each unit knows at its end.
func Hooks(runs []*Run) (map[string]*Unit, []string) {
	var o objections
	for _, runs := range groupBy(runs, func(r *Run) string { return r.Instance }) {
		for i, r := range runs[1:] {
			if runs[i].last > r.first {
				o.add("two hooks at once on %s: %v and %v", r.Instance, runs[i], r)
			}
		}
	}
	units := map[string]*Unit{}
	for name, runs := range groupBy(runs, func(r *Run) string { return r.Unit }) {
		u := &Unit{ran: map[string]bool{}, relations: map[string]*relation{}}
		units[name] = u
		if i := slices.IndexFunc(runs, func(r *Run) bool { return r.Instance != runs[0].Instance }); i >= 0 {
			o.add("%v ran on a second instance", runs[i])
		}
		for _, r := range stored(runs, &o) {
			if why := u.objection(r); why != "" {
				o.add("%v %s", r, why)
				break
			}
			u.learn(r)
		}
	}
	return units, o
}

// stored returns those of a unit's runs whose writes were stored. Each adds one to a
// count, which the next reads. Only its agent's death excuses a run that was not.
func stored(runs []*Run, o *objections) (kept []*Run) {
	runs = slices.DeleteFunc(slices.Clone(runs), func(r *Run) bool { return !r.noted("count") })
	count := func(r *Run) int {
		n, _ := strconv.Atoi(r.Notes["count"].Text)
		return n
	}
	for i, r := range runs {
		if i == len(runs)-1 {
			if r.noted("end") {
				kept = append(kept, r)
			}
			break
		}
		switch next := runs[i+1]; {
		case count(next) == count(r)+1 && r.noted("end"):
			kept = append(kept, r)
		case count(next) != count(r):
			o.add("the count went from %d to %d after %v", count(r), count(next), r)
		case next.Agent == r.Agent:
			o.add("%v was not stored, though its agent lived on", r)
		}
	}
	return kept
}

func (u *Unit) objection(r *Run) string {
	switch once := slices.Contains([]string{"install", "start", "stop"}, r.Hook); {
	case u.Removed():
		return "came after remove"
	case once && u.ran[r.Hook]:
		return "ran twice"
	case r.Hook != "install" && !u.ran["install"]:
		return "came before install"
	case r.Hook == "start" && u.last != "config-changed":
		return "did not follow config-changed"
	case r.Hook == "stop" && !u.ran["start"], r.Hook == "remove" && u.ran["start"] && u.last != "stop":
		return "is out of step with start and stop"
	case r.Hook == "remove" && len(u.Related()) > 0:
		return "came before every unit had departed"
	case r.Relation == "":
		return ""
	}
	switch rel, event := u.relations[r.Relation], eventOf(r); {
	case (rel == nil) != (event == "created"):
		return "breaks the rule that created is first, and once"
	case rel == nil:
	case rel.broken:
		return "came after broken"
	case rel.owed != "" && (event != "changed" || r.Remote != rel.owed):
		return "came between joined and changed"
	case event == "joined" && rel.members[r.Remote]:
		return "is for a unit that had joined already"
	case event != "joined" && r.Remote != "" && !rel.members[r.Remote]:
		return "is for a unit that is no member"
	case event == "broken" && len(rel.members) > 0:
		return "came before every unit had departed"
	}
	return ""
}

func eventOf(r *Run) string {
	_, event, _ := strings.Cut(r.Hook, "-relation-")
	return event
}

func (u *Unit) learn(r *Run) {
	u.ran[r.Hook], u.last = true, r.Hook
	if r.noted("config") {
		u.Config = r.Notes["config"].Text
	}
	switch rel := u.relations[r.Relation]; eventOf(r) {
	case "created":
		u.relations[r.Relation] = &relation{members: map[string]bool{}}
	case "joined":
		rel.members[r.Remote], rel.owed = true, r.Remote
	case "changed":
		rel.owed = ""
	case "departed":
		delete(rel.members, r.Remote)
	case "broken":
		rel.broken = true
	}
}
