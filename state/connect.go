package state

import (
	"context"
	"crypto/tls"
	"time"

	"github.com/juju/errors"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/mongo/readconcern"
	"go.mongodb.org/mongo-driver/v2/mongo/readpref"
	"go.mongodb.org/mongo-driver/v2/mongo/writeconcern"
	"go.mongodb.org/mongo-driver/v2/x/mongo/driver/connstring"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/mongod"
)

const databaseUser = "reeve"

// DBConfig says how to reach the database.
type DBConfig struct {
	// Owner is the controller's UUID. A database is its first owner's alone.
	Owner string
	// Name is the database's, unless URI has one.
	Name string
	// URI, if there is one, leads to a replica set that others run, and the rest is unused.
	URI string

	// HostPort is the controller's own mongod. The others are those of its fellows.
	HostPort string
	Others   []string
	// Joined means that the replica set is another's to start.
	Joined bool
	TLS    *tls.Config
	// Dialer may be nil.
	Dialer options.ContextDialer
	// Key is the replica set's secret, used only to set it up.
	Key string
	// Password is that of the user who owns the database.
	Password string
}

// open returns a client of the replica set, and the database that the URI names, if any.
func (cfg DBConfig) open(ctx context.Context) (*mongo.Client, string, error) {
	if cfg.URI != "" {
		return openExternal(ctx, cfg.URI)
	}
	if !cfg.Joined && len(cfg.Others) == 0 {
		if err := SetUp(ctx, cfg); err != nil {
			return nil, "", errors.Annotate(err, "cannot set up MongoDB")
		}
	}
	own := cfg.own(options.Credential{AuthSource: cfg.Name, Username: databaseUser, Password: cfg.Password})
	client, err := follow(own.SetHosts(append(own.Hosts, cfg.Others...)).SetReplicaSet(mongod.ReplicaSet))
	return client, "", err
}

func (cfg DBConfig) own(credential options.Credential) *options.ClientOptions {
	credential.AuthMechanism = "SCRAM-SHA-256"
	return options.Client().SetHosts([]string{cfg.HostPort}).SetAuth(credential).SetTLSConfig(cfg.TLS).SetDialer(cfg.Dialer)
}

// parseURI never quotes it, since it holds a password.
func parseURI(uri string) (*connstring.ConnString, error) {
	parsed, err := connstring.Parse(uri)
	switch {
	case err != nil:
		return nil, fault.New(errors.NotValid, "the MongoDB URI is malformed; write mongodb://USER:PASSWORD@HOST[,HOST...]/DATABASE, with any of :/?#[]@ in the password %%-encoded")
	case parsed.Username == "" && parsed.AuthMechanism == "":
		return nil, fault.New(errors.NotValid, "the MongoDB URI names no user, and the database must require one; write mongodb://USER:PASSWORD@HOST/DATABASE")
	case parsed.DirectConnection:
		return nil, fault.New(errors.NotValid, "the MongoDB URI has directConnection=true, which would not follow the primary; leave that out")
	}
	return parsed, nil
}

func openExternal(ctx context.Context, uri string) (*mongo.Client, string, error) {
	parsed, err := parseURI(uri)
	if err != nil {
		return nil, "", err
	}
	client, err := follow(options.Client().ApplyURI(uri))
	if err != nil {
		return nil, "", errors.Annotate(err, "cannot use the MongoDB URI")
	}
	// Soon enough for whoever waits for a bootstrap to hear why.
	ctx, cancel := context.WithTimeout(ctx, LeaseLength)
	defer cancel()
	hello, err := greet(ctx, client)
	if err == nil && hello.SetName == "" {
		err = errors.New("it is not a replica set, which transactions need")
	}
	if err != nil {
		disconnect(client)
		return nil, "", errors.Annotate(err, "cannot use the database at the MongoDB URI")
	}
	return client, parsed.Database, nil
}

// follow connects to a whole replica set. It soon gives up on a silent member, since
// another may be the primary by then.
func follow(opts *options.ClientOptions) (*mongo.Client, error) {
	return connect(opts.SetConnectTimeout(2 * LeaseLength))
}

// connect overrules whatever in a URI would weaken the fence.
func connect(opts *options.ClientOptions) (*mongo.Client, error) {
	return mongo.Connect(opts.SetWriteConcern(writeconcern.Majority()).SetReadConcern(readconcern.Local()).SetReadPreference(readpref.Primary()).
		SetMaxConnIdleTime(5 * time.Minute))
}

func disconnect(client *mongo.Client) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = client.Disconnect(ctx) // The sockets are closed even if mongod does not answer.
}
