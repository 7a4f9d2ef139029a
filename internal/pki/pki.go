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
	"time"

	"github.com/juju/errors"
)

// serverName is what Juju's clients verify, whatever address they dial.
const serverName = "juju-apiserver"

// CA is a certificate authority, in PEM.
type CA struct {
	Cert string `json:"cert"`
	Key  string `json:"key"`
}

// NewCA makes the authority of one controller.
func NewCA(controllerUUID string) (CA, error) {
	der, key, err := issue(&x509.Certificate{
		Subject:               pkix.Name{CommonName: "Reeve CA", SerialNumber: controllerUUID},
		IsCA:                  true,
		BasicConstraintsValid: true,
		KeyUsage:              x509.KeyUsageCertSign | x509.KeyUsageDigitalSignature,
	}, nil)
	if err != nil {
		return CA{}, err
	}
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return CA{}, err
	}
	return CA{
		Cert: string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})),
		Key:  string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER})),
	}, nil
}

// ServerTLS issues a fresh certificate for an API server on address.
func (ca CA) ServerTLS(address string) (*tls.Config, error) {
	parent, err := tls.X509KeyPair([]byte(ca.Cert), []byte(ca.Key))
	if err != nil {
		return nil, errors.Annotate(err, "cannot read the controller's CA")
	}
	spec := &x509.Certificate{
		Subject:     pkix.Name{CommonName: serverName},
		DNSNames:    []string{serverName, "localhost"},
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	if ip := net.ParseIP(address); ip != nil {
		spec.IPAddresses = []net.IP{ip}
	}
	der, key, err := issue(spec, &parent)
	if err != nil {
		return nil, err
	}
	return &tls.Config{
		Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: key}},
		MinVersion:   tls.VersionTLS12,
	}, nil
}

// ClientTLS trusts only the controller whose CA certificate is given.
func ClientTLS(caCert string) (*tls.Config, error) {
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM([]byte(caCert)) {
		return nil, errors.New("the controller's CA certificate is not valid PEM")
	}
	return &tls.Config{RootCAs: roots, ServerName: serverName, MinVersion: tls.VersionTLS12}, nil
}

// issue signs spec with parent, or with its own new key if parent is nil.
func issue(spec *x509.Certificate, parent *tls.Certificate) ([]byte, *ecdsa.PrivateKey, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	// Backdated, since a new machine's clock may be far behind.
	spec.NotBefore, spec.NotAfter = time.Now().AddDate(0, 0, -7), time.Now().AddDate(10, 0, 0)
	issuer, signer := spec, crypto.PrivateKey(key)
	if parent != nil {
		issuer, signer = parent.Leaf, parent.PrivateKey
	}
	der, err := x509.CreateCertificate(rand.Reader, spec, issuer, key.Public(), signer)
	return der, key, errors.Annotate(err, "cannot sign a certificate")
}
