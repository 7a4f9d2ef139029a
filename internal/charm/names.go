package charm

import (
	"strings"
	"unicode"
)

const (
	letters = "abcdefghijklmnopqrstuvwxyz"
	digits  = "0123456789"

	maxNameLength = 128
)

// madeOf reports whether s is one or more of the characters in set.
func madeOf(s, set string) bool {
	return s != "" && strings.Trim(s, set) == ""
}

// isName reports whether s starts with a letter and consists of lower-case
// words with single hyphens between them.
func isName(s string) bool {
	for word := range strings.SplitSeq(s, "-") {
		if !madeOf(word, letters+digits) {
			return false
		}
	}
	return len(s) <= maxNameLength && madeOf(s[:1], letters)
}

// isCharmName also refuses a word of digits alone: "db-2" would read as
// revision 2 of db, and its units' tags as those of db's.
func isCharmName(s string) bool {
	for word := range strings.SplitSeq(s, "-") {
		if madeOf(word, digits) {
			return false
		}
	}
	return isName(s)
}

// isEndpointName also serves for stores. Both become part of a hook's name.
func isEndpointName(s string) bool {
	return isName(strings.ReplaceAll(s, "_", "-"))
}

func isReserved(name string) bool {
	return name == "juju" || strings.HasPrefix(name, "juju-")
}

// isOptionName reports whether s can be set as name=value.
func isOptionName(s string) bool {
	return isWord(s) && !strings.Contains(s, "=")
}

// isWord reports whether s is short, printable and free of spaces.
func isWord(s string) bool {
	invisible := func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }
	return s != "" && len(s) <= maxNameLength && !strings.ContainsFunc(s, invisible)
}
