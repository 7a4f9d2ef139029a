package yamlfile

import (
	"iter"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	// What the aliases of one file may add to it.
	maxAliasValues = 100_000
	maxAliasBytes  = MaxSize

	maxDepth = 100

	tooDeep = "lists and maps are nested too deeply"
)

// expand replaces the aliases and merge keys under roots by what they stand
// for, and checks every map's keys. Anchored values are shared, not copied.
func expand(roots []*yaml.Node) (err error) {
	e := expander{anchored: make(map[*yaml.Node]extent)}
	for i := 0; i < len(roots) && err == nil; i++ {
		roots[i], _, err = e.value(roots[i], 1)
	}
	return err
}

// extent is the size of a value with its aliases written out.
type extent struct {
	values, bytes, depth int
}

func (x *extent) add(y extent) {
	x.values += y.values
	x.bytes += y.bytes
	x.depth = max(x.depth, y.depth+1)
}

type expander struct {
	anchored map[*yaml.Node]extent // those that have been expanded
	added    extent                // by aliases so far
}

func (e *expander) value(n *yaml.Node, depth int) (*yaml.Node, extent, error) {
	if n.Kind == yaml.AliasNode {
		size, err := e.alias(n, depth)
		return n.Alias, size, err
	}
	if depth > maxDepth {
		return nil, extent{}, errorAt(n.Line, tooDeep)
	}
	size := extent{values: 1, bytes: len(n.Value)}
	for i, child := range n.Content {
		child, childSize, err := e.value(child, depth+1)
		if err != nil {
			return nil, extent{}, err
		}
		n.Content[i] = child
		size.add(childSize)
	}
	if n.Kind == yaml.MappingNode {
		if err := flatten(n); err != nil {
			return nil, extent{}, err
		}
	}
	if n.Anchor != "" {
		e.anchored[n] = size
	}
	return n, size, nil
}

// alias charges one use of an anchor against the file's allowance.
func (e *expander) alias(n *yaml.Node, depth int) (extent, error) {
	size, done := e.anchored[n.Alias]
	e.added.add(size)
	switch {
	case !done:
		return size, errorAt(n.Line, "an alias is inside the value that it refers to, or in another document; move it")
	case depth+size.depth > maxDepth:
		return size, errorAt(n.Line, tooDeep)
	case e.added.values > maxAliasValues, e.added.bytes > maxAliasBytes:
		return size, errorAt(n.Line, "aliases add more than %d values or %d MiB to the file; use fewer of them", maxAliasValues, maxAliasBytes>>20)
	}
	return size, nil
}

// flatten checks the keys of a map and applies its merge key ("<<"). The map's
// own keys win, then those of the earliest source.
func flatten(n *yaml.Node) error {
	var own, sources []*yaml.Node
	seen := make(map[string]int, len(n.Content)/2)
	for key, value := range pairs(n) {
		if err := checkKey(key); err != nil {
			return err
		}
		if first, ok := seen[key.Value]; ok {
			return errorAt(key.Line, "key %.64q is already set at line %d; keep only one", key.Value, first)
		}
		seen[key.Value] = key.Line
		switch {
		case key.ShortTag() != "!!merge":
			own = append(own, key, value)
		case value.Kind == yaml.SequenceNode:
			sources = value.Content
		default:
			sources = []*yaml.Node{value}
		}
	}
	for _, source := range sources {
		if source.Kind != yaml.MappingNode {
			return errorAt(source.Line, `"<<" can merge only maps, not %s`, describe(source))
		}
		for key, value := range pairs(source) {
			if _, ok := seen[key.Value]; !ok {
				seen[key.Value] = key.Line
				own = append(own, key, value)
			}
		}
	}
	n.Content = own
	return nil
}

func checkKey(key *yaml.Node) error {
	if key.Kind != yaml.ScalarNode {
		return errorAt(key.Line, "%s is used as a key; if it is meant as text, put it in quotes", describe(key))
	}
	// Text pasted from a web page is often indented with no-break spaces.
	// YAML reads them as part of the key, which moves the key up a level.
	if key.Style == 0 && strings.TrimSpace(key.Value) != key.Value {
		return errorAt(key.Line, OddSpace)
	}
	return nil
}

// pairs yields the keys and values of a map.
func pairs(n *yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, value *yaml.Node) bool) {
		for pair := range slices.Chunk(n.Content, 2) {
			if !yield(pair[0], pair[1]) {
				return
			}
		}
	}
}
