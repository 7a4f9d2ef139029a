package remote

import (
	"bytes"
	"net"
	"os"
	"path/filepath"
	"slices"

	"github.com/juju/errors"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/sshkey"
)

// keyring holds the keys to offer, each once: a host allows few tries.
type keyring struct {
	signers []ssh.Signer
	// refusal is what to say if the host takes none of them.
	refusal string
	agent   net.Conn
}

func (d Dialer) keyring() (*keyring, error) {
	k := &keyring{refusal: "it does not accept this client's key"}
	var held []ssh.Signer
	if d.AsOperator {
		k.refusal = "it accepts none of your keys; check the user, or add the right key to ssh-agent with ssh-add"
		held = k.askAgent()
	}
	if d.KeyFile != "" {
		signer, err := readKey(d.KeyFile, held)
		if err != nil {
			k.close()
			return nil, err
		}
		k.add(signer)
	}
	k.add(held...)
	if d.AsOperator {
		for _, name := range []string{"id_ed25519", "id_ecdsa", "id_rsa"} {
			if signer, err := readKey(inSSHDir(name), held); err == nil {
				k.add(signer)
			}
		}
	}
	if d.Key != nil {
		k.add(d.Key)
	}
	return k, nil
}

func (k *keyring) add(signers ...ssh.Signer) {
	for _, signer := range signers {
		if indexOf(k.signers, signer.PublicKey()) < 0 {
			k.signers = append(k.signers, signer)
		}
	}
}

func indexOf(signers []ssh.Signer, key ssh.PublicKey) int {
	return slices.IndexFunc(signers, func(s ssh.Signer) bool { return bytes.Equal(s.PublicKey().Marshal(), key.Marshal()) })
}

// askAgent returns no keys if there is no agent that works, as ssh does.
func (k *keyring) askAgent() []ssh.Signer {
	conn, err := net.Dial("unix", os.Getenv("SSH_AUTH_SOCK"))
	if err != nil {
		return nil
	}
	k.agent = conn
	signers, _ := agent.NewClient(conn).Signers()
	return signers
}

func (k *keyring) close() {
	if k.agent != nil {
		k.agent.Close()
	}
}

// readKey reads a private key. One with a passphrase must be among held.
func readKey(path string, held []ssh.Signer) (ssh.Signer, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, errors.Errorf("cannot read the private key %s: %v", path, fault.Root(err))
	}
	signer, err := ssh.ParsePrivateKey(data)
	if locked, ok := errors.AsType[*ssh.PassphraseMissingError](err); ok {
		if locked.PublicKey != nil && indexOf(held, locked.PublicKey) >= 0 {
			return held[indexOf(held, locked.PublicKey)], nil
		}
		return nil, errors.Errorf("the private key %s has a passphrase; run `ssh-add %s` first", path, path)
	} else if err != nil {
		return nil, errors.Errorf("%s is not an SSH private key; name the file that has no .pub", path)
	}
	return signer, nil
}

// OperatorKeys returns the keys in those of ~/.ssh/id_*.pub that can be read.
func OperatorKeys() (keys []sshkey.Key) {
	entries, _ := os.ReadDir(inSSHDir(""))
	for _, entry := range entries {
		if match, _ := filepath.Match("id_*.pub", entry.Name()); match {
			text, _ := os.ReadFile(inSSHDir(entry.Name()))
			found, _ := sshkey.ParseAll(string(text))
			keys = append(keys, found...)
		}
	}
	return slices.DeleteFunc(keys, func(key sshkey.Key) bool {
		_, isCertificate := key.Public.(*ssh.Certificate)
		return isCertificate
	})
}

// inSSHDir returns no path if the user has no home.
func inSSHDir(name string) string {
	home, err := os.UserHomeDir()
	if err != nil {
		return ""
	}
	return filepath.Join(home, ".ssh", name)
}
