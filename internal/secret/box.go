package secret

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"

	"github.com/juju/errors"
)

// Box encrypts what must be read again. It is a key from New.
type Box string

// Seal encrypts text for one place, which Open must name too.
func (b Box) Seal(place string, text []byte) ([]byte, error) {
	aead, err := b.cipher()
	if err != nil {
		return nil, err
	}
	return aead.Seal(nil, nil, text, []byte(place)), nil
}

// Open undoes Seal.
func (b Box) Open(place string, sealed []byte) ([]byte, error) {
	aead, err := b.cipher()
	if err != nil {
		return nil, err
	}
	text, err := aead.Open(nil, nil, sealed, []byte(place))
	if err != nil {
		return nil, errors.New("it was not encrypted with this controller's key")
	}
	return text, nil
}

func (b Box) cipher() (cipher.AEAD, error) {
	if b == "" {
		return nil, errors.New("the controller has no key for secrets")
	}
	key, err := hkdf.Key(sha256.New, []byte(b), nil, "reeve seal 1", 32)
	if err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}

// Sum returns a checksum of text for one place. Without the key nobody can
// compute it, so it cannot be used to test a guess at the text.
func (b Box) Sum(place string, text []byte) (string, error) {
	key, err := hkdf.Key(sha256.New, []byte(b), nil, "reeve sum 1 "+place, sha256.Size)
	if err != nil {
		return "", err
	}
	mac := hmac.New(sha256.New, key)
	mac.Write(text)
	return hex.EncodeToString(mac.Sum(nil)), nil
}
