// Package shell writes words for a POSIX shell, and reads the files of variables that
// are written for one, such as os-release.
package shell

import "strings"

// Quote returns text as one word.
func Quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

// Variables reads lines of KEY=VALUE, whose values may be quoted.
func Variables(text string) map[string]string {
	variables := map[string]string{}
	for line := range strings.Lines(text) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		variables[key] = strings.Trim(value, `"' `)
	}
	return variables
}
