// Package modelconfig knows a model's settings: their names, types, defaults
// and valid values.
package modelconfig

import (
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/charm"
	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/harvest"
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

// DefaultBase is that of a machine for which none is named.
func (c Config) DefaultBase() charm.Base {
	if base, err := charm.ParseBase(c.Get("default-base")); err == nil {
		return base
	}
	return charm.Base{Name: "ubuntu", Channel: "22.04"}
}

// RetryHooks reports whether failed hooks are retried unasked.
func (c Config) RetryHooks() bool { return c.Get("automatically-retry-hooks") == "true" }

// UpdateStatusInterval is the usual time between update-status hooks.
func (c Config) UpdateStatusInterval() time.Duration {
	return c.duration("update-status-hook-interval")
}

// LeadershipGrace is how long a leader's agent may be silent.
func (c Config) LeadershipGrace() time.Duration { return c.duration("leadership-grace") }

// HarvestModeKey is the name of the setting that HarvestMode reads.
const HarvestModeKey = "provisioner-harvest-mode"

// HarvestMode decides the fate of the model's instances.
func (c Config) HarvestMode() harvest.Mode { return harvest.Mode(c.Get(HarvestModeKey)) }

// ProvisionWorkers bounds the model's concurrent cloud calls.
func (c Config) ProvisionWorkers() int {
	n, _ := strconv.Atoi(c.Get("num-provision-workers")) // Checked when it was set.
	return n
}

// ProvisioningTimeout is how long one attempt may take to start an instance and
// have its agent enrol.
func (c Config) ProvisioningTimeout() time.Duration { return c.duration("provisioning-timeout") }

func (c Config) duration(name string) time.Duration {
	d, _ := ParseDuration(c.Get(name)) // Checked when it was set.
	return d
}

// ParseDuration reads a time of a second or more, as 1800 or as 30m.
func ParseDuration(text string) (time.Duration, error) {
	if _, err := strconv.ParseUint(text, 10, 64); err == nil {
		text += "s"
	}
	d, err := time.ParseDuration(text)
	if err != nil || d < time.Second {
		return 0, errors.New("use a duration of 1s or more, such as 30s or 5m, or a number of seconds")
	}
	return d, nil
}
