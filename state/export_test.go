package state

import (
	"context"
	"encoding/json"
	"fmt"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/reeve-project/reeve/internal/hook"
)

const (
	MaxUnusedCharms = maxUnusedCharms
	ChunkSize       = chunkSize
)

func MachineTopic(id string) Topic { return Topic(Machine{ID: id}.key()) }

func (m Model) View(unit Unit) hook.View     { return m.view(unit) }
func (m Model) Dump() map[string]string      { return m.s.dump() }
func (c Controller) Dump() map[string]string { return c.s.dump() }

// dump gives the revision and content under each key, index keys included.
func (s *snapshot) dump() map[string]string {
	all := map[string]string{}
	s.tree.all(func(key string, e entry) bool {
		data, _ := json.Marshal(e.record)
		all[key] = fmt.Sprintf("%d %T %s", e.rev, e.record, data)
		return true
	})
	return all
}

// Pending reports whether w has a signal, and takes it.
func (w *Watcher) Pending() bool {
	select {
	case <-w.signal:
		return true
	default:
		return false
	}
}

// Together stores changes as one batch, and returns their results.
func Together(s *ModelScope, changes ...func(ModelTx) error) []error {
	queue := &ModelScope{store: s.store, changes: make(chan *change, len(changes))}
	queue.current.Store(s.current.Load())
	for _, f := range changes {
		queue.changes <- &change{ctx: context.Background(), apply: func(t *txn) error { return f(editModel(t)) }}
	}
	b := queue.gather(<-queue.changes)
	if err := s.commit(context.Background(), b); err != nil {
		return []error{err}
	}
	var results []error
	for _, c := range b.changes {
		results = append(results, c.result)
	}
	return results
}

// SwapFormat stores a format version, and returns the one before.
func (db *DB) SwapFormat(ctx context.Context, version int) (int, error) {
	var old struct{ Version int }
	err := db.meta.FindOneAndUpdate(ctx, bson.M{"_id": "format"}, bson.M{"$set": bson.M{"version": version}}).Decode(&old)
	return old.Version, err
}

// Stored counts a model's records, blob chunks and log batches.
func (db *DB) Stored(ctx context.Context, model string) (n [3]int64, err error) {
	if n[0], err = db.records.CountDocuments(ctx, under(model)); err != nil {
		return n, err
	}
	if n[1], err = db.blobs.CountDocuments(ctx, under(model)); err != nil {
		return n, err
	}
	n[2], err = db.logs.CountDocuments(ctx, under(model))
	return n, err
}

// BareStore is a store with no writer, whose records are sequences. Writing 0 deletes one.
type BareStore struct {
	s      *store
	Loaded map[string]int
}

func OpenBareStore(ctx context.Context, lease *Lease, name string) (BareStore, error) {
	s, loaded, err := load(ctx, lease, name)
	b := BareStore{s, map[string]int{}}
	if err == nil {
		for _, r := range list[sequence](loaded, "sequence/") {
			b.Loaded[r.Name] = r.Next
		}
	}
	return b, err
}

func (b BareStore) Write(ctx context.Context, values map[string]int) error {
	writes := map[string][]byte{}
	for name, n := range values {
		r := sequence{name, n}
		if writes[r.key()] = nil; n != 0 {
			writes[r.key()], _ = json.Marshal(r)
		}
	}
	return b.s.commit(ctx, writes)
}

func (b BareStore) Pages() int { return len(b.s.journal.pages) }

func (b BareStore) Fold(ctx context.Context) error { return b.s.fold(ctx) }

// AllAnnotations lists those of each entity that has any.
func (m Model) AllAnnotations() []Annotations { return list[Annotations](m.s, string(Annotated)) }
