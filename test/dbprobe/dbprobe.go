// Package dbprobe looks into a local controller's own mongod, so that tests and
// benchmarks can aim their faults. They judge the outcome from the outside.
package dbprobe

import (
	"context"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/reeve-project/reeve/internal/daemonconf"
)

// Probe is a connection to one member of the replica set.
type Probe struct {
	Machine string
	Port    int
	client  *mongo.Client
}

// Open connects to the mongod of the controller whose files are in dir.
func Open(dir string) (*Probe, error) {
	conf, err := daemonconf.ReadController(dir)
	if err != nil {
		return nil, err
	}
	tlsConfig, err := conf.CA.PeerTLS()
	if err != nil {
		return nil, err
	}
	member := options.Credential{AuthMechanism: "SCRAM-SHA-256", AuthSource: "local", Username: "__system", Password: conf.Mongod.Key}
	client, err := mongo.Connect(options.Client().SetHosts([]string{conf.Member().HostPort(conf.Mongod.Port)}).
		SetDirect(true).SetAuth(member).SetTLSConfig(tlsConfig).SetConnectTimeout(5 * time.Second))
	return &Probe{Machine: conf.Machine, Port: conf.Mongod.Port, client: client}, err
}

// Close ends the connection, whether or not mongod answers.
func (p *Probe) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), 100*time.Millisecond)
	defer cancel()
	_ = p.client.Disconnect(ctx)
}

// View is what one member knows.
type View struct {
	Primary   bool `bson:"isWritablePrimary"`
	Secondary bool `bson:"secondary"`
	// Holder is the machine that has the controller lease, in Term.
	Holder string `bson:"holder"`
	Term   int64  `bson:"term"`
}

// View asks the member.
func (p *Probe) View(ctx context.Context) (v View, err error) {
	if err := p.run(ctx, bson.D{{Key: "hello", Value: 1}}).Decode(&v); err != nil {
		return v, err
	}
	err = p.client.Database("reeve").Collection("meta").FindOne(ctx, bson.M{"_id": "lease"}).Decode(&v)
	return v, err
}

// InTransaction reports whether one has written on the member, and has yet to commit.
func (p *Probe) InTransaction(ctx context.Context) (bool, error) {
	cursor, err := p.client.Database("admin").Aggregate(ctx, bson.A{
		bson.M{"$currentOp": bson.M{"allUsers": true, "idleSessions": true}},
		bson.M{"$match": bson.M{"type": "idleSession", "transaction": bson.M{"$exists": true}}},
	})
	if err != nil {
		return false, err
	}
	defer cursor.Close(ctx)
	return cursor.Next(ctx), cursor.Err()
}

// PID returns mongod's.
func (p *Probe) PID(ctx context.Context) (int, error) {
	var status struct{ PID int }
	err := p.run(ctx, bson.D{{Key: "serverStatus", Value: 1}}).Decode(&status)
	return status.PID, err
}

// WritesSince counts the writes, and the transactions, that the oplog has from a time on.
func (p *Probe) WritesSince(ctx context.Context, since time.Time) (int64, error) {
	return p.client.Database("local").Collection("oplog.rs").CountDocuments(ctx,
		bson.M{"ts": bson.M{"$gte": bson.Timestamp{T: uint32(since.Unix())}}, "op": bson.M{"$ne": "n"}})
}

// Size returns the bytes in some collections' documents.
func (p *Probe) Size(ctx context.Context, collections ...string) (total float64, _ error) {
	for _, name := range collections {
		var stats struct{ Size float64 }
		if err := p.client.Database("reeve").RunCommand(ctx, bson.M{"collStats": name}).Decode(&stats); err != nil {
			return 0, err
		}
		total += stats.Size
	}
	return total, nil
}

// RecordsSize returns the bytes in the records whose ids match a pattern.
func (p *Probe) RecordsSize(ctx context.Context, pattern string) (total float64, _ error) {
	cursor, err := p.client.Database("reeve").Collection("records").Find(ctx, bson.M{"_id": bson.M{"$regex": pattern}})
	if err != nil {
		return 0, err
	}
	defer cursor.Close(ctx)
	for cursor.Next(ctx) {
		total += float64(len(cursor.Current))
	}
	return total, cursor.Err()
}

// StepDown has the member, which is the primary, hand over, even if no other has caught up.
func (p *Probe) StepDown(ctx context.Context) error {
	return p.run(ctx, bson.D{{Key: "replSetStepDown", Value: 4}, {Key: "secondaryCatchUpPeriodSecs", Value: 2}, {Key: "force", Value: true}}).Err()
}

// StepUp has the member call an election, which it wins if it is up to date.
func (p *Probe) StepUp(ctx context.Context) error {
	return p.run(ctx, bson.D{{Key: "replSetStepUp", Value: 1}}).Err()
}

func (p *Probe) run(ctx context.Context, command bson.D) *mongo.SingleResult {
	return p.client.Database("admin").RunCommand(ctx, command)
}
