package charm

import (
	"math"
	"strings"
	"testing"
)

const secretID = "9m4e2mr0ui3e8a215n4g"

func TestOptionValuesBecomeCanonical(t *testing.T) {
	const qualified = "secret://0b9f4f0e-6f0c-4d0a-8f5e-3c1d2e4f5a6b/" + secretID
	for _, tc := range []struct {
		kind, text, canonical string
		value                 any
	}{
		{"string", " 1.10\n", " 1.10\n", " 1.10\n"},
		{"string", "", "", ""},
		{"int", " +42 ", "42", int64(42)},
		{"int", "007", "7", int64(7)},
		{"int", "080", "80", int64(80)},
		{"int", "0o755", "493", int64(493)},
		{"int", "1_000", "1000", int64(1000)},
		{"int", "-9223372036854775808", "-9223372036854775808", int64(math.MinInt64)},
		{"float", "1.10", "1.1", 1.1},
		{"float", "1e6", "1000000", 1e6},
		{"boolean", "True", "true", true},
		{"boolean", "yes", "true", true},
		{"boolean", "OFF", "false", false},
		{"secret", "secret:" + secretID, "secret:" + secretID, "secret:" + secretID},
		{"secret", qualified, qualified, qualified},
		{"secret", "", "", ""},
	} {
		option := Option{Type: tc.kind}
		for _, text := range []string{tc.text, tc.canonical} {
			got, err := option.Parse(text)
			if err != nil || got != tc.canonical || option.Value(got) != tc.value {
				t.Errorf("%s %q: got %q (%#v), %v; want %q (%#v)", tc.kind, text, got, option.Value(got), err, tc.canonical, tc.value)
			}
		}
	}
}

func TestOptionSaysWhatItExpects(t *testing.T) {
	for _, tc := range []struct{ kind, text, want string }{
		{"int", "abc", `expects an int, got "abc"`},
		{"int", "", `expects an int, got ""`},
		{"int", "1.5", "expects an int"},
		{"int", "1\n2", `got "1\n2"`},
		{"int", "0755", "write 755 or 493"},
		{"int", "9223372036854775808", "fits in 64 bits"},
		{"float", "1,5", `expects a float, got "1,5"`},
		{"float", "NaN", "finite"},
		{"float", "-inf", "finite"},
		{"float", "1e999", "finite"},
		{"boolean", "maybe", "true or false"},
		{"string", "caf\xe9", "UTF-8"},
		{"secret", "hunter2", "secret:<id>"},
		{"secret", "secret:hunter2", "secret:<id>"},
		{"secret", "secret://model/" + secretID, "secret:<id>"},
		{"list", "a", "unknown type"},
	} {
		_, err := Option{Type: tc.kind}.Parse(tc.text)
		refused(t, err, tc.want)
		if err != nil && strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q gives the secret away", err)
		}
	}
}

func TestValueKeepsTextThatDoesNotFit(t *testing.T) {
	equal(t, Option{Type: "int"}.Value("abc"), any("abc"))
}
