package state

import (
	"fmt"
	"maps"
	"slices"

	"github.com/reeve-project/reeve/internal/harvest"
	"github.com/reeve-project/reeve/internal/params"
)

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
