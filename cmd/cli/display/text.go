// Package display writes for people: tables, progress, and text that is safe
// to show on a terminal whoever wrote it.
package display

import (
	"os"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/term"
	"golang.org/x/text/width"
)

// IsTerminal reports whether a reader or writer is a terminal.
func IsTerminal(stream any) bool {
	f, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}

func sizeOf(terminal any) (columns, rows int) {
	if f, ok := terminal.(*os.File); ok {
		if columns, rows, err := term.GetSize(int(f.Fd())); err == nil && columns > 0 && rows > 0 {
			return columns, rows
		}
	}
	return 80, 24
}

// IsControl reports whether r could move the cursor, or reorder or break a line.
func IsControl(r rune) bool {
	return unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// Line returns s as one line, with its control characters spelt out.
func Line(s string) string { return escape(s, "") }

// Text is like Line, but keeps newlines and tabs.
func Text(s string) string { return escape(s, "\n\t") }

func escape(s, keep string) string {
	var safe strings.Builder
	for _, r := range s {
		if IsControl(r) && !strings.ContainsRune(keep, r) {
			safe.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			safe.WriteRune(r) // A stray byte becomes U+FFFD.
		}
	}
	return safe.String()
}

// Truncate shortens a line to fit in so many columns.
func Truncate(line string, limit int) string {
	if columns(line) <= limit {
		return line
	}
	used := 0
	for i, r := range line {
		if used += runeColumns(r); used >= limit {
			return line[:i] + "…"
		}
	}
	return line
}

func columns(line string) (n int) {
	for _, r := range line {
		n += runeColumns(r)
	}
	return n
}

func runeColumns(r rune) int {
	if unicode.In(r, unicode.Mn, unicode.Me, unicode.Cf) {
		return 0
	}
	if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
		return 2
	}
	return 1
}

// Color is a way to show text. The zero value is plain.
type Color string

// The colours, as a terminal's codes for them.
const (
	Bold   Color = "1"
	Red    Color = "31"
	Green  Color = "32"
	Yellow Color = "33"
)

// Paint returns s in the colour.
func (c Color) Paint(s string) string {
	if c == "" || s == "" {
		return s
	}
	return "\x1b[" + string(c) + "m" + s + "\x1b[0m"
}
