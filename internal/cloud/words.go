package cloud

import (
	"cmp"
	"fmt"
	"strings"
)

const alphanumerics = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

// madeOf reports whether s has only letters, digits and the others.
func madeOf(s, others string) bool { return strings.Trim(s, alphanumerics+others) == "" }

const maxName = 64

func isName(s, punctuation string) bool {
	return s != "" && len(s) <= maxName && madeOf(s[:1], "") && madeOf(s, punctuation)
}

// nameFrom makes a name out of any text, with room for what unused adds.
func nameFrom(text, punctuation, otherwise string) string {
	words := strings.FieldsFunc(text, func(r rune) bool { return !madeOf(string(r), punctuation) })
	name := strings.TrimLeft(strings.Join(words, "-"), punctuation)
	return cmp.Or(name[:min(len(name), maxName-8)], otherwise)
}

// unused returns the first of name, name-2, name-3 and so on that is not taken.
func unused(name string, taken func(string) bool) string {
	free := name
	for n := 2; taken(free); n++ {
		free = fmt.Sprint(name, "-", n)
	}
	return free
}

func quote(s string) string { return fmt.Sprintf("%.64q", s) }

// oneOf reads as "a, b or c".
func oneOf(words []string) string {
	last := len(words) - 1
	if last < 1 {
		return strings.Join(words, "")
	}
	return strings.Join(words[:last], ", ") + " or " + words[last]
}
