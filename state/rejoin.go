package state

import (
	"maps"
	"slices"
	"strconv"

	"github.com/reeve-project/reeve/internal/harvest"
	"github.com/reeve-project/reeve/internal/hook"
	"github.com/reeve-project/reeve/internal/params"
)

// absentee is a machine whose agent has yet to say what it did after the backup.
type absentee struct {
	Machine string `json:"machine"`
}

func (a absentee) key() string { return "absentee/" + a.Machine }

// Absent reports whether a machine's agent has yet to rejoin after a restore.
func (m Model) Absent(machine string) bool { return m.s.revOf(absentee{machine}.key()) != 0 }

// KnownOn gives the storage of each unit on a machine.
func (m Model) KnownOn(machine string) map[string][]string {
	known := map[string][]string{}
	for _, unit := range m.UnitsOn(machine) {
		known[unit.Name] = []string{}
		for _, store := range m.storesOf(unit) {
			known[unit.Name] = append(known[unit.Name], store.ID)
		}
	}
	return known
}

// Rejoin takes an agent's word for how far its units have come, so that no hook runs
// again as new.
func (tx ModelTx) Rejoin(machine string, found params.Inventory) error {
	if !tx.Absent(machine) {
		return nil
	}
	tx.t.remove(absentee{machine}.key())
	known, strays := tx.KnownOn(machine), false
	for name, p := range found.Units {
		stores, ours := known[name]
		strays = strays || !ours || len(beyond(p.Storage, stores)) > 0
		tx.sawUsed("unit", name)
		for _, id := range p.Storage {
			tx.sawUsed("storage", id)
		}
		for id := range p.Relations {
			tx.sawUsed("relation", strconv.Itoa(id))
		}
	}
	host, _ := tx.Machine(machine)
	if r, ok := tx.ResourceOf(host); ok && r.State != harvest.Doomed {
		newer := tx.Ledger().unrecordedOn(r, found.Containers)
		for id, tags := range newer {
			if container, ok := tx.Ledger().startedSince(tags); ok {
				tx.EditLedger().withhold(container, id)
			}
			tx.sawUsed("container", tags.Machine)
		}
		if len(tx.ContainersOn(machine)) > 0 {
			tx.EditLedger().WantSurvey() // It wakes the provisioner, which has been waiting for this host.
		}
		// What the model does not know of must not go with what it does.
		r.KeepAsked = r.KeepAsked || strays || found.Unlisted || len(newer) > 0
		tx.EditLedger().update(r)
		tx.EditLedger().discoverContainers(r, newer)
	}
	for _, unit := range tx.UnitsOn(machine) {
		if _, err := tx.Unit(unit.Name); err != nil {
			continue // It went with its principal.
		}
		if p, there := found.Units[unit.Name]; there {
			p.Storage = slices.DeleteFunc(slices.Clone(p.Storage), func(id string) bool { return !slices.Contains(known[unit.Name], id) })
			tx.catchUp(unit, p)
		} else if tx.Progress(unit.Name).Installed {
			unit.Machine = "" // Its machine has outlived it, and goes on doing so.
			tx.removeUnit(unit)
		}
	}
	return nil
}

// catchUp does for the hooks that ran after the backup what their commits did, but for
// their writes, which are lost.
func (tx ModelTx) catchUp(unit Unit, p hook.Progress) {
	stored := tx.progress(unit.Name)
	if p.Seq <= stored.Seq {
		return
	}
	before := stored.Progress
	stored.Progress, stored.Since, unit.Resolution = p, tx.t.now, ""
	tx.t.put(stored)
	tx.t.put(unit)
	for _, id := range beyond(slices.Sorted(maps.Keys(p.Relations)), slices.Collect(maps.Keys(before.Relations))) {
		tx.enterScope(id, unit)
	}
	for _, r := range tx.RelationsOf(unit.Application()) {
		if own, in := p.Relations[r.ID]; in {
			tx.vouchFor(r.ID, slices.Sorted(maps.Keys(own.Members)))
		} else {
			tx.leaveScope(r.ID, unit.Name)
		}
	}
	for _, id := range beyond(before.Storage, p.Storage) {
		tx.storageHookRan(unit, hook.Hook{Kind: hook.StorageDetaching, Storage: id})
	}
	if p.Stopped || p.Removed {
		tx.destroyUnit(unit, unit.ForceAt)
	}
}

// vouchFor enters the units that another has seen join, while their own agents have yet
// to say so. It would otherwise see them depart, and join again.
func (tx ModelTx) vouchFor(relation int, members []string) {
	for _, name := range members {
		_, entered := tx.Bag(relation, name)
		if unit, err := tx.Unit(name); err == nil && !entered && tx.Absent(unit.Machine) {
			tx.enterScope(relation, unit)
		}
	}
}

// beyond returns those of some that are not among the others.
func beyond[T comparable](some, others []T) []T {
	return slices.DeleteFunc(slices.Clone(some), func(item T) bool { return slices.Contains(others, item) })
}
