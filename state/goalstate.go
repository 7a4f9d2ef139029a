package state

import "github.com/reeve-project/reeve/internal/hook"

// GoalState is what a unit can expect to meet, whether or not it is running yet.
type GoalState struct {
	// Units are those of its own application.
	Units map[string]Status
	// Relations gives, by the unit's endpoint, each related application with the
	// status of the relation, and those of its units that this one will see.
	Relations map[string]map[string]Status
}

// GoalState returns that of a unit.
func (m Model) GoalState(unit Unit, agents Agents) GoalState {
	statusOf := func(u Unit) Status {
		s := m.WorkloadStatus(u, agents)
		if u.Life != Alive {
			s.Value = "dying"
		}
		return s
	}
	app := unit.Application()
	goal := GoalState{Units: map[string]Status{}, Relations: map[string]map[string]Status{}}
	for _, fellow := range m.UnitsOf(app) {
		goal.Units[fellow.Name] = statusOf(fellow)
	}
	for _, r := range m.RelationsOf(app) {
		own, _ := hook.RelationOf(app, r.ID, r.Sides)
		if own.Peer || !hook.Enters(r.Sides, app, unit.Principal) {
			continue
		}
		if goal.Relations[own.Endpoint] == nil {
			goal.Relations[own.Endpoint] = map[string]Status{}
		}
		members := goal.Relations[own.Endpoint]
		members[own.RemoteApp] = Status{Value: string(r.Status), Since: r.Since}
		for _, remote := range m.UnitsOf(own.RemoteApp) {
			if !hook.IsContainer(r.Sides) || remote.container() == unit.container() {
				members[remote.Name] = statusOf(remote)
			}
		}
	}
	return goal
}
