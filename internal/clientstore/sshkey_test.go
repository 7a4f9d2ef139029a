package clientstore

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/pem"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"golang.org/x/crypto/ssh"
)

func TestCommandsSideBySideMakeOneSSHKey(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new")
	var keys [8]SSHKey
	var commands sync.WaitGroup
	for i := range keys {
		commands.Go(func() {
			var err error
			if keys[i], err = (&Store{dir}).SSHKey(); err != nil {
				t.Error(err)
			}
		})
	}
	commands.Wait()
	path := filepath.Join(dir, "ssh", "juju_id_rsa")
	public, _ := os.ReadFile(path + ".pub")
	for _, key := range keys {
		if key.Path != path || key.Public+"\n" != string(public) || !strings.HasSuffix(key.Public, " juju-client-key") {
			t.Errorf("got %q at %s, and the file has %q", key.Public, key.Path, public)
		}
	}
	if info, err := os.Stat(path); err != nil || info.Mode() != 0o600 {
		t.Errorf("the private key: %v, %v", info, err)
	}
}

func TestAnExistingSSHKeyIsUsedAndNeverReplaced(t *testing.T) {
	s := &Store{t.TempDir()}
	made, errMade := s.SSHKey()
	private, errPrivate := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	block, errBlock := ssh.MarshalPrivateKey(private, "")
	if errMade != nil || errPrivate != nil || errBlock != nil || os.WriteFile(made.Path, pem.EncodeToMemory(block), 0o600) != nil {
		t.Fatal("cannot put a key in place")
	}
	key, err := s.SSHKey()
	if public, _ := os.ReadFile(made.Path + ".pub"); err != nil || !strings.HasPrefix(key.Public, "ecdsa-") || string(public) != key.Public+"\n" {
		t.Errorf("got %q, %v, and the file has %q", key.Public, err, public)
	}

	if err := os.WriteFile(made.Path, []byte("damaged"), 0o600); err != nil {
		t.Fatal(err)
	}
	_, err = s.SSHKey()
	if left, _ := os.ReadFile(made.Path); err == nil || !strings.Contains(err.Error(), made.Path) || string(left) != "damaged" {
		t.Errorf("got %v, and the file has %q", err, left)
	}
}
