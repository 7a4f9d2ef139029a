package hook

import (
	"maps"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
)

// The limits on a unit's own state. All but the number of keys are Juju's.
const (
	maxStateKey   = 256
	maxStateValue = 64 << 10
	maxStateSize  = 2 << 20
	maxStateKeys  = 10_000
)

// State is what a charm has the controller keep for one unit. Unlike a bag, it
// can hold an empty value. It is never changed in place.
type State map[string]string

// StateChanges is a hook's buffered changes to its unit's own state. A nil value
// deletes its key.
type StateChanges map[string]*string

// With returns s with changes made. The result is never nil.
func (s State) With(changes StateChanges) State {
	next := make(State, len(s)+len(changes))
	maps.Copy(next, s)
	for key, value := range changes {
		if value == nil {
			delete(next, key)
		} else {
			next[key] = *value
		}
	}
	return next
}

// CheckSize refuses state that is past a limit.
func (s State) CheckSize() error {
	refuse := func(format string, args ...any) error { return fault.New(errors.QuotaLimitExceeded, format, args...) }
	for key, value := range s {
		if len(key) > maxStateKey {
			return refuse("the key %.40q has %d bytes, past the limit of %d; shorten it", key, len(key), maxStateKey)
		}
		if len(value) > maxStateValue {
			return refuse("the value of %q has %d bytes, past the limit of %d KiB; store less", key, len(value), maxStateValue>>10)
		}
	}
	if len(s) > maxStateKeys {
		return refuse("the unit's state would have %d keys, past the limit of %d; delete some", len(s), maxStateKeys)
	}
	if size := Settings(s).Size(); size > maxStateSize {
		return refuse("the unit's state would hold %d bytes, past the limit of %d MiB; store less", size, maxStateSize>>20)
	}
	return nil
}
