package state

import (
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/btree"
)

// forest is an ordered map that is cheap to copy. It has a tree for each kind of key, so
// that ten thousand units do not slow the search for a leader, or for tasks that are not there.
type forest struct {
	trees map[string]*btree.Map[string, entry]
	// own lists the kinds whose trees no copy shares. While there are none, trees itself is shared.
	own []string
}

func kindOf(key string) string {
	kind, _, _ := strings.Cut(key, "/")
	return kind
}

// copy counts as a write to f, and each later write to the copy as one to what they share.
func (f *forest) copy() *forest {
	f.own = nil
	return &forest{trees: f.trees}
}

func (f *forest) get(key string) (entry, bool) {
	if tree := f.trees[kindOf(key)]; tree != nil {
		return tree.Get(key)
	}
	return entry{}, false
}

// ascend yields the entries of one kind, from a key on.
func (f *forest) ascend(from string, yield func(string, entry) bool) {
	if tree := f.trees[kindOf(from)]; tree != nil {
		tree.Ascend(from, yield)
	}
}

// all yields every entry, index entries included.
func (f *forest) all(yield func(string, entry) bool) {
	more := true
	for _, kind := range slices.Sorted(maps.Keys(f.trees)) {
		f.trees[kind].Scan(func(key string, e entry) bool {
			more = more && yield(key, e)
			return more
		})
	}
}

func (f *forest) set(key string, e entry) { f.edit(kindOf(key)).Set(key, e) }
func (f *forest) delete(key string)       { f.edit(kindOf(key)).Delete(key) }

func (f *forest) edit(kind string) *btree.Map[string, entry] {
	if slices.Contains(f.own, kind) {
		return f.trees[kind]
	}
	if f.trees == nil {
		f.trees = map[string]*btree.Map[string, entry]{}
	} else if len(f.own) == 0 {
		f.trees = maps.Clone(f.trees)
	}
	tree := btree.NewMap[string, entry](8)
	if shared := f.trees[kind]; shared != nil {
		tree = shared.Copy()
	}
	f.trees[kind], f.own = tree, append(f.own, kind)
	return tree
}
