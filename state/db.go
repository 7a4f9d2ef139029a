package state

import (
	"context"
	"slices"
	"time"

	"github.com/juju/errors"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/mongo/writeconcern"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/mongod"
	"github.com/reeve-project/reeve/worker"
)

// format is the version of everything in the database.
const format = 1

const (
	databaseUser = "reeve"
	// opTimeout bounds an exchange with a mongod that has stopped answering.
	opTimeout = 30 * time.Second

	codeAlreadyInitialized = 23
	codeUserExists         = 51003
)

// DBConfig says how to reach the controller's own mongod.
type DBConfig struct {
	HostPort string
	// Name is the database's.
	Name string
	// Key is the replica set's secret, used only to set it up.
	Key string
	// Password is that of the user who owns the database.
	Password string
}

// DB is a connection to the database.
type DB struct {
	client *mongo.Client
	// meta holds the format and the controller lease. In the others each _id
	// begins with its scope's name, so the one built-in index serves all.
	meta, records, blobs, logs, archive *mongo.Collection
}

// Open connects, having set up the replica set and its user if need be.
func Open(ctx context.Context, cfg DBConfig) (*DB, error) {
	ctx, cancel := context.WithTimeout(ctx, opTimeout)
	defer cancel()
	if err := setUp(ctx, cfg); err != nil {
		return nil, errors.Annotate(err, "cannot set up MongoDB")
	}
	client, err := connect(cfg.HostPort, options.Credential{AuthSource: cfg.Name, Username: databaseUser, Password: cfg.Password})
	if err != nil {
		return nil, err
	}
	database := client.Database(cfg.Name)
	db := &DB{
		client:  client,
		meta:    database.Collection("meta"),
		records: database.Collection("records"),
		blobs:   database.Collection("blobs"),
		archive: database.Collection("archive"),
		// A log line is not worth waiting for the journal.
		logs: database.Collection("logs", options.Collection().SetWriteConcern(writeconcern.W1())),
	}
	if err := db.checkFormat(ctx); err != nil {
		db.Close()
		return nil, err
	}
	return db, nil
}

// Close disconnects.
func (db *DB) Close() { disconnect(db.client) }

func connect(hostPort string, credential options.Credential) (*mongo.Client, error) {
	credential.AuthMechanism = "SCRAM-SHA-256"
	return mongo.Connect(options.Client().
		SetHosts([]string{hostPort}).SetDirect(true).SetAuth(credential).
		SetWriteConcern(writeconcern.Majority()).SetMaxConnIdleTime(5 * time.Minute))
}

func disconnect(client *mongo.Client) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = client.Disconnect(ctx) // The sockets are closed even if mongod does not answer.
}

// setUp is idempotent. It logs in as a member of the replica set, so mongod
// need never accept a connection without authentication.
func setUp(ctx context.Context, cfg DBConfig) error {
	client, err := connect(cfg.HostPort, options.Credential{AuthSource: "local", Username: "__system", Password: cfg.Key})
	if err != nil {
		return err
	}
	defer disconnect(client)
	run := func(database string, command bson.D, harmless ...int) error {
		err := client.Database(database).RunCommand(ctx, command).Err()
		if failure, ok := errors.AsType[mongo.CommandError](err); ok && slices.Contains(harmless, int(failure.Code)) {
			return nil
		}
		return err
	}

	members := bson.A{bson.M{"_id": 0, "host": cfg.HostPort}}
	initiate := bson.D{{Key: "replSetInitiate", Value: bson.M{"_id": mongod.ReplicaSet, "members": members}}}
	if err := run("admin", initiate, codeAlreadyInitialized); err != nil {
		return err
	}
	for {
		var hello struct {
			Primary bool `bson:"isWritablePrimary"`
		}
		if err := client.Database("admin").RunCommand(ctx, bson.M{"hello": 1}).Decode(&hello); err != nil {
			return err
		}
		if hello.Primary {
			break
		}
		if err := worker.Sleep(ctx, 5*time.Millisecond); err != nil {
			return errors.Annotate(err, "no primary was elected")
		}
	}
	return run(cfg.Name, bson.D{
		{Key: "createUser", Value: databaseUser},
		{Key: "pwd", Value: cfg.Password},
		{Key: "roles", Value: bson.A{"readWrite"}},
		{Key: "mechanisms", Value: bson.A{"SCRAM-SHA-256"}},
	}, codeUserExists)
}

func (db *DB) checkFormat(ctx context.Context) error {
	var stored struct {
		Version int `bson:"version"`
	}
	err := db.meta.FindOneAndUpdate(ctx, bson.M{"_id": "format"}, bson.M{"$setOnInsert": bson.M{"version": format}},
		options.FindOneAndUpdate().SetUpsert(true).SetReturnDocument(options.After)).Decode(&stored)
	if err != nil {
		return errors.Annotate(err, "cannot read the database's format")
	}
	if stored.Version != format {
		return errors.Errorf("the database has format %d, and this Reeve reads format %d; run the release that wrote it", stored.Version, format)
	}
	return nil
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
	for _, c := range []*mongo.Collection{db.logs, db.archive, db.blobs, db.records} {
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
