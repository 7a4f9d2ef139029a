// Package charm reads, packs and unpacks charms.
//
// A charm travels as a zip archive. [Pack] makes one from a folder,
// [ReadArchive] checks one and describes it as a [Meta], and [Unpack] writes
// one into a unit's folder. All three apply the same rules and limits, so an
// archive that the controller accepted never fails an agent's checks.
//
// A fault in a charm is reported in one line that satisfies
// errors.Is(err, errors.NotValid).
package charm

import (
	"slices"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
)

// MaxArchiveSize is the size in bytes of the largest charm archive.
const MaxArchiveSize = 1 << 30

// Meta describes a charm. It is stored and sent by its JSON names.
type Meta struct {
	Name        string `json:"name"`
	Summary     string `json:"summary,omitempty"`
	Subordinate bool   `json:"subordinate,omitempty"`
	// Endpoints are sorted by name, and no name repeats. They include the
	// implicit InfoEndpoint, unless the charm declares one of that name.
	Endpoints []Endpoint `json:"endpoints,omitempty"`
	// ExtraBindings can be bound to spaces, as endpoints can, but take no relations.
	ExtraBindings []string          `json:"extra-bindings,omitempty"`
	Options       map[string]Option `json:"options,omitempty"`
	// Bases are in the charm's order of preference. A charm may name none.
	Bases     []Base              `json:"bases,omitempty"`
	Revision  int                 `json:"revision,omitempty"`
	Version   string              `json:"version,omitempty"`
	Actions   map[string]Action   `json:"actions,omitempty"`
	Storage   map[string]Store    `json:"storage,omitempty"`
	Resources map[string]Resource `json:"resources,omitempty"`
	// These two are what the charm needs of its model.
	Assumes        Assumption `json:"assumes,omitzero"`
	MinJujuVersion string     `json:"min-juju-version,omitempty"`
	// Kubernetes is set for a charm that cannot run on a machine.
	Kubernetes bool `json:"kubernetes,omitempty"`
	// Warnings are for whoever has just read the charm, and are not stored.
	Warnings []string `json:"-"`
}

// Endpoint returns the endpoint of that name.
func (m Meta) Endpoint(name string) (Endpoint, bool) {
	for _, ep := range m.Endpoints {
		if ep.Name == name {
			return ep, true
		}
	}
	return Endpoint{}, false
}

// Role is the part that an endpoint plays in a relation.
type Role string

// The roles, for the provides, requires and peers sections of metadata.yaml.
const (
	Provider Role = "provider"
	Requirer Role = "requirer"
	Peer     Role = "peer"
)

// The scopes of an endpoint.
const (
	// ScopeGlobal lets a unit see every unit of the other side.
	ScopeGlobal = "global"
	// ScopeContainer pairs a principal unit with its own subordinate.
	ScopeContainer = "container"
)

// InfoEndpoint is the name and the interface of the endpoint that a charm
// provides without declaring it.
const InfoEndpoint = "juju-info"

// Endpoint is a point at which a charm can be related.
type Endpoint struct {
	Name      string `json:"name"`
	Role      Role   `json:"role"`
	Interface string `json:"interface"`
	Scope     string `json:"scope"`
	// Limit is the most relations that the endpoint takes; 0 means any number.
	Limit    int  `json:"limit,omitempty"`
	Optional bool `json:"optional,omitempty"`
}

// invalidf returns a NotValid error with exactly the given text.
func invalidf(format string, args ...any) error {
	return fault.New(errors.NotValid, format, args...)
}

// Bindable lists in order the names that can be bound to a space: the endpoints
// and the extra bindings.
func (m Meta) Bindable() []string {
	names := slices.Clone(m.ExtraBindings)
	for _, ep := range m.Endpoints {
		names = append(names, ep.Name)
	}
	slices.Sort(names)
	return names
}
