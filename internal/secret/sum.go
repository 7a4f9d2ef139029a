package secret

import (
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
)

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
