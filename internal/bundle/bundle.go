// Package bundle reads bundles and their overlays, plans what a model lacks of
// one, and writes and compares models as bundles.
//
// It does no I/O. [Read] and [Plan] go on past a fault, and leave out what it
// concerns, so that one run finds all that is wrong.
package bundle

import (
	"iter"
	"maps"
	"net/netip"
	"path/filepath"
	"slices"

	"github.com/reeve-project/reeve/internal/charm"
	"github.com/reeve-project/reeve/internal/constraints"
	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/storage"
)

// What a bundle may hold, once its overlays have been applied.
const (
	maxApplications = 1000
	maxUnits        = 10_000
	maxRelations    = 10_000

	// maxOverlays bounds the work of reading, since each file has its own allowance for aliases.
	maxOverlays = 32

	// maxIncluded bounds in bytes what includes add to a bundle.
	maxIncluded = 4 << 20
)

// Bundle is one with its overlays applied.
type Bundle struct {
	DefaultBase  At[charm.Base]
	Applications map[string]*Application
	// Machines is by numbers that mean nothing outside the bundle.
	Machines  map[string]*Machine
	Relations []At[[2]string]
}

// Application is what a bundle asks of one.
type Application struct {
	Pos
	Name string

	Charm    At[Source]
	Channel  At[string]
	Revision At[int]
	Base     At[charm.Base]

	NumUnits    At[int]
	To          []At[Placement]
	Constraints At[constraints.Value]
	Expose      At[bool]
	Trust       At[bool]

	// Options are as they were typed.
	Options, Annotations, Bindings map[string]At[string]
	Storage                        map[string]At[storage.Directive]
	Resources                      map[string]At[Resource]
	Exposed                        map[string]At[Exposure]
}

// Machine is what a bundle asks of one.
type Machine struct {
	Pos
	Base        At[charm.Base]
	Constraints At[constraints.Value]
	Annotations map[string]At[string]
}

// Resource is the file at Path or, without one, a store's revision.
type Resource struct {
	Path     string
	Revision int
}

// Exposure says who may reach an endpoint.
type Exposure struct {
	CIDRs  []netip.Prefix `yaml:"expose-to-cidrs,omitempty"`
	Spaces []string       `yaml:"expose-to-spaces,omitempty"`
}

// At is a value and where it was written. The zero At was not given.
type At[T any] struct {
	Value T
	Pos
}

// Pos is a place in a file. Line is 0 for the file as a whole.
type Pos struct {
	File string
	Line int
}

// Given reports whether there is such a place.
func (p Pos) Given() bool { return p != Pos{} }

// resolve returns what a path means in the file that names it.
func (p Pos) resolve(path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(filepath.Dir(p.File), path)
}

// Sorted lists the applications by name.
func (b *Bundle) Sorted() []*Application {
	var all []*Application
	for _, app := range sorted(b.Applications) {
		all = append(all, app)
	}
	return all
}

// BaseOf returns the base that a bundle names for an application, if it does.
func (b *Bundle) BaseOf(app *Application) At[charm.Base] {
	switch {
	case app.Base.Given():
		return app.Base
	case app.Charm.Value.Base != charm.Base{}:
		return At[charm.Base]{app.Charm.Value.Base, app.Charm.Pos}
	}
	return b.DefaultBase
}

// sorted yields a map's entries in the order that people expect of their keys.
func sorted[V any](m map[string]V) iter.Seq2[string, V] {
	return func(yield func(string, V) bool) {
		for _, key := range slices.SortedFunc(maps.Keys(m), names.Compare) {
			if !yield(key, m[key]) {
				return
			}
		}
	}
}

// values drops the places from a map.
func values[T any](m map[string]At[T]) map[string]T {
	plain := make(map[string]T, len(m))
	for key, at := range m {
		plain[key] = at.Value
	}
	return plain
}
