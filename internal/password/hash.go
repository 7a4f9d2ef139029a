// Package password stores the passwords that people choose under a slow hash,
// and checks them with bounded work.
package password

import (
	"crypto/rand"
	"crypto/subtle"
	"encoding/hex"
	"strings"

	"golang.org/x/crypto/argon2"
)

// scheme names Argon2id with 2 passes over 19 MiB. Other costs need another name.
const scheme = "argon2id-1:"

func slowHash(password string) string { return withSalt(rand.Text(), password) }

func withSalt(salt, password string) string {
	return scheme + salt + ":" + hex.EncodeToString(argon2.IDKey([]byte(password), []byte(salt), 2, 19<<10, 1, 32))
}

func isSlow(hash string) bool { return strings.HasPrefix(hash, scheme) }

func slowMatches(hash, password string) bool {
	salt, _, _ := strings.Cut(strings.TrimPrefix(hash, scheme), ":")
	return subtle.ConstantTimeCompare([]byte(hash), []byte(withSalt(salt, password))) == 1
}
