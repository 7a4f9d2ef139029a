// Package pki makes a controller's certificate authority and server
// certificate, and the TLS settings that trust them.
package pki

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"sync"
	"time"

	"github.com/juju/errors"
)

// serverName is what Juju's clients verify, whatever address they dial.
const serverName = "juju-apiserver"

// How long certificates last. The CA's is in every client's files, so it cannot be
// renewed unasked.
const (
	caYears     = 30
	serverYears = 1
)

// CA is a certificate authority, in PEM.
type CA struct {
	Cert string `json:"cert"`
	Key  string `json:"key"`
}

// NewCA makes the authority of one controller.
func NewCA(controllerUUID string) (CA, error) {
	cert, key, err := issue(&x509.Certificate{
		Subject:               pkix.Name{CommonName: "Reeve CA", SerialNumber: controllerUUID},
		IsCA:                  true,
		BasicConstraintsValid: true,
		KeyUsage:              x509.KeyUsageCertSign | x509.KeyUsageDigitalSignature,
		NotAfter:              time.Now().AddDate(caYears, 0, 0),
	}, nil)
	return CA{Cert: string(cert), Key: string(key)}, err
}

// Issue returns, in PEM, a new certificate for a controller at some addresses, followed
// by its key. It serves the API and mongod alike, at either end of a connection.
func (ca CA) Issue(addresses ...string) ([]byte, error) {
	parent, err := tls.X509KeyPair([]byte(ca.Cert), []byte(ca.Key))
	if err != nil {
		return nil, errors.Annotate(err, "cannot read the controller's CA")
	}
	spec := &x509.Certificate{
		Subject:     pkix.Name{CommonName: serverName},
		DNSNames:    []string{serverName, "localhost"},
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
		NotAfter:    time.Now().AddDate(serverYears, 0, 0),
	}
	for _, address := range addresses {
		if ip := net.ParseIP(address); ip != nil {
			spec.IPAddresses = append(spec.IPAddresses, ip)
		} else if address != "" {
			spec.DNSNames = append(spec.DNSNames, address)
		}
	}
	cert, key, err := issue(spec, &parent)
	return append(cert, key...), err
}

// Due reports whether it is time to replace a certificate: it is half spent, or the
// clock has been set back past its start.
func Due(cert *x509.Certificate) bool {
	return time.Until(cert.NotAfter) < cert.NotAfter.Sub(cert.NotBefore)/2 || time.Now().Before(cert.NotBefore)
}

// renewing returns a source of certificates that are never due.
func (ca CA) renewing(addresses ...string) func() (*tls.Certificate, error) {
	var mu sync.Mutex
	var current *tls.Certificate
	return func() (*tls.Certificate, error) {
		mu.Lock()
		defer mu.Unlock()
		if current == nil || Due(current.Leaf) {
			text, err := ca.Issue(addresses...)
			if err != nil {
				return nil, err
			}
			fresh, err := tls.X509KeyPair(text, text)
			if err != nil {
				return nil, err
			}
			current = &fresh
		}
		return current, nil
	}
}

// ServerTLS is for an API server at some addresses. Its certificate renews itself.
func (ca CA) ServerTLS(addresses ...string) (*tls.Config, error) {
	certificate := ca.renewing(addresses...)
	_, err := certificate()
	return &tls.Config{
		GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return certificate() },
		MinVersion:     tls.VersionTLS12,
	}, err
}

// PeerTLS is ClientTLS for a controller, which proves that it is one if it is asked.
func (ca CA) PeerTLS() (*tls.Config, error) {
	config, err := ClientTLS(ca.Cert)
	if err != nil {
		return nil, err
	}
	certificate := ca.renewing()
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return certificate() }
	return config, nil
}

// ClientTLS trusts only the controller whose CA certificate is given.
func ClientTLS(caCert string) (*tls.Config, error) {
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM([]byte(caCert)) {
		return nil, errors.New("the controller's CA certificate is not valid PEM")
	}
	return &tls.Config{RootCAs: roots, ServerName: serverName, MinVersion: tls.VersionTLS12}, nil
}

// issue signs spec with parent, or with its own new key if parent is nil, and returns PEM.
func issue(spec *x509.Certificate, parent *tls.Certificate) (certPEM, keyPEM []byte, err error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	// Backdated, since a new machine's clock may be far behind.
	spec.NotBefore = time.Now().AddDate(0, 0, -7)
	issuer, signer := spec, crypto.PrivateKey(key)
	if parent != nil {
		issuer, signer = parent.Leaf, parent.PrivateKey
	}
	der, err := x509.CreateCertificate(rand.Reader, spec, issuer, key.Public(), signer)
	if err != nil {
		return nil, nil, errors.Annotate(err, "cannot sign a certificate")
	}
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}), err
}

// NewClientCertificate makes one that signs itself, and its key, in PEM.
func NewClientCertificate(name string) (cert, key string, err error) {
	certPEM, keyPEM, err := issue(&x509.Certificate{
		Subject:               pkix.Name{CommonName: name},
		BasicConstraintsValid: true,
		KeyUsage:              x509.KeyUsageDigitalSignature,
		ExtKeyUsage:           []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
		NotAfter:              time.Now().AddDate(caYears, 0, 0),
	}, nil)
	return string(certPEM), string(keyPEM), err
}
