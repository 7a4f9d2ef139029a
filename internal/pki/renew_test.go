package pki

import (
	"crypto/x509"
	"testing"
	"testing/synctest"
	"time"
)

func TestAServersCertificateRenewsItself(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ca, _ := NewCA("test")
		server, err := ca.ServerTLS("192.0.2.1", "")
		if err != nil {
			t.Fatal(err)
		}
		client, _ := ClientTLS(ca.Cert)
		serials := map[string]bool{}
		for range 36 {
			cert, _ := server.GetCertificate(nil)
			// A connection may be made with it just before it is replaced.
			time.Sleep(30 * 24 * time.Hour)
			if _, err := cert.Leaf.Verify(x509.VerifyOptions{Roots: client.RootCAs, DNSName: "192.0.2.1"}); err != nil {
				t.Fatal(err)
			}
			serials[cert.Leaf.SerialNumber.String()] = true
		}
		if len(serials) != 6 {
			t.Errorf("%d certificates in three years, want 6", len(serials))
		}
	})
}
