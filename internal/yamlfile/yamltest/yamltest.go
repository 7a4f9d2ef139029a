// Package yamltest saves a text in the ways that people and their editors do.
package yamltest

import (
	"strings"

	"golang.org/x/text/encoding/unicode"
)

// Variants returns, by name, files that mean the same as the YAML in text.
func Variants(text string) map[string]string {
	crlf := strings.ReplaceAll(text, "\n", "\r\n")
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf) // Any UTF-8 will do.
	return map[string]string{
		"plain":           text,
		"CRLF":            crlf,
		"BOM":             "\ufeff" + text,
		"UTF-16":          utf16,
		"comments":        "# Mine.\n---\n" + strings.ReplaceAll(text, "\n", "  # why\n\n"),
		"trailing spaces": strings.ReplaceAll(text, "\n", " \n"),
		"no last newline": strings.TrimSuffix(text, "\n"),
	}
}
