// Package constraints reads, merges and prints what an operator asks of a
// machine's hardware, in Juju's text and JSON forms.
package constraints

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
)

// The keys that code names.
const (
	AllocatePublicIP = "allocate-public-ip"
	Arch             = "arch"
	Cores            = "cores"
	ImageID          = "image-id"
	InstanceType     = "instance-type"
	Mem              = "mem"
	RootDisk         = "root-disk"
	RootDiskSource   = "root-disk-source"
	Spaces           = "spaces"
	Tags             = "tags"
	VirtType         = "virt-type"
	Zones            = "zones"
)

const maxTextSize = 4 << 10

// Value holds checked, canonical text by key. An empty text sets no limit, but
// hides the model's. It is never changed in place.
type Value map[string]string

// Parse reads words such as "mem=4G cores=2".
func Parse(texts ...string) (Value, error) {
	v := Value{}
	for _, word := range split(strings.Join(texts, " ")) {
		key, text, ok := strings.Cut(word, "=")
		if !ok {
			return nil, invalid("constraint %.60q has no value; write KEY=VALUE, such as mem=4G", word)
		}
		if err := v.add(key, text); err != nil {
			return nil, err
		}
	}
	return v, nil
}

// split breaks text into words, in which "\ " stands for a space.
func split(text string) []string {
	words := strings.Fields(strings.ReplaceAll(text, `\ `, "\x00"))
	for i := range words {
		words[i] = strings.ReplaceAll(words[i], "\x00", " ")
	}
	return words
}

func (v Value) add(key, text string) error {
	if key == "cpu-cores" {
		key = Cores
	}
	k, known := kindOf(key)
	if !known {
		return invalid("unknown constraint %.60q; use %s", key, strings.Join(keyNames(), ", "))
	}
	if _, twice := v[key]; twice {
		return invalid("constraint %s is given twice; give it once", key)
	}
	canonical, err := k.parse(text)
	if err != nil {
		return invalid("cannot use constraint %s=%.60q: %v", key, text, err)
	}
	v[key] = canonical
	return nil
}

func invalid(format string, args ...any) error { return fault.New(errors.NotValid, format, args...) }

// String returns the form that Parse reads.
func (v Value) String() string {
	var words []string
	for _, key := range slices.Sorted(maps.Keys(v)) {
		words = append(words, key+"="+strings.ReplaceAll(v[key], " ", `\ `))
	}
	return strings.Join(words, " ")
}

// Over returns v with what it leaves unsaid taken from fallback, and nothing
// that is cleared. An instance type and a size push each other out.
func (v Value) Over(fallback Value) Value {
	merged := Value{}
	maps.Copy(merged, fallback)
	if v[InstanceType] != "" {
		delete(merged, Mem)
		delete(merged, Cores)
	}
	if v[Mem] != "" || v[Cores] != "" {
		delete(merged, InstanceType)
	}
	maps.Copy(merged, v)
	maps.DeleteFunc(merged, func(_, text string) bool { return text == "" })
	return merged
}

// Number returns a count, or a size in MiB. It is 0 if there is no limit.
func (v Value) Number(key string) uint64 {
	n, _ := strconv.ParseUint(strings.TrimSuffix(v[key], "M"), 10, 64) // Checked when it was set.
	return n
}

// List returns the names that a list asks for, and those that it excludes with ^.
func (v Value) List(key string) (wanted, excluded []string) {
	for _, name := range items(v[key]) {
		if name, not := strings.CutPrefix(name, "^"); not {
			excluded = append(excluded, name)
		} else {
			wanted = append(wanted, name)
		}
	}
	return wanted, excluded
}

// Including returns v with names added to a list.
func (v Value) Including(key string, names ...string) Value {
	all := items(v[key])
	for _, name := range names {
		if !slices.Contains(all, name) {
			all = append(all, name)
		}
	}
	return Value{key: strings.Join(all, ",")}.Over(v)
}

func items(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ',' })
}

// Ignored lists the keys in v that a type of cloud does not act on.
func (v Value) Ignored(cloudType string) []string {
	var ignored []string
	for _, k := range keys {
		if v[k.name] != "" && !slices.Contains(strings.Fields(k.clouds), cloudType) {
			ignored = append(ignored, k.name)
		}
	}
	return ignored
}

// Check refuses constraints that contradict each other on a type of cloud.
func (v Value) Check(cloudType string) error {
	if v[InstanceType] != "" && v[Mem]+v[Cores] != "" && !slices.Contains(v.Ignored(cloudType), InstanceType) {
		return invalid("constraint instance-type already fixes mem and cores; give either it or them")
	}
	return nil
}
