package apiserver

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/reeve-project/reeve/internal/dashboard"
	"github.com/reeve-project/reeve/internal/hook"
	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/state"
)

func (s *server) serveModelView(w http.ResponseWriter, r *http.Request) error {
	return serveOfModel(s, w, r, func(ctx context.Context, model Model) (view dashboard.Model, _ error) {
		uuid := r.PathValue("uuid")
		entry, err := s.entry(ctx, uuid)
		if err != nil {
			return view, err
		}
		p := modelPage{model: model.Snapshot(), agents: model.Agents, app: r.FormValue("app"), words: strings.Fields(strings.ToLower(r.FormValue("q")))}
		view.Name, view.Status, view.Relations = entry.Label(), shownStatus(s.modelStatus(entry)), p.relations()
		var units []listed
		view.Applications, units = p.applications()
		view.Units = dashboard.PageOf(troubledFirst(units), r.FormValue("units"), p.unit)
		view.Machines = dashboard.PageOf(troubledFirst(p.machines(units)), r.FormValue("machines"), p.machine)
		kept := s.keptResources(callerOf(ctx).view, func(of string) bool { return of == uuid })
		view.Kept = dashboard.PageOf(kept, r.FormValue("kept"), func(r params.CloudResource) params.CloudResource { return r })
		return view, nil
	})
}

// modelPage renders one snapshot. It does what is costly only for the rows that are shown.
type modelPage struct {
	model  state.Model
	agents state.Agents
	// app and words narrow the tables.
	app   string
	words []string
}

// listed is a unit or a machine that has passed the filter.
type listed struct {
	name, machine string
	troubled      bool
}

func troubledFirst(all []listed) []listed {
	slices.SortFunc(all, func(a, b listed) int {
		if a.troubled != b.troubled {
			return oneIf(b.troubled) - oneIf(a.troubled)
		}
		return names.Compare(a.name, b.name)
	})
	return all
}

// matches reports whether each word is in one of the texts.
func (p modelPage) matches(texts ...string) bool {
	return !slices.ContainsFunc(p.words, func(word string) bool {
		return !slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(strings.ToLower(text), word) })
	})
}

func (p modelPage) applications() (apps []dashboard.Application, units []listed) {
	apps = []dashboard.Application{}
	for _, app := range p.model.Applications() {
		shown := dashboard.Application{
			Name: app.Name, Charm: app.CharmURL, Life: unlessAlive(app.Life), Subordinate: app.Subordinate, Units: map[string]int{},
		}
		var workloads []state.Status
		for _, unit := range p.model.UnitsOf(app.Name) {
			s := p.model.WorkloadStatus(unit, p.agents)
			workloads = append(workloads, s)
			shown.Units[s.Value]++
			if cmp.Or(p.app, app.Name) == app.Name && p.matches(unit.Name, s.Value, s.Message) {
				units = append(units, listed{unit.Name, unit.Machine, s.Value == "error" || s.Value == "blocked" || !p.agents.Connected(unit.Machine) && s.Value == "unknown"})
			}
		}
		shown.Status = shownStatus(p.model.ApplicationStatus(app, workloads))
		apps = append(apps, shown)
	}
	return apps, units
}

// relations leaves out peers, which would be loops.
func (p modelPage) relations() []dashboard.Relation {
	all := []dashboard.Relation{}
	for _, r := range p.model.Relations() {
		if len(r.Sides) == 2 {
			all = append(all, dashboard.Relation{
				From: r.Sides[0].Application, To: r.Sides[1].Application, Name: r.String(),
				Status: cmp.Or(unlessAlive(r.Life), string(r.Status)), Subordinate: hook.IsContainer(r.Sides),
			})
		}
	}
	return all
}

func (p modelPage) unit(l listed) dashboard.Unit {
	unit, _ := p.model.Unit(l.name)
	s := p.model.StandingOf(unit, p.agents)
	return dashboard.Unit{
		Name: unit.Name, Leader: p.model.Leadership(unit.Application()).Holder == unit.Name, Life: unlessAlive(unit.Life),
		Workload: shownStatus(s.Workload()), Agent: shownStatus(s.Agent()),
		Machine: unit.Machine, Address: s.Machine.OutsideAddress(), Ports: asText(unit.Ports.Ranges()),
	}
}

// machines lists those of the units, and those that pass the filter themselves.
func (p modelPage) machines(units []listed) (all []listed) {
	hosts := map[string]bool{}
	for _, unit := range units {
		hosts[unit.machine] = true
	}
	for id := range p.model.MachineIDs() {
		if !hosts[id] && p.app != "" {
			continue
		}
		m, _ := p.model.Machine(id)
		agent, instance := p.model.MachineAgentStatus(m, p.agents), p.model.InstanceStatus(m)
		if hosts[id] || p.matches(id, m.InstanceID, m.InstanceName, m.Address, agent.Value, instance.Value, instance.Message) {
			all = append(all, listed{name: id, troubled: m.GaveUp || agent.Value == "down" || instance.Value == "missing"})
		}
	}
	return all
}

func (p modelPage) machine(l listed) dashboard.Machine {
	m, _ := p.model.Machine(l.name)
	agent := p.model.MachineAgentStatus(m, p.agents)
	// The steps are: asked for, allocated, running, and its agent in touch.
	steps := oneIf(m.Token != "") + oneIf(m.InstanceID != "") + oneIf(m.InstanceID != "" && !m.Deploying) + oneIf(agent.Value != "pending")
	return dashboard.Machine{
		ID: m.ID, Life: unlessAlive(m.Life), Agent: shownStatus(agent), Instance: shownStatus(p.model.InstanceStatus(m)), Steps: steps,
		InstanceID: cmp.Or(m.InstanceName, m.InstanceID), Address: m.OutsideAddress(), Base: m.Base.String(), Zone: m.Zone,
	}
}
