package charm

import "strings"

// Base is an operating system and its release.
type Base struct {
	Name    string `json:"name"`
	Channel string `json:"channel"`
}

// ParseBase reads a base such as ubuntu@22.04. It drops a risk suffix such as
// /stable.
func ParseBase(text string) (Base, error) {
	name, channel, _ := strings.Cut(strings.ToLower(strings.TrimSpace(text)), "@")
	if base, ok := BaseOfSeries(name); ok && channel == "" {
		return Base{}, invalidf("%q is a series, not a base; write %s", text, base)
	}
	track, risk, hasRisk := strings.Cut(channel, "/")
	if !isName(name) || !madeOf(track, letters+digits+".-") || hasRisk && !isRisk(risk) {
		return Base{}, invalidf("base %.64q is not valid; write a system and its release, such as ubuntu@24.04", text)
	}
	return Base{Name: name, Channel: track}, nil
}

func isRisk(s string) bool {
	return s == "stable" || s == "candidate" || s == "beta" || s == "edge"
}

// String returns the form that ParseBase reads, or "" for the zero Base.
func (b Base) String() string {
	if b == (Base{}) {
		return ""
	}
	return b.Name + "@" + b.Channel
}

// BaseOfSeries returns the base that a series such as jammy stands for.
func BaseOfSeries(series string) (Base, bool) {
	for _, known := range knownSeries {
		if known.series == series {
			return known.base, true
		}
	}
	return Base{}, false
}

// Series returns the name, such as jammy, that stands for b, if it has one.
func (b Base) Series() (string, bool) {
	for _, known := range knownSeries {
		if known.base == b {
			return known.series, true
		}
	}
	return "", false
}

var knownSeries = [...]struct {
	series string
	base   Base
}{
	{"precise", Base{"ubuntu", "12.04"}},
	{"trusty", Base{"ubuntu", "14.04"}},
	{"xenial", Base{"ubuntu", "16.04"}},
	{"yakkety", Base{"ubuntu", "16.10"}},
	{"zesty", Base{"ubuntu", "17.04"}},
	{"artful", Base{"ubuntu", "17.10"}},
	{"bionic", Base{"ubuntu", "18.04"}},
	{"cosmic", Base{"ubuntu", "18.10"}},
	{"disco", Base{"ubuntu", "19.04"}},
	{"eoan", Base{"ubuntu", "19.10"}},
	{"focal", Base{"ubuntu", "20.04"}},
	{"groovy", Base{"ubuntu", "20.10"}},
	{"hirsute", Base{"ubuntu", "21.04"}},
	{"impish", Base{"ubuntu", "21.10"}},
	{"jammy", Base{"ubuntu", "22.04"}},
	{"kinetic", Base{"ubuntu", "22.10"}},
	{"lunar", Base{"ubuntu", "23.04"}},
	{"mantic", Base{"ubuntu", "23.10"}},
	{"noble", Base{"ubuntu", "24.04"}},
	{"oracular", Base{"ubuntu", "24.10"}},
	{"plucky", Base{"ubuntu", "25.04"}},
	{"questing", Base{"ubuntu", "25.10"}},
	{"resolute", Base{"ubuntu", "26.04"}},
	{"centos7", Base{"centos", "7"}},
	{"centos8", Base{"centos", "8"}},
	{"centos9", Base{"centos", "9"}},
}
