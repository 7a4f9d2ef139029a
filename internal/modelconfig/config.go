// Package modelconfig knows a model's settings: their names, types, defaults
// and valid values.
package modelconfig

import (
	"maps"
	"slices"
	"strconv"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
)

const (
	maxKeys      = 256
	maxValueSize = 64 << 10
)

// Config holds the settings that differ from the defaults, as checked text.
// It is never changed in place.
type Config map[string]string

// With returns c with some keys set and others back at their defaults.
// Keys that Reeve does not know are kept as they are.
func (c Config) With(set map[string]string, unset ...string) (Config, error) {
	next := Config{}
	maps.Copy(next, c)
	for _, name := range unset {
		if _, isSet := next[name]; !isSet && !Known(name) {
			return nil, fault.New(errors.NotFound, "there is no model setting %q; `reeve model-config` lists them", name)
		}
		delete(next, name)
	}
	for _, name := range slices.Sorted(maps.Keys(set)) {
		value, err := check(name, set[name])
		if err != nil {
			return nil, err
		}
		next[name] = value
	}
	if len(next) > maxKeys {
		return nil, fault.New(errors.QuotaLimitExceeded, "a model can have at most %d settings; reset some", maxKeys)
	}
	return next, nil
}

func check(name, value string) (string, error) {
	if name == "" || len(name) > 255 || len(value) > maxValueSize {
		return "", fault.New(errors.NotValid, "cannot set %.60q: a key has 1 to 255 bytes, and a value at most %d KiB", name, maxValueSize>>10)
	}
	if slices.Contains([]string{"name", "uuid", "type", "agent-version"}, name) {
		return "", fault.New(errors.NotValid, "cannot set %s: it is fixed when the model is made", name)
	}
	k, ok := lookup(name)
	if !ok {
		return value, nil
	}
	canonical, err := k.kind.parse(value)
	if err != nil && (k.kind == cloudConfig || k.kind == sshKeys || k.kind == storeURL) { // The text may be a secret.
		return "", fault.New(errors.NotValid, "cannot set %s: %v", name, err)
	} else if err != nil {
		return "", fault.New(errors.NotValid, "cannot set %s to %.60q: %v", name, value, err)
	}
	if k.inert && canonical != k.def {
		return "", fault.New(errors.NotSupported, "setting %s is not supported; leave it at %q", name, k.def)
	}
	return canonical, nil
}

// Known reports whether Reeve knows a key.
func Known(name string) bool {
	_, ok := lookup(name)
	return ok
}

// Get returns a setting as text.
func (c Config) Get(name string) string {
	if value, ok := c[name]; ok {
		return value
	}
	k, _ := lookup(name)
	return k.def
}

// Values returns every setting, as a string, a bool or an int.
func (c Config) Values() map[string]any {
	values := map[string]any{}
	for name, value := range c {
		values[name] = value
	}
	for _, k := range keys {
		text := c.Get(k.name)
		switch k.kind {
		case boolean:
			values[k.name] = text == "true"
		case count:
			values[k.name], _ = strconv.Atoi(text)
		default:
			values[k.name] = text
		}
	}
	return values
}

// ForAgents returns the settings that machine agents act on.
func (c Config) ForAgents() Config {
	subset := Config{}
	for _, k := range keys {
		if value, ok := c[k.name]; ok && k.agents {
			subset[k.name] = value
		}
	}
	return subset
}
