package hook

import (
	"maps"
	"net/netip"
	"strings"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
)

// maxSettingsSize bounds the keys and values of one bag, or of the leader's
// settings.
const maxSettingsSize = 1 << 20

// Settings is a bag's content. It is never changed in place.
type Settings map[string]string

// With returns s with changes made. An empty value deletes its key.
func (s Settings) With(changes Settings) Settings {
	next := make(Settings, len(s)+len(changes))
	maps.Copy(next, s)
	for key, value := range changes {
		if next[key] = value; value == "" {
			delete(next, key)
		}
	}
	return next
}

// Size counts the bytes in the keys and values.
func (s Settings) Size() int {
	size := 0
	for key, value := range s {
		size += len(key) + len(value)
	}
	return size
}

// CheckSize refuses settings that are past the limit.
func (s Settings) CheckSize() error {
	if size := s.Size(); size > maxSettingsSize {
		return fault.New(errors.QuotaLimitExceeded, "the settings would hold %d bytes, past the limit of %d MiB; store less", size, maxSettingsSize>>20)
	}
	return nil
}

// EgressSubnets returns the networks that a unit's traffic comes from: the model's
// if it names any, or else the unit's own address.
func EgressSubnets(address string, ofModel []string) []string {
	// A host that the operator added may be known only by its name.
	if ip, err := netip.ParseAddr(address); err == nil && len(ofModel) == 0 {
		return []string{netip.PrefixFrom(ip, ip.BitLen()).String()}
	}
	return append([]string{}, ofModel...)
}

// InitialSettings is what a unit's bag holds as the unit enters a relation.
func InitialSettings(address string, modelEgress []string) Settings {
	egress := strings.Join(EgressSubnets(address, modelEgress), ",")
	return Settings{}.With(Settings{"ingress-address": address, "private-address": address, "egress-subnets": egress})
}

// Bag is what one unit or application has told a relation.
type Bag struct {
	// Owner is the name of a unit or an application.
	Owner string `json:"owner"`
	// InScope is set while a unit is in the relation. Its bag outlasts that.
	InScope bool `json:"in-scope,omitempty"`
	// Container is set in a relation of that scope: it is the unit's principal, or itself.
	Container string `json:"container,omitempty"`
	// Version is positive, and changes whenever Settings does.
	Version  int64    `json:"version"`
	Settings Settings `json:"settings,omitempty"`
}
