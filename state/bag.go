package state

import (
	"encoding/binary"
	"encoding/hex"
	"iter"
	"maps"
	"slices"
	"strconv"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/hook"
	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/network"
)

// bag is one unit's or application's data in a relation. It stays until the
// relation goes, so a unit's leaving is a change like any other.
type bag struct {
	Relation int `json:"relation"`
	hook.Bag
	// Given is what Reeve last wrote of the unit's addresses.
	Given hook.Settings `json:"given,omitempty"`
	// Rev is the revision of its last change, of data or of scope.
	Rev int64 `json:"rev"`
}

func (b bag) key() string { return bagsIn(b.Relation) + b.Owner }

func (b bag) indexes() []string {
	keys := []string{string(bagsByAge(b.Relation, names.ApplicationOf(b.Owner), b.Container)) + sortable(b.Rev) + " " + b.Owner}
	if b.InScope {
		keys = append(keys, inScope(b.Relation)+b.Owner)
	}
	return keys
}

func bagsIn(relation int) string  { return "bag/" + strconv.Itoa(relation) + "/" }
func inScope(relation int) string { return string(Memberships) + strconv.Itoa(relation) + "/" }
func sortable(rev int64) string {
	return hex.EncodeToString(binary.BigEndian.AppendUint64(nil, uint64(rev)))
}

// bagsByAge orders one side's bags by their last change, so that finding what
// is new costs no more than there is of it. Each container's are apart.
func bagsByAge(relation int, app, container string) Topic {
	return Topic("bag-by-age/" + strconv.Itoa(relation) + "/" + app + "@" + container + "/")
}

// remoteBags says where to find the bags that a unit hears of in a relation.
func remoteBags(r Relation, unit Unit) []Topic {
	own, _ := hook.RelationOf(unit.Application(), r.ID, r.Sides)
	topics := []Topic{bagsByAge(r.ID, own.RemoteApp, "")}
	if hook.IsContainer(r.Sides) {
		topics = append(topics, bagsByAge(r.ID, own.RemoteApp, unit.container()))
	}
	return topics
}

// Bag returns the bag of a unit or an application, if it has one.
func (m Model) Bag(relation int, owner string) (hook.Bag, bool) {
	b, ok := get[bag](m.s, bagsIn(relation)+owner)
	return b.Bag, ok
}

// bagsSince yields those under some of bagsByAge's topics that changed after rev.
func (m Model) bagsSince(rev int64, topics ...Topic) iter.Seq[hook.Bag] {
	return func(yield func(hook.Bag) bool) {
		for _, topic := range topics {
			for b := range scan[bag](m.s, string(topic), sortable(rev+1)) {
				if !yield(b.Bag) {
					return
				}
			}
		}
	}
}

func (m Model) bag(relation int, owner string) bag {
	b, _ := get[bag](m.s, bagsIn(relation)+owner)
	b.Relation, b.Owner = relation, owner
	return b
}

func (tx ModelTx) putBag(b bag) {
	b.Rev = tx.s.rev
	tx.t.put(b)
}

// addressSettings returns what a unit's bag is to say of its addresses.
func (m Model) addressSettings(unit Unit, endpoint string) hook.Settings {
	app, _ := m.Application(unit.Application())
	machine, _ := m.Machine(unit.Machine)
	address := network.AddressIn(app.Bindings.SpaceOf(endpoint), machine.Address, machine.Links)
	return hook.InitialSettings(address, m.Info().Config.EgressSubnets())
}

// refreshAddresses brings those in a unit's bags up to date. It leaves any that
// the charm has replaced, as with a virtual IP.
func (tx ModelTx) refreshAddresses(unit Unit) {
	for id, known := range tx.Progress(unit.Name).Relations {
		b, now := tx.bag(id, unit.Name), tx.addressSettings(unit, known.Endpoint)
		if !b.InScope || maps.Equal(b.Given, now) {
			continue
		}
		changes := hook.Settings{}
		for key := range b.Given.With(now) {
			if b.Settings[key] == b.Given[key] {
				changes[key] = now[key]
			}
		}
		b.change(changes, tx.s.rev)
		b.Given = now
		tx.putBag(b)
	}
}

// change reports whether the changes made any difference.
func (b *bag) change(changes hook.Settings, rev int64) bool {
	settings := b.Settings.With(changes)
	if maps.Equal(settings, b.Settings) {
		return false
	}
	b.Settings, b.Version = settings, rev
	return true
}

// enterScope does nothing if the relation went while its created hook ran. The
// unit then finds it missing, and runs its broken hook.
func (tx ModelTx) enterScope(id int, unit Unit) {
	r, _ := tx.Relation(id)
	if own, ok := hook.RelationOf(unit.Application(), id, r.Sides); ok {
		given := tx.addressSettings(unit, own.Endpoint)
		b := bag{Relation: id, Given: given, Bag: hook.Bag{Owner: unit.Name, InScope: true, Version: tx.s.rev, Settings: given}}
		if hook.IsContainer(r.Sides) {
			b.Container = unit.container()
		}
		if tx.putBag(b); b.Container != "" {
			tx.attachSubordinates(unit.Name)
		}
	}
}

func (tx ModelTx) leaveScope(id int, unit string) {
	if b := tx.bag(id, unit); b.InScope {
		b.InScope = false
		tx.putBag(b)
		tx.tidyRelation(id)
	}
}

// writeBag drops a write to a relation that the unit is not in: the relation
// was removed by force, and nobody is left to read it.
func (tx ModelTx) writeBag(unit Unit, write hook.Write) error {
	b := tx.bag(write.Relation, unit.Name)
	if !b.InScope {
		return nil
	}
	if write.Term != 0 {
		if err := tx.CheckLeader(unit.Name, write.Term); err != nil {
			return errors.Annotate(err, "cannot write relation settings")
		}
		b = tx.bag(write.Relation, unit.Application())
	}
	if b.change(write.Changes, tx.s.rev) {
		tx.putBag(b)
	}
	return b.Settings.CheckSize()
}

// BagsSeenBy lists a unit's own bag in a relation, and those that it hears of there.
func (m Model) BagsSeenBy(unit Unit, r Relation) []hook.Bag {
	bags := slices.Collect(m.bagsSince(0, remoteBags(r, unit)...))
	if own, ok := m.Bag(r.ID, unit.Name); ok && len(r.Sides) > 1 {
		bags = append(bags, own)
	}
	return bags
}
