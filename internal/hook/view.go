package hook

import (
	"cmp"
	"iter"
	"slices"

	"github.com/reeve-project/reeve/internal/charm"
	"github.com/reeve-project/reeve/internal/names"
)

// View is what the model says of one unit now.
type View struct {
	Unit       string
	Dying      bool
	Resolution Resolution
	// Boot changes when the machine reboots.
	Boot string
	// Config changes with the charm's configuration, its trust or the unit's addresses.
	Config string
	// Term is the leader's term if this unit leads, and otherwise 0.
	Term int64
	// LeaderSettings is the positive version of the leader's settings.
	LeaderSettings int64
	Relations      map[int]RelationView

	// Charm changes with the unit's charm or its resources. ForceUpgrade lets a
	// unit that is in error take it.
	Charm        string
	ForceUpgrade bool
	// Withheld lists the relations whose endpoints the unit's charm lacks.
	Withheld []int
	// Storage lists, in order, the ids that the unit should have attached.
	Storage []string
	// SecretHooks lists those that are owed. Committing one takes it off the list.
	SecretHooks []Hook
	// Principal is set for a subordinate unit.
	Principal       string
	HasSubordinates bool

	// The agent sets these when its timers fire.
	RetryDue, UpdateStatusDue bool
}

// RelationView is what the model says of one of a unit's relations.
type RelationView struct {
	Relation
	Dying bool
	// AppVersion is that of the remote application's bag; 0 if never written.
	AppVersion int64
	// Members gives the version of each remote unit in scope.
	Members map[string]int64
}

// Side is one application's end of a relation.
type Side struct {
	Application string         `json:"application"`
	Endpoint    charm.Endpoint `json:"endpoint"`
	Subordinate bool           `json:"subordinate,omitempty"`
}

func (s Side) String() string { return s.Application + ":" + s.Endpoint.Name }

// RelationOf returns a relation as app sees it, if app is one of its sides.
// A peer relation has one side.
func RelationOf(app string, id int, sides []Side) (Relation, bool) {
	for i, side := range sides {
		if side.Application == app {
			return Relation{
				ID:        id,
				Endpoint:  side.Endpoint.Name,
				RemoteApp: sides[len(sides)-1-i].Application,
				Peer:      len(sides) == 1,
				Implicit:  side.Endpoint.Name == charm.InfoEndpoint && side.Endpoint.Role == charm.Provider,
			}, true
		}
	}
	return Relation{}, false
}

// IsContainer reports whether a relation joins only units that have one principal.
func IsContainer(sides []Side) bool {
	return slices.ContainsFunc(sides, func(s Side) bool { return s.Endpoint.Scope == charm.ScopeContainer })
}

// Enters reports whether a unit of app, with the given principal if it has one,
// takes part in a relation. A subordinate stays out of another principal's.
func Enters(sides []Side, app, principal string) bool {
	others := func(s Side) bool {
		return principal != "" && IsContainer(sides) && !s.Subordinate && s.Application != names.ApplicationOf(principal)
	}
	return slices.ContainsFunc(sides, func(s Side) bool { return s.Application == app }) && !slices.ContainsFunc(sides, others)
}

// AddRelation adds a relation to the view, if the unit takes part in it. bags must
// include the remote application's and those of its units; any others are ignored.
func (v *View) AddRelation(id int, sides []Side, dying bool, bags iter.Seq[Bag]) {
	app := names.ApplicationOf(v.Unit)
	if !Enters(sides, app, v.Principal) || slices.Contains(v.Withheld, id) {
		return
	}
	r, _ := RelationOf(app, id, sides)
	view := RelationView{Relation: r, Dying: dying, Members: map[string]int64{}}
	for bag := range bags {
		switch {
		case bag.Owner == r.RemoteApp:
			view.AppVersion = bag.Version
		case bag.Container != "" && bag.Container != cmp.Or(v.Principal, v.Unit):
		case bag.InScope && bag.Owner != v.Unit && names.ApplicationOf(bag.Owner) == r.RemoteApp:
			view.Members[bag.Owner] = bag.Version
		}
	}
	if v.Relations == nil {
		v.Relations = map[int]RelationView{}
	}
	v.Relations[r.ID] = view
}
