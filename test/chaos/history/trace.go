// Package history judges what the operators and the charms of a fault campaign saw.
// Its checks are pure functions, which return what they object to.
package history

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Tick is the step of the trace's clock, which is the time since the host booted.
const Tick = 10 * time.Millisecond

// Run is one run of a hook, as the witness charm noted it.
type Run struct {
	// Unit is qualified, as in "model:app/0". Agent is the process that ran the hook.
	Unit, Instance, Agent  string
	Hook, Relation, Remote string
	// Notes holds what it noted, by the first word.
	Notes map[string]Note
	// first and last are the numbers of its lines in the trace.
	first, last int
}

// Note is one line of the trace.
type Note struct {
	At   time.Duration
	Text string
}

func (r *Run) noted(word string) bool {
	_, ok := r.Notes[word]
	return ok
}

// Application returns the unit's, qualified like it.
func (r *Run) Application() string {
	app, _, _ := strings.Cut(r.Unit, "/")
	return app
}

func (r *Run) String() string { return fmt.Sprintf("%s of %s (line %d)", r.Hook, r.Unit, r.first) }

// Parse returns a trace's runs, in the order in which they began.
func Parse(trace string) ([]*Run, error) {
	var runs []*Run
	byContext := map[string]*Run{}
	n := 0
	for line := range strings.Lines(trace) {
		n++
		words := append(strings.Fields(line), "", "", "")
		seconds, err := strconv.ParseFloat(words[0], 64)
		context, word, rest := words[1], words[2], words[3:]
		if word == "begin" && len(rest) >= 6 {
			byContext[context] = &Run{
				Unit: rest[0], Instance: rest[1], Agent: rest[2], Hook: rest[3], Relation: strings.Trim(rest[4], "-"), Remote: strings.Trim(rest[5], "-"),
				Notes: map[string]Note{}, first: n,
			}
			runs = append(runs, byContext[context])
		}
		r := byContext[context]
		if !strings.HasSuffix(line, "\n") {
			break // It is still being written.
		} else if err != nil || r == nil {
			return nil, fmt.Errorf("line %d of the trace is malformed: %q", n, line)
		}
		r.Notes[word], r.last = Note{time.Duration(seconds * float64(time.Second)).Round(Tick), rest[0]}, n
	}
	return runs, nil
}

func groupBy(runs []*Run, key func(*Run) string) map[string][]*Run {
	groups := map[string][]*Run{}
	for _, r := range runs {
		groups[key(r)] = append(groups[key(r)], r)
	}
	return groups
}

type objections []string

func (o *objections) add(format string, args ...any) { *o = append(*o, fmt.Sprintf(format, args...)) }
