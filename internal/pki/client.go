package pki

import (
	"crypto/x509"
	"crypto/x509/pkix"
	"time"
)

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
