package charmhub

import (
	"cmp"
	"fmt"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/charm"
	"github.com/reeve-project/reeve/internal/constraints"
	"github.com/reeve-project/reeve/internal/fault"
)

// Scheme begins the URL of a store's charm.
const Scheme = "ch:"

const (
	lowerAndDigits = "abcdefghijklmnopqrstuvwxyz0123456789"
	maxNameLength  = 128
)

// OwnArch is this program's architecture, and so that of a controller's machines.
func OwnArch() string { return constraints.ArchOf(runtime.GOARCH) }

// Ref is a charm's or a bundle's name, with what else its URL gave.
type Ref struct {
	Name     string
	Base     charm.Base
	Revision *int
}

// ParseRef reads [ch:][ARCH/[SERIES/]]NAME[-REVISION].
func ParseRef(text string) (Ref, error) {
	parts := strings.Split(strings.TrimPrefix(text, Scheme), "/")
	ref, valid := Ref{Name: parts[len(parts)-1]}, len(parts) <= 3
	for _, part := range parts[:len(parts)-1] {
		if base, ok := charm.BaseOfSeries(part); ok {
			ref.Base = base
		} else if part != OwnArch() && part != All {
			valid = false
		}
	}
	if i := strings.LastIndexByte(ref.Name, '-'); i > 0 {
		if n, err := strconv.ParseUint(ref.Name[i+1:], 10, 31); err == nil {
			ref.Name, ref.Revision = ref.Name[:i], new(int(n))
		}
	}
	if !valid || !IsName(ref.Name) {
		return Ref{}, fault.New(errors.NotValid, "%.100q does not name a charm in a store; write a name such as mysql or ch:mysql, or a path such as ./mysql", text)
	}
	return ref, nil
}

// IsName reports whether a charm or a bundle can be called s.
func IsName(s string) bool { return isWord(s, lowerAndDigits+"-") }

func isWord(s, alphabet string) bool {
	return s != "" && len(s) <= maxNameLength && strings.Trim(s, alphabet) == "" && !strings.ContainsAny(s[:1], "-._")
}

// URL names a revision within a model.
func URL(name string, revision int) string {
	return fmt.Sprintf("%s%s/%s-%d", Scheme, OwnArch(), name, revision)
}

// Canonical returns the form in which a model knows a charm's URL. Clients put a
// series into those of a store.
func Canonical(url string) string {
	if ref, err := ParseRef(url); err == nil && ref.Revision != nil && strings.HasPrefix(url, Scheme) {
		return URL(ref.Name, *ref.Revision)
	}
	return url
}

// LatestTrack is the track that every charm has.
const LatestTrack = "latest"

// Risks lists them from the most stable to the least.
func Risks() []string { return []string{"stable", "candidate", "beta", "edge"} }

// Channel is a stream of releases. With no track it means the charm's default one.
type Channel struct{ Track, Risk, Branch string }

// ParseChannel reads [TRACK/]RISK[/BRANCH], or a track alone. The risk defaults to stable.
func ParseChannel(text string) (Channel, error) {
	parts := strings.Split(cmp.Or(text, "stable"), "/")
	valid := !slices.ContainsFunc(parts, func(s string) bool { return !isWord(strings.ToLower(s), lowerAndDigits+"-._") })
	if slices.Contains(Risks(), parts[0]) {
		parts = slices.Insert(parts, 0, "")
	} else if len(parts) == 1 {
		parts = append(parts, "stable")
	}
	if !valid || len(parts) > 3 || !slices.Contains(Risks(), parts[1]) {
		return Channel{}, fault.New(errors.NotValid, "%.100q is not a channel; write [TRACK/]RISK, where RISK is stable, candidate, beta or edge", text)
	}
	parts = append(parts, "")
	return Channel{Track: parts[0], Risk: parts[1], Branch: parts[2]}, nil
}

func (c Channel) String() string {
	return strings.Trim(c.Track+"/"+cmp.Or(c.Risk, "stable")+"/"+c.Branch, "/")
}

// Matches reports whether asking for c can have led to the channel in text.
func (c Channel) Matches(text string) bool {
	other, err := ParseChannel(text)
	c.Track = cmp.Or(c.Track, other.Track)
	return err == nil && c == other
}

// Base returns p's, or false if it stands for any.
func (p Platform) Base() (charm.Base, bool) {
	base, err := charm.ParseBase(p.Name + "@" + p.Channel)
	return base, err == nil && p.Name != All && p.Name != Unknown && p.Channel != All
}

// RunsOn reports whether p covers an architecture.
func (p Platform) RunsOn(arch string) bool { return p.Arch == arch || p.Arch == All || p.Arch == "" }

// BasesFor lists, once each, the bases of those platforms that cover an architecture.
func BasesFor(arch string, platforms []Platform) []charm.Base {
	var bases []charm.Base
	for _, p := range platforms {
		if base, ok := p.Base(); ok && p.RunsOn(arch) && !slices.Contains(bases, base) {
			bases = append(bases, base)
		}
	}
	return bases
}
