package state

import (
	"cmp"
	"fmt"

	"github.com/reeve-project/reeve/internal/harvest"
)

// A remedy that forces a removal forces only what is being removed already, so
// that following the advice loses nothing more.

// command returns a command line for this model, in backquotes.
func (m Model) command(format string, args ...any) string {
	return fmt.Sprintf("`reeve %s -m %s`", fmt.Sprintf(format, args...), m.Info().Label())
}

func (m Model) forceCommand(kind string, name any) string {
	return m.command("remove-%s %v --force --no-wait", kind, name)
}

// forceModel returns the command that forces the model's removal, if it is dying.
func (m Model) forceModel() string {
	switch {
	case m.Info().Life == Alive:
		return ""
	case m.s.has(string(Members)):
		return "`reeve destroy-controller` again, with --force --no-wait"
	}
	return fmt.Sprintf("`reeve destroy-model %s --force --no-wait`", m.Info().Label())
}

// forceMachine does the same for a machine, or else its model.
func (m Model) forceMachine(machine Machine) string {
	if m.Info().Life != Alive || machine.Life == Alive {
		return m.forceModel()
	}
	return m.forceCommand("machine", machine.ID)
}

// forcePast returns the command that forces a removal which is waiting for a
// unit, if any is.
func (m Model) forcePast(unit Unit) string {
	if command := m.forceModel(); command != "" {
		return command
	} else if unit.Life != Alive {
		return m.forceCommand("unit", unit.Name)
	}
	for _, r := range m.RelationsOf(unit.Application()) {
		if _, in := m.Progress(unit.Name).Relations[r.ID]; in && r.Life != Alive {
			return m.forceCommand("relation", r.ID)
		}
	}
	return ""
}

// agentRemedy says how to get past a machine whose agent is away.
func (m Model) agentRemedy(machine Machine) string {
	command := m.forceMachine(machine)
	for _, unit := range m.UnitsOn(machine.ID) {
		command = cmp.Or(command, m.forcePast(unit))
	}
	if command == "" {
		return "bring the machine back, or give it up for good with " + m.forceCommand("machine", machine.ID)
	}
	return "bring the machine back, or run " + command
}

// cloudRemedy says how to get past an error of the cloud's. force may be empty.
func (m Model) cloudRemedy(force string) string {
	remedy := "Reeve keeps trying"
	if m.Ledger().Survey().Rejected {
		remedy = "replace the credential with `reeve update-credential CLOUD NAME --file FILE`"
	}
	if force != "" {
		remedy += "; to go on without the cloud, run " + force
	}
	return remedy
}

// choreBusy says what the cloud has yet to do with an instance that no machine
// uses. force is the command that stops waiting for it, if anything waits.
func (m Model) choreBusy(entity, instance string, r Resource, force string) Busy {
	verb, doing := "mark "+instance, "marking "+instance
	chore := m.Ledger().Chore(r)
	switch {
	case r.Open:
		doing = "ending the start of " + instance
	case r.Existing:
		return Busy{Entity: entity, Reason: "uninstalling its agent"}
	case chore == ToFree:
		verb, doing = "free its address", "freeing its address"
	case chore == ToSeek:
		verb, doing = "look for what its start has left", "looking for what its start has left"
	case r.State == harvest.Doomed:
		verb, doing = "destroy "+instance, "destroying "+instance
	case r.State == harvest.Kept:
		verb, doing = verb+" as kept", doing+" as kept"
	}
	switch survey := m.Ledger().Survey(); {
	case r.IsContainer() && chore != ToFree && r.Trouble != "":
		remedy := "Reeve keeps trying"
		if force != "" {
			remedy += "; to go on without machine " + r.Host() + ", run " + force
		}
		return Busy{Entity: entity, Reason: "cannot " + verb + ": " + r.Trouble, Remedy: remedy}
	case survey.Rejected:
		return Busy{Entity: entity, Reason: survey.Trouble, Remedy: m.cloudRemedy(force)}
	case r.Trouble != "":
		return Busy{Entity: entity, Reason: "cannot " + verb + ": " + r.Trouble, Remedy: m.cloudRemedy(force)}
	}
	return Busy{Entity: entity, Reason: doing}
}

// cloudBusy lists the cloud work that no machine's record stands for.
func (m Model) cloudBusy() []Busy {
	var busy []Busy
	force := m.forceModel()
	for _, r := range m.Ledger().Unfinished() {
		if machine, _ := m.Machine(r.Machine); machine.Token != r.Token || r.Found {
			entity := r.Kind() + " " + r.InstanceID
			if r.InstanceID == "" {
				entity = "the " + r.Kind() + " of machine " + r.Machine
			}
			busy = append(busy, m.choreBusy(entity, "it", r, force))
		}
	}
	switch survey := m.Ledger().Survey(); {
	case survey.Trouble != "":
		busy = append(busy, Busy{Entity: "the cloud", Reason: survey.Trouble, Remedy: m.cloudRemedy(force)})
	case survey.Due:
		busy = append(busy, Busy{Entity: "the cloud", Reason: "listing instances"})
	}
	return busy
}
