package hook

import (
	"iter"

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
	// Config changes with the charm's configuration or the unit's address.
	Config string
	// Term is the leader's term if this unit leads, and otherwise 0.
	Term int64
	// LeaderSettings is the positive version of the leader's settings.
	LeaderSettings int64
	Relations      map[int]RelationView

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

// AddRelation adds a relation to the view. bags must include the remote
// application's and those of its units; any others are ignored.
func (v *View) AddRelation(r Relation, dying bool, bags iter.Seq[Bag]) {
	view := RelationView{Relation: r, Dying: dying, Members: map[string]int64{}}
	for bag := range bags {
		switch {
		case bag.Owner == r.RemoteApp:
			view.AppVersion = bag.Version
		case bag.InScope && bag.Owner != v.Unit && names.ApplicationOf(bag.Owner) == r.RemoteApp:
			view.Members[bag.Owner] = bag.Version
		}
	}
	if v.Relations == nil {
		v.Relations = map[int]RelationView{}
	}
	v.Relations[r.ID] = view
}
