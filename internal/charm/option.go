package charm

import (
	"encoding/json"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/google/uuid"
	"github.com/juju/errors"
)

const (
	typeString  = "string"
	typeInt     = "int"
	typeFloat   = "float"
	typeBoolean = "boolean"
	typeSecret  = "secret"
)

// Option is a setting that a charm offers. Its values are kept as canonical
// text, so that two spellings of one value compare equal and no number loses
// precision on its way through JSON.
type Option struct {
	// Type is string, int, float, boolean or secret.
	Type        string `json:"type"`
	Description string `json:"description,omitempty"`
	// Default is canonical text, or nil if the option has no default.
	Default *string `json:"default,omitempty"`
}

// Parse checks text against the option's type and returns its canonical form.
// The error reads on from the option's name: `expects an int, got "abc"`.
func (o Option) Parse(text string) (canonical string, err error) {
	switch o.Type {
	case typeString:
		if !utf8.ValidString(text) {
			return "", invalidf("expects UTF-8 text; encode binary data as base64")
		}
		return text, nil
	case typeInt:
		return parseInt(strings.TrimSpace(text))
	case typeFloat:
		return parseFloat(strings.TrimSpace(text))
	case typeBoolean:
		return parseBoolean(strings.TrimSpace(text))
	case typeSecret:
		return parseSecret(strings.TrimSpace(text))
	}
	return "", invalidf("has unknown type %.64q", o.Type)
}

// Value returns the string, int64, float64 or bool that canonical stands for.
// Text that did not come from Parse, and does not fit, stays a string.
func (o Option) Value(canonical string) any {
	var (
		value any = canonical
		err   error
	)
	switch o.Type {
	case typeInt:
		value, err = strconv.ParseInt(canonical, 10, 64)
	case typeFloat:
		value, err = strconv.ParseFloat(canonical, 64)
	case typeBoolean:
		value, err = strconv.ParseBool(canonical)
	}
	if err != nil {
		return canonical
	}
	return value
}

func parseInt(text string) (string, error) {
	decimal, decimalErr := strconv.ParseInt(text, 10, 64)
	n, err := strconv.ParseInt(text, 0, 64)
	switch {
	case decimalErr == nil && err == nil && decimal != n:
		// Juju reads 0755 as octal in a file and as decimal in an argument.
		return "", invalidf("expects an int, got %.64q, which could be decimal or octal; write %d or %d", text, decimal, n)
	case decimalErr == nil:
		return strconv.FormatInt(decimal, 10), nil
	case errors.Is(decimalErr, strconv.ErrRange), errors.Is(err, strconv.ErrRange):
		return "", invalidf("expects an int that fits in 64 bits, got %.64q", text)
	case err != nil:
		return "", invalidf("expects an int, got %.64q", text)
	}
	return strconv.FormatInt(n, 10), nil
}

func parseFloat(text string) (string, error) {
	f, err := strconv.ParseFloat(text, 64)
	switch {
	case math.IsInf(f, 0), math.IsNaN(f):
		return "", invalidf("expects a finite float, got %.64q", text)
	case err != nil:
		return "", invalidf("expects a float, got %.64q", text)
	}
	// JSON's form is the shortest exact one, and spells out a million.
	canonical, err := json.Marshal(f)
	return string(canonical), err
}

func parseBoolean(text string) (string, error) {
	switch strings.ToLower(text) {
	case "true", "t", "yes", "y", "on", "1":
		return "true", nil
	case "false", "f", "no", "n", "off", "0":
		return "false", nil
	}
	return "", invalidf("expects a boolean (true or false), got %.64q", text)
}

// parseSecret also takes the empty string, which stands for no secret.
func parseSecret(text string) (string, error) {
	if text != "" && !isSecretURI(text) {
		// The text stays out of the error: it may well be the secret itself.
		return "", invalidf("expects a secret's URI (secret:<id>), not its name or content")
	}
	return text, nil
}

func isSecretURI(text string) bool {
	const idLength = 20
	id, ok := strings.CutPrefix(text, "secret:")
	if rest, qualified := strings.CutPrefix(id, "//"); ok && qualified {
		var model string
		model, id, _ = strings.Cut(rest, "/")
		ok = uuid.Validate(model) == nil
	}
	return ok && len(id) == idLength && madeOf(id, letters+digits)
}
