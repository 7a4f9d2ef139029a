package yamlfile_test

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"
	"github.com/juju/errors"
	"go.yaml.in/yaml/v3"

	"github.com/reeve-project/reeve/internal/yamlfile"
)

type texts = map[string]yamlfile.Text

func decode[T any](t *testing.T, data string) T {
	t.Helper()
	var out T
	if err := yamlfile.Decode([]byte(data), &out); err != nil {
		t.Fatal(err)
	}
	return out
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func asUTF16(text string, order binary.AppendByteOrder) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		data = order.AppendUint16(data, unit)
	}
	return string(data)
}

func TestEveryWayOfSavingReadsTheSame(t *testing.T) {
	const text = "name: café 🎉\nmotd: |\n  one\n  two\n"
	crlf := strings.ReplaceAll(text, "\n", "\r\n")
	for name, data := range map[string]string{
		"UTF-8":                text,
		"UTF-8 with BOM":       "\ufeff" + text,
		"CRLF":                 crlf,
		"CR":                   strings.ReplaceAll(text, "\n", "\r"),
		"UTF-16LE with BOM":    asUTF16("\ufeff"+crlf, binary.LittleEndian),
		"UTF-16BE with BOM":    asUTF16("\ufeff"+text, binary.BigEndian),
		"UTF-16LE without BOM": asUTF16(text, binary.LittleEndian),
		"UTF-16BE without BOM": asUTF16(text, binary.BigEndian),
		"document markers":     "---\n" + text + "---\n# nothing more\n",
		"JSON from Python":     `{"name": "caf\u00e9 \ud83c\udf89", "motd": "one\ntwo\n"}`,
	} {
		t.Run(name, func(t *testing.T) {
			equal(t, decode[texts](t, data), texts{"name": {Value: "café 🎉"}, "motd": {Value: "one\ntwo\n"}})
		})
	}
}

func TestTextKeepsScalarsAsTyped(t *testing.T) {
	for _, typed := range []string{"0755", "1.10", "no", "True", "1e3", "0x1F", "1_000", "2024-01-02", "12:30", ".inf", "99999999999999999999"} {
		equal(t, decode[texts](t, typed+": "+typed), texts{typed: {Value: typed}})
	}
	equal(t, decode[texts](t, `{"a": 1.10, "b": true, "c": "null"}`), texts{"a": {Value: "1.10"}, "b": {Value: "true"}, "c": {Value: "null"}})
}

func TestTextTellsNullFromEmpty(t *testing.T) {
	got := decode[map[string]texts](t, "app:\n  a:\n  b: ~\n  c: &n null\n  d: *n\n  e: ''\n  null: 'null'\n")
	null := yamlfile.Text{Null: true}
	equal(t, got["app"], texts{"a": null, "b": null, "c": null, "d": null, "e": {}, "null": {Value: "null"}})
	equal(t, decode[texts](t, `{"a": null, "b": ""}`), texts{"a": null, "b": {}})
}

func TestTextWorksInsideAnotherUnmarshaler(t *testing.T) {
	node := decode[yaml.Node](t, "a: 1.10")
	var got texts
	if err := node.Decode(&got); err != nil {
		t.Fatal(err)
	}
	equal(t, got, texts{"a": {Value: "1.10"}})
}

func TestEmptyFileLeavesTheValueAlone(t *testing.T) {
	for _, data := range []string{"", "\n", "# comment", "---\n", "\ufeff", "null"} {
		got := texts{"kept": {}}
		if err := yamlfile.Decode([]byte(data), &got); err != nil {
			t.Fatalf("%q: %v", data, err)
		}
		equal(t, got, texts{"kept": {}})
	}
}

type Common struct {
	Region string `yaml:"region-name,omitempty"`
}

type settings struct {
	Common  `yaml:",inline"`
	Name    string
	Count   int
	Port    uint16
	Ratio   float64
	Debug   *bool
	Wait    time.Duration
	Tags    []string
	Pair    [2]string
	ByID    map[int]string `yaml:"by-id"`
	Values  texts
	Address *netip.Addr
	Sizes   sizes
	Skipped string         `yaml:"-"`
	Rest    map[string]any `yaml:",inline"`
}

type sizes []int

func (s *sizes) UnmarshalYAML(n *yaml.Node) error { return n.Decode((*[]int)(s)) }

const fullSettings = `
base: &base {name: merged, count: 1, ratio: 0.5}
other: &other {count: 2, port: 80}
<<: [*base, *other]
name: own
region-name: north
debug: yes
wait: 90s
tags: [a, 1.10]
pair: [x, y]
by-id: {1: one}
values: {mode: 0755}
address: 127.0.0.1
sizes: [1, 2]
skipped: [1, {a: ~}, true]
`

func TestValidFilesReadAsTheYAMLPackageReadsThem(t *testing.T) {
	var want settings
	if err := yaml.Unmarshal([]byte(fullSettings), &want); err != nil {
		t.Fatal(err)
	}
	got := decode[settings](t, fullSettings)
	if diff := cmp.Diff(want, got, cmp.Comparer(func(a, b netip.Addr) bool { return a == b })); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	if got.Name != "own" || got.Count != 1 || got.Port != 80 {
		t.Errorf("own keys must win, then the first merged map: got %+v", got)
	}
}

func aliasBomb() string {
	text := []byte("a0: &a0 [x]\n")
	for i := 1; i < 30; i++ {
		text = fmt.Appendf(text, "a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 9))
	}
	return string(text)
}

func TestFaultsNameTheLineAndTheCause(t *testing.T) {
	for _, tc := range []struct{ name, data, want string }{
		{"Latin-1", "a: 1\nname: caf\xe9\n", "line 2: this is not UTF-8 or UTF-16 text"},
		{"UTF-32", "\xff\xfe\x00\x00a\x00\x00\x00", "line 1: this is not UTF-8"},
		{"UTF-16 cut short", asUTF16("a: 1\nb: 2", binary.LittleEndian)[:17], "line 2: this is not UTF-8"},
		{"half a surrogate pair", asUTF16("a: ", binary.BigEndian) + "\xd8\x3c\x00a", "line 1: this is not UTF-8"},
		{"control character", "a: 1\nb: 2\nc: \x1b\nd: 4\n", "line 3: there is a control character"},
		{"tab", "a:\n\tb: 1\n", "line 2: a tab is used to indent"},
		{"no-break indentation", "values:\n\u00a0\u00a0b: 1\n", "line 2: there is a no-break space"},
		{"no-break space before a colon", "a: 1\nname\u00a0: x\n", "line 2: there is a no-break space"},
		{"no-break space after the first colon", "name:\u00a0x\nb: 1\n", "line 1: there is a no-break space"},
		{"no-break space after a later colon", "a: 1\nname:\u00a0x\nb: 1\n", "line 2: there is a no-break space"},
		{"code fence", "```yaml\na: 1\n```\n", "line 1: this is a Markdown code fence"},
		{"uneven indentation", "a:\n    b: 1\n    c: 2\n    d: 3\n  e: 4\nf: 5\n", "line 5: this does not fit"},
		{"colon in a value", "name: a: b\n", `line 1: unexpected ":"`},
		{"missing colon", "a: 1\nb\nc: 3\n", "line 2: a key lacks its colon"},
		{"open quote", "name: 'x\nb: 2\nc: 3\n", "line 1: a quote is never closed"},
		{"open quote after a long string", "a: 'x\n  y'\nb: \"z\nc: 3\n", "line 3: a quote is never closed"},
		{"open bracket", "a: 1\ntags: [x, y\nb: 2\n", "line 2: a bracket or comma is missing"},
		{"Windows path", `name: "C:\data"`, "line 1: a backslash in double quotes"},
		{"reserved character", "a: 1\nname: @home\n", "line 2: a value starts with a character that YAML reserves"},
		{"unknown anchor", "a: 1\nname: *hunter2\nb: 2\n", `line 2: a value that starts with "*"`},
		{"value read as a tag", "values:\n  password: !hunter2\n", `line 2: "password" starts with "!"`},
		{"fault in a large file", strings.Repeat("# padding\n", 30_000) + "a: b: c\n", `line 30001: here or further down, unexpected ":"`},
		{"second document", "a: 1\n---\nb: 2\n", "line 3: a second document"},
		{"repeated key", "a: 1\nb: 2\n'a': 3\n", `line 3: key "a" is already set at line 1`},
		{"repeated key in JSON", "{\n\"a\": 1,\n\"a\": 2}", `line 3: key "a" is already set at line 2`},
		{"template left unfilled", "name: {{ name }}\n", "line 1: a map is used as a key"},
		{"merge of a scalar", "<<: 1\n", `line 1: "<<" can merge only maps`},
		{"alias inside itself", "a: &a [*a]\n", "line 1: an alias is inside"},
		{"aliases of aliases", aliasBomb(), "line 6: aliases add more than"},
		{"aliases of a long string", "a: &a " + strings.Repeat("x", 1<<20) + "\nb: [*a,*a,*a,*a,*a]", "line 2: aliases add more than"},
		{"deep nesting", "a: " + strings.Repeat("[", 200) + strings.Repeat("]", 200), "line 1: lists and maps are nested too deeply"},
		{"too large", strings.Repeat(" ", yamlfile.MaxSize+1), "the file is larger than the limit of 4 MiB"},
		{"list for the file", "- a\n", `line 1: the file must be a map of "key: value" lines, not a list`},
		{"list for Text", "values:\n  a: [1]\n", `line 2: "a" must be a single value, not a list`},
		{"map for Text", "values:\n  a: {b: 1}\n", `line 2: "a" must be a single value, not a map`},
		{"word for a list", "tags: hunter2\n", `line 1: "tags" must be a list, not a single value`},
		{"map in a list", "tags:\n- a\n- b: c\n", `line 3: an item of "tags" must be a single value`},
		{"short pair", "pair: [a]\n", `line 1: "pair" must have 2 items, not 1`},
		{"word for a number", "count: hunter2\n", `line 1: "count" must be a whole number`},
		{"fraction", "count: 1.5\n", `line 1: "count" must be a whole number`},
		{"empty text for a number", "ratio: ''\n", `line 1: "ratio" must be a number`},
		{"negative count", "port: -1\n", `line 1: "port" must be a whole number, 0 or more`},
		{"word for a boolean", "debug: maybe\n", `line 1: "debug" must be true or false`},
		{"number for a duration", "wait: 5\n", `line 1: "wait" must be a duration`},
		{"word for a numeric key", "by-id: {x: y}\n", `line 1: key "x" must be a whole number`},
		{"refused by UnmarshalText", "a: 1\naddress: x\n", `line 2: "address" is not valid`},
		{"refused by UnmarshalYAML", "sizes:\n- 1\n- hunter2\n", `line 3: "sizes" holds the wrong kind of value`},
	} {
		t.Run(tc.name, func(t *testing.T) {
			err := yamlfile.Decode([]byte(tc.data), new(settings))
			if !errors.Is(err, errors.NotValid) || !strings.HasPrefix(err.Error(), tc.want) {
				t.Fatalf("got %v, want NotValid starting %q", err, tc.want)
			}
			if strings.Contains(err.Error(), "hunter2") {
				t.Errorf("%q gives a value away", err)
			}
		})
	}
}

func TestAnyDamageGivesOnePlainLine(t *testing.T) {
	const marks = "\n\n  \t:-[]{}&*!|>'\"%@`#,?<\\\x00\xff"
	random := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		data := []byte(fullSettings)
		for range 1 + random.IntN(3) {
			data[random.IntN(len(data))] = marks[random.IntN(len(marks))]
		}
		err := yamlfile.Decode(data, new(settings))
		if err == nil {
			continue
		}
		message := err.Error()
		if !strings.HasPrefix(message, "line ") || strings.HasPrefix(message, "line 0") ||
			strings.Contains(message, "\n") || strings.Contains(message, "unmarshal") {
			t.Fatalf("%q gave %q", data, message)
		}
	}
}

func BenchmarkDecodeLargeMap(b *testing.B) {
	var data []byte
	for i := range 100_000 {
		data = fmt.Appendf(data, "key%d: v\n", i)
	}
	for b.Loop() {
		if err := yamlfile.Decode(data, new(texts)); err != nil {
			b.Fatal(err)
		}
	}
}
