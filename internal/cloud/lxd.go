package cloud

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"maps"
	"net"
	"net/netip"
	"net/url"
	"strings"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
)

// Localhost is the built-in cloud of this host's own LXD, and its one region.
const Localhost = "localhost"

// The attributes of a [Certificate] credential, each in PEM.
const (
	ServerCert = "server-cert"
	ClientCert = "client-cert"
	ClientKey  = "client-key"
)

// TrustToken may stand for all three in a file that is added. It is spent on
// them, and never kept.
const TrustToken = "trust-token"

// IsBuiltIn reports whether a cloud's name is one that every client has.
func IsBuiltIn(name string) bool { return name == Local || name == Localhost }

// IsHostLXD reports whether the site is the LXD of the client's own host, which
// has a socket in place of an endpoint and a credential.
func (s Site) IsHostLXD() bool { return s.Type == LXD && s.Endpoint == "" }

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

// WithFiles returns a [Certificate] credential in plain PEM. An attribute may
// be the path of a file, or PEM whose lines YAML has joined.
func (c Credential) WithFiles() (Credential, error) {
	if c.AuthType != Certificate {
		return c, nil
	}
	c.Attributes = maps.Clone(c.Attributes)
	for _, key := range schemaOf(Certificate).required {
		text := strings.TrimSpace(c.Attributes[key])
		if text == "" {
			continue
		}
		if !strings.Contains(text, pemRule) {
			// The text is not quoted, since it may be a key without its first line.
			data, err := readFile(expandHome(text))
			if err != nil {
				return c, fault.New(errors.NotValid, "the %s of credential %.64q is neither PEM nor a file that can be read (%v); correct its path", key, c.Name, err)
			}
			text = string(data)
		}
		c.Attributes[key] = rewrap(text)
	}
	return c, nil
}

const pemRule = "-----"

// rewrap returns the PEM blocks in a text, whatever became of their line ends.
// It returns any other text as it is.
func rewrap(text string) string {
	var blocks []byte
	parts := strings.Split(strings.ReplaceAll(text, `\n`, "\n"), pemRule)
	for i := 1; i+1 < len(parts); i += 4 {
		kind, begins := strings.CutPrefix(strings.Join(strings.Fields(parts[i]), " "), "BEGIN ")
		der, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(parts[i+1]), ""))
		if !begins || err != nil {
			return text
		}
		blocks = append(blocks, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})...)
	}
	return cmp.Or(string(blocks), text)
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
