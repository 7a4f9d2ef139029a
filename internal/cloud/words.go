package cloud

import (
	"fmt"
	"strings"
)

const alphanumerics = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

// madeOf reports whether s has only letters, digits and the others.
func madeOf(s, others string) bool { return strings.Trim(s, alphanumerics+others) == "" }

func quote(s string) string { return fmt.Sprintf("%.64q", s) }

// oneOf reads as "a, b or c".
func oneOf(words []string) string {
	last := len(words) - 1
	if last < 1 {
		return strings.Join(words, "")
	}
	return strings.Join(words[:last], ", ") + " or " + words[last]
}

// meant returns the known key that word is a slip of the hand for, if any.
func meant(word string, known []string) string {
	word = strings.ToLower(strings.ReplaceAll(word, "_", "-"))
	best, least := "", 3
	for _, key := range known {
		if d := distance(word, key); d < least {
			best, least = key, d
		}
	}
	return best
}

// distance counts the bytes to add, drop or change to make a into b.
func distance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
