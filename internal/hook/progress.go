package hook

import (
	"cmp"
	"maps"
	"slices"

	"github.com/reeve-project/reeve/internal/names"
)

// Progress is what a unit's charm has been told so far. It is stored by the
// controller, and never changed in place.
type Progress struct {
	// Seq is the number of the last run that was committed.
	Seq       int64 `json:"seq"`
	Installed bool  `json:"installed,omitempty"`
	Started   bool  `json:"started,omitempty"`
	Stopped   bool  `json:"stopped,omitempty"`
	Removed   bool  `json:"removed,omitempty"`

	// These are the View's values at the last hook that reported each.
	Boot           string `json:"boot,omitempty"`
	Config         string `json:"config,omitempty"`
	Term           int64  `json:"term,omitempty"`
	LeaderSettings int64  `json:"leader-settings,omitempty"`
	Charm          string `json:"charm,omitempty"`
	// Upgraded means that the config-changed which follows upgrade-charm is owed.
	Upgraded bool `json:"upgraded,omitempty"`

	// Storage holds, sorted, the ids between their attached and detaching hooks.
	Storage []string `json:"storage,omitempty"`

	// Relations holds those between their created and broken hooks.
	Relations map[int]RelationProgress `json:"relations,omitempty"`

	// Reboot is the last boot in which the charm asked for another.
	Reboot string `json:"reboot,omitempty"`
	// Queued was cut short. The charm may have done half its work, so it runs
	// again even if what it was about has passed.
	Queued Hook `json:"queued,omitzero"`
	// Swapping means that a unit in error was cut short as its files were replaced.
	Swapping bool `json:"swapping,omitempty"`

	// Failures counts the runs of Failed that have failed in a row.
	Failures int  `json:"failures,omitempty"`
	Failed   Hook `json:"failed,omitzero"`
}

// RelationProgress is what a charm has been told of one relation.
type RelationProgress struct {
	Relation
	AppVersion int64 `json:"app-version,omitempty"`
	// Members gives each joined unit's version at its last changed hook.
	Members map[string]int64 `json:"members,omitempty"`
}

// The versions in Members that no bag has.
const (
	// justJoined means that the changed hook that follows joined is owed.
	justJoined = 0
	// gone means that the unit had left by the time of that hook.
	gone = -1
)

// Rebooted reports whether the workload has yet to be started again in the machine's present boot.
func (p Progress) Rebooted(boot string) bool { return p.Started && !p.Stopped && p.Boot != boot }

// After returns the progress that follows a run's result.
func (p Progress) After(r Result) Progress {
	p.Seq, p.Reboot = r.Seq, cmp.Or(r.Reboot, p.Reboot)
	// A start hook stays owed without being queued, and leaves the queued one be.
	if r.Hook.Kind != Start && p.Failures == 0 || r.Hook.Kind == p.Queued.Kind {
		if p.Queued = (Hook{}); r.Outcome == Interrupted {
			p.Queued = r.Hook
		}
	}
	p.Swapping = p.Failures > 0 && r.Hook.Swaps() && r.Outcome == Interrupted
	switch r.Outcome {
	case Done:
		p = p.Told(r.Hook)
		if r.Hook.Kind != SwapCharm {
			p.Failures, p.Failed = 0, Hook{}
		}
	case Failed:
		p.Failures, p.Failed = p.Failures+1, r.Hook
	}
	return p
}

// Told returns what the charm knows once it has been told of h.
func (p Progress) Told(h Hook) Progress {
	switch h.Kind {
	case Install:
		p.Installed, p.Charm = true, h.Stamp
	case UpgradeCharm:
		p.Upgraded, p.Charm = true, h.Stamp
	case SwapCharm:
		if p.Charm = h.Stamp; p.Failed.Kind == UpgradeCharm {
			// Passing over that hook must not take the unit back to the charm that failed.
			p.Failed.Stamp = h.Stamp
		}
	case StorageAttached:
		p.Storage = slices.Compact(slices.SortedFunc(slices.Values(slices.Concat(p.Storage, []string{h.Storage})), names.Compare))
	case StorageDetaching:
		p.Storage = slices.DeleteFunc(slices.Clone(p.Storage), func(id string) bool { return id == h.Storage })
	case LeaderElected:
		// Forgetting the settings owes the unit a hook when it is deposed.
		p.Term, p.LeaderSettings = h.Version, 0
	case LeaderSettingsChanged:
		p.LeaderSettings = h.Version
	case ConfigChanged:
		p.Config, p.Upgraded = h.Stamp, false
	case Start:
		p.Started, p.Boot = true, h.Stamp
	case Stop:
		p.Stopped = true
	case Remove:
		p.Removed = true
	case RelationBroken:
		p.Relations = clone(p.Relations)
		delete(p.Relations, h.Relation.ID)
	case RelationCreated, RelationJoined, RelationChanged, RelationDeparted:
		p.Relations = clone(p.Relations)
		p.Relations[h.Relation.ID] = p.Relations[h.Relation.ID].told(h)
	}
	return p
}

func (r RelationProgress) told(h Hook) RelationProgress {
	r.Relation, r.Members = h.Relation, clone(r.Members)
	switch {
	case h.Kind == RelationJoined:
		r.Members[h.RemoteUnit] = justJoined
	case h.Kind == RelationDeparted:
		delete(r.Members, h.RemoteUnit)
	case h.Kind == RelationChanged && h.RemoteUnit == "":
		r.AppVersion = h.Version
	case h.Kind == RelationChanged:
		r.Members[h.RemoteUnit] = h.Version
	}
	return r
}

// clone is maps.Clone, except that the result is never nil.
func clone[K comparable, V any](m map[K]V) map[K]V {
	if m == nil {
		return map[K]V{}
	}
	return maps.Clone(m)
}
