package provisioner

import (
	"maps"
	"slices"
	"time"

	"github.com/reeve-project/reeve/internal/modelconfig"
	"github.com/reeve-project/reeve/state"
)

// due returns the tasks to begin now, and when to look again unprompted. hostAway
// means that more may be due once an agent has connected.
func (p *provisioner) due(now time.Time) (due []task, next time.Time, hostAway bool) {
	ledger, config := p.books.Ledger(), modelconfig.Config{}
	var unstarted, awaited []state.Machine
	if p.model != nil {
		model := p.model.Snapshot()
		ledger, config, unstarted = model.Ledger(), model.Info().Config, model.Unstarted()
		awaited = model.Awaited()
	}
	// isLater also makes sure of another look by then.
	isLater := func(at time.Time) bool {
		if at.After(now) && (next.IsZero() || at.Before(next)) {
			next = at
		}
		return at.After(now)
	}
	// An agent could not enrol while the controller was down, so it gets a moment now.
	timeout := config.ProvisioningTimeout()
	late := slices.DeleteFunc(awaited, func(m state.Machine) bool {
		return isLater(m.Began.Add(timeout)) || isLater(p.began.Add(min(timeout, p.Pace.SurveyEvery)))
	})
	used, wanted := map[lane]int{}, map[string]bool{}
	for key, j := range p.running {
		used[j.lane]++
		wanted[key] = true
	}
	maps.DeleteFunc(p.surveyAt, func(_ string, at time.Time) bool { return !at.After(now) })
	for _, t := range plan(ledger, facts{
		unstarted: unstarted, late: late,
		surveyDue: func(host string) bool { return !isLater(p.surveyAt[host]) },
		running:   func(t task) bool { return p.running[t.key()].cancel != nil },
		connected: func(host string) bool {
			connected := p.connected(host)
			hostAway = hostAway || !connected
			return connected
		},
	}) {
		wanted[t.key()] = true
		if t.troubled && isLater(p.retries[t.key()].at) {
			continue
		}
		if t.action == interrupt || used[t.lane()] < room(config, t) {
			used[t.lane()]++
			due = append(due, t)
		}
	}
	// Paused tasks keep their back-off: a credential that can list may do no more.
	if !ledger.Survey().Rejected {
		maps.DeleteFunc(p.retries, func(key string, _ retry) bool { return !wanted[key] })
	}
	return due, next, hostAway
}

// room is how many tasks may run at once in a task's lane.
func room(config modelconfig.Config, t task) int {
	if t.host != "" {
		return config.ContainerWorkers()
	} else if t.lane().existing {
		return maxFarewells
	}
	return config.ProvisionWorkers()
}
