package lxd

import (
	"context"
	"crypto/tls"
	"encoding/pem"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/cloud"
	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/provider"
)

const errWrongServer = errors.ConstError("wrong server certificate")

// FindSocket returns the socket of this host's LXD or, failing that, its Incus.
// The error is errors.NotFound if there is neither.
func FindSocket() (string, error) {
	candidates := sockets(os.Getenv)
	for _, socket := range candidates {
		// One in a folder that is closed to this user is reported when it is used.
		if _, err := os.Stat(socket); err == nil || errors.Is(err, os.ErrPermission) {
			return filepath.Abs(socket)
		}
	}
	return "", fault.New(errors.NotFound, "found no LXD or Incus at %s; install and start one, or set LXD_DIR to its folder", strings.Join(candidates, ", "))
}

// sockets lists where to look. A variable rules out the usual places, so that a
// slip in it never leads to another server.
func sockets(getenv func(string) string) []string {
	const name = "unix.socket"
	for _, kind := range []string{"LXD", "INCUS"} {
		if socket := getenv(kind + "_SOCKET"); socket != "" {
			return []string{socket}
		}
		if dir := getenv(kind + "_DIR"); dir != "" {
			return []string{filepath.Join(dir, name)}
		}
	}
	return []string{"/var/snap/lxd/common/lxd/" + name, "/var/lib/lxd/" + name, "/run/incus/" + name, "/var/lib/incus/" + name}
}

// Unix returns a client of the server at a socket. It makes no call.
func Unix(socket string) *Client {
	return newClient("http://lxd", socket, &http.Transport{
		IdleConnTimeout: time.Minute,
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", socket)
		},
	})
}

// Remote returns a client of the server at an endpoint, which must show the
// credential's server-cert. It makes no call.
func Remote(endpoint string, credential cloud.Credential) (*Client, error) {
	if err := credential.Check(cloud.LXD); err != nil {
		return nil, errors.WithType(err, provider.ErrCredential)
	}
	given := credential.Attributes
	return overTLS(endpoint, given[cloud.ClientCert], given[cloud.ClientKey], fingerprintOf(derOf(given[cloud.ServerCert])))
}

// overTLS trusts only the server whose certificate has the pinned fingerprint.
func overTLS(endpoint, cert, key, pinned string) (*Client, error) {
	root, ok := cloud.LXDURL(endpoint)
	if !ok {
		return nil, permanent("the cloud's endpoint is not valid; give one such as https://lxd.example:8443")
	}
	own, err := tls.X509KeyPair([]byte(cert), []byte(key))
	if err != nil {
		return nil, err
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = &tls.Config{
		MinVersion:   tls.VersionTLS12,
		Certificates: []tls.Certificate{own},
		// LXD signs its own certificate, and names none of its addresses in it.
		InsecureSkipVerify: true,
		VerifyConnection: func(state tls.ConnectionState) error {
			if fingerprintOf(state.PeerCertificates[0].Raw) != pinned {
				return errWrongServer
			}
			return nil
		},
	}
	return newClient(root, root, transport), nil
}

// derOf returns nil for anything but PEM.
func derOf(text string) []byte {
	if block, _ := pem.Decode([]byte(text)); block != nil {
		return block.Bytes
	}
	return nil
}
