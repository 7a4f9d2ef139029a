// Package storage holds the words that charms, the controller, agents and the
// command line share about storage: its kinds, pools, sizes and ids.
package storage

import (
	"math"
	"strconv"
	"strings"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/names"
)

// Kind is what a charm is given: a folder or a device.
type Kind string

// The kinds of storage.
const (
	Filesystem Kind = "filesystem"
	Block      Kind = "block"
)

// The pools. Each is made of the unit's own machine.
const (
	Loop   = "loop"
	RootFS = "rootfs"
	TmpFS  = "tmpfs"
)

// Pools lists them by name.
func Pools() []string { return []string{Loop, RootFS, TmpFS} }

const (
	// MaxPerUnit bounds the pieces of storage that one unit has.
	MaxPerUnit = 64
	// MaxSize, in MiB, is 1 PiB.
	MaxSize = 1 << 30
)

// Spec says what one piece of storage is to be. It never changes.
type Spec struct {
	// ID is such as "data/0".
	ID   string `json:"id"`
	Kind Kind   `json:"kind"`
	Pool string `json:"pool"`
	// Size is in MiB.
	Size uint64 `json:"size"`
	// Path is where the charm wants a filesystem, if it says.
	Path     string `json:"path,omitempty"`
	ReadOnly bool   `json:"read-only,omitempty"`
}

// Report is what an agent says of a piece.
type Report struct {
	// Location is set once it has been made.
	Location string `json:"location,omitempty"`
	Trouble  string `json:"trouble,omitempty"`
}

// ParseSize returns the MiB in a text such as 512M, 1.5G or 2TiB. A bare number is in MiB.
func ParseSize(text string) (uint64, error) {
	unit := strings.TrimLeft(text, "0123456789.")
	n, err := strconv.ParseFloat(strings.TrimSuffix(text, unit), 64)
	for power, letter := range []string{"M", "G", "T", "P"} {
		if unit == letter || unit == letter+"B" || unit == letter+"iB" {
			n, unit = math.Ldexp(n, 10*power), ""
		}
	}
	if err != nil || unit != "" || n > MaxSize {
		return 0, fault.New(errors.NotValid, "%.64q is not a size; write one such as 512M or 4G, up to 1P", text)
	}
	return uint64(math.Ceil(n)), nil
}

// FormatSize writes MiB in the largest unit that loses nothing.
func FormatSize(size uint64) string {
	units := "MGTP"
	for size > 0 && size%1024 == 0 && len(units) > 1 {
		size, units = size/1024, units[1:]
	}
	return strconv.FormatUint(size, 10) + units[:1]
}

// IsName reports whether s could name a store.
func IsName(s string) bool {
	return s != "" && len(s) <= 128 && strings.Trim(s, "abcdefghijklmnopqrstuvwxyz0123456789-_") == ""
}

// IsID reports whether s has the form "data/0". The number is unique in its model.
func IsID(s string) bool {
	name, number, _ := strings.Cut(s, "/")
	return IsName(name) && names.IsNumber(number)
}

// NameOf returns the name of an id's store.
func NameOf(id string) string {
	name, _, _ := strings.Cut(id, "/")
	return name
}

// Tag returns the wire form of an id: "storage-data-0".
func Tag(id string) string { return names.Kind("storage").Tag(id) }

// ParseTag returns the id in a tag.
func ParseTag(tag string) (string, error) {
	id, ok := strings.CutPrefix(tag, "storage-")
	if i := strings.LastIndexByte(id, '-'); ok && i >= 0 && IsID(id[:i]+"/"+id[i+1:]) {
		return id[:i] + "/" + id[i+1:], nil
	}
	return "", fault.New(errors.NotValid, "%.100q is not a valid storage tag", tag)
}
