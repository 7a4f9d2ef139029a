package crashdump

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/reeve-project/reeve/internal/params"
)

const (
	hidden   = "(hidden)"
	withheld = "(the charm's text is withheld)"
	// A known secret that is shorter would blot out ordinary words, and show itself by that.
	leastSecret = 6
)

// Scrubber takes secrets out of text.
type Scrubber struct {
	charmText bool
	known     *strings.Replacer
	rules     []rule
	// quoted finds the status with which a unit has paused a refresh.
	quoted *regexp.Regexp
}

type rule struct {
	pattern *regexp.Regexp
	with    string
}

// NewScrubber returns one that hides the known secrets and all that looks like one, and
// withholds what charms wrote unless charmText is set.
func NewScrubber(known []string, charmText bool) Scrubber {
	var pairs []string
	// Longest first, since one may hold another.
	for _, secret := range slices.SortedFunc(slices.Values(known), func(a, b string) int { return cmp.Compare(len(b), len(a)) }) {
		if len(secret) >= leastSecret {
			pairs = append(pairs, secret, hidden)
		}
	}
	s := Scrubber{charmText: charmText, known: strings.NewReplacer(pairs...), rules: []rule{
		{regexp.MustCompile(`(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(-----END [A-Z ]*-----|$)`), hidden},
		{regexp.MustCompile(`://[^\s/]*@`), "://" + hidden + "@"},
		{regexp.MustCompile(`(://[^\s?"]*)\?[^\s"]+`), "$1?" + hidden},
		{regexp.MustCompile(`\b(Bearer|Basic) [\w+/=.~-]{8,}`), "$1 " + hidden},
		{regexp.MustCompile(`(?i)((?:pass(?:word|wd|phrase)?|secret|token|nonce|signature|oauth|[-_]key)(?:=|"\s*:\s*))(?:"(?:[^"\\]|\\.)*"|[^\s,;&]+)`), "$1" + hidden},
	}}
	s.quoted = regexp.MustCompile(`(, and is now \w+) \("(?:[^"\\]|\\.)*(?:"\))?`)
	return s
}

// Scrub returns text without its secrets.
func (s Scrubber) Scrub(text string) string {
	if !s.charmText {
		// First, while its quotes are as they were written.
		text = s.quoted.ReplaceAllString(text, "$1 "+withheld)
	}
	text = s.known.Replace(text)
	for _, r := range s.rules {
		text = r.pattern.ReplaceAllString(text, r.with)
	}
	return text
}

// LogRecord returns r without the charm's text.
func (s Scrubber) LogRecord(r params.LogRecord) params.LogRecord {
	if strings.HasPrefix(r.Module, "unit.") && !strings.HasSuffix(r.Module, ".uniter") {
		s.withhold(&r.Message)
	}
	return r
}

// Status takes the charms' text out of a status.
func (s Scrubber) Status(status *params.FullStatus) {
	for name, app := range status.Applications {
		s.workload(&app.Status)
		s.withhold(&app.WorkloadVersion)
		s.units(app.Units)
		status.Applications[name] = app
	}
}

func (s Scrubber) units(units map[string]params.UnitStatus) {
	for name, unit := range units {
		s.workload(&unit.WorkloadStatus)
		s.withhold(&unit.WorkloadVersion)
		s.units(unit.Subordinates)
		units[name] = unit
	}
}

// workload keeps the message of a status that no charm can set.
func (s Scrubber) workload(status *params.DetailedStatus) {
	if status.Status != "error" && status.Status != "unknown" {
		s.withhold(&status.Info)
	}
}

func (s Scrubber) withhold(text *string) {
	if *text != "" && !s.charmText {
		*text = withheld
	}
}
