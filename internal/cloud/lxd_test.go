package cloud

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reeve-project/reeve/internal/pki"
)

func TestAnLXDEndpointIsCompleted(t *testing.T) {
	for endpoint, want := range map[string]string{
		"lxd.example":                   "https://lxd.example:8443",
		"192.0.2.1:9443":                "https://192.0.2.1:9443",
		"2001:db8::1":                   "https://[2001:db8::1]:8443",
		"https://[2001:db8::1]":         "https://[2001:db8::1]:8443",
		"HTTPS://lxd.example:443/1.0/":  "https://lxd.example:443",
		"http://lxd.example":            "",
		"https://lxd.example/ui":        "",
		"https://me:secret@lxd.example": "",
		"/var/lib/lxd/unix.socket":      "",
	} {
		if got, _ := LXDURL(endpoint); got != want {
			t.Errorf("%s: got %q, want %q", endpoint, got, want)
		}
	}
}

func TestOnlyAnLXDWithAnEndpointTakesACredential(t *testing.T) {
	for text, want := range map[string]bool{"": false, "endpoint: h": true, "regions: {a: {endpoint: h}}": true} {
		f, err := ParseClouds([]byte("c: {type: lxd, " + text + "}"))
		check(t, err)
		c, _ := f.Cloud("c")
		_, err = c.Check()
		check(t, err)
		same(t, want, c.TakesCredential())
	}
}

func newCertificates(t *testing.T) Credential {
	cert, key, err := pki.NewClientCertificate("me")
	check(t, err)
	return Credential{Name: "me", AuthType: Certificate, Attributes: map[string]string{ServerCert: cert, ClientCert: cert, ClientKey: key}}
}

func TestCertificatesAreReadHoweverTheyWerePasted(t *testing.T) {
	want := newCertificates(t)
	indented := func(pem string) string { return strings.ReplaceAll("\n"+strings.TrimSpace(pem), "\n", "\n        ") }
	inFile := func(save func(string) []byte) func(string) string {
		return func(pem string) string {
			path := filepath.Join(t.TempDir(), "lxd.pem")
			check(t, os.WriteFile(path, save(pem), 0o600))
			return path
		}
	}
	for how, write := range map[string]func(pem string) string{
		"as a block":          func(pem string) string { return "|" + indented(pem) },
		"as a stripped block": func(pem string) string { return "|-" + indented(pem) },
		"folded":              func(pem string) string { return ">" + indented(pem) },
		"with no mark":        indented,
		"in quotes":           func(pem string) string { return `"` + strings.ReplaceAll(pem, "\n", `\n`) + `"` },
		"in single quotes":    func(pem string) string { return `'` + strings.ReplaceAll(pem, "\n", `\n`) + `'` },
		"in a file":           inFile(func(pem string) []byte { return []byte("subject=me\n" + pem) }),
		"in Notepad's file":   inFile(func(pem string) []byte { return asSaved(pem)["Notepad"] }),
	} {
		text := "credentials:\n  far:\n    me:\n      auth-type: certificate\n"
		for key, pem := range want.Attributes {
			text += "      " + key + ": " + write(pem) + "\n"
		}
		for name, data := range asSaved(text) {
			all, err := ParseCredentials(data)
			check(t, err)
			own := all["far"]
			got, err := own.All()[0].WithFiles()
			if check(t, err); !got.Same(want) {
				t.Errorf("%s, %s: the credential has changed", how, name)
			}
		}
	}
}

func TestABadCertificateIsRefusedUnquoted(t *testing.T) {
	for _, tc := range []struct{ key, value, want string }{
		{ClientKey, "hunter2", "neither PEM nor a file that can be read (no such file or directory)"},
		{ClientKey, newCertificates(t).Attributes[ClientKey], "not the PEM key of its client-cert"},
		{ServerCert, "-----BEGIN CERTIFICATE-----\nhunter2", "server-cert that is not a PEM certificate"},
		{ClientCert, "", "has no client-cert"},
		{"server_cert", "hunter2", "did you mean server-cert?"},
		{"trust-password", "hunter2", "give a trust-token"},
	} {
		c := newCertificates(t)
		c.Attributes[tc.key] = tc.value
		c, err := c.WithFiles()
		if err == nil {
			err = c.Check(LXD)
		}
		says(t, tc.key, err, tc.want)
	}
	if _, shown := newCertificates(t).Public()[ClientKey]; shown {
		t.Error("the key is public")
	}
}
