package state

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/spelling"
)

// A record is one stored value. Its key begins with its kind.
type record interface {
	key() string
}

// An indexed record can also be found, and watched, under further keys. They
// are derived, and not stored.
type indexed interface {
	indexes() []string
}

// entry is a record and the revision in which it last changed.
type entry struct {
	record record
	rev    int64
}

// snapshot is all of a scope's records at one revision, ordered by key.
type snapshot struct {
	rev  int64
	tree *forest
}

func emptySnapshot() *snapshot {
	return &snapshot{tree: new(forest)}
}

// fork returns a copy that shares memory with s until either is changed. It
// counts as a write to s.
func (s *snapshot) fork() *snapshot { return &snapshot{rev: s.rev, tree: s.tree.copy()} }

func get[R record](s *snapshot, key string) (R, bool) {
	e, _ := s.tree.get(key)
	r, ok := e.record.(R)
	return r, ok
}

// revOf returns the revision in which a record last changed, or 0.
func (s *snapshot) revOf(key string) int64 {
	e, _ := s.tree.get(key)
	return e.rev
}

// scan yields the records under prefix, beginning at the key prefix+from.
// The snapshot must not change meanwhile.
func scan[R record](s *snapshot, prefix, from string) iter.Seq[R] {
	return func(yield func(R) bool) {
		s.tree.ascend(prefix+from, func(key string, e entry) bool {
			return strings.HasPrefix(key, prefix) && yield(e.record.(R))
		})
	}
}

// names yields what follows prefix in each key under it, without a look at the records.
func (s *snapshot) names(prefix string) iter.Seq[string] {
	return func(yield func(string) bool) {
		s.tree.ascend(prefix, func(key string, _ entry) bool { return strings.HasPrefix(key, prefix) && yield(key[len(prefix):]) })
	}
}

func list[R record](s *snapshot, prefix string) []R {
	// Counting costs less than growing a slice of large records.
	n := 0
	for range s.names(prefix) {
		n++
	}
	if n == 0 {
		return nil
	}
	return slices.AppendSeq(make([]R, 0, n), scan[R](s, prefix, ""))
}

func (s *snapshot) has(prefix string) bool {
	for range s.names(prefix) {
		return true
	}
	return false
}

// keysOf ends with the record's own.
func keysOf(r record) []string {
	if r, ok := r.(indexed); ok {
		return append(r.indexes(), r.(record).key())
	}
	return []string{r.key()}
}

// txn is a snapshot that one change is editing. Its revision is already the
// one that the change will be stored in.
type txn struct {
	*snapshot
	now time.Time
	// written holds the keys of records to store or delete, and touched those
	// and their index keys, for watchers.
	written, touched map[string]bool
}

func newTxn(base *snapshot, now time.Time) *txn {
	return &txn{snapshot: base.fork(), now: now, written: map[string]bool{}, touched: map[string]bool{}}
}

func (t *txn) put(r record) {
	keys := keysOf(r)
	own := keys[len(keys)-1]
	if old, ok := t.tree.get(own); ok {
		if old, ok := old.record.(indexed); ok {
			t.unlist(slices.DeleteFunc(old.indexes(), func(key string) bool { return slices.Contains(keys, key) }))
		}
	}
	t.written[own] = true
	for _, key := range keys {
		t.tree.set(key, entry{r, t.rev})
		t.touched[key] = true
	}
}

func (t *txn) remove(key string) {
	old, ok := t.tree.get(key)
	if !ok {
		return
	}
	t.written[key] = true
	t.unlist(keysOf(old.record))
}

func (t *txn) unlist(keys []string) {
	for _, key := range keys {
		t.tree.delete(key)
		t.touched[key] = true
	}
}

// try keeps f's edits only if f succeeds.
func (t *txn) try(f func(*txn) error) error {
	inner := newTxn(t.snapshot, t.now)
	if err := f(inner); err != nil {
		return err
	}
	t.tree = inner.tree
	maps.Copy(t.written, inner.written)
	maps.Copy(t.touched, inner.touched)
	return nil
}

// sequence hands out numbers. It outlives what it numbers, so none is reused.
type sequence struct {
	Name string `json:"name"`
	Next int    `json:"next"`
}

func (s sequence) key() string { return "sequence/" + s.Name }

// next returns the sequence's next number, which is at least floor.
func (t *txn) next(name string, floor int) int {
	s, _ := get[sequence](t.snapshot, sequence{Name: name}.key())
	n := max(s.Next, floor, t.floorOf(name).Next)
	t.put(sequence{Name: name, Next: n + 1})
	return n
}

// floorOf returns where a restore has moved all the sequences of name's kind, even those yet to be made.
func (s *snapshot) floorOf(name string) sequence {
	kind, _, _ := strings.Cut(name, "/")
	floor, _ := get[sequence](s, sequence{Name: "floor/" + kind}.key())
	return sequence{Name: "floor/" + kind, Next: floor.Next}
}

// find returns the record with r's key, or says how to list those that exist.
func find[R record](s *snapshot, r R, kind, name string) (R, error) {
	r, ok := get[R](s, r.key())
	if !ok {
		return r, fault.New(errors.NotFound, "%s %.100q not found; %s", kind, name, cmp.Or(meant(s, kind, name), "`reeve status` lists them"))
	}
	return r, nil
}

// meant offers the application or unit whose name has been mistyped, if there is one.
func meant(s *snapshot, kind, name string) string {
	app, number, _ := strings.Cut(name, "/")
	if kind != "application" && kind != "unit" || app == "" || s.revOf(Application{Name: app}.key()) != 0 {
		return ""
	}
	nearest := spelling.Nearest(app, slices.Collect(s.names("application/")))
	if kind == "unit" {
		if nearest += "/" + number; s.revOf(Unit{Name: nearest}.key()) == 0 {
			return ""
		}
	}
	return spelling.Offer(nearest)
}
