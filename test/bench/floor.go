package main

import (
	"bytes"
	"context"
	"net"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/juju/errors"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/mongo/writeconcern"
	"golang.org/x/sync/errgroup"

	"github.com/reeve-project/reeve/worker"
)

// transactionsPerRun is how many are timed, one after another, for one sample.
const transactionsPerRun = 500

// mongodFloor is what a bare mongod takes: a replica set of one, with default
// settings and no authentication.
type mongodFloor struct {
	// firstWrite is from the start of the process to its first majority write.
	firstWrite samples
	// transaction changes two documents. These are its median, its 99th percentile, and
	// how many 64 writers make in a second.
	transaction, transactionTail, rate samples
}

func (f *mongodFloor) sample(ctx context.Context, r *rig) error {
	return f.withMongod(ctx, r, f.measureTransaction)
}

func (f *mongodFloor) sampleRate(ctx context.Context, r *rig) error {
	return f.withMongod(ctx, r, f.measureRate)
}

// withMongod starts one, measures it and ends it.
func (f *mongodFloor) withMongod(ctx context.Context, r *rig, use func(context.Context, *mongo.Database) error) error {
	dir, err := os.MkdirTemp(r.dir, "floor-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	address := free.Addr().String()
	free.Close()
	host, port, _ := net.SplitHostPort(address)

	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	var log bytes.Buffer
	// A socket file would be left outside the folder.
	cmd := exec.CommandContext(ctx, r.mongod, "--replSet", "floor", "--dbpath", dir, "--bind_ip", host, "--port", port, "--nounixsocket")
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = &log, &log, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	began := time.Now()
	if err := cmd.Start(); err != nil {
		return err
	}
	ended := make(chan error)
	go func() {
		err := cmd.Wait()
		cancel()
		ended <- err
	}()
	err = f.measure(ctx, address, began, use)
	cancel()
	if exit := <-ended; err != nil {
		return errors.Errorf("cannot measure a bare mongod: %v (%v); its log ends:\n%s", err, exit, log.Bytes()[max(0, log.Len()-1000):])
	}
	return nil
}

func (f *mongodFloor) measure(ctx context.Context, address string, began time.Time, use func(context.Context, *mongo.Database) error) error {
	// After a failure the driver waits half a second, which would raise the
	// floor. So it gets neither a closed port nor a write that is too early.
	err := poll(ctx, func() bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	})
	if err != nil {
		return err
	}
	client, err := mongo.Connect(options.Client().SetHosts([]string{address}).SetDirect(true).SetWriteConcern(writeconcern.Majority()))
	if err != nil {
		return err
	}
	defer func() { _ = client.Disconnect(ctx) }() // The server is about to be killed.
	admin, db := client.Database("admin"), client.Database("floor")
	if err := admin.RunCommand(ctx, bson.M{"replSetInitiate": bson.M{}}).Err(); err != nil {
		return err
	}
	err = poll(ctx, func() bool {
		var hello bson.M
		return admin.RunCommand(ctx, bson.M{"hello": 1}).Decode(&hello) == nil && hello["isWritablePrimary"] == true
	})
	if err != nil {
		return err
	}
	if _, err := db.Collection("a").InsertOne(ctx, bson.M{"_id": 0}); err != nil {
		return err
	}
	f.firstWrite.addTime(time.Since(began))
	if _, err := db.Collection("b").InsertOne(ctx, bson.M{"_id": 0}); err != nil {
		return err
	}
	return use(ctx, db)
}

func (f *mongodFloor) measureTransaction(ctx context.Context, db *mongo.Database) error {
	each, err := transact(ctx, db, 0, transactionsPerRun)
	if err == nil {
		f.transaction, f.transactionTail = append(f.transaction, each.median()), append(f.transactionTail, each.percentile(99))
	}
	return err
}

func (f *mongodFloor) measureRate(ctx context.Context, db *mongo.Database) error {
	const writers, each = 64, 100
	var writing errgroup.Group
	began := time.Now()
	for id := range writers {
		writing.Go(func() error {
			_, err := transact(ctx, db, id, each)
			return err
		})
	}
	err := writing.Wait()
	f.rate = append(f.rate, writers*each/time.Since(began).Seconds())
	return err
}

// transact times n transactions on the two documents with an id.
func transact(ctx context.Context, db *mongo.Database, id, n int) (each samples, _ error) {
	session, err := db.Client().StartSession()
	if err != nil {
		return nil, err
	}
	defer session.EndSession(ctx)
	for i := range n {
		began := time.Now()
		_, err := session.WithTransaction(ctx, func(ctx context.Context) (any, error) {
			change, upsert := bson.M{"$set": bson.M{"v": i}}, options.UpdateOne().SetUpsert(true)
			if _, err := db.Collection("a").UpdateByID(ctx, id, change, upsert); err != nil {
				return nil, err
			}
			return db.Collection("b").UpdateByID(ctx, id, change, upsert)
		})
		if err != nil {
			return nil, err
		}
		each.addTime(time.Since(began))
	}
	return each, nil
}

func poll(ctx context.Context, done func() bool) error {
	for !done() {
		if err := worker.Sleep(ctx, 2*time.Millisecond); err != nil {
			return err
		}
	}
	return nil
}
