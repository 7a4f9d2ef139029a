package hook

import (
	"cmp"
	"maps"
	"slices"

	"github.com/reeve-project/reeve/internal/names"
)

// Next returns the run that a unit owes, if any.
func Next(p Progress, v View) (Run, bool) {
	run := Run{Seq: p.Seq + 1}
	switch {
	case p.Reboot != "" && p.Reboot == v.Boot:
		run.Hook, run.Skip = Hook{Kind: Reboot}, true
		return run, true
	case p.Failures == 0:
		h, owed := owed(p, v)
		run.Hook, run.Skip = v.current(h), h.silent()
		return run, owed
	case p.Swapping, v.ForceUpgrade && p.Installed && p.Charm != v.Charm:
		run.Hook, run.Skip = Hook{Kind: SwapCharm, Stamp: v.Charm}, true
		return run, true
	case v.Resolution == Upgrade:
		run.Hook, run.Resolved = v.current(Hook{Kind: UpgradeCharm}), true
		return run, true
	case v.Resolution == NoRetry:
		// Recorded as it was, so that what has changed since still gets a hook.
		if run.Hook, run.Skip, run.Resolved = p.Failed, true, true; !p.Installed {
			// But there is nothing yet to upgrade from.
			run.Hook = v.current(run.Hook)
		}
		return run, true
	case v.Resolution == Retry || v.RetryDue:
		run.Hook, run.Resolved = v.current(p.Failed), v.Resolution == Retry
		run.Skip = v.Forbids(p.Failed)
		return run, true
	}
	return Run{}, false
}

// Forbids reports whether h would tell the unit that it leads when it does
// not, or the reverse, or tell it of a secret's event that has passed.
func (v View) Forbids(h Hook) bool {
	if h.IsSecret() {
		return !slices.ContainsFunc(v.SecretHooks, h.sameEvent)
	}
	return h.Kind == LeaderElected && v.Term == 0 || h.Kind == LeaderSettingsChanged && v.Term != 0
}

// sameEvent looks past a newer revision in secret-changed, which only says "look again".
func (h Hook) sameEvent(other Hook) bool {
	return h.Kind == other.Kind && h.Secret.ID == other.Secret.ID && (h.Kind == SecretChanged || h.Secret.Revision == other.Secret.Revision)
}

// Deploys reports whether the unit's files must be those of the view's charm for h.
// Otherwise they stay as they are: a charm is swapped only for the hook that says so.
func (v View) Deploys(p Progress, h Hook) bool {
	if h.Swaps() {
		// One that is passed over leaves the files that it failed with.
		return h.Stamp == v.Charm
	}
	// An upgrade that was cut short may have left half of each charm.
	return !p.Installed || p.Charm == v.Charm || p.Queued.Kind == UpgradeCharm
}

// lapsed reports whether a hook that was cut short may no longer run.
func (v View) lapsed(h Hook) bool {
	onlyWhileAlive := h.IsSecret() || h.Kind == RelationCreated || h.Kind == LeaderElected || h.Kind == LeaderSettingsChanged
	return v.Forbids(h) || v.Dying && onlyWhileAlive || h.Kind == StorageAttached && !slices.Contains(v.Storage, h.Storage)
}

// owed picks the first hook that applies to a unit that is not in error.
func owed(p Progress, v View) (Hook, bool) {
	switch {
	case p.Upgraded:
		// Nothing may come between upgrade-charm and its config-changed.
		return Hook{Kind: ConfigChanged}, true
	case p.Config != "" && !p.Started:
		// Nothing may come between the first config-changed and start.
		return Hook{Kind: Start}, true
	case p.Rebooted(v.Boot):
		// Even a dying unit's hooks may need the workload running.
		return Hook{Kind: Start}, true
	case p.Queued.Kind != "" && !v.lapsed(p.Queued):
		return p.Queued, true
	case v.Dying:
		h := teardown(p, v)
		return h, h.Kind != Finish || !v.HasSubordinates
	case !p.Installed:
		if h, ok := storageHook(p.Storage, v.Storage); ok {
			return h, true
		}
		return Hook{Kind: Install}, true
	case p.Charm != v.Charm:
		// Before all else, since the old charm may lack the hooks of a new endpoint or store.
		return Hook{Kind: UpgradeCharm}, true
	}
	for _, id := range slices.Sorted(maps.Keys(v.Relations)) {
		if _, known := p.Relations[id]; !known && !v.Relations[id].Dying {
			return Hook{Kind: RelationCreated, Relation: v.Relations[id].Relation}, true
		}
	}
	switch {
	case v.Term != 0 && p.Term != v.Term:
		return Hook{Kind: LeaderElected}, true
	case v.Term == 0 && p.LeaderSettings != v.LeaderSettings:
		return Hook{Kind: LeaderSettingsChanged}, true
	case len(v.SecretHooks) > 0:
		return v.SecretHooks[0], true
	}
	if h, ok := storageHook(p.Storage, v.Storage); ok {
		return h, true
	}
	if p.Config != v.Config {
		return Hook{Kind: ConfigChanged}, true
	}
	if h, ok := relationHook(p, v); ok {
		return h, true
	}
	return Hook{Kind: UpdateStatus}, v.UpdateStatusDue
}

// storageHook detaches before it attaches, since the two may share a location.
func storageHook(attached, wanted []string) (Hook, bool) {
	for _, id := range attached {
		if !slices.Contains(wanted, id) {
			return Hook{Kind: StorageDetaching, Storage: id}, true
		}
	}
	for _, id := range wanted {
		if !slices.Contains(attached, id) {
			return Hook{Kind: StorageAttached, Storage: id}, true
		}
	}
	return Hook{}, false
}

func teardown(p Progress, v View) Hook {
	if h, ok := storageHook(p.Storage, nil); ok {
		return h
	}
	if h, ok := relationHook(p, v); ok {
		return h
	}
	switch {
	case p.Started && !p.Stopped:
		return Hook{Kind: Stop}
	case p.Installed && !p.Removed:
		return Hook{Kind: Remove}
	}
	return Hook{Kind: Finish}
}

// relationHook takes the relations that the unit has entered, peers last.
func relationHook(p Progress, v View) (Hook, bool) {
	ids := slices.Sorted(maps.Keys(p.Relations))
	for _, peers := range []bool{false, true} {
		for _, id := range ids {
			if known := p.Relations[id]; known.Peer == peers {
				if h, ok := known.next(v); ok {
					return h, true
				}
			}
		}
	}
	return Hook{}, false
}

func (known RelationProgress) next(v View) (Hook, bool) {
	now, exists := v.Relations[known.ID]
	leaving := v.Dying || !exists || now.Dying
	found := func(kind Kind, unit string) (Hook, bool) {
		h := Hook{Kind: kind, Relation: known.Relation, RemoteUnit: unit}
		if kind == RelationDeparted {
			if h.Departing = unit; v.Dying {
				h.Departing = v.Unit
			}
		}
		return h, true
	}

	if unit, ok := first(known.Members, func(_ string, version int64) bool { return version == justJoined }); ok {
		return found(RelationChanged, unit)
	}
	if unit, ok := first(known.Members, func(unit string, _ int64) bool { return leaving || !has(now.Members, unit) }); ok {
		return found(RelationDeparted, unit)
	}
	if leaving {
		return found(RelationBroken, "")
	}
	if known.AppVersion != now.AppVersion {
		return found(RelationChanged, "")
	}
	if unit, ok := first(now.Members, func(unit string, _ int64) bool { return !has(known.Members, unit) }); ok {
		return found(RelationJoined, unit)
	}
	if unit, ok := first(now.Members, func(unit string, version int64) bool { return known.Members[unit] != version }); ok {
		return found(RelationChanged, unit)
	}
	return Hook{}, false
}

// current fills in the state that h will show the charm if it runs now.
func (v View) current(h Hook) Hook {
	switch h.Kind {
	case Install, UpgradeCharm:
		h.Stamp = v.Charm
	case SecretChanged, SecretRotate, SecretExpired, SecretRemove:
		if i := slices.IndexFunc(v.SecretHooks, h.sameEvent); i >= 0 {
			return v.SecretHooks[i]
		}
	case Start:
		h.Stamp = v.Boot
	case ConfigChanged:
		h.Stamp = v.Config
	case LeaderElected:
		h.Version = v.Term
	case LeaderSettingsChanged:
		h.Version = v.LeaderSettings
	case RelationChanged:
		r := v.Relations[h.Relation.ID]
		if h.Version = r.AppVersion; h.RemoteUnit != "" {
			h.Version = cmp.Or(r.Members[h.RemoteUnit], gone)
		}
	}
	return h
}

// first returns the lowest-numbered member that matches.
func first(members map[string]int64, match func(unit string, version int64) bool) (string, bool) {
	lowest := ""
	for unit, version := range members {
		if match(unit, version) && (lowest == "" || names.Compare(unit, lowest) < 0) {
			lowest = unit
		}
	}
	return lowest, lowest != ""
}

func has(members map[string]int64, unit string) bool {
	_, ok := members[unit]
	return ok
}
