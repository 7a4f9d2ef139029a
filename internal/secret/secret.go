// Package secret makes random credentials, checks them against stored hashes, and
// encrypts with them. Charms' secrets are in package vault.
package secret

import (
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
)

// New returns a credential of 128 random bits, as letters and digits.
func New() string { return rand.Text() }

// Hash returns the form in which a credential from New is stored. A fast hash
// is safe only because such a credential cannot be guessed; package password
// has the slow one.
func Hash(credential string) string {
	sum := sha256.Sum256([]byte(credential))
	return "sha256:" + hex.EncodeToString(sum[:])
}

// Matches reports whether hash was made from credential.
func Matches(hash, credential string) bool {
	return subtle.ConstantTimeCompare([]byte(hash), []byte(Hash(credential))) == 1
}
