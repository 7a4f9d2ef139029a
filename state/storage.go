package state

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/charm"
	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/hook"
	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/replica"
	"github.com/reeve-project/reeve/internal/storage"
)

// Storage is one piece of a unit's storage. The unit's agent makes and frees it
// from a record of its own, so this one can go without waiting for that.
type Storage struct {
	replica.Store
	Unit  string    `json:"unit"`
	Since time.Time `json:"since"`
}

const allStorage = "storage/"

func (s Storage) key() string       { return allStorage + s.ID }
func (s Storage) indexes() []string { return []string{storageOf(s.Unit) + s.ID} }

func storageOf(unit string) string { return "storage-of/" + unit + "/" }

// Storage looks a piece up by its id.
func (m Model) Storage(id string) (Storage, error) {
	s, ok := get[Storage](m.s, allStorage+id)
	if !ok {
		return s, fault.New(errors.NotFound, "storage %.100q not found; `reeve storage` lists it all", id)
	}
	return s, nil
}

// AllStorage lists the model's, in order.
func (m Model) AllStorage() []Storage { return m.listStorage(allStorage) }

func (m Model) listStorage(prefix string) []Storage {
	all := list[Storage](m.s, prefix)
	slices.SortFunc(all, func(a, b Storage) int { return names.Compare(a.ID, b.ID) })
	return all
}

// StorageStatus says how far a piece has come.
func (m Model) StorageStatus(s Storage) Status {
	status := Status{Value: "pending", Message: s.Trouble, Since: s.Since}
	switch unit, _ := m.Unit(s.Unit); {
	case s.Trouble != "":
		status.Value = "error"
	case s.Dying || unit.Life != Alive:
		status.Value = "detaching"
	case m.attached(s):
		status.Value = "attached"
	}
	return status
}

func (m Model) attached(s Storage) bool { return slices.Contains(m.Progress(s.Unit).Storage, s.ID) }

// countStorage leaves out what is being removed.
func (m Model) countStorage(unit, name string) (n int) {
	for s := range scan[Storage](m.s, storageOf(unit)+name+"/", "") {
		if !s.Dying {
			n++
		}
	}
	return n
}

// storesOf lists a unit's, in order. It is nil if there are none.
func (m Model) storesOf(unit Unit) []replica.Store {
	if !m.s.has(storageOf(unit.Name)) {
		return nil
	}
	var stores []replica.Store
	declared := m.CharmOf(m.ApplicationFor(unit)).Meta.Storage
	for _, s := range m.listStorage(storageOf(unit.Name)) {
		// A new charm's storage waits while a rolling refresh holds the unit back.
		if _, ok := declared[storage.NameOf(s.ID)]; ok || s.Location != "" || m.attached(s) {
			stores = append(stores, s.Store)
		}
	}
	return stores
}

// storageTopics covers what storesOf reads, beyond what every unit follows.
func storageTopics(unit Unit) []Topic { return []Topic{Topic(storageOf(unit.Name))} }

// addFirstStorage gives a unit what it lacks of its application's directives. It is
// for a new unit, and for each unit at a refresh.
func (tx ModelTx) addFirstStorage(app Application, unit Unit) {
	if unit.Life != Alive {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(app.Storage)) {
		d := app.Storage[name]
		for n := uint64(tx.countStorage(unit.Name, name)); n < d.Count; n++ {
			tx.putStorage(unit.Name, name, d)
		}
	}
}

func (tx ModelTx) putStorage(unit, name string, d StorageDirective) string {
	id := name + "/" + strconv.Itoa(tx.t.next("storage", 0))
	spec := storage.Spec{ID: id, Kind: d.Store.Kind, Pool: d.Pool, Size: d.Size, Path: d.Store.Location, ReadOnly: d.Store.ReadOnly}
	if spec.Path != "" && d.Store.Max != 1 {
		spec.Path = path.Join(spec.Path, id)
	}
	tx.t.put(Storage{Store: replica.Store{Spec: spec}, Unit: unit, Since: tx.t.now})
	return id
}

// AddStorage adds to one of a unit's stores, and returns the new ids. The count
// defaults to 1, and the pool and size to the application's.
func (tx ModelTx) AddStorage(unitName, name string, asked StorageDirective) ([]string, error) {
	unit, err := tx.Unit(unitName)
	if err = cmp.Or(err, unit.mustLive("unit", unitName)); err != nil {
		return nil, err
	}
	app := tx.ApplicationFor(unit)
	meta := tx.CharmOf(app).Meta
	if err := checkDeclared(meta, name); err != nil {
		return nil, err
	}
	d, count := asked.over(app.Storage[name], meta.Storage[name]), max(asked.Count, 1)
	if room := storage.MaxPerUnit - len(list[Storage](tx.s, storageOf(unitName))); count > uint64(max(room, 0)) {
		return nil, errTooMuchStorage()
	}
	d.Count = uint64(tx.countStorage(unitName, name)) + count
	if err := d.check(name); err != nil {
		return nil, err
	}
	ids := make([]string, count)
	for i := range ids {
		ids[i] = tx.putStorage(unitName, name, d)
	}
	return ids, nil
}

// addAskedStorage is for storage-add. A dying unit gets nothing, but its hook does not fail.
func (tx ModelTx) addAskedStorage(name string, counts map[string]int) error {
	if len(counts) == 0 {
		return nil
	}
	if unit, err := tx.Unit(name); err != nil || unit.Life != Alive {
		return err
	}
	for _, store := range slices.Sorted(maps.Keys(counts)) {
		if _, err := tx.AddStorage(name, store, StorageDirective{Count: uint64(counts[store])}); err != nil {
			return errors.Annotate(err, "storage-add")
		}
	}
	return nil
}

// RemoveStorage starts the removal of a piece and its data. One that may hold any
// needs force, and goes after its detaching hook.
func (tx ModelTx) RemoveStorage(id string, force bool) error {
	s, err := tx.Storage(id)
	if err != nil || s.Dying {
		return err
	}
	unit, _ := tx.Unit(s.Unit)
	name := storage.NameOf(id)
	switch least := tx.declaredStore(unit, name).Min; {
	case tx.countStorage(s.Unit, name) <= least:
		return fault.New(errors.NotValid, "cannot remove storage %s: the charm of %s needs at least %d of %q; remove the unit instead", id, s.Unit, least, name)
	case !force && (s.Location != "" || tx.attached(s)):
		return fault.New(errors.NotValid, "cannot remove storage %s: it is attached to %s; to detach it and delete its data, use --force", id, s.Unit)
	case tx.attached(s):
		s.Dying, s.Since = true, tx.t.now
		tx.t.put(s)
	default:
		// Should its attached hook have begun, the unit's progress will owe it the other.
		tx.t.remove(s.key())
	}
	return nil
}

func (m Model) declaredStore(unit Unit, name string) charm.Store {
	return m.CharmOf(m.ApplicationFor(unit)).Meta.Storage[name]
}

// ReportStorage stores what a unit's agent says of a piece, unless that has gone.
func (tx ModelTx) ReportStorage(unit, id string, report storage.Report) {
	const maxText = 2048
	report.Location, report.Trouble = fmt.Sprintf("%.*s", maxText, report.Location), fmt.Sprintf("%.*s", maxText, report.Trouble)
	if s, _ := tx.Storage(id); s.Unit == unit && s.Report != report {
		s.Report, s.Since = report, tx.t.now
		tx.t.put(s)
	}
}

func (tx ModelTx) storageHookRan(unit Unit, h hook.Hook) {
	switch s, _ := tx.Storage(h.Storage); {
	case s.Unit != unit.Name:
	case h.Kind == hook.StorageDetaching:
		tx.t.remove(s.key())
	default:
		s.Since = tx.t.now
		tx.t.put(s)
	}
}

func (tx ModelTx) dropStorageOf(unit Unit) {
	for _, s := range list[Storage](tx.s, storageOf(unit.Name)) {
		tx.t.remove(s.key())
	}
}
