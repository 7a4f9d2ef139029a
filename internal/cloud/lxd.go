package cloud

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net"
	"net/netip"
	"net/url"
	"strings"

	"github.com/juju/errors"
)

// Localhost is the built-in cloud of this host's own LXD, and its one region.
const Localhost = "localhost"

// The attributes of a [Certificate] credential, each in PEM.
const (
	ServerCert = "server-cert"
	ClientCert = "client-cert"
	ClientKey  = "client-key"
)

// LXDPort is where LXD listens unless it is told otherwise.
const LXDPort = "8443"

// LXDURL completes an endpoint that, as for lxc, may lack its scheme and port.
func LXDURL(endpoint string) (root string, ok bool) {
	if address, err := netip.ParseAddr(endpoint); err == nil {
		endpoint = net.JoinHostPort(address.String(), LXDPort)
	}
	if !strings.Contains(endpoint, "://") {
		endpoint = "https://" + endpoint
	}
	u, err := url.Parse(endpoint)
	if err != nil || !isURL(endpoint) || u.Scheme != "https" || strings.TrimSuffix(strings.TrimRight(u.Path, "/"), "/1.0") != "" {
		return "", false
	}
	return "https://" + net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), LXDPort)), true
}

// checkCertificates never quotes an attribute, since any may hold the key.
func checkCertificates(attributes map[string]string) error {
	for _, key := range []string{ServerCert, ClientCert} {
		block, _ := pem.Decode([]byte(attributes[key]))
		if block == nil {
			block = new(pem.Block)
		}
		if _, err := x509.ParseCertificate(block.Bytes); err != nil {
			return errors.Errorf(`a %s that is not a PEM certificate; give its file's path, or its lines after "%s: |"`, key, key)
		}
	}
	if _, err := tls.X509KeyPair([]byte(attributes[ClientCert]), []byte(attributes[ClientKey])); err != nil {
		return errors.Errorf(`a %s that is not the PEM key of its %s; give its file's path, or its lines after "%s: |"`, ClientKey, ClientCert, ClientKey)
	}
	return nil
}
