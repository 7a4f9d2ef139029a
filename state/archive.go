package state

import (
	"context"
	"encoding/json"
	"iter"
	"maps"

	"github.com/juju/errors"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
)

// Shelf holds one kind of a model's history, which stays out of memory. Its values
// are ordered by their keys.
type Shelf[V any] struct {
	db     *DB
	prefix string
}

// Archive is all of a model's shelves.
type Archive struct {
	db    *DB
	model string
}

// Archive returns a model's.
func (db *DB) Archive(modelUUID string) Archive { return Archive{db, modelUUID} }

func shelfOf[V any](a Archive, name string) Shelf[V] { return Shelf[V]{a.db, a.model + "/" + name} }

type shelfDoc struct {
	ID    string `bson:"_id"`
	Value []byte `bson:"value"`
}

// Put stores a value, in place of any with its key.
func (s Shelf[V]) Put(ctx context.Context, key string, value V) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	id := s.prefix + "/" + key
	_, err = s.db.archive.ReplaceOne(ctx, bson.M{"_id": id}, shelfDoc{id, data}, options.Replace().SetUpsert(true))
	return unavailable(err)
}

// Get fails with errors.NotFound if there is no such key.
func (s Shelf[V]) Get(ctx context.Context, key string) (value V, _ error) {
	var doc shelfDoc
	if err := s.db.archive.FindOne(ctx, bson.M{"_id": s.prefix + "/" + key}).Decode(&doc); err != nil {
		return value, unavailable(err)
	}
	return value, json.Unmarshal(doc.Value, &value)
}

// Newest yields the values, from the last key to the first.
func (s Shelf[V]) Newest(ctx context.Context) iter.Seq2[V, error] { return s.newest(ctx, bson.M{}) }

func (s Shelf[V]) newest(ctx context.Context, filter bson.M) iter.Seq2[V, error] {
	maps.Copy(filter, under(s.prefix))
	return func(yield func(V, error) bool) {
		cursor, err := s.db.archive.Find(ctx, filter, options.Find().SetSort(bson.M{"_id": -1}).SetBatchSize(64))
		if err != nil {
			yield(*new(V), unavailable(err))
			return
		}
		defer cursor.Close(ctx)
		for cursor.Next(ctx) {
			var doc shelfDoc
			var value V
			if err = cursor.Decode(&doc); err == nil {
				err = json.Unmarshal(doc.Value, &value)
			}
			if !yield(value, errors.Annotate(err, "cannot read the model's history")) || err != nil {
				return
			}
		}
		if err := cursor.Err(); err != nil {
			yield(*new(V), unavailable(err))
		}
	}
}

// DropBefore deletes the values whose keys come before one.
func (s Shelf[V]) DropBefore(ctx context.Context, key string) error {
	_, err := s.db.archive.DeleteMany(ctx, bson.M{"_id": bson.M{"$gte": s.prefix + "/", "$lt": s.prefix + "/" + key}})
	return unavailable(err)
}
