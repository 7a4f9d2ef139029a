package state

import (
	"context"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
)

// Without returns the model less one record.
func (m Model) Without(key string) Model {
	t := &txn{snapshot: m.s.fork(), written: map[string]bool{}, touched: map[string]bool{}}
	t.remove(key)
	return Model{t.snapshot}
}

// Tamper stores a record, or given no text deletes it, as somebody with a shell might.
func (db *DB) Tamper(ctx context.Context, id, text string) error {
	if text == "" {
		_, err := db.records.DeleteOne(ctx, bson.M{"_id": id})
		return err
	}
	_, err := db.records.UpdateOne(ctx, bson.M{"_id": id}, bson.M{"$set": bson.M{"json": text}}, options.UpdateOne().SetUpsert(true))
	return err
}

// Weigh measures a scope's stored records.
func (db *DB) Weigh(ctx context.Context, scope string) (records, size int, _ error) {
	var docs []recordDoc
	cursor, err := db.records.Find(ctx, under(scope))
	if err == nil {
		err = cursor.All(ctx, &docs)
	}
	for _, doc := range docs {
		size += len(doc.JSON)
	}
	return len(docs), size, err
}
