package state

import (
	"context"
	"slices"
	"time"

	"github.com/juju/errors"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/reeve-project/reeve/internal/mongod"
	"github.com/reeve-project/reeve/worker"
)

// CopyState is how one copy of the database stands.
type CopyState string

// The states of a copy.
const (
	Primary   CopyState = "primary"
	Secondary CopyState = "secondary"
	// Syncing is one that answers, but does not have the data yet.
	Syncing     CopyState = "syncing"
	Unreachable CopyState = "unreachable"
	// External stands for the copy of a controller whose database others run.
	External CopyState = "external"
)

// Sound reports whether the copy has the data, and answers.
func (s CopyState) Sound() bool { return s == Primary || s == Secondary || s == External }

// Copy is a member of the replica set.
type Copy struct {
	HostPort string
	State    CopyState
	Votes    bool
}

const (
	codeAlreadyInitialized = 23
	codeUserExists         = 51003
)

// asMember connects to the controller's own mongod as a member of its replica set,
// so that mongod need never accept a connection without authentication.
func (cfg DBConfig) asMember() (*mongo.Client, error) {
	return connect(cfg.own(options.Credential{AuthSource: "local", Username: "__system", Password: cfg.Key}).SetDirect(true))
}

// SetUp starts a replica set of one, with its user. It is idempotent.
func SetUp(ctx context.Context, cfg DBConfig) error {
	client, err := cfg.asMember()
	if err != nil {
		return err
	}
	defer disconnect(client)
	run := func(database string, command bson.D, harmless int32) error {
		err := client.Database(database).RunCommand(ctx, command).Err()
		if failure, ok := errors.AsType[mongo.CommandError](err); ok && failure.Code == harmless {
			return nil
		}
		return err
	}

	initiate := bson.D{{Key: "replSetInitiate", Value: bson.M{
		"_id": mongod.ReplicaSet, "members": bson.A{bson.M{"_id": 0, "host": cfg.HostPort}},
		// A new primary is then found in about the time that a new controller is.
		"settings": bson.M{"electionTimeoutMillis": LeaseLength.Milliseconds(), "heartbeatIntervalMillis": 1000},
	}}}
	if err := run("admin", initiate, codeAlreadyInitialized); err != nil {
		return err
	}
	for {
		hello, err := greet(ctx, client)
		// A set that has grown since has its user, and its primary may be anywhere.
		if err != nil || len(hello.Hosts)+len(hello.Passives) > 1 {
			return err
		} else if hello.Primary {
			break
		}
		if err := worker.Sleep(ctx, 5*time.Millisecond); err != nil {
			return errors.Annotate(err, "no primary was elected")
		}
	}
	return run(cfg.Name, bson.D{
		{Key: "createUser", Value: databaseUser},
		{Key: "pwd", Value: cfg.Password},
		{Key: "roles", Value: bson.A{"readWrite", bson.M{"role": "clusterManager", "db": "admin"}}},
		{Key: "mechanisms", Value: bson.A{"SCRAM-SHA-256"}},
	}, codeUserExists)
}

type greeting struct {
	Primary  bool     `bson:"isWritablePrimary"`
	SetName  string   `bson:"setName"`
	Hosts    []string `bson:"hosts"`
	Passives []string `bson:"passives"`
}

func greet(ctx context.Context, client *mongo.Client) (hello greeting, err error) {
	return hello, client.Database("admin").RunCommand(ctx, bson.M{"hello": 1}).Decode(&hello)
}

// ReloadCertificate has the controller's own mongod read its certificate again.
func ReloadCertificate(ctx context.Context, cfg DBConfig) error {
	client, err := cfg.asMember()
	if err != nil {
		return err
	}
	defer disconnect(client)
	ctx, cancel := context.WithTimeout(ctx, opTimeout)
	defer cancel()
	return client.Database("admin").RunCommand(ctx, bson.M{"rotateCertificates": 1}).Err()
}

// ReplicaSet is the controllers' own, which only the active one may change.
type ReplicaSet struct{ lease *Lease }

// ReplicaSet returns it.
func (l *Lease) ReplicaSet() ReplicaSet { return ReplicaSet{l} }

// setConfig is a replica set's, with all that Reeve does not set left as it is.
type setConfig struct {
	Version int64          `bson:"version"`
	Members []memberConfig `bson:"members"`
	Rest    bson.M         `bson:",inline"`
}

type memberConfig struct {
	ID       int     `bson:"_id"`
	Host     string  `bson:"host"`
	Votes    int     `bson:"votes"`
	Priority float64 `bson:"priority"`
	Rest     bson.M  `bson:",inline"`
}

func (s ReplicaSet) run(ctx context.Context, command bson.D) *mongo.SingleResult {
	if err := s.lease.Check(); err != nil {
		return mongo.NewSingleResultFromDocument(bson.D{}, err, nil)
	}
	ctx, cancel := s.lease.bound(ctx)
	defer cancel()
	return s.lease.db.client.Database("admin").RunCommand(ctx, command)
}

func (s ReplicaSet) config(ctx context.Context) (setConfig, error) {
	var reply struct {
		Config setConfig `bson:"config"`
	}
	err := s.run(ctx, bson.D{{Key: "replSetGetConfig", Value: 1}}).Decode(&reply)
	return reply.Config, errors.Annotate(err, "cannot read the replica set's configuration")
}

// Copies lists the members, as the primary sees them.
func (s ReplicaSet) Copies(ctx context.Context) ([]Copy, error) {
	config, err := s.config(ctx)
	if err != nil {
		return nil, err
	}
	var status struct {
		Members []struct {
			Name   string  `bson:"name"`
			State  string  `bson:"stateStr"`
			Health float64 `bson:"health"`
		} `bson:"members"`
	}
	if err := s.run(ctx, bson.D{{Key: "replSetGetStatus", Value: 1}}).Decode(&status); err != nil {
		return nil, errors.Annotate(err, "cannot read the replica set's status")
	}
	copies := make([]Copy, len(config.Members))
	for i, member := range config.Members {
		copies[i] = Copy{HostPort: member.Host, State: Unreachable, Votes: member.Votes > 0}
		for _, seen := range status.Members {
			switch {
			case seen.Name != member.Host || seen.Health == 0:
			case seen.State == "PRIMARY":
				copies[i].State = Primary
			case seen.State == "SECONDARY":
				copies[i].State = Secondary
			default:
				copies[i].State = Syncing
			}
		}
	}
	return copies, nil
}

// Put adds a member, or gives or takes its vote. MongoDB allows one such step at a
// time, and makes sure that a majority has the last before it takes the next.
func (s ReplicaSet) Put(ctx context.Context, hostPort string, votes bool) error {
	return s.reconfigure(ctx, func(members []memberConfig) []memberConfig {
		i := slices.IndexFunc(members, func(m memberConfig) bool { return m.Host == hostPort })
		if i < 0 {
			highest := slices.MaxFunc(members, func(a, b memberConfig) int { return a.ID - b.ID })
			i, members = len(members), append(members, memberConfig{ID: highest.ID + 1, Host: hostPort})
		}
		if members[i].Votes, members[i].Priority = 0, 0; votes {
			members[i].Votes, members[i].Priority = 1, 1
		}
		return members
	})
}

// Remove drops a member.
func (s ReplicaSet) Remove(ctx context.Context, hostPort string) error {
	return s.reconfigure(ctx, func(members []memberConfig) []memberConfig {
		return slices.DeleteFunc(members, func(m memberConfig) bool { return m.Host == hostPort })
	})
}

func (s ReplicaSet) reconfigure(ctx context.Context, edit func([]memberConfig) []memberConfig) error {
	config, err := s.config(ctx)
	if err != nil {
		return err
	}
	config.Version, config.Members = config.Version+1, edit(config.Members)
	delete(config.Rest, "term")
	return errors.Annotate(s.run(ctx, bson.D{{Key: "replSetReconfig", Value: config}}).Err(), "cannot change the replica set")
}

// StepDown has the primary hand over to another member.
func (s ReplicaSet) StepDown(ctx context.Context) error {
	command := bson.D{{Key: "replSetStepDown", Value: 15}, {Key: "secondaryCatchUpPeriodSecs", Value: 2}}
	return errors.Annotate(s.run(ctx, command).Err(), "cannot move the replica set's primary")
}

// Lags returns how far each member of the replica set is behind its primary, by host and port.
func (db *DB) Lags(ctx context.Context) (map[string]time.Duration, error) {
	var status struct {
		Members []struct {
			Name    string    `bson:"name"`
			State   string    `bson:"stateStr"`
			Applied time.Time `bson:"optimeDate"`
		} `bson:"members"`
	}
	if err := db.client.Database("admin").RunCommand(ctx, bson.M{"replSetGetStatus": 1}).Decode(&status); err != nil {
		return nil, errors.Annotate(err, "cannot read the replica set's status")
	}
	var latest time.Time
	for _, m := range status.Members {
		if m.State == "PRIMARY" {
			latest = m.Applied
		}
	}
	lags := map[string]time.Duration{}
	for _, m := range status.Members {
		// One that is not a secondary has worse trouble, and no time to go by.
		if lags[m.Name] = 0; m.State == "SECONDARY" {
			lags[m.Name] = max(latest.Sub(m.Applied), 0)
		}
	}
	return lags, nil
}
