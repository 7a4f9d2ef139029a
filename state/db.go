package state

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/juju/errors"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/mongo/writeconcern"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/version"
)

// format is the version of everything in a new database.
const format = version.Format

// opTimeout bounds an exchange with a mongod that has stopped answering.
const opTimeout = 30 * time.Second

// DB is a connection to the database.
type DB struct {
	client *mongo.Client
	// meta holds the format and the controller lease. In the others each _id
	// begins with its scope's name, so the one built-in index serves all.
	meta, records        *mongo.Collection
	blobs, logs, archive leased
	// lease is the latest that was acquired through this connection.
	lease      atomic.Pointer[Lease]
	migrations []migration
	// library keeps a build that is being stored from being pruned.
	library sync.Mutex
}

// Open connects, having set up the replica set and its user if need be.
func Open(ctx context.Context, cfg DBConfig) (*DB, error) {
	ctx, cancel := context.WithTimeout(ctx, opTimeout)
	defer cancel()
	client, name, err := cfg.open(ctx)
	if err != nil {
		return nil, err
	}
	database := client.Database(cmp.Or(name, cfg.Name))
	db := &DB{client: client, migrations: migrations(), meta: database.Collection("meta"), records: database.Collection("records")}
	db.blobs, db.archive = leased{database.Collection("blobs"), db}, leased{database.Collection("archive"), db}
	// A log line is not worth waiting for the journal.
	db.logs = leased{database.Collection("logs", options.Collection().SetWriteConcern(writeconcern.W1())), db}
	if err = db.checkFormat(ctx); err == nil {
		err = db.checkOwner(ctx, cfg.Owner)
	}
	if err != nil {
		db.Close()
		return nil, err
	}
	return db, nil
}

// Close disconnects.
func (db *DB) Close() { disconnect(db.client) }

func (db *DB) checkFormat(ctx context.Context) error {
	var stored formatDoc
	err := db.meta.FindOneAndUpdate(ctx, bson.M{"_id": "format"}, bson.M{"$setOnInsert": bson.M{"version": format}},
		options.FindOneAndUpdate().SetUpsert(true).SetReturnDocument(options.After)).Decode(&stored)
	if err != nil {
		return errors.Annotate(err, "cannot read the database's format")
	}
	if stored.Version < version.OldestFormat || stored.Version > format {
		return errFormat(stored.Version)
	}
	return nil
}

// checkOwner comes before the lease, which another controller's machine 0 would take for its own.
func (db *DB) checkOwner(ctx context.Context, controller string) error {
	var stored struct {
		Controller string `bson:"controller"`
	}
	err := db.meta.FindOneAndUpdate(ctx, bson.M{"_id": "owner"}, bson.M{"$setOnInsert": bson.M{"controller": controller}},
		options.FindOneAndUpdate().SetUpsert(true).SetReturnDocument(options.After)).Decode(&stored)
	if err == nil && stored.Controller != controller {
		return errors.Errorf("the database belongs to another controller, %s; name an empty one", stored.Controller)
	}
	return errors.Annotate(err, "cannot read whose the database is")
}

// under matches every _id that begins with name and a slash.
func under(name string) bson.M {
	return bson.M{"_id": bson.M{"$gte": name + "/", "$lt": name + "0"}}
}

// Purge deletes all that a model stored. Its writer must have ended.
func (db *DB) Purge(ctx context.Context, modelUUID string) error {
	head, err := db.head(ctx, modelUUID+"/")
	if err != nil {
		return errors.Annotate(err, "cannot read the model's records")
	}
	if err := db.endSession(ctx, head); err != nil {
		return err
	}
	for _, c := range []leased{db.logs, db.archive, db.blobs, {db.records, db}} {
		if _, err := c.DeleteMany(ctx, under(modelUUID)); err != nil {
			return errors.Annotatef(err, "cannot delete the model's %s", c.Name())
		}
	}
	return nil
}

// unavailable gives a driver's error the kind that its caller can act on.
func unavailable(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, mongo.ErrNoDocuments):
		return errors.NotFound
	}
	return fault.New(fault.TryAgain, "the controller's database failed: %w", err)
}
