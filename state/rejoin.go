package state

import (
	"fmt"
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
		for _, tags := range newer {
			tx.sawUsed("container", tags.Machine)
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

// AgentDifferences says how what an agent has is not as the records say.
func (m Model) AgentDifferences(machine string, found params.Inventory) (all []params.Difference) {
	note := func(unit, outcome, format string, args ...any) {
		all = append(all, params.Difference{Model: m.Info().Label(), Entity: "unit " + unit, Found: fmt.Sprintf(format, args...), Outcome: outcome})
	}
	host, _ := m.Machine(machine)
	r, _ := m.ResourceOf(host)
	newer := m.Ledger().unrecordedOn(r, found.Containers)
	for _, id := range slices.Sorted(maps.Keys(newer)) {
		all = append(all, params.Difference{
			Model: m.Info().Label(), Entity: "machine " + newer[id].Machine, Found: "container " + id + " is newer than the backup", Outcome: "it and its host are kept",
		})
	}
	known := m.KnownOn(machine)
	for _, name := range beyond(slices.Sorted(maps.Keys(found.Units)), slices.Collect(maps.Keys(known))) {
		note(name, "it runs on unmanaged, and its machine is kept", "on machine %s, and newer than the backup", machine)
	}
	for _, unit := range m.UnitsOn(machine) {
		stored, v := m.Progress(unit.Name), m.view(unit)
		p, there := found.Units[unit.Name]
		if !there && stored.Installed {
			note(unit.Name, "it leaves the model", "gone from machine %s", machine)
		} else if p.Stopped && unit.Life == Alive {
			note(unit.Name, "its removal goes on", "stopped")
		}
		if p.Seq <= stored.Seq {
			continue
		}
		note(unit.Name, "they are not run again; their writes are lost", "hooks run since the backup: %d", p.Seq-stored.Seq)
		if p.Installed && p.Charm != v.Charm {
			note(unit.Name, "upgrade-charm runs, with the backup's charm", "has another charm or resources")
		}
		if p.Config != "" && p.Config != v.Config {
			note(unit.Name, "config-changed runs, with the backup's", "has other settings")
		}
		for _, id := range beyond(slices.Sorted(maps.Keys(p.Relations)), slices.Collect(maps.Keys(v.Relations))) {
			note(unit.Name, "its departed and broken hooks run", "in relation %s:%d, which is newer than the backup", p.Relations[id].Endpoint, id)
		}
		for _, id := range beyond(p.Storage, known[unit.Name]) {
			note(unit.Name, "that stays unmanaged, and its machine is kept", "has storage %s, which is newer than the backup", id)
		}
	}
	return all
}

// CloudDifferences says how a listing is not as the ledger says.
func (l Ledger) CloudDifferences(listing harvest.Listing) (all []params.Difference) {
	note := func(model, machine, outcome, format string, args ...any) {
		all = append(all, params.Difference{Model: model, Entity: "machine " + machine, Found: fmt.Sprintf(format, args...), Outcome: outcome})
	}
	unrecorded := l.unrecorded(listing)
	for _, id := range slices.Sorted(maps.Keys(unrecorded)) {
		if tags := unrecorded[id]; tags.IsController {
			note(tags.ModelName, tags.Machine, "it is left, for `reeve remove-cloud-resource`", "instance %s is an earlier controller's", id)
		} else if _, begun := l.startedSince(tags); begun {
			note(tags.ModelName, tags.Machine, "it is marked kept, and the machine waits in error", "instance %s was started for it after the backup", id)
		} else {
			note(tags.ModelName, tags.Machine, "it is marked kept", "instance %s is newer than the backup", id)
		}
	}
	for _, r := range l.Resources() {
		switch tags, listed := listing[r.InstanceID]; {
		case r.InstanceID == "" || r.Existing || r.IsContainer() || r.Missing:
		case listed && r.State == harvest.Doomed && !tags.Kept:
			note(r.ModelName, r.Machine, "it is destroyed", "instance %s was being destroyed", r.InstanceID)
		case r.State != harvest.InUse:
		case !listed || tags.Token != r.Token:
			note(r.ModelName, r.Machine, "it shows as missing until it is removed", "instance %s has gone", r.InstanceID)
		case tags.Mode != l.mode(r):
			note(r.ModelName, r.Machine, "the backup's applies: "+string(l.mode(r)), "instance %s has harvest mode %s", r.InstanceID, tags.Mode)
		}
	}
	return all
}
