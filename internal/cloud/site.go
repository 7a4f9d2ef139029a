// Package cloud describes clouds and credentials, and reads and writes them in
// Juju's formats. It calls no cloud.
package cloud

import (
	"crypto/tls"
	"crypto/x509"
	"net/http"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
)

// The types of cloud.
const (
	Local     = "local"
	LXD       = "lxd"
	MAAS      = "maas"
	Manual    = "manual"
	OpenStack = "openstack"
)

// DefaultRegion is the one region of a cloud that names none.
const DefaultRegion = "default"

// Site is one region of a cloud: all that it takes to reach it, but a credential.
type Site struct {
	Name   string `json:"name"`
	Type   string `json:"type"`
	Region string `json:"region"`
	// Endpoint is a URL. For the local cloud it is the client's directory, and
	// for a manual one [user@]host.
	Endpoint string `json:"endpoint"`
	// CACertificates are trusted beside the system's, and are in PEM.
	CACertificates []string `json:"ca-certificates,omitempty"`
	SkipTLSVerify  bool     `json:"skip-tls-verify,omitempty"`
}

// Transport returns a new one, which trusts what the site says to.
func (s Site) Transport() (*http.Transport, error) {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = &tls.Config{MinVersion: tls.VersionTLS12, InsecureSkipVerify: s.SkipTLSVerify}
	if len(s.CACertificates) == 0 {
		return transport, nil
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	for i, pem := range s.CACertificates {
		if !roots.AppendCertsFromPEM([]byte(pem)) {
			return nil, fault.New(errors.NotValid, "entry %d of the ca-certificates of cloud %q is not a PEM certificate; give the certificate's text, not its path", i+1, s.Name)
		}
	}
	transport.TLSClientConfig.RootCAs = roots
	return transport, nil
}

// The types of credential.
const (
	// OAuth1 has maas-oauth.
	OAuth1 = "oauth1"
	// UserPass has username and password, and may have tenant-name, tenant-id,
	// version, domain-name, project-domain-name and user-domain-name.
	UserPass = "userpass"
	// ApplicationCredential has application-credential-id and
	// application-credential-secret.
	ApplicationCredential = "application-credential"
	// Certificate has server-cert, client-cert and client-key.
	Certificate = "certificate"
)

// Credential is what a cloud knows its user by. The zero value is none.
type Credential struct {
	Name       string            `json:"name"`
	AuthType   string            `json:"auth-type"`
	Attributes map[string]string `json:"attributes,omitempty"`
}

// String leaves out the attributes, so that no log or error can show them.
func (c Credential) String() string { return c.Name }
