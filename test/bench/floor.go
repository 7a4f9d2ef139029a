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
)

// transactionsPerRun is how many are timed for one sample, which is their median.
const transactionsPerRun = 200

// mongodFloor is what a bare mongod takes: a replica set of one, with default
// settings and no authentication.
type mongodFloor struct {
	// firstWrite is from the start of the process to its first majority write.
	firstWrite samples
	// transaction changes two documents.
	transaction samples
}

// sample starts a mongod, measures it once and ends it.
func (f *mongodFloor) sample(ctx context.Context, r *rig) error {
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
	err = f.measure(ctx, address, began)
	cancel()
	if exit := <-ended; err != nil {
		return errors.Errorf("cannot measure a bare mongod: %v (%v); its log ends:\n%s", err, exit, log.Bytes()[max(0, log.Len()-1000):])
	}
	return nil
}

func (f *mongodFloor) measure(ctx context.Context, address string, began time.Time) error {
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
	return f.measureTransaction(ctx, db)
}

func (f *mongodFloor) measureTransaction(ctx context.Context, db *mongo.Database) error {
	if _, err := db.Collection("b").InsertOne(ctx, bson.M{"_id": 0}); err != nil {
		return err
	}
	session, err := db.Client().StartSession()
	if err != nil {
		return err
	}
	defer session.EndSession(ctx)
	var each samples
	for i := range transactionsPerRun {
		began := time.Now()
		_, err := session.WithTransaction(ctx, func(ctx context.Context) (any, error) {
			change := bson.M{"$set": bson.M{"v": i}}
			if _, err := db.Collection("a").UpdateByID(ctx, 0, change); err != nil {
				return nil, err
			}
			return db.Collection("b").UpdateByID(ctx, 0, change)
		})
		if err != nil {
			return err
		}
		each.addTime(time.Since(began))
	}
	f.transaction = append(f.transaction, each.median())
	return nil
}

func poll(ctx context.Context, done func() bool) error {
	for !done() {
		if err := sleep(ctx, 2*time.Millisecond); err != nil {
			return err
		}
	}
	return nil
}
