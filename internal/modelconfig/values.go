package modelconfig

import (
	"strconv"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/charm"
	"github.com/reeve-project/reeve/internal/harvest"
	"github.com/reeve-project/reeve/internal/storage"
)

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

// ContainerWorkers bounds the containers that each host starts at once.
func (c Config) ContainerWorkers() int {
	n, _ := strconv.Atoi(c.Get("num-container-provision-workers")) // Checked when it was set.
	return n
}

// EgressSubnets returns the networks that the units' traffic is said to come
// from, if the operator has named any.
func (c Config) EgressSubnets() []string {
	prefixes, _ := parseCIDRs(c.Get("egress-subnets")) // Checked when it was set.
	var subnets []string
	for _, prefix := range prefixes {
		subnets = append(subnets, prefix.String())
	}
	return subnets
}

// StatusHistoryLimits bound the age of a past status, and the bytes of all that are kept.
func (c Config) StatusHistoryLimits() (maxAge time.Duration, maxSize int64) {
	return c.duration("max-status-history-age"), c.size("max-status-history-size")
}

// ActionResultsAge is how long a finished operation is kept.
func (c Config) ActionResultsAge() time.Duration { return c.duration("max-action-results-age") }

// ActionResultsSize bounds all that are kept, in bytes.
func (c Config) ActionResultsSize() int64 { return c.size("max-action-results-size") }

func (c Config) size(name string) int64 {
	mib, _ := storage.ParseSize(c.Get(name)) // Checked when it was set.
	return int64(mib) << 20
}
