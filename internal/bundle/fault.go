package bundle

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/reeve-project/reeve/internal/spelling"
)

// maxFaults bounds those that are listed. One mistake under an anchor can make thousands.
const maxFaults = 100

// Fault is something that is wrong with a bundle, or worth a warning.
type Fault struct {
	Pos
	Cause string
}

func (f Fault) Error() string {
	switch {
	case f.Line > 0:
		return fmt.Sprintf("%s:%d: %s", f.File, f.Line, f.Cause)
	case f.Given():
		return f.File + ": " + f.Cause
	}
	return f.Cause
}

// Faults collects them.
type Faults []Fault

// Add notes one.
func (f *Faults) Add(at Pos, format string, args ...any) {
	*f = append(*f, Fault{at, fmt.Sprintf(format, args...)})
}

// Check notes err if there is one, and reports whether there was none.
func (f *Faults) Check(at Pos, err error) bool {
	if err != nil {
		f.Add(at, "%v", err)
	}
	return err == nil
}

// Sorted lists each fault once, by file and line.
func (f Faults) Sorted() Faults {
	f = slices.Compact(slices.SortedFunc(slices.Values(f), func(a, b Fault) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Cause, b.Cause))
	}))
	if len(f) > maxFaults {
		last := &f[maxFaults-1]
		last.Cause = fmt.Sprintf("there are %d more faults from here on; mend those above first", len(f)-maxFaults+1)
		f = f[:maxFaults]
	}
	return f
}

// remedy points to the word that was probably meant, and otherwise says fallback.
func remedy(word string, known []string, fallback string) string {
	if meant := spelling.Nearest(word, known); meant != "" {
		return fmt.Sprintf("did you mean %q?", meant)
	}
	return fallback
}
