package cli

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/yamlfile"
)

func TestSettingsKeepTheirTextAndTheLastWordCounts(t *testing.T) {
	sandbox(t, map[string]string{
		"a.yaml":     "db: {mode: 0755, version: 1.10, flag: no, port: 1, name: a, dropped: x}\nweb: {nested: {not: ours}}",
		"x/b=c.yaml": "db: {name: b, dropped: null}",
		"cert":       "line\n",
	})
	got, err := new(app).readConfigFlag([]string{"port=2", "a.yaml", "x/b=c.yaml", "cert=@cert", "url=a=b,c", "empty="}, "db")
	check(t, err)
	same(t, map[string]string{
		"mode": "0755", "version": "1.10", "flag": "no", "port": "2", "name": "b", "cert": "line\n", "url": "a=b,c", "empty": "",
	}, got)
}

func TestANullInAFileResetsItsKey(t *testing.T) {
	a := &app{stdin: strings.NewReader("a: 1\nb:\n")}
	_, c, err := a.readRequest([]string{"c=3"}, changeFlags{files: []string{"-"}, reset: []string{"d", "b"}}, "")
	check(t, err)
	same(t, map[string]string{"a": "1", "c": "3"}, c.set)
	same(t, []string{"b", "d"}, c.reset)
}

func TestBadSettingsAreExplainedWithoutTheirValues(t *testing.T) {
	sandbox(t, map[string]string{
		"binary": "hunter2\xff", "huge": strings.Repeat("x", yamlfile.MaxSize+1),
		"nested.yaml": "db:\n  key: [hunter2]", "flat.yaml": "key: hunter2", "scalar.yaml": "db: hunter2", "empty.yaml": "", "none.yaml": "{}",
		"pasted.yaml": "db:\n  key:\u00a0hunter2",
	})
	for line, want := range map[string]string{
		"config db key=@hunter2":          "starts with @, so it names a file, which cannot be read: no such file",
		"config db key=@binary":           "not UTF-8",
		"config db key=@huge":             "larger than the limit",
		"config db key=my hunter2":        "quote a value that has spaces",
		"config db --file nested.yaml":    "nested.yaml: line 2",
		"config db --file flat.yaml":      `indent them under a line "db:"`,
		"config db --file scalar.yaml":    `line 1: expected "key: value" lines`,
		"config db --file pasted.yaml":    "line 2: there is a no-break space",
		"model-config --file none.yaml":   "no settings in none.yaml",
		"add-model m --config empty.yaml": "empty.yaml: it is empty",
	} {
		if code, _, stderr := reeve("", line); code == 0 || !strings.Contains(stderr, want) || strings.Contains(stderr, "hunter2") {
			t.Errorf("%s: exit %d, %q; want %q", line, code, stderr, want)
		}
	}
}

func TestApplicationConfigIsTypedAndCanBeReadBack(t *testing.T) {
	doc := configDocument(params.ApplicationConfig{Application: "db", Charm: "pg", Config: map[string]params.Option{
		"big":  {Type: "int", Source: "user", Default: json.Number("0"), Value: json.Number("9007199254740993")},
		"flag": {Type: "boolean", Source: "default", Default: false, Value: false},
		"none": {Type: "string", Source: "unset"},
		"text": {Type: "string", Source: "user", Value: "no\u009b<"},
	}})
	asJSON, err := encodeJSON(doc)
	check(t, err)
	same(t, `{"application":"db","application-config":{},"charm":"pg","settings":{`+
		`"big":{"default":0,"description":"","source":"user","type":"int","value":9007199254740993},`+
		`"flag":{"default":false,"description":"","source":"default","type":"boolean","value":false},`+
		`"none":{"description":"","source":"unset","type":"string"},`+
		`"text":{"description":"","source":"user","type":"string","value":"no\u009b<"}}}`+"\n", string(asJSON))
	asYAML, err := yamlfile.Encode(doc)
	check(t, err)
	if text := string(asYAML); !strings.Contains(text, "value: 9007199254740993\n") || strings.Contains(text, "\u009b") {
		t.Errorf("got\n%s", text)
	}
	for _, printed := range [][]byte{asJSON, asYAML} {
		got, err := parseSettings(printed, "db")
		check(t, err)
		same(t, map[string]yamlfile.Text{
			"big": {Value: "9007199254740993"}, "flag": {Value: "false"}, "none": {Null: true}, "text": {Value: "no\u009b<"},
		}, got)
	}
}

func TestModelConfigFormats(t *testing.T) {
	config := map[string]params.ConfigValue{"mode": {Value: "", Source: "model"}, "workers": {Value: json.Number("16"), Source: "default"}}
	for _, tc := range []struct{ format, key, want string }{
		{formatTabular, "", "Attribute  From     Value\nmode       model    \"\"\nworkers    default  16\n"},
		{formatTabular, "workers", "16\n"},
		{formatJSON, "", `{"mode":{"Value":"","Source":"model"},"workers":{"Value":16,"Source":"default"}}` + "\n"},
		{formatYAML, "workers", "workers:\n  value: 16\n  source: default\n"},
	} {
		var stdout strings.Builder
		check(t, writeModelConfig(&output{stdout: &stdout, format: tc.format}, config, tc.key))
		same(t, tc.want, stdout.String())
		if slices.Contains([]string{formatJSON, formatYAML}, tc.format) {
			got, err := parseSettings([]byte(tc.want), "")
			check(t, err)
			same(t, yamlfile.Text{Value: "16"}, got["workers"])
		}
	}
}
