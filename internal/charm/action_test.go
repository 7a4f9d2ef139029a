package charm

import (
	"strings"
	"testing"

	"github.com/reeve-project/reeve/internal/yamlfile"
)

const backupActions = `
bare:
backup:
  description: Take one.
  parallel: yes
  execution-group: disk
  additionalProperties: false
  required: [name]
  params:
    name: {type: string, pattern: "^[a-z]+$", description: 5, required: true}
    level: {type: integer, minimum: 0, exclusiveMinimum: true, maximum: 9, exclusiveMaximum: false}
    force: {type: boolean, default: no}
    since: {type: string, default: 2024-01-02}
    id: {type: integer, default: 9007199254740993}
    tags: {type: array, items: {enum: [a, b]}}
    anything:
    target:
      type: object
      properties: {port: {type: integer, default: 22}, type: {type: string}}
`

func TestActionsAreRead(t *testing.T) {
	actions := metaOf(t, minimal(), file("actions.yaml", backupActions)).Actions
	equal(t, string(actions["bare"].Schema), `{"description":"No description","properties":{},"title":"bare","type":"object"}`)
	backup := actions["backup"]
	backup.Schema = nil
	equal(t, backup, Action{Description: "Take one.", Parallel: true, Group: "disk"})
}

func TestParamsAreCheckedAndGivenDefaults(t *testing.T) {
	actions := metaOf(t, minimal(), file("actions.yaml", backupActions)).Actions
	for _, tc := range []struct{ action, given, want string }{
		{"bare", "", `{}`},
		{"bare", "other: 1", `{"other":1}`},
		{"backup", "name: x", `{"force":false,"id":9007199254740993,"name":"x","since":"2024-01-02","target":{"port":22}}`},
		{"backup", "{name: no, force: yes, level: 9, target: {type: t}}", `"force":true,"id":9007199254740993,"level":9,"name":"no","since":"2024-01-02","target":{"port":22,"type":"t"}}`},
		{"backup", "{name: x, anything: [1]}", `{"anything":[1],`},
		{"backup", "", `missing properties: ["name"]`},
		{"backup", "name: 5", `name: 5 has type "integer", want "string"`},
		{"backup", "name: X", `name: pattern: "X" does not match`},
		{"backup", "{name: x, level: 0}", `level: exclusiveMinimum: 0 is less than or equal to 0`},
		{"backup", "{name: x, tags: [c]}", `tags/items: enum: c does not equal any of: [a b]`},
		{"backup", "{name: x, target: {port: 1.5}}", `target.port: 1.5 has type "number", want "integer"`},
		{"backup", "{name: x, extra: y}", `unexpected additional properties ["extra"]`},
		{"bare", "big: " + strings.Repeat("x", 256<<10), "the limit of 256 KiB"},
	} {
		var given map[string]any
		must(t, yamlfile.Decode([]byte(tc.given), &given))
		got, err := actions[tc.action].Params(given)
		if err != nil {
			refused(t, err, tc.want)
		} else if !strings.Contains(string(got), tc.want) {
			t.Errorf("%.60s: got %.200s, want %s", tc.given, got, tc.want)
		}
	}
}

func TestFaultyActionsAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		"Backup:":                                 `"Backup" cannot name an action`,
		"../x:":                                   `"../x" cannot name an action`,
		"juju-exec:":                              "is reserved",
		"a: text":                                 "line 1",
		"a: {parallel: maybe}":                    `action "a": parallel must be true or false`,
		"a: {params: [x]}":                        "must be a map by name",
		"a: {params: {x: string}}":                `parameter "x": it must be a map`,
		"a: {params: {x: {type: int}}}":           `parameter "x": type int is not known`,
		`a: {params: {x: {not: {$ref: "#"}}}}`:    "$ref is not supported",
		`a: {params: {x: {pattern: "("}}}`:        "missing closing )",
		"a: {params: {x: {minimum: low}}}":        "minimum cannot be a JSON string",
		"a: {params: {x: {default: .inf}}}":       "JSON cannot hold",
		"a: {required: x, params: {x: }}":         "required cannot be a JSON string",
		"a: {params: {x: {not: [{type: null}]}}}": "not cannot be a JSON array",
	} {
		_, err := read(zipOf(t, minimal(), file("actions.yaml", text)))
		refused(t, err, want)
	}
}
