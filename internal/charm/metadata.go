package charm

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/yamlfile"
)

// metadata is the part of metadata.yaml that Reeve acts on.
type metadata struct {
	Name        string
	Summary     string
	Subordinate bool
	Series      []string

	Provides map[string]endpointSpec
	Requires map[string]endpointSpec
	Peers    map[string]endpointSpec
	// Only the keys count.
	ExtraBindings map[string]any `yaml:"extra-bindings"`

	// The marks of a Kubernetes charm.
	Containers map[string]any
	Deployment map[string]any
}

type endpointSpec struct {
	Interface string
	Scope     string
	Limit     int
	Optional  bool
}

// UnmarshalText reads the short form, which is the interface alone.
func (s *endpointSpec) UnmarshalText(text []byte) error {
	s.Interface = string(text)
	return nil
}

func parseMetadata(meta *Meta, data []byte) error {
	var m metadata
	err := yamlfile.Decode(data, &m)
	switch {
	case err != nil:
		return err
	case m.Name == "":
		return errors.New(`the charm has no name; add a line such as "name: my-charm"`)
	case !isCharmName(m.Name):
		return errors.Errorf("name %.64q is not valid; use up to %d lower-case letters, digits and single hyphens, with a letter first and in every part", m.Name, maxNameLength)
	}
	meta.Name = m.Name
	meta.Summary = strings.TrimSpace(m.Summary)
	meta.Subordinate = m.Subordinate
	meta.Kubernetes = len(m.Containers) > 0 || len(m.Deployment) > 0 || slices.Contains(m.Series, "kubernetes")
	if meta.Endpoints, err = m.endpoints(); err != nil {
		return err
	}
	meta.ExtraBindings = slices.Sorted(maps.Keys(m.ExtraBindings))
	for _, name := range meta.ExtraBindings {
		if !isEndpointName(name) {
			return errors.Errorf("extra binding %.64q %s", name, badEndpointName)
		}
		if _, ok := meta.Endpoint(name); ok {
			return errors.Errorf("%q is both an endpoint and an extra binding; remove it from extra-bindings", name)
		}
	}
	if len(meta.Bases) > 0 {
		return nil
	}
	for _, series := range m.Series {
		if base, ok := BaseOfSeries(series); ok {
			meta.addBase(base)
		}
	}
	// No bases would mean that any will do, which is not what the charm says.
	if len(m.Series) > 0 && len(meta.Bases) == 0 && !meta.Kubernetes {
		return errors.Errorf("series %.64q is not known; name one such as noble, or list the charm's bases in %s", m.Series[0], manifestFile)
	}
	return nil
}

func (m metadata) endpoints() ([]Endpoint, error) {
	byName := make(map[string]Endpoint)
	for _, section := range []struct {
		role  Role
		specs map[string]endpointSpec
	}{{Provider, m.Provides}, {Requirer, m.Requires}, {Peer, m.Peers}} {
		for _, name := range slices.Sorted(maps.Keys(section.specs)) {
			if other, ok := byName[name]; ok {
				return nil, errors.Errorf("endpoint %q is both a %s and a %s; rename one", name, other.Role, section.role)
			}
			spec := section.specs[name]
			ep := Endpoint{
				Name:      name,
				Role:      section.role,
				Interface: spec.Interface,
				Scope:     cmp.Or(spec.Scope, ScopeGlobal),
				Limit:     spec.Limit,
				Optional:  spec.Optional,
			}
			if err := m.checkEndpoint(ep); err != nil {
				return nil, errors.Errorf("endpoint %.64q %v", name, err)
			}
			byName[name] = ep
		}
	}
	// Many subordinates call their link to the principal juju-info. A name
	// must stand for one endpoint, so theirs takes the implicit one's place.
	if _, ok := byName[InfoEndpoint]; !ok {
		byName[InfoEndpoint] = Endpoint{Name: InfoEndpoint, Role: Provider, Interface: InfoEndpoint, Scope: ScopeGlobal}
	}
	endpoints := slices.SortedFunc(maps.Values(byName), func(a, b Endpoint) int { return cmp.Compare(a.Name, b.Name) })
	if m.Subordinate && !slices.ContainsFunc(endpoints, canJoinPrincipal) {
		return nil, errors.New(`a subordinate charm has no way to join a principal; give an endpoint under "requires" the line "scope: container"`)
	}
	return endpoints, nil
}

func canJoinPrincipal(ep Endpoint) bool {
	return ep.Role == Requirer && ep.Scope == ScopeContainer
}

func (m metadata) checkEndpoint(ep Endpoint) error {
	mayUseReserved := strings.HasPrefix(m.Name, "juju-") || m.Subordinate && canJoinPrincipal(ep)
	switch {
	case !isEndpointName(ep.Name):
		return errors.New(badEndpointName)
	case isReserved(ep.Name) && !mayUseReserved:
		return errors.New(`has a reserved name; choose one that is not "juju" and does not start with "juju-"`)
	case ep.Interface == "":
		return errors.New(`has no interface; add "interface: <name>" below it`)
	case !isWord(ep.Interface):
		return errors.Errorf("has interface %.64q, which is not valid; use one word of up to %d characters", ep.Interface, maxNameLength)
	case ep.Scope != ScopeGlobal && ep.Scope != ScopeContainer:
		return errors.Errorf("has unknown scope %.64q; use %s or %s", ep.Scope, ScopeGlobal, ScopeContainer)
	case ep.Limit < 0:
		return errors.New("has a negative limit; give 1 or more, or leave the limit out")
	}
	return nil
}

const badEndpointName = "has a name that is not valid; start with a lower-case letter, and go on with those, digits and single hyphens or underscores"
