package state

import (
	"cmp"
	"fmt"
)

// MachineAgentStatus says whether a machine's agent, or its controller, is there.
func (m Model) MachineAgentStatus(machine Machine, agents Agents) Status {
	switch {
	case machine.Life == Dead:
		return Status{Value: "stopped", Since: machine.Since}
	case machine.Joined() && m.Member(machine.ID).Up, !machine.IsController && agents.Connected(machine.ID):
		return Status{Value: "started", Since: machine.Since}
	case machine.Boot == "" && !m.Member(machine.ID).Votes:
		return Status{Value: "pending", Since: machine.Since}
	}
	return Status{"down", "agent is not communicating with the server", machine.Since}
}

// CloudStatus says how the model stands with its cloud. Its Value is empty unless
// all cloud work is paused.
func (m Model) CloudStatus() Status {
	survey := m.Ledger().Survey()
	if m.Ledger().Restoration().Held {
		return Status{Value: "suspended", Message: heldReason + "; " + heldRemedy}
	} else if survey.Rejected {
		return Status{Value: "suspended", Message: survey.Trouble}
	}
	return Status{Message: cmp.Or(survey.Trouble, m.Firewall().Trouble)}
}

// InstanceStatus says how a machine stands with the cloud.
func (m Model) InstanceStatus(machine Machine) Status {
	s := Status{Value: "allocating", Since: machine.Since}
	r, _ := m.ResourceOf(machine)
	switch survey := m.Ledger().Survey(); {
	case machine.GaveUp:
		s.Value, s.Message = "provisioning error", machine.Trouble
	case r.Missing && r.IsContainer() && machine.Life != Dead:
		s.Value, s.Message = "missing", fmt.Sprintf("container %s is no longer on machine %s, or has gone with it", r.InstanceID, r.Host())
	case r.Missing && !r.IsContainer():
		s.Value, s.Message = "missing", fmt.Sprintf("instance %s is no longer in the cloud, or has lost its tags", r.InstanceID)
	case machine.Life == Dead:
		s.Value, s.Message = "stopping", m.choreBusy("", "its instance", r, "").Reason
	case machine.Deploying && machine.Trouble != "":
		s.Message = fmt.Sprintf("%s (before that, %s)", machine.Progress, machine.Trouble)
	case machine.Deploying:
		s.Message = machine.Progress
	case machine.InstanceID != "":
		s.Value = "running"
	case survey.Rejected:
		s.Message = survey.Trouble
	case machine.Trouble != "":
		s.Message = fmt.Sprintf("attempt %d failed, trying again: %s", max(machine.Attempts, 1), machine.Trouble)
	case machine.Token != "":
		s.Message = "starting"
	case machine.Host() != "":
		s.Value, s.Message = "pending", "waiting for machine "+machine.Host()
	default:
		s.Value = "pending"
	}
	return s
}
