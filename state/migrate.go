package state

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"

	"github.com/juju/errors"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/reeve-project/reeve/internal/version"
)

// A migration takes one record from a format to the next. It returns the JSON to store,
// or nil to delete the record. Each record passes through it exactly once.
type migration func(key string, data []byte) ([]byte, error)

// migrations has one for each format after version.OldestFormat, in order.
func migrations() []migration { return nil }

// migrationBatch is how many records one transaction takes at most.
const migrationBatch = 100

type formatDoc struct {
	// Version is raised as a migration begins, so that no older release reads a mixture.
	Version int `bson:"version"`
	// Allowed is the format that every controller is known to read.
	Allowed int `bson:"allowed,omitempty"`
	// While Migrating, only the records up to After have the format in Version.
	Migrating bool   `bson:"migrating,omitempty"`
	After     string `bson:"after,omitempty"`
}

func (db *DB) format(ctx context.Context) (doc formatDoc, err error) {
	err = db.meta.FindOne(ctx, bson.M{"_id": "format"}).Decode(&doc)
	return doc, unavailable(err)
}

// Lease returns the one under which the scope is written.
func (s *Scope[S, T]) Lease() *Lease { return s.store.lease }

// Format returns the database's.
func (l *Lease) Format(ctx context.Context) (int, error) {
	ctx, cancel := l.bound(ctx)
	defer cancel()
	doc, err := l.db.format(ctx)
	return doc.Version, err
}

// AllowMigration is for when every controller runs this build. If the database has an
// older format, it gives up the lease: whoever next takes that migrates it.
func (l *Lease) AllowMigration(ctx context.Context) error {
	ctx, cancel := l.bound(ctx)
	defer cancel()
	newest := version.OldestFormat + len(l.db.migrations)
	if doc, err := l.db.format(ctx); err != nil || doc.Version >= newest {
		return err
	}
	if _, err := l.db.meta.UpdateOne(ctx, bson.M{"_id": "format"}, bson.M{"$set": bson.M{"allowed": newest}}); err != nil {
		return unavailable(err)
	}
	l.Resign()
	return nil
}

// migrate takes the database as far as is allowed. It comes before any scope is loaded,
// and can be cut short anywhere.
func (l *Lease) migrate(ctx context.Context) error {
	for fenced := false; ; fenced = true {
		if done, err := l.migrateSome(ctx, fenced); done || err != nil {
			return errors.Annotate(err, "cannot migrate the database")
		}
	}
}

func (l *Lease) migrateSome(whole context.Context, fenced bool) (done bool, err error) {
	ctx, cancel := l.bound(whole)
	defer cancel()
	db := l.db
	doc, err := db.format(ctx)
	newest := version.OldestFormat + len(db.migrations)
	switch {
	case err != nil:
		return false, err
	case doc.Version > newest: // Another controller has migrated it since this one connected.
		return false, errFormat(doc.Version)
	case !doc.Migrating && doc.Version >= min(doc.Allowed, newest):
		return true, nil
	case l.Check() != nil:
		return false, l.Check()
	case !fenced:
		return false, l.fenceAll(whole)
	case !doc.Migrating:
		_, err := db.meta.UpdateOne(ctx, bson.M{"_id": "format", "version": doc.Version},
			bson.M{"$set": bson.M{"version": doc.Version + 1, "migrating": true, "after": ""}})
		return false, err
	}
	session, err := db.client.StartSession()
	if err != nil {
		return false, err
	}
	defer session.EndSession(ctx)
	_, err = session.WithTransaction(ctx, func(ctx context.Context) (any, error) { return nil, db.migrateBatch(ctx, doc) })
	return false, err
}

// fenceAll keeps any earlier writer's late commit from landing among migrated records,
// and leaves none in a journal.
func (l *Lease) fenceAll(ctx context.Context) error {
	// Each step is bounded, and not the whole, which may be long.
	listing, cancel := l.bound(ctx)
	defer cancel()
	var prefixes []string
	if err := l.db.records.Distinct(listing, "_id", bson.M{"epoch": bson.M{"$exists": true}}).Decode(&prefixes); err != nil {
		return err
	}
	session, err := l.db.client.StartSession() // As in store, it is never ended.
	for _, prefix := range prefixes {
		var s *store
		if err == nil {
			step, cancel := l.bound(ctx)
			s, err = takeOver(step, l, prefix, session)
			cancel()
		}
		for err == nil && len(s.journal.pages) > 0 {
			err = s.fold(ctx)
		}
	}
	return err
}

// migrateBatch stores the next records together with how far it has come.
func (db *DB) migrateBatch(ctx context.Context, from formatDoc) error {
	cursor, err := db.records.Find(ctx, bson.M{"_id": bson.M{"$gt": from.After}, "json": bson.M{"$exists": true}},
		options.Find().SetSort(bson.M{"_id": 1}).SetLimit(migrationBatch))
	if err != nil {
		return err
	}
	defer cursor.Close(ctx)
	var writes []mongo.WriteModel
	after := ""
	for size := 0; size < maxBatchSize && cursor.Next(ctx); {
		var doc recordDoc
		if err := cursor.Decode(&doc); err != nil {
			return err
		}
		_, key, _ := strings.Cut(doc.ID, "/")
		data, err := db.migrations[from.Version-version.OldestFormat-1](key, []byte(doc.JSON))
		switch id := (bson.M{"_id": doc.ID}); {
		case err != nil:
			return errors.Annotatef(err, "record %s, to format %d", doc.ID, from.Version)
		case data == nil:
			writes = append(writes, mongo.NewDeleteOneModel().SetFilter(id))
		case string(data) != doc.JSON:
			writes = append(writes, mongo.NewUpdateOneModel().SetFilter(id).SetUpdate(bson.M{"$set": bson.M{"json": string(data)}}))
		}
		after, size = doc.ID, size+len(data)
	}
	if err := cursor.Err(); err != nil {
		return err
	}
	result, err := db.meta.UpdateOne(ctx, bson.M{"_id": "format", "version": from.Version, "migrating": true, "after": from.After},
		bson.M{"$set": bson.M{"migrating": after != "", "after": after}})
	if err == nil && result.MatchedCount == 0 {
		err = errFenced
	}
	if err == nil && writes != nil {
		_, err = db.records.BulkWrite(ctx, writes)
	}
	return err
}

// CheckRecords fails if this build cannot decode one of the stored records.
func (db *DB) CheckRecords(ctx context.Context) error {
	has := func(field string) bson.M { return bson.M{field: bson.M{"$exists": true}} }
	cursor, err := db.records.Find(ctx, bson.M{"$or": bson.A{has("json"), has("writes")}})
	if err != nil {
		return unavailable(err)
	}
	defer cursor.Close(ctx)
	for cursor.Next(ctx) {
		var doc recordDoc
		var page pageDoc
		var held journal
		if err := cmp.Or(cursor.Decode(&doc), cursor.Decode(&page), held.add(page)); err != nil {
			return errors.Annotatef(err, "cannot read record %s", doc.ID)
		}
		scope, own, _ := strings.Cut(doc.ID, "/")
		held.latest[own] = doc
		for key, record := range held.latest {
			if _, err := Reencode(key, []byte(record.JSON)); err != nil && record.JSON != "" {
				return errors.Annotatef(err, "cannot read record %s/%s", scope, key)
			}
		}
	}
	return unavailable(cursor.Err())
}

// Reencode returns what this build would store of a record that it had loaded.
func Reencode(key string, data []byte) ([]byte, error) {
	r, err := decodeRecord(key, data)
	if err != nil {
		return nil, err
	} else if r.key() != key {
		return nil, errors.Errorf("it would be stored again as %s", r.key())
	}
	return json.Marshal(r)
}

func errFormat(stored int) error {
	return errors.Errorf("the database has format %d, and this Reeve reads format %d; run the release that wrote it", stored, version.Format)
}
