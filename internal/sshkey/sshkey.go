// Package sshkey reads SSH public keys, as authorized_keys lists them.
package sshkey

import (
	"strings"

	"github.com/juju/errors"
	"golang.org/x/crypto/ssh"

	"github.com/reeve-project/reeve/internal/fault"
)

// User is the login on every machine.
const User = "ubuntu"

// Key is one line of authorized_keys.
type Key struct {
	Line    string
	Comment string
	Public  ssh.PublicKey
}

// ParseAll reads a key from each line that is not blank or a comment. Its error
// quotes nothing, since a private key may have been given by mistake.
func ParseAll(text string) ([]Key, error) {
	var keys []Key
	for n, line := range strings.Split(text, "\n") {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		public, comment, _, _, err := ssh.ParseAuthorizedKey([]byte(line))
		if err != nil || strings.ContainsAny(line, "\r\x00") {
			return nil, fault.New(errors.NotValid, "line %d is not an SSH public key; give the text of a file such as ~/.ssh/id_ed25519.pub", n+1)
		}
		keys = append(keys, Key{line, comment, public})
	}
	return keys, nil
}

// Join returns the text that ParseAll reads.
func Join(keys []Key) string {
	lines := make([]string, len(keys))
	for i, key := range keys {
		lines[i] = key.Line
	}
	return strings.Join(lines, "\n")
}

// Fingerprint is in the form that Juju shows: MD5, in hex with colons.
func (k Key) Fingerprint() string { return ssh.FingerprintLegacyMD5(k.Public) }

// Is reports whether name is the key's comment, a fingerprint of it, or the key.
func (k Key) Is(name string) bool {
	if keys, _ := ParseAll(name); len(keys) == 1 {
		name = keys[0].Fingerprint()
	}
	return name != "" && (name == k.Comment || strings.TrimPrefix(name, "MD5:") == k.Fingerprint() || name == ssh.FingerprintSHA256(k.Public))
}

// mark ends the comment of each key that Reeve has put on a machine.
const mark = " (managed by Reeve)"

// Managed returns the key's line for a machine's authorized_keys.
func (k Key) Managed() string { return k.Line + mark }

// IsManaged reports whether a line came from Managed, and so is Reeve's to remove.
func IsManaged(line string) bool { return strings.HasSuffix(strings.TrimSpace(line), mark) }

// Bare returns a key with no options or comment, as "ssh-ed25519 AAAA…".
func Bare(key ssh.PublicKey) string { return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key))) }
