package state

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/hook"
	"github.com/reeve-project/reeve/internal/names"
)

// maxMessageSize is where a status message is cut.
const maxMessageSize = 4 << 10

// Status is one status of one entity. Only what a charm sets is stored; the
// rest is derived, and so cannot fall out of step.
type Status struct {
	Value   string    `json:"value"`
	Message string    `json:"message,omitempty"`
	Since   time.Time `json:"since"`
}

func (s Status) same(other Status) bool { return s.Value == other.Value && s.Message == other.Message }

// statusRecord is what a charm has said of a unit or an application.
type statusRecord struct {
	Entity string `json:"entity"`
	Status
}

func (s statusRecord) key() string { return "status/" + s.Entity }

// Agents is what the controller knows of a model's agents without storing it.
type Agents interface {
	Connected(machine string) bool
	// LastRun returns the latest run that a unit was allowed to start.
	LastRun(machine, unit string) hook.Run
}

// workloadStatuses runs from worst to best.
var workloadStatuses = [...]string{"error", "blocked", "maintenance", "waiting", "active", "terminated", "unknown"}

// CheckWorkloadStatus refuses a word that is not one.
func CheckWorkloadStatus(value string) error {
	if !slices.Contains(workloadStatuses[:], value) {
		return fault.New(errors.NotValid, "%.100q is not a workload status; use one of %s", value, strings.Join(workloadStatuses[:], ", "))
	}
	return nil
}

// SetStatus stores what a charm says of its unit or, as leader in the given
// term, of its application.
func (tx ModelTx) SetStatus(unit string, term int64, value, message string) error {
	if _, err := tx.Unit(unit); err != nil {
		return err
	}
	if !slices.Contains([]string{"maintenance", "blocked", "waiting", "active"}, value) {
		return fault.New(errors.NotValid, "a charm cannot set status %.100q", value)
	}
	s := statusRecord{Entity: unit, Status: Status{Value: value, Message: clip(message, maxMessageSize), Since: tx.t.now}}
	if term != 0 {
		if err := tx.CheckLeader(unit, term); err != nil {
			return err
		}
		s.Entity = names.ApplicationOf(unit)
	}
	if old, _ := get[statusRecord](tx.s, s.key()); !old.same(s.Status) {
		tx.t.put(s)
	}
	return nil
}

func clip(text string, size int) string {
	if len(text) <= size {
		return text
	}
	return strings.ToValidUTF8(text[:size], "")
}

// running returns the hook that a unit has started and not yet committed.
func (m Model) running(unit Unit, agents Agents) (hook.Hook, bool) {
	run := agents.LastRun(unit.Machine, unit.Name)
	return run.Hook, run.Seq > m.Progress(unit.Name).Seq
}

// Standing is a unit with all that its statuses rest on, looked up once.
type Standing struct {
	Unit    Unit
	Machine Machine

	m         Model
	progress  progress
	connected bool
	// run has started, and is not yet committed, if running is set.
	run     hook.Run
	running bool
}

// StandingOf returns a unit's.
func (m Model) StandingOf(unit Unit, agents Agents) Standing {
	s := Standing{m: m, Unit: unit, progress: m.progress(unit.Name), connected: agents.Connected(unit.Machine), run: agents.LastRun(unit.Machine, unit.Name)}
	s.Machine, _ = get[Machine](m.s, string(Machines)+unit.Machine)
	s.running = s.run.Seq > s.progress.Seq
	return s
}

// CharmStatus returns a unit's status as its own charm sees it.
func (m Model) CharmStatus(unit string) Status { return m.charmStatus(unit, m.progress(unit)) }

func (m Model) charmStatus(unit string, p progress) Status {
	if s, ok := get[statusRecord](m.s, statusRecord{Entity: unit}.key()); ok {
		return s.Status
	} else if !p.Started {
		return Status{"maintenance", "installing charm software", p.Since}
	}
	return Status{Value: "unknown", Since: p.Since}
}

// WorkloadStatus returns a unit's status as the operator sees it.
func (m Model) WorkloadStatus(unit Unit, agents Agents) Status {
	s := m.StandingOf(unit, agents)
	return s.Workload()
}

// AgentStatus says what a unit's agent is doing.
func (m Model) AgentStatus(unit Unit, agents Agents) Status {
	s := m.StandingOf(unit, agents)
	return s.Agent()
}

// Workload returns the unit's status as the operator sees it.
func (s *Standing) Workload() Status {
	p := &s.progress
	own := s.m.charmStatus(s.Unit.Name, *p)
	switch {
	case s.Machine.Boot == "":
		return Status{"waiting", "waiting for machine", p.Since}
	case p.Failures > 0 && s.Unit.Resolution == "":
		return Status{"error", fmt.Sprintf("hook failed: %q", p.Failed.Name()), p.Since}
	case !s.connected:
		return Status{"unknown", "agent lost", p.Since}
	case p.Removed:
		return Status{Value: "terminated", Since: p.Since}
	case own.Since.After(p.Since):
		// The hook that is running has had its say.
	case s.running && s.run.Hook.Kind == hook.Stop:
		return Status{"maintenance", "stopping charm software", p.Since}
	case s.running && s.run.Hook.Kind == hook.Remove, p.Stopped:
		return Status{"maintenance", "cleaning up before removal", p.Since}
	}
	return own
}

// Agent says what the unit's agent is doing. It is idle only if it owes no hook, so
// there is no false calm between two of them.
func (s *Standing) Agent() Status {
	p := &s.progress
	switch {
	case s.Machine.Boot == "":
		return Status{Value: "allocating", Since: p.Since}
	case s.Machine.Boot == p.Reboot:
		return Status{Value: "rebooting", Since: p.Since}
	case !s.connected:
		return Status{"lost", "agent is not communicating with the server", p.Since}
	case s.running && s.run.Hook.Kind != hook.UpdateStatus:
		return Status{"executing", "running " + s.run.Hook.Name() + " hook", p.Since}
	}
	if t, ok := s.m.runningTask(s.Unit.Name); ok {
		return Status{"executing", "running action " + t.Name, t.Started}
	}
	if run, ok := hook.Next(p.Progress, s.m.viewOn(s.Machine, s.Unit)); ok {
		return Status{"executing", describeOwed(run), p.Since}
	}
	return Status{Value: "idle", Since: p.Since}
}

func describeOwed(run hook.Run) string {
	if run.Hook.Kind == hook.Reboot {
		return "rebooting its machine"
	}
	if run.Skip {
		return "recording its progress"
	}
	return "about to run " + run.Hook.Name() + " hook"
}

// ApplicationStatus returns what the leader set or, failing that, the worst
// of the given statuses of the application's units.
func (m Model) ApplicationStatus(app Application, units []Status) Status {
	if s, ok := get[statusRecord](m.s, statusRecord{Entity: app.Name}.key()); ok {
		return s.Status
	}
	for _, value := range workloadStatuses {
		if i := slices.IndexFunc(units, func(s Status) bool { return s.Value == value }); i >= 0 {
			return units[i]
		}
	}
	return Status{Value: "unknown", Since: app.Since}
}
