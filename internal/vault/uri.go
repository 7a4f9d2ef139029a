package vault

import (
	"crypto/rand"
	"encoding/base32"
	"strings"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
)

// Scheme begins a secret's URI.
const Scheme = "secret:"

const (
	letters = "abcdefghijklmnopqrstuvwxyz"
	digits  = "0123456789"
)

// NewID returns a random id, in the form of the xid that Juju's clients expect.
func NewID() string {
	var id [12]byte
	rand.Read(id[:])
	return strings.ToLower(base32.HexEncoding.WithPadding(base32.NoPadding).EncodeToString(id[:]))
}

// IsID reports whether text can be a secret's bare id.
func IsID(text string) bool { return len(text) == 20 && strings.Trim(text, letters+digits) == "" }

// ParseURI returns the id in "<id>", "secret:<id>" or "secret://<model>/<id>".
// The secrets of other models are not found.
func ParseURI(text, modelUUID string) (string, error) {
	model, id := modelUUID, strings.TrimPrefix(text, Scheme)
	if rest, qualified := strings.CutPrefix(text, Scheme+"//"); qualified {
		model, id, _ = strings.Cut(rest, "/")
	}
	if !IsID(id) {
		// The text stays out of the error: it may well be the secret itself.
		return "", invalid("that is not a secret's URI; write secret:<id>")
	}
	if model != modelUUID {
		return "", fault.New(errors.NotFound, "secret %s not found: it is of another model", id)
	}
	return id, nil
}

// NotFound is the error for a secret that does not exist. Charms know it by its
// last two words, which no other error about secrets may have.
func NotFound(idOrLabel string) error {
	return fault.New(errors.NotFound, "secret %.256q not found", idOrLabel)
}

// LabelTaken is the error for a label that stands for another secret.
func LabelTaken(label, id string) error {
	return fault.New(errors.AlreadyExists, "secret label %q already exists, on secret %s; choose another", label, id)
}

// Query is a unit's request for a secret's content.
type Query struct {
	// A Label alone finds the secret. With an ID, it becomes the unit's label for it.
	ID    string `json:"id,omitempty"`
	Label string `json:"label,omitempty"`
	// Both of these ask for the latest revision. Refresh also tracks it from now on.
	Peek    bool `json:"peek,omitempty"`
	Refresh bool `json:"refresh,omitempty"`
}
