package bundle

import (
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/juju/errors"
	"go.yaml.in/yaml/v3"

	"github.com/reeve-project/reeve/internal/charm"
	"github.com/reeve-project/reeve/internal/yamlfile"
)

// field is a key and its value, or an item of a list. Its place is the key's,
// since the value may come from an anchor far away.
type field struct {
	Pos
	key    string
	node   *yaml.Node
	faults *Faults
}

func (f field) fault(format string, args ...any) { f.faults.Add(f.Pos, format, args...) }

func (f field) null() bool { return f.node.Kind == yaml.ScalarNode && f.node.ShortTag() == "!!null" }

// empty holds for nothing, {} and [].
func (f field) empty() bool {
	return f.null() || f.node.Kind != yaml.ScalarNode && len(f.node.Content) == 0
}

// entries yields those of a map.
func (f field) entries() iter.Seq[field] {
	return func(yield func(field) bool) {
		if yamlfile.IsSpoiltMap(f.node) {
			f.faults.Add(Pos{f.File, f.node.Line}, yamlfile.OddSpace)
			return
		} else if f.node.Kind != yaml.MappingNode && !f.empty() {
			f.fault(`%.64q must be a map of "key: value" lines`, f.key)
			return
		}
		for pair := range slices.Chunk(f.node.Content, 2) {
			if !yield(field{Pos{f.File, pair[0].Line}, pair[0].Value, pair[1], f.faults}) {
				return
			}
		}
	}
}

// items returns those of a list. A single value passes for a list of one.
func (f field) items() (items []field) {
	switch {
	case f.empty():
	case f.node.Kind == yaml.ScalarNode:
		items = append(items, f)
	case f.node.Kind == yaml.SequenceNode:
		for _, n := range f.node.Content {
			items = append(items, field{Pos{f.File, n.Line}, f.key, n, f.faults})
		}
	default:
		f.fault(`%.64q must be a list of "- item" lines`, f.key)
	}
	return items
}

// text returns a single value as it was typed.
func (f field) text() (string, bool) {
	var text yamlfile.Text
	if err := text.UnmarshalYAML(f.node); err != nil {
		_, cause := yamlfile.Locate(err)
		f.fault("in %.64q, %s", f.key, cause)
		return "", false
	}
	return text.Value, true
}

// unknown reports a key that is not among some words.
func (f field) unknown(of, words string) {
	known := strings.Fields(words)
	f.fault("%s has no key %.64q; %s", of, f.key, remedy(f.key, known, "check its indentation, or use one of "+strings.Join(known, ", ")))
}

func (f field) unsupported(what string) {
	if !f.empty() {
		f.fault("%s are not supported; remove %q", what, f.key)
	}
}

// scalar parses a single value. It is not given if it is null or at fault.
func scalar[T any](f field, parse func(string) (T, error)) At[T] {
	text, ok := f.text()
	if !ok || f.null() {
		return At[T]{}
	}
	value, err := parse(strings.TrimSpace(text))
	if err != nil {
		f.fault("%.64s: %v", f.key, err)
		return At[T]{}
	}
	return At[T]{value, f.Pos}
}

// scalars returns scalar for one parser.
func scalars[T any](parse func(string) (T, error)) func(field) At[T] {
	return func(f field) At[T] { return scalar(f, parse) }
}

// merge lays a map over another by key. An empty map clears it, and an entry that
// read does not give is dropped.
func merge[T any](f field, into *map[string]At[T], read func(field) At[T]) {
	if f.empty() || *into == nil {
		*into = map[string]At[T]{}
	}
	for entry := range f.entries() {
		if value := read(entry); value.Given() {
			(*into)[entry.key] = value
		} else {
			delete(*into, entry.key)
		}
	}
}

func parseText(text string) (string, error) { return text, nil }

func parseBool(text string) (bool, error) {
	canonical, err := charm.Option{Type: "boolean"}.Parse(text)
	return canonical == "true", err
}

func parseCount(text string) (int, error) {
	canonical, err := charm.Option{Type: "int"}.Parse(text)
	if err != nil {
		return 0, err
	}
	n, err := strconv.ParseUint(canonical, 10, 31)
	if err != nil {
		return 0, errors.Errorf("%s is out of range; write 0 or more", canonical)
	}
	return int(n), nil
}

func parseSeries(text string) (charm.Base, error) {
	base, ok := charm.BaseOfSeries(strings.ToLower(text))
	if !ok {
		return base, errors.Errorf("%.64q is not a known series; write one such as jammy, or give a base such as ubuntu@22.04", text)
	}
	return base, nil
}

// bases reads the two keys that can name a base in one map.
type bases struct{ first At[charm.Base] }

func (b *bases) read(f field) At[charm.Base] {
	parse := charm.ParseBase
	if f.key == "series" {
		parse = parseSeries
	}
	if base := scalar(f, parse); !b.first.Given() {
		b.first = base
	} else if base.Given() && base.Value != b.first.Value {
		f.fault("%s means %s, but line %d says %s; keep only one", f.key, base.Value, b.first.Line, b.first.Value)
	}
	return b.first
}
