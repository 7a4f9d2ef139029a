package constraints

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/juju/errors"
)

type kind int

const (
	word kind = iota
	arch
	boolean
	count
	size
	list
	// signedList also takes ^name.
	signedList
)

var keys = [...]struct {
	name string
	kind kind
	// clouds lists the types that act on it.
	clouds string
}{
	{AllocatePublicIP, boolean, "openstack"},
	{Arch, arch, "lxd maas openstack"},
	{"container", word, ""},
	{Cores, count, "lxd maas openstack"},
	{"cpu-power", count, ""},
	{ImageID, word, "lxd maas openstack"},
	{"instance-role", word, ""},
	{InstanceType, word, "openstack"},
	{Mem, size, "lxd maas openstack"},
	{RootDisk, size, "lxd maas openstack"},
	{RootDiskSource, word, "lxd openstack"},
	{Spaces, signedList, "maas"},
	{Tags, signedList, "maas"},
	{VirtType, word, "lxd"},
	{Zones, list, "maas openstack"},
}

func kindOf(key string) (kind, bool) {
	for _, k := range keys {
		if k.name == key {
			return k.kind, true
		}
	}
	return 0, false
}

func keyNames() (names []string) {
	for _, k := range keys {
		names = append(names, k.name)
	}
	return names
}

// parse returns the form in which a value is kept.
func (k kind) parse(text string) (string, error) {
	switch {
	case text == "" && k == boolean:
		return "false", nil // The API has no other way to clear one.
	case text == "":
		return "", nil
	case len(text) > maxTextSize || strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) || r == '\\' || r == unicode.ReplacementChar }):
		return "", errors.Errorf("use at most %d KiB of printable text, with no backslash", maxTextSize>>10)
	}
	switch k {
	case arch:
		if known := []string{"amd64", "arm64", "ppc64el", "riscv64", "s390x"}; !slices.Contains(known, text) {
			return "", errors.Errorf("use one of %s", strings.Join(known, ", "))
		}
	case boolean:
		b, err := strconv.ParseBool(text)
		if err != nil {
			return "", errors.New("use true or false")
		}
		return strconv.FormatBool(b), nil
	case count:
		n, err := strconv.ParseUint(text, 10, 32)
		if err != nil {
			return "", errors.New("use a whole number")
		}
		return unlessZero(n, ""), nil
	case size:
		return parseSize(text)
	case list, signedList:
		names := items(text)
		if slices.Contains(names, "^") || k == list && strings.Contains(text, "^") {
			return "", errors.New("use names separated by commas; only a tag or a space can be excluded with ^")
		}
		return strings.Join(names, ","), nil
	}
	return text, nil
}

func parseSize(text string) (string, error) {
	scale := 1.0
	if power := strings.IndexByte("MGTP", text[len(text)-1]); power >= 0 {
		text, scale = text[:len(text)-1], math.Pow(1024, float64(power))
	}
	n, err := strconv.ParseFloat(text, 64)
	if err != nil || strings.Trim(text, "0123456789.") != "" || n*scale > 1<<50 {
		return "", errors.New("use a size such as 512M or 4G")
	}
	return unlessZero(uint64(math.Ceil(n*scale)), "M"), nil
}

// unlessZero takes a minimum of nothing for none, as Juju's JSON does.
func unlessZero(n uint64, unit string) string {
	if n == 0 {
		return ""
	}
	return strconv.FormatUint(n, 10) + unit
}

// ArchOf returns Juju's name for a GOARCH, or for what `uname -m` prints.
func ArchOf(name string) string {
	switch name {
	case "x86_64":
		return "amd64"
	case "aarch64":
		return "arm64"
	case "ppc64le":
		return "ppc64el"
	}
	return name
}
