package state

import (
	"cmp"
	"slices"

	"github.com/reeve-project/reeve/internal/harvest"
	"github.com/reeve-project/reeve/internal/names"
)

// A container has a ledger entry like any instance's, but its cloud is its host's
// agent. Only a host that is in use has one, so once the host's own fate is
// decided, that is the container's too.

// maxFound bounds the entries that a host can have made by listing containers which
// no start yielded.
const maxFound = 200

// IsContainer reports whether the entry is a container's.
func (r Resource) IsContainer() bool { return r.HostToken != "" }

// Host returns the machine that the entry's container is on.
func (r Resource) Host() string { return names.HostOf(r.Machine) }

// Reserved reports whether the cloud may be holding addresses for the container.
func (r Resource) Reserved() bool { return r.Reserving && !r.Freed }

func hostedBy(model, token string) string { return "hosted/" + model + "/" + token + "/" }

// Hosted lists the entries of the containers on a host.
func (l Ledger) Hosted(host Resource) []Resource {
	if host.Found {
		return nil
	}
	return list[Resource](l.s, hostedBy(host.Model, host.Token))
}

// HostOf returns the entry of a container's host, unless that has been destroyed.
func (l Ledger) HostOf(r Resource) (Resource, bool) {
	return l.Resource(Resource{Model: r.Model, Token: r.HostToken})
}

// HoldsKept reports whether a container that is to be kept would go with an instance.
func (l Ledger) HoldsKept(host Resource) bool {
	return host.State == harvest.InUse && !host.Existing && slices.ContainsFunc(l.Hosted(host), func(r Resource) bool {
		return (r.State == harvest.Kept || r.KeepAsked && r.State != harvest.Doomed) && r.InstanceID != "" && !r.Missing
	})
}

// leavesWithKeptHost reports whether a container's host is being removed, and kept.
func (l Ledger) leavesWithKeptHost(r Resource) bool {
	host, ok := l.HostOf(r)
	if !r.IsContainer() || !ok {
		return false
	}
	info, _ := l.model()
	machine, _ := Model(l).Machine(host.Machine)
	return (info.Life != Alive || machine.Life != Alive) && (host.KeepAsked || host.Marks.Kept || l.HoldsKept(host))
}

// followHost returns a container's entry with what follows from its host's.
func (l Ledger) followHost(r Resource) Resource {
	host, there := l.HostOf(r)
	r.Missing = r.Missing || !there || host.Missing
	switch {
	case (!there || host.State == harvest.Doomed) && r.State != harvest.Doomed:
		r.State, r.Reason = harvest.Doomed, "it goes with its host"
	case host.State == harvest.Kept && r.State == harvest.Doomed && r.InstanceID != "" && !r.Missing:
		r.State, r.Reason = harvest.Kept, "its host stays, and was given up before the container could be destroyed"
	case host.State == harvest.Kept && r.State == harvest.Unknown:
		r.State, r.Reason = harvest.Kept, "its host is kept"
	}
	return r
}

// containerChore is Chore for a container whose start has ended.
func (l Ledger) containerChore(r Resource) Chore {
	host, _ := l.HostOf(r)
	// No host is asked for a container until its reservation is recorded.
	absent := r.Missing || r.Reserving && r.Reservation == ""
	switch {
	case absent && r.Reserved() && (r.State == harvest.Doomed || r.InstanceID == ""):
		return ToFree
	case absent || host.State != harvest.InUse:
		return NoChore
	case r.InstanceID == "":
		return ToSeek
	case r.State == harvest.Doomed:
		return ToDestroy
	case r.Marking || r.Marks != l.WantedMarks(r):
		return ToMark
	}
	return NoChore
}

// spent reports whether a container's entry stands for nothing any more.
func (tx LedgerTx) spent(r Resource) bool {
	if r.InstanceID == "" {
		return tx.Chore(r) == NoChore && !r.Reserved() && !tx.t.now.Before(r.SweepUntil)
	}
	return r.Missing && !r.Reserved() && (r.State == harvest.Doomed || r.State == harvest.Unknown)
}

// spread passes a change of an entry on to its containers, or to its host, which
// may have been waiting for it.
func (tx LedgerTx) spread(r Resource) {
	if !r.IsContainer() {
		for _, container := range tx.Hosted(r) {
			tx.update(container)
		}
	} else if host, _ := Model(tx.Ledger).Machine(r.Host()); host.Life == Dying {
		editModel(tx.t).tidyMachine(host.ID)
	}
}

// BeginReserving records that the cloud is about to be asked for the addresses of
// a container that is starting.
func (tx LedgerTx) BeginReserving(tags harvest.Tags) {
	if r, _ := tx.Resource(Resource{Model: tags.Model, Token: tags.Token}); r.Open {
		r.Reserving = true
		tx.t.put(r)
	}
}

// FinishReserving records the id of what the cloud has reserved.
func (tx LedgerTx) FinishReserving(tags harvest.Tags, id string) {
	if r, _ := tx.Resource(Resource{Model: tags.Model, Token: tags.Token}); r.Open {
		r.Reservation = cmp.Or(id, r.Token)
		tx.t.put(r)
	}
}

// Freed records that the cloud holds no addresses for a container.
func (tx LedgerTx) Freed(r Resource) {
	if r, ok := tx.Resource(r); ok {
		r.Freed = true
		tx.update(r)
	}
}

// Unanswered lists the containers for which a reservation may yet land, though they
// were given up.
func (l Ledger) Unanswered() []Resource {
	return slices.DeleteFunc(l.Resources(), func(r Resource) bool { return !r.Freed || r.Reservation != "" || r.SweepUntil.IsZero() })
}

// ReconcileHost is Reconcile for a host's list of its containers.
func (tx LedgerTx) ReconcileHost(asked Ledger, host Resource, listing harvest.Listing) {
	tx.discoverContainers(host, asked.unrecordedOn(host, listing))
	for _, r := range tx.Hosted(host) {
		tags, listed := listing[r.InstanceID]
		switch {
		case r.Open || tx.s.revOf(r.key()) != asked.s.revOf(r.key()):
		case listed && tx.Verdict(r, tags).Fate != harvest.Foreign:
			tx.Seen(r, tags.Marks)
		default:
			tx.Gone(r)
		}
	}
}

// unrecordedOn returns the part of a host's listing that is this ledger's, and not in it.
func (l Ledger) unrecordedOn(host Resource, listing harvest.Listing) harvest.Listing {
	found := harvest.Listing{}
	for id, tags := range listing {
		_, known := l.entryOf(id, tags)
		own := tags.Controller == l.Controller() && tags.Model == host.Model && names.HostOf(tags.Machine) == host.Machine
		// An adopted host may hold containers from its last life, which are kept.
		if own && !known && !tags.Kept {
			found[id] = tags
		}
	}
	return found
}

func (tx LedgerTx) discoverContainers(host Resource, listing harvest.Listing) {
	room := maxFound - len(slices.DeleteFunc(tx.Hosted(host), func(r Resource) bool { return !r.Found }))
	for id, tags := range tx.unrecordedOn(host, listing) {
		if room--; room >= 0 {
			tx.discoverContainer(host, id, tags)
		}
	}
}

func (tx LedgerTx) discoverContainer(host Resource, id string, tags harvest.Tags) {
	r := Resource{Model: host.Model, ModelName: host.ModelName, Machine: tags.Machine, Token: tags.Token, HostToken: host.Token, State: harvest.Unknown}
	start, ok := tx.Resource(r)
	late := ok && start.InstanceID == "" && start.HostToken == host.Token
	switch {
	case start.Open:
		return // Its start is about to say what it made.
	case late:
		r = start
	case tx.predatesRestore(tags.Machine):
		r.State, r.Reason = harvest.Kept, newerThanBackup
	}
	r.InstanceID, r.Found, r.Missing, r.Marks = id, true, false, tags.Marks
	tx.update(r.judged(tx.Verdict(r, tags)))
	if start, ok = tx.Resource(start); late && ok {
		// The addresses are now those of the container that has landed.
		start.Reserving, start.Reservation, start.Freed, start.Missing = false, "", false, true
		tx.update(start)
	}
}
