package state

import (
	"context"

	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
)

// leased is a collection outside any scope's fence. A controller that has lost the
// lease begins no write to it.
type leased struct {
	*mongo.Collection
	db *DB
}

func whileHeld[R any](c leased, write func() (*R, error)) (*R, error) {
	if lease := c.db.lease.Load(); lease != nil {
		if err := lease.Check(); err != nil {
			return nil, err
		}
	}
	return write()
}

func (c leased) InsertOne(ctx context.Context, doc any) (*mongo.InsertOneResult, error) {
	return whileHeld(c, func() (*mongo.InsertOneResult, error) { return c.Collection.InsertOne(ctx, doc) })
}

func (c leased) ReplaceOne(ctx context.Context, filter, doc any, opts ...options.Lister[options.ReplaceOptions]) (*mongo.UpdateResult, error) {
	return whileHeld(c, func() (*mongo.UpdateResult, error) { return c.Collection.ReplaceOne(ctx, filter, doc, opts...) })
}

func (c leased) DeleteMany(ctx context.Context, filter any) (*mongo.DeleteResult, error) {
	return whileHeld(c, func() (*mongo.DeleteResult, error) { return c.Collection.DeleteMany(ctx, filter) })
}

func (c leased) BulkWrite(ctx context.Context, writes []mongo.WriteModel) (*mongo.BulkWriteResult, error) {
	return whileHeld(c, func() (*mongo.BulkWriteResult, error) { return c.Collection.BulkWrite(ctx, writes) })
}
