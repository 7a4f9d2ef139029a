package bundle

import (
	"slices"
	"strings"

	"github.com/reeve-project/reeve/internal/charm"
	"github.com/reeve-project/reeve/internal/constraints"
	"github.com/reeve-project/reeve/internal/network"
	"github.com/reeve-project/reeve/internal/storage"
)

// Model is what a bundle can say of a live one. Apart from applications, it leaves
// out all that is being removed.
type Model struct {
	DefaultBase  charm.Base
	Applications map[string]Deployed
	// Machines are those that can take units, without containers.
	Machines map[string]Host
	// Relations has both ends as "app:endpoint", and no peer relations.
	Relations [][2]string
}

// Deployed is an application in a model.
type Deployed struct {
	Dying bool
	Charm Charm
	Base  charm.Base
	// Units is by number, and empty for a subordinate.
	Units       []Unit
	Constraints constraints.Value
	Trust       bool
	// Options holds those that have been set, as canonical text.
	Options, Annotations map[string]string
	Bindings             network.Bindings
	Storage              map[string]storage.Directive
	Resources            map[string]Attached
	Exposed              map[string]Exposure
}

// Charm is one that is in a model, or is about to be.
type Charm struct {
	URL, SHA256 string
	// These three are set if it is from a store.
	Name, Channel string
	Revision      int
	// Meta is nil if it is not known, and then nothing is checked against it.
	Meta *charm.Meta
}

// Attached is what an application has as a resource. Revision is nil for an upload.
type Attached struct {
	SHA384   string
	Revision *int
}

// Unit is one in a model, and its machine or container.
type Unit struct{ Name, Machine string }

// Host is a machine in a model.
type Host struct {
	Base        charm.Base
	Constraints constraints.Value
	Annotations map[string]string
}

// valueOf returns what a charm sees of an option, if anything.
func (d Deployed) valueOf(name string, option charm.Option) *string {
	if value, set := d.Options[name]; set {
		return &value
	}
	return option.Default
}

// covers reports whether a bundle's relation, which may leave endpoints unnamed,
// can mean another.
func covers(pair, other [2]string) bool {
	fits := func(end, other string) bool { return end == other || strings.HasPrefix(other, end+":") }
	return fits(pair[0], other[0]) && fits(pair[1], other[1]) || fits(pair[0], other[1]) && fits(pair[1], other[0])
}

// relationSet holds relations by the two applications that they join.
type relationSet map[[2]string][][2]string

func newRelationSet(pairs ...[2]string) relationSet {
	s := relationSet{}
	for _, pair := range pairs {
		s.add(pair)
	}
	return s
}

func (s relationSet) add(pair [2]string) { s[joins(pair)] = append(s[joins(pair)], pair) }

// has reports whether pair can mean one of them.
func (s relationSet) has(pair [2]string) bool {
	return slices.ContainsFunc(s[joins(pair)], func(other [2]string) bool { return covers(pair, other) })
}

func joins(pair [2]string) [2]string {
	a, b := applicationOf(pair[0]), applicationOf(pair[1])
	return [2]string{min(a, b), max(a, b)}
}

func (e Exposure) equal(other Exposure) bool {
	return slices.Equal(e.CIDRs, other.CIDRs) && slices.Equal(e.Spaces, other.Spaces)
}

// meets reports whether a store has each part that a directive asks for.
func meets(has, asked storage.Directive) bool {
	return has.Count > 0 && (asked.Pool == "" || asked.Pool == has.Pool) &&
		(asked.Count == 0 || asked.Count == has.Count) && (asked.Size == 0 || asked.Size == has.Size)
}
