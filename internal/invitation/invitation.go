// Package invitation is how a new user chooses a password, in Juju's formats. The
// user does not yet know the controller's CA, so each end proves itself by sealing
// its message with the key in the token.
package invitation

import (
	"crypto/rand"
	"encoding/asn1"
	"encoding/base64"
	"encoding/json"
	"strings"

	"github.com/juju/errors"
	"golang.org/x/crypto/nacl/secretbox"

	"github.com/reeve-project/reeve/internal/fault"
)

const (
	keySize   = 32
	nonceSize = 24
)

// Token is what a superuser hands to the user.
type Token struct {
	User       string
	Addresses  []string
	Key        []byte
	Controller string
}

// Encode returns the token as one word.
func (t Token) Encode() (string, error) {
	data, err := asn1.Marshal(t)
	return base64.URLEncoding.EncodeToString(append(data, make([]byte, (3-len(data)%3)%3)...)), err
}

// Parse undoes Encode.
func Parse(text string) (t Token, _ error) {
	data, err := base64.RawURLEncoding.DecodeString(strings.TrimRight(strings.TrimSpace(text), "="))
	if err == nil {
		_, err = asn1.Unmarshal(data, &t)
	}
	if err != nil || len(t.Key) != keySize || len(t.Addresses) == 0 {
		return t, fault.New(errors.NotValid, "that is not a whole token; copy all that `reeve add-user` printed after \"register\"")
	}
	return t, nil
}

// Envelope is the body of the request to /register, and of its answer.
type Envelope struct {
	// UserTag is only in the request.
	UserTag string `json:"user,omitempty"`
	Nonce   []byte `json:"nonce"`
	Sealed  []byte `json:"cipher-text"`
}

// Request is what the user seals.
type Request struct {
	Password string `json:"password"`
}

// Welcome is what the controller seals.
type Welcome struct {
	CACert         string `json:"ca-cert"`
	ControllerUUID string `json:"controller-uuid"`
}

// Seal wraps a message.
func Seal[M Request | Welcome](key []byte, message M) Envelope {
	text, _ := json.Marshal(message) // It holds only strings.
	var nonce [nonceSize]byte
	rand.Read(nonce[:])
	return Envelope{Nonce: nonce[:], Sealed: secretbox.Seal(nil, text, &nonce, (*[keySize]byte)(key))}
}

// Open reports whether e was sealed with key.
func Open[M Request | Welcome](key []byte, e Envelope) (message M, ok bool) {
	if len(key) != keySize || len(e.Nonce) != nonceSize {
		return message, false
	}
	text, ok := secretbox.Open(nil, e.Sealed, (*[nonceSize]byte)(e.Nonce), (*[keySize]byte)(key))
	ok = ok && json.Unmarshal(text, &message) == nil
	return message, ok
}
