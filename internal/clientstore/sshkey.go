package clientstore

import (
	"crypto/ed25519"
	"encoding/pem"
	"os"
	"path/filepath"
	"strings"

	"github.com/juju/errors"
	"golang.org/x/crypto/ssh"

	"github.com/reeve-project/reeve/internal/durable"
	"github.com/reeve-project/reeve/internal/sshkey"
)

const sshKeyComment = "juju-client-key"

// SSHKey is the key with which the client logs in to machines.
type SSHKey struct {
	// Path is the private key's file, and Public a line for authorized_keys.
	Path, Public string
	Signer       ssh.Signer
}

// SSHKey returns the client's key, which it makes on first use.
func (s *Store) SSHKey() (SSHKey, error) {
	// python-libjuju looks for this name, whatever the key's type.
	path := filepath.Join(s.dir, "ssh", "juju_id_rsa")
	if key, err := readSSHKey(path); err == nil && key.published() {
		return key, nil
	}
	lock, err := s.lock()
	if err != nil {
		return SSHKey{}, err
	}
	defer lock.Close()
	if _, err := os.Lstat(path); errors.Is(err, os.ErrNotExist) {
		if err := makeSSHKey(path); err != nil {
			return SSHKey{}, err
		}
	}
	key, err := readSSHKey(path)
	if err != nil || key.published() {
		return key, err
	}
	return key, writeFile(path+".pub", []byte(key.Public+"\n"))
}

func makeSSHKey(path string) error {
	_, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return err
	}
	block, err := ssh.MarshalPrivateKey(private, sshKeyComment)
	if err != nil {
		return err
	}
	if err := writeFile(path, pem.EncodeToMemory(block)); err != nil {
		return err
	}
	return durable.SyncDir(filepath.Dir(path))
}

func readSSHKey(path string) (SSHKey, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return SSHKey{}, errors.Annotate(err, "cannot read the client's SSH key")
	}
	signer, err := ssh.ParsePrivateKey(data)
	if err != nil {
		return SSHKey{}, errors.Errorf("cannot use %s (%v); put a private key with no passphrase there, or move it away to have a new one made", path, err)
	}
	return SSHKey{Path: path, Public: sshkey.Bare(signer.PublicKey()) + " " + sshKeyComment, Signer: signer}, nil
}

// published reports whether the .pub file is this key's. ssh refuses a key
// that has another's beside it.
func (k SSHKey) published() bool {
	data, _ := os.ReadFile(k.Path + ".pub")
	return strings.HasPrefix(string(data), sshkey.Bare(k.Signer.PublicKey()))
}
