package sshkey

import (
	"crypto/ed25519"
	"strings"
	"testing"

	"github.com/juju/errors"
	"golang.org/x/crypto/ssh"
)

func bare(t *testing.T, fill byte) string {
	t.Helper()
	key, err := ssh.NewPublicKey(ed25519.PublicKey(strings.Repeat(string(fill), ed25519.PublicKeySize)))
	if err != nil {
		t.Fatal(err)
	}
	return Bare(key)
}

func TestParseAllKeepsOptionsAndComments(t *testing.T) {
	a, b := bare(t, 'a')+" me at home", `from="10.0.0.1",no-pty `+bare(t, 'b')
	keys, err := ParseAll("# team\r\n  " + a + "\r\n\n" + b)
	if err != nil || Join(keys) != a+"\n"+b || keys[0].Comment != "me at home" {
		t.Errorf("got %v, %v", keys, err)
	}
}

func TestParseAllNamesTheBadLineAndQuotesNothing(t *testing.T) {
	for _, bad := range []string{"-----BEGIN secret", "ssh-rsa secret", bare(t, 'a') + " x\rsecret", bare(t, 'a') + " \x00secret"} {
		_, err := ParseAll(bare(t, 'b') + "\n" + bad)
		if !errors.Is(err, errors.NotValid) || !strings.HasPrefix(err.Error(), "line 2 ") || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q: got %v", bad, err)
		}
	}
}

func TestAKeyHasSeveralNames(t *testing.T) {
	keys, _ := ParseAll(bare(t, 'a') + " me\n" + bare(t, 'b'))
	key := keys[0]
	for name, want := range map[string]bool{
		"me": true, key.Fingerprint(): true, "MD5:" + key.Fingerprint(): true, ssh.FingerprintSHA256(key.Public): true,
		bare(t, 'a') + " renamed": true, "m": false, bare(t, 'b') + " me": false,
	} {
		if key.Is(name) != want {
			t.Errorf("Is(%q) is not %v", name, want)
		}
	}
	if keys[1].Is("") {
		t.Error("a key with no comment is named by nothing")
	}
}

func TestAManagedLineIsTheSameKey(t *testing.T) {
	keys, _ := ParseAll(bare(t, 'a') + " me\n" + bare(t, 'b'))
	for _, key := range keys {
		if !key.Is(key.Managed()) || !IsManaged(key.Managed()+"\r\n") || IsManaged(key.Line) {
			t.Errorf("%q is marked as %q", key.Line, key.Managed())
		}
	}
}
