// Package spelling finds the word that a slip of the hand was meant to be.
package spelling

import (
	"cmp"
	"strings"
)

// Nearest returns the known word that is within a slip or two of word, if any is.
// Case counts for nothing, nor does an underscore in place of a hyphen.
func Nearest(word string, known []string) (best string) {
	word = fold(word)
	least := min(3, 1+len(word)/3) // In a short word, two slips make another word.
	for _, candidate := range known {
		if gap := len(word) - len(candidate); max(gap, -gap) > least {
			continue
		}
		if d := distance(word, fold(candidate)); d < least || d == least && candidate < best {
			best, least = candidate, d
		}
	}
	return best
}

// Offer asks whether a word was meant, or says nothing of an empty one.
func Offer(word string) string {
	if word == "" {
		return ""
	}
	return "did you mean " + word + "?"
}

// Hint is the end of a line that says that word is not known: an offer of the nearest, or else a remedy.
func Hint(word string, known []string, remedy string) string {
	return cmp.Or(Offer(Nearest(word, known)), remedy)
}

func fold(word string) string { return strings.ToLower(strings.ReplaceAll(word, "_", "-")) }

// distance counts the bytes to add, drop, change or swap with the next, to make a into b.
func distance(a, b string) int {
	older, old, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		older, old, row = old, row, older
		row[0] = i + 1
		for j := range len(b) {
			change := old[j]
			if a[i] != b[j] {
				change++
			}
			row[j+1] = min(change, row[j]+1, old[j+1]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
	}
	return row[len(b)]
}
