package state

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
)

// Inspect holds what the database has of a scope against memory, and counts the records.
// Changes go on meanwhile, so it judges only what none of them has touched, and what is not
// waiting in the journal.
func (s *Scope[S, T]) Inspect(ctx context.Context) (records int, _ []Flaw, _ error) {
	db, name := s.store.lease.db, strings.TrimSuffix(s.store.prefix, "/")
	var before *snapshot
	var journalled map[string]recordDoc
	if err := s.change(ctx, func(*txn) error {
		before, journalled = s.current.Load(), maps.Clone(s.store.journal.latest)
		return nil
	}); err != nil {
		return 0, nil, err
	}
	e, stored := &examiner{s: before}, map[string]bool{}
	for key := range journalled {
		stored[key] = true
	}
	cursor, err := db.records.Find(ctx, s.store.documents())
	if err != nil {
		return 0, nil, unavailable(err)
	}
	defer cursor.Close(ctx)
	for cursor.Next(ctx) {
		var doc recordDoc
		err := cursor.Decode(&doc)
		key := strings.TrimPrefix(doc.ID, s.store.prefix)
		if stored[key] = true; err != nil {
			e.flaw(key, "what is stored cannot be read: %v", err)
		} else if journalled[key].ID == "" && doc.Rev <= before.rev {
			e.compare(key, []byte(doc.JSON))
		}
	}
	if err := cursor.Err(); err != nil {
		return 0, nil, unavailable(err)
	}
	chunks, err := db.chunks(ctx, name)
	// A commit reaches the database before it reaches memory, so this waits for one under way.
	if err := cmp.Or(err, s.change(ctx, func(*txn) error { return nil })); err != nil {
		return 0, nil, err
	}
	after := s.current.Load()
	before.records(func(r record) {
		if records++; after.revOf(r.key()) != before.revOf(r.key()) {
			return
		} else if !stored[r.key()] {
			e.flaw(r.key(), "it is in memory but not in the database, and would be lost at the next restart")
		}
		switch r := r.(type) {
		case Charm:
			e.hasBlob(r, chunks[r.Blob], r.Size, "give its applications the charm again, with `reeve refresh`")
		case File:
			e.hasBlob(r, chunks[r.Blob], r.Size, "give the file again, with `reeve attach-resource`")
		}
	})
	return records, e.flaws, nil
}

func (e *examiner) compare(key string, stored []byte) {
	decoded, err := decodeRecord(key, stored)
	if err != nil {
		e.flaw(key, "what is stored cannot be read, and would stop the next restart: %v", err)
		return
	}
	held, ok := e.s.tree.get(key)
	// Both were JSON once. An earlier release may have written the same value otherwise.
	want, _ := json.Marshal(held.record)
	got, _ := json.Marshal(decoded)
	if !ok {
		e.flaw(key, "it is in the database but not in memory")
	} else if !bytes.Equal(stored, want) && !bytes.Equal(got, want) {
		e.flaw(key, "the database and memory differ")
	}
}

func (e *examiner) hasBlob(r record, chunks int, size int64, remedy string) {
	if want := int((size + chunkSize - 1) / chunkSize); chunks < want {
		e.flaws = append(e.flaws, Flaw{"record " + r.key(), fmt.Sprintf("the database has %d of the %d parts of its file", chunks, want), remedy})
	}
}

// chunks counts those of each of a scope's blobs.
func (db *DB) chunks(ctx context.Context, scope string) (map[string]int, error) {
	var docs []chunkDoc
	cursor, err := db.blobs.Find(ctx, under(scope), options.Find().SetProjection(bson.M{"_id": 1}))
	if err == nil {
		err = cursor.All(ctx, &docs)
	}
	counts := map[string]int{}
	for _, doc := range docs {
		blob, _, _ := strings.Cut(strings.TrimPrefix(doc.ID, scope+"/"), "/")
		counts[blob]++
	}
	return counts, unavailable(err)
}
