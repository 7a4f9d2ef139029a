// Package names checks, orders and converts the names of things in a model,
// and the tags that stand for them on the wire.
package names

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
)

// MaxLength bounds the name of an application, a model or a controller.
const MaxLength = 63

// Kind is the first word of a tag.
type Kind string

// The kinds of tag.
const (
	Application Kind = "application"
	Cloud       Kind = "cloud"
	Controller  Kind = "controller"
	Machine     Kind = "machine"
	Model       Kind = "model"
	Unit        Kind = "unit"
	User        Kind = "user"
)

// Tag returns the wire form of a name: "unit-db-0" for the unit "db/0".
func (k Kind) Tag(name string) string {
	return string(k) + "-" + strings.ReplaceAll(name, "/", "-")
}

// Parse returns the name in a tag of this kind.
func (k Kind) Parse(tag string) (string, error) {
	name, ok := strings.CutPrefix(tag, string(k)+"-")
	ok = ok && name != "" && !strings.Contains(name, "/")
	switch k {
	case Unit:
		if i := strings.LastIndexByte(name, '-'); i >= 0 {
			name = name[:i] + "/" + name[i+1:]
		}
		ok = ok && IsUnit(name)
	case Machine:
		name = strings.ReplaceAll(name, "-", "/")
	}
	if !ok {
		return "", fault.New(errors.NotValid, "%.100q is not a valid %s tag", tag, k)
	}
	return name, nil
}

// IsApplication reports whether s can name an application. No part may be a
// bare number, or the tags of its units would be ambiguous.
func IsApplication(s string) bool {
	if !IsModel(s) || s[0] < 'a' {
		return false
	}
	for part := range strings.SplitSeq(s, "-") {
		if strings.Trim(part, digits) == "" {
			return false
		}
	}
	return true
}

// IsModel reports whether s can name a model.
func IsModel(s string) bool {
	return s != "" && len(s) <= MaxLength && s[0] != '-' &&
		strings.Trim(s, "abcdefghijklmnopqrstuvwxyz-"+digits) == ""
}

// IsUnit reports whether s has the form "db/0".
func IsUnit(s string) bool {
	app, number, _ := strings.Cut(s, "/")
	return IsApplication(app) && IsNumber(number)
}

// IsMachine reports whether s is a machine's number, or a container's id.
func IsMachine(s string) bool { return IsNumber(s) || IsContainer(s) }

// IsNumber reports whether s is a count, in its one spelling.
func IsNumber(s string) bool {
	n, err := strconv.Atoi(s)
	return err == nil && n >= 0 && strconv.Itoa(n) == s
}

// ApplicationOf returns the application of a unit. An application's name is
// returned as it is.
func ApplicationOf(unit string) string {
	app, _, _ := strings.Cut(unit, "/")
	return app
}

// Compare orders names as people expect: "db/2" before "db/10", and a machine's
// containers between it and the next.
func Compare(a, b string) int {
	if hostA, hostB := HostOf(a), HostOf(b); hostA != hostB {
		return cmp.Or(Compare(cmp.Or(hostA, a), cmp.Or(hostB, b)), cmp.Compare(hostA, hostB))
	}
	if order := strings.Compare(stem(a), stem(b)); order != 0 {
		return order
	}
	return cmp.Or(cmp.Compare(len(a), len(b)), strings.Compare(a, b))
}

// stem drops a name's final digits.
func stem(name string) string {
	for name != "" && '0' <= name[len(name)-1] && name[len(name)-1] <= '9' {
		name = name[:len(name)-1]
	}
	return name
}

const digits = "0123456789"
