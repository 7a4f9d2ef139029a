package hook_test

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/reeve-project/reeve/internal/hook"
	"github.com/reeve-project/reeve/internal/names"
)

// witness is a charm that objects to any hook that breaks a guarantee. It goes by
// what it was shown as each hook began, and never by the unit's progress.
type witness struct {
	seen map[hook.Kind]bool
	// last was done; failed has yet to be; cut was interrupted, and has not run since.
	last, failed, cut hook.Hook
	failedSaw         sight
	// read is the view at the last hook of each kind.
	read map[hook.Kind]hook.View
	// charm is the one that it knows itself to be, and swapping that it may be another.
	charm    string
	swapping bool
	// swapCut means that a swap began while it was in error, and has not ended.
	swapCut bool
	// rebootFrom is the boot in which it asked for another.
	rebootFrom string

	storage map[string]bool
	// members holds the units of each relation that has been created; broken is final.
	members map[int]map[string]bool
	broken  map[int]bool
	joined  map[int]string
	// bags gives the version that it last read of each bag, by relation and owner.
	bags map[string]int64
}

func newWitness() *witness {
	return &witness{
		seen: map[hook.Kind]bool{}, read: map[hook.Kind]hook.View{}, storage: map[string]bool{},
		members: map[int]map[string]bool{}, broken: map[int]bool{}, joined: map[int]string{}, bags: map[string]int64{},
	}
}

type rule struct {
	broken bool
	says   string
}

func firstBroken(rules ...[]rule) string {
	for _, r := range slices.Concat(rules...) {
		if r.broken {
			return r.says
		}
	}
	return ""
}

func is(h hook.Hook, kinds ...hook.Kind) bool { return slices.Contains(kinds, h.Kind) }

func isLeaderHook(h hook.Hook) bool { return is(h, hook.LeaderElected, hook.LeaderSettingsChanged) }

// objection names a guarantee that a run, which has just begun, breaks.
func (c *witness) objection(run hook.Run, w *world) string {
	h, v := run.Hook, w.view()
	switch asked := c.rebootFrom == v.Boot; {
	case asked != (h.Kind == hook.Reboot):
		return "a reboot comes once, and before any other hook"
	case asked:
		return ""
	case h.Kind == hook.SwapCharm && (c.failed.Kind == "" || !v.ForceUpgrade && !c.swapCut || !run.Skip):
		return "only a unit in error has its files swapped unannounced, and only by force"
	case h.Kind == hook.SwapCharm:
		return ""
	case v.Resolution == hook.Upgrade && c.failed.Kind != "":
		return firstBroken([]rule{{h.Kind != hook.UpgradeCharm || w.files != v.Charm, "a rollout replaces a failed hook with upgrade-charm"}})
	}
	return firstBroken(c.failureRules(run, v), c.lifeRules(h, w), c.relationRules(run, w), c.eventRules(run, w))
}

func (c *witness) failureRules(run hook.Run, v hook.View) []rule {
	h, inError := run.Hook, c.failed.Kind != ""
	sameSubject := func(other hook.Hook) bool {
		return h.Name() == other.Name() && h.Relation == other.Relation && h.RemoteUnit == other.RemoteUnit && h.Storage == other.Storage && h.Secret.ID == other.Secret.ID
	}
	mayLapse := c.cut.IsSecret() || isLeaderHook(c.cut) || is(c.cut, hook.RelationCreated, hook.StorageAttached)
	return []rule{
		{inError && !sameSubject(c.failed), "no other hook runs after a failure"},
		{inError && v.Resolution == "" && !v.RetryDue, "a failed hook waits for its timer or the operator"},
		{!inError && c.cut.Kind != "" && !mayLapse && !sameSubject(c.cut) && h.Kind != hook.Start, "an interrupted hook runs again"},
	}
}

func (c *witness) lifeRules(h hook.Hook, w *world) []rule {
	v, fresh := w.view(), c.failed.Kind == ""
	upgrading := c.last.Kind == hook.UpgradeCharm || c.failed.Kind == hook.UpgradeCharm
	rebooted := c.seen[hook.Start] && !c.seen[hook.Stop] && c.read[hook.Start].Boot != v.Boot
	return []rule{
		{!c.seen[hook.Install] && h.Storage == "" && !is(h, hook.Install, hook.Finish), "only storage comes before install"},
		{c.seen[h.Kind] && is(h, hook.Install, hook.Stop, hook.Remove), "it runs once"},
		{c.seen[hook.ConfigChanged] != c.seen[hook.Start] && h.Kind != hook.Start && !upgrading, "start follows the first config-changed"},
		{c.last.Kind == hook.UpgradeCharm && fresh && h.Kind != hook.ConfigChanged, "config-changed follows upgrade-charm"},
		{fresh && rebooted && c.last.Kind != hook.UpgradeCharm && h.Kind != hook.Start, "start follows a reboot"},
		{h.Kind == hook.Start && c.seen[hook.Start] && !rebooted, "only a reboot repeats start"},
		{c.seen[hook.Install] && !c.swapping && h.Kind != hook.UpgradeCharm && w.files != c.charm, "files change only for upgrade-charm"},
		{w.files == halfSwapped, "no hook runs on half a charm"},
		{fresh && is(h, hook.Install, hook.UpgradeCharm) && w.files != v.Charm, "it runs on the new files"},
		{c.seen[hook.Stop] && !is(h, hook.Remove, hook.Finish), "only remove follows stop"},
		{is(h, hook.Stop, hook.Remove, hook.Finish) && (!v.Dying || len(c.members)+len(c.storage) > 0), "it follows all relations and storage"},
		{h.Kind == hook.Stop && !c.seen[hook.Start], "stop follows start"},
		{h.Kind == hook.Finish && (c.seen[hook.Start] != c.seen[hook.Stop] || c.seen[hook.Install] != c.seen[hook.Remove]), "teardown is complete"},
		{h.Kind == hook.Finish && v.HasSubordinates, "a principal outlasts its subordinates"},
		{v.Dying && fresh && (h.Kind == hook.RelationCreated || isLeaderHook(h) || h.IsSecret()), "it does not run once dying"},
	}
}

func (c *witness) relationRules(run hook.Run, w *world) []rule {
	h, id := run.Hook, run.Hook.Relation.ID
	if !h.IsRelation() {
		return nil
	}
	members, created := c.members[id]
	container := w.bags[id][h.RemoteUnit].Container
	repeat := c.failed.Kind != "" || c.cut.Kind != "" || c.joined[id] != ""
	return []rule{
		{c.broken[id] || created == (h.Kind == hook.RelationCreated), "created is first, and broken last"},
		{c.joined[id] != "" && (h.Kind != hook.RelationChanged || h.RemoteUnit != c.joined[id]), "changed follows joined"},
		{h.RemoteUnit != "" && members[h.RemoteUnit] == (h.Kind == hook.RelationJoined), "a unit joins once, before its other hooks"},
		{h.Kind == hook.RelationBroken && len(members) > 0, "every unit departs before broken"},
		{h.Kind == hook.RelationBroken && h.Relation.Peer && !run.Skip, "peers never get broken"},
		{h.Relation.Endpoint == "juju-info" && !run.Skip, "the implicit side of juju-info runs no hooks"},
		{h.RemoteUnit == self, "a unit never hears of its own bag"},
		{h.Kind == hook.RelationChanged && !repeat && c.bags[bagOf(h)] == w.bags[id][ownerOf(h)].Version, "changed means that its bag has"},
		{container != "" && container != cmp.Or(w.unit.Principal, self), "a unit sees only its own container"},
		{h.Relation.Endpoint == "host" && h.Relation.RemoteApp != names.ApplicationOf(w.unit.Principal), "a subordinate stays out of another principal's relation"},
	}
}

func ownerOf(h hook.Hook) string { return cmp.Or(h.RemoteUnit, h.Relation.RemoteApp) }
func bagOf(h hook.Hook) string   { return fmt.Sprint(h.Relation.ID, " ", ownerOf(h)) }

// eventRules are those of leadership, storage and secrets.
func (c *witness) eventRules(run hook.Run, w *world) []rule {
	h, v, leads := run.Hook, w.view(), w.leadership.Holder == self
	unattached := slices.ContainsFunc(v.Storage, func(id string) bool { return !c.storage[id] })
	return []rule{
		{!run.Skip && isLeaderHook(h) && leads != (h.Kind == hook.LeaderElected), "leader hooks tell the truth"},
		{!run.Skip && h.IsSecret() && !slices.Contains(v.SecretHooks, h), "a secret's hook is one that is owed now"},
		{h.Storage != "" && c.storage[h.Storage] != (h.Kind == hook.StorageDetaching), "storage is attached once, and detached only then"},
		{h.Kind == hook.StorageDetaching && !v.Dying && slices.Contains(v.Storage, h.Storage), "wanted storage stays"},
		{h.Kind == hook.Install && c.failed.Kind == "" && c.cut.Kind != hook.Install && unattached, "install waits for its storage"},
	}
}

// sight is what a hook was shown as it began.
type sight struct {
	view  hook.View
	files string
	bag   int64
}

func (c *witness) learn(r hook.Result, saw sight) {
	h, id := r.Hook, r.Hook.Relation.ID
	c.rebootFrom = cmp.Or(r.Reboot, c.rebootFrom)
	c.swapping = c.swapping || h.Kind == hook.UpgradeCharm
	c.swapCut = c.failed.Kind != "" && h.Swaps() && r.Outcome == hook.Interrupted
	if h.Kind == hook.SwapCharm {
		c.charm = saw.files
		return
	}
	if h.Kind != hook.Start && c.failed.Kind == "" {
		if c.cut = (hook.Hook{}); r.Outcome == hook.Interrupted {
			c.cut = h
		}
	}
	if r.Outcome != hook.Done {
		if r.Outcome == hook.Failed {
			c.failed, c.failedSaw = h, saw
		}
		return
	}
	if r.Skip && saw.view.Resolution == hook.NoRetry && c.failed.Kind != "" {
		saw.view, saw.bag = c.failedSaw.view, c.failedSaw.bag
	}
	c.seen[h.Kind], c.last, c.failed, c.read[h.Kind] = true, h, hook.Hook{}, saw.view
	switch h.Kind {
	case hook.Install, hook.UpgradeCharm:
		c.charm, c.swapping, c.cut = saw.files, false, hook.Hook{}
	case hook.StorageAttached:
		c.storage[h.Storage] = true
	case hook.StorageDetaching:
		delete(c.storage, h.Storage)
	case hook.RelationCreated:
		c.members[id] = map[string]bool{}
	case hook.RelationJoined:
		c.members[id][h.RemoteUnit], c.joined[id] = true, h.RemoteUnit
	case hook.RelationChanged:
		c.bags[bagOf(h)] = saw.bag
		delete(c.joined, id)
	case hook.RelationDeparted:
		delete(c.members[id], h.RemoteUnit)
	case hook.RelationBroken:
		delete(c.members, id)
		c.broken[id] = true
	}
}

// untold names what a unit that owes nothing has yet to hear.
func (c *witness) untold(w *world) string {
	v := w.view()
	if v.Dying {
		return firstBroken([]rule{{!v.HasSubordinates || c.seen[hook.Install] != c.seen[hook.Remove], "a dying unit waits only for its subordinates"}})
	}
	rules := []rule{
		{c.read[hook.ConfigChanged].Config != v.Config, "it has not read the latest configuration"},
		{c.read[hook.Start].Boot != v.Boot, "it has not started in this boot"},
		{c.charm != v.Charm || w.files != v.Charm, "it has not taken the latest charm"},
		{v.Term != 0 && c.read[hook.LeaderElected].Term != v.Term, "it has not heard of its term"},
		{v.Term == 0 && c.read[hook.LeaderSettingsChanged].LeaderSettings != v.LeaderSettings, "it has not read the leader's settings"},
		{len(v.SecretHooks) > 0, "a secret's hook is owed"},
		{!slices.Equal(slices.Sorted(maps.Keys(c.storage)), slices.Sorted(slices.Values(v.Storage))), "it does not know its storage"},
		{len(c.members) > len(v.Relations), "it does not know that a relation has gone"},
	}
	for id, now := range v.Relations {
		members, created := c.members[id]
		stale := created == now.Dying || created && len(members) != len(now.Members)
		for owner, bag := range w.bags[id] {
			if _, member := now.Members[owner]; created && (member || owner == now.RemoteApp) {
				stale = stale || c.bags[fmt.Sprint(id, " ", owner)] != bag.Version
			}
		}
		rules = append(rules, rule{stale, fmt.Sprint("it has not seen the latest of relation ", id)})
	}
	return firstBroken(rules)
}
