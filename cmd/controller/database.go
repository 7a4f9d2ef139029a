package controller

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"path/filepath"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/mongod"
	"github.com/reeve-project/reeve/internal/pki"
	"github.com/reeve-project/reeve/state"
	"github.com/reeve-project/reeve/worker"
	"github.com/reeve-project/reeve/worker/mongodsupervisor"
)

// renewalCheck is how often mongod's certificate is looked at.
const renewalCheck = time.Hour

func (d *daemon) runsMongod() bool { return d.conf.Mongod.URI == "" }

func (d *daemon) mongodConfig() mongod.Config {
	m := d.conf.Mongod
	return mongod.Config{Binary: m.Binary, Dir: filepath.Join(d.dir, "db"), Address: d.conf.Address, Port: m.Port, Key: m.Key, CA: d.conf.CA}
}

func (d *daemon) startMongod(ctx context.Context) (worker.Worker, error) {
	return mongodsupervisor.Start(ctx, d.mongodConfig(), func() bool { return len(d.otherMongods()) > 0 })
}

func (d *daemon) otherMongods() (hostPorts []string) {
	for _, member := range d.view.Now().Roster {
		if member.Machine != d.conf.Machine {
			hostPorts = append(hostPorts, member.HostPort(d.conf.Mongod.Port))
		}
	}
	return hostPorts
}

func (d *daemon) databaseConfig() (state.DBConfig, error) {
	m := d.conf.Mongod
	tlsConfig, err := d.conf.CA.PeerTLS()
	return state.DBConfig{
		Owner: d.conf.UUID, Name: "reeve", URI: m.URI, HostPort: d.conf.Member().HostPort(m.Port), Others: d.otherMongods(),
		Joined: !d.conf.Founds(), TLS: tlsConfig, Key: m.Key, Password: m.Password,
	}, err
}

func (d *daemon) openDatabase(ctx context.Context) (worker.Worker, *state.DB, error) {
	config, err := d.databaseConfig()
	if err != nil {
		return nil, nil, err
	}
	db, err := state.Open(ctx, config)
	if err != nil {
		return nil, nil, err
	}
	return d.sources.Database.Publish(d.conf.UUID, db, worker.Go(func(ctx context.Context, _ *worker.Group) error {
		<-ctx.Done()
		db.Close()
		return nil
	})), db, nil
}

// renewCertificate replaces that of a running mongod. Each start gives it a new one anyway.
func (d *daemon) renewCertificate() worker.Worker {
	return worker.Go(func(ctx context.Context, _ *worker.Group) error {
		config, err := d.databaseConfig()
		for err == nil {
			if err = worker.Sleep(ctx, renewalCheck); err == nil {
				err = renewIfDue(ctx, d.mongodConfig(), config, pki.Due)
			}
		}
		return errors.Annotate(err, "cannot renew mongod's certificate")
	})
}

// renewIfDue goes by the certificate that mongod shows, and not by its file, which it
// may have failed to read.
func renewIfDue(ctx context.Context, server mongod.Config, client state.DBConfig, due func(*x509.Certificate) bool) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	conn, err := (&tls.Dialer{Config: client.TLS}).DialContext(ctx, "tcp", client.HostPort)
	if err != nil {
		return err
	}
	defer conn.Close()
	if !due(conn.(*tls.Conn).ConnectionState().PeerCertificates[0]) {
		return nil
	}
	if err := server.WriteCertificate(); err != nil {
		return err
	}
	return state.ReloadCertificate(ctx, client)
}
