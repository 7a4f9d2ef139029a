package controller

import (
	"crypto/tls"
	"crypto/x509"
	"net"
	"strconv"
	"testing"

	"github.com/reeve-project/reeve/internal/mongod"
	"github.com/reeve-project/reeve/internal/mongod/mongodtest"
	"github.com/reeve-project/reeve/internal/pki"
	"github.com/reeve-project/reeve/state"
	"github.com/reeve-project/reeve/state/statetest"
)

func TestMongodAdmitsOnlyControllersAndTakesANewCertificateAsItRuns(t *testing.T) {
	server, err := mongodtest.NewConfig(t.TempDir())
	statetest.Check(t, err)
	server.CA, err = pki.NewCA("test")
	statetest.Check(t, err)
	process, err := mongod.Start(t.Context(), server)
	statetest.Check(t, err)
	defer func() { statetest.Check(t, process.Stop()) }()
	client := state.DBConfig{HostPort: net.JoinHostPort(server.Address, strconv.Itoa(server.Port)), Key: server.Key}

	client.TLS, _ = pki.ClientTLS(server.CA.Cert)
	stranger, err := tls.Dial("tcp", client.HostPort, client.TLS)
	if err == nil {
		defer stranger.Close()
		_, err = stranger.Read(make([]byte, 1))
	}
	if err == nil {
		t.Error("mongod spoke to a client that has no certificate")
	}

	client.TLS, _ = server.CA.PeerTLS()
	var shown []string
	for _, due := range []bool{false, true, false} {
		statetest.Check(t, renewIfDue(t.Context(), server, client, func(cert *x509.Certificate) bool {
			shown = append(shown, cert.SerialNumber.String())
			return due
		}))
	}
	if shown[0] != shown[1] || shown[1] == shown[2] {
		t.Errorf("certificates shown: %q, want only the last to be new", shown)
	}
}
