package state

import (
	"slices"
	"strings"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/harvest"
)

// hostGrace is how long past its deadline the forced removal of a host that stays
// waits for an agent that has neither seen to its containers nor failed to.
const hostGrace = 20 * time.Second

// ForcedMachines is the topic of those whose forced removal is waiting.
const ForcedMachines Topic = "forced-machine/"

// DestroyMachine starts or escalates a machine's removal. Only force removes
// its units and containers too.
func (tx ModelTx) DestroyMachine(id string, force Force) error {
	machine, err := tx.Machine(id)
	if err != nil {
		return err
	}
	if machine.IsController {
		return tx.destroyController(machine, force)
	}
	if !force.Forced {
		for _, container := range tx.ContainersOn(id) {
			if !tx.leaving(container) {
				return fault.New(fault.HasContainers, "cannot remove machine %s: it is hosting container %s; remove the container first, or use --force", id, container.ID)
			}
		}
		for _, unit := range tx.UnitsOn(id) {
			if unit.Life == Alive && unit.Principal == "" {
				return fault.New(fault.HasUnits, "cannot remove machine %s: it has unit %s; remove the unit first, or use --force", id, unit.Name)
			}
		}
	}
	tx.destroyMachine(id, force.deadline(tx.t.now))
	return nil
}

// leaving reports whether a container is being removed, or will be with its last unit.
func (m Model) leaving(container Machine) bool {
	units := m.UnitsOn(container.ID)
	return container.Life != Alive || len(units) > 0 && !slices.ContainsFunc(units, func(u Unit) bool { return u.Life == Alive })
}

func (tx ModelTx) destroyMachine(id string, forceAt time.Time) {
	// It may have gone with its host since it was listed.
	machine, err := tx.Machine(id)
	if err != nil {
		return
	}
	if machine.destroy(forceAt) {
		tx.t.put(machine)
	}
	for _, container := range tx.ContainersOn(id) {
		tx.destroyMachine(container.ID, forceAt)
	}
	for _, unit := range tx.UnitsOn(id) {
		tx.destroyUnit(unit, forceAt)
	}
	tx.tidyMachine(id)
}

// unitLeft removes a machine that has lost its last unit, as Juju does, unless it has
// containers that stay. The loss of a container never removes a host.
func (tx ModelTx) unitLeft(unit Unit) {
	machine, err := tx.Machine(unit.Machine)
	containers := tx.ContainersOn(unit.Machine)
	if err != nil || tx.s.has(unitsOn(machine.ID)) || slices.ContainsFunc(containers, func(c Machine) bool { return !tx.leaving(c) }) {
		return
	}
	machine.destroy(unit.ForceAt)
	tx.t.put(machine)
	for _, container := range containers {
		tx.destroyMachine(container.ID, time.Time{})
	}
	tx.tidyMachine(machine.ID)
}

func (tx ModelTx) tidyMachine(id string) {
	if machine, err := tx.Machine(id); err == nil && tx.mayRetire(machine, tx.t.now) {
		tx.retire(machine)
	}
}

// vacated reports whether a machine is being removed, and has no hook left to run.
func (m Model) vacated(machine Machine) bool {
	return machine.Life != Alive && !m.s.has(unitsOn(machine.ID)) &&
		!slices.ContainsFunc(m.ContainersOn(machine.ID), func(c Machine) bool { return c.Life != Dead })
}

// mayRetire holds back a host that stays, since its agent is then dismissed, and only
// that can see to its containers.
func (m Model) mayRetire(machine Machine, now time.Time) bool {
	if !m.vacated(machine) {
		return false
	}
	ledger := m.Ledger()
	r, started := m.ResourceOf(machine)
	if !started || m.discardInstance(machine, r).State == harvest.Doomed || machine.Overdue(now.Add(-hostGrace)) {
		return true
	}
	return !slices.ContainsFunc(ledger.Hosted(r), func(container Resource) bool {
		chore := ledger.Chore(container)
		return chore != NoChore && chore != ToFree && (container.Trouble == "" || !machine.Overdue(now))
	})
}

// retire decides the fate of the instance of a machine that has been vacated.
// The record stays until the cloud has seen to that, unless it is forced out.
func (tx ModelTx) retire(machine Machine) {
	ledger := tx.EditLedger()
	r, started := tx.ResourceOf(machine)
	if machine.Life != Dead {
		machine.Life, machine.Since = Dead, tx.t.now
		r.KeyHash, r.NonceHash, machine.NonceHash = machine.KeyHash, machine.NonceHash, ""
		tx.endTasksOf(machine.ID)
		tx.t.remove(Member{Machine: machine.ID}.key())
		r.HostKeys = strings.Join(machine.HostKeys, "\n")
		if machine.Host() == "" {
			ledger.WantSurvey()
		}
	}
	if tx.t.put(machine); !started || !machine.ForceAt.IsZero() {
		tx.removeAnnotated(machine)
	}
	if started {
		ledger.update(tx.discardInstance(machine, r))
	}
	if host, _ := tx.Machine(machine.Host()); host.Life == Dying {
		tx.tidyMachine(host.ID)
	}
}

// KeepInstance asks that a machine's instance outlive it, whatever the harvest mode.
func (tx ModelTx) KeepInstance(id string) error {
	machine, err := tx.Machine(id)
	r, started := tx.ResourceOf(machine)
	switch {
	case err != nil || !started:
		return err
	case machine.IsController:
		return fault.New(errors.NotValid, "cannot keep the instance of machine %s: it holds all the controller's secrets; leave out --keep-instance", id)
	case r.State == harvest.Doomed:
		return fault.New(errors.NotValid, "cannot keep the instance of machine %s: its destruction has begun, and cannot be called off", id)
	}
	r.KeepAsked = true
	tx.EditLedger().update(r)
	return nil
}
