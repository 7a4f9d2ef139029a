package charm

import (
	"strings"
	"testing"

	"github.com/reeve-project/reeve/internal/yamlfile"
	"github.com/reeve-project/reeve/internal/yamlfile/yamltest"
)

const (
	sampleMetadata = `name: app
subordinate: true
assumes: [juju >= 3.1]
requires:
  host: {interface: juju-info, scope: container, limit: 2, optional: true}
storage:
  data: {type: filesystem, read-only: true, minimum-size: 2, multiple: {range: 2}}
resources:
  tool: {type: file, filename: tool.tar}
`
	sampleConfig = `options:
  mode: {type: string, default: 0755}
  version: {type: string, default: 1.10}
  country: {type: string, default: no}
  count: {type: int, default: 2}
  debug: {type: boolean, default: true}
`
	sampleActions = `backup:
  parallel: true
  params:
    mode: {type: string, default: 0755}
    version: {type: string, default: 1.10, enum: [1.10, 1.20]}
    country: {type: string, default: no}
    level: {type: integer, default: 2, minimum: 2}
    force: {type: boolean, default: true}
`
)

func TestCharmFilesReadTheSameHoweverTheyAreSaved(t *testing.T) {
	samples := map[string]string{metadataFile: sampleMetadata, configFile: sampleConfig, actionsFile: sampleActions}
	readWith := func(t *testing.T, changed, content string) Meta {
		var items []item
		for name, text := range samples {
			if name == changed {
				text = content
			}
			items = append(items, file(name, text))
		}
		meta := metaOf(t, items...)
		backup := meta.Actions["backup"]
		params, err := backup.Params(nil)
		must(t, err)
		equal(t, string(params), `{"country":"no","force":true,"level":2,"mode":"0755","version":"1.10"}`)
		_, err = backup.Params(map[string]any{"version": "1.20", "level": 1})
		refused(t, err, "level: minimum")
		backup.Schema = nil // It is in the charm's own words.
		meta.Actions["backup"] = backup
		return meta
	}
	want := readWith(t, "", "")
	equal(t, *want.Options["mode"].Default+" "+*want.Options["version"].Default+" "+*want.Options["country"].Default, "0755 1.10 no")
	equal(t, want.Warnings, nil)
	for name, text := range samples {
		variants := yamltest.Variants(text)
		variants["quoted"] = strings.NewReplacer(": 2", `: "2"`, ": true", ": 'true'").Replace(text)
		variants["yes"], variants["True"] = strings.ReplaceAll(text, "true", "yes"), strings.ReplaceAll(text, "true", "True")
		for variant, content := range variants {
			t.Run(name+"/"+variant, func(t *testing.T) { equal(t, readWith(t, name, content), want) })
		}
	}
}

func TestMisspeltKeysAreReportedAndOthersLeftAlone(t *testing.T) {
	meta := metaOf(t,
		file(metadataFile, "name: app\nmaintainers: [me]\nrequries: {db: pg}\nprovides:\n  web: {interface: http, limits: 1}\n"),
		file(configFile, "options:\n  defualt:\n    defualt: x\n"),
		file(actionsFile, "backup:\n  additional_properties: false\n  params: {x: {Type: string, examples: [a]}}\n"))
	equal(t, meta.Warnings, []string{
		`metadata.yaml: line 3: "requries" is unknown, and has no effect; did you mean "requires"?`,
		`metadata.yaml: line 5: "limits" is unknown, and has no effect; did you mean "limit"?`,
		`actions.yaml: line 2: "additional_properties" is unknown, and has no effect; did you mean "additionalProperties"?`,
		`actions.yaml: line 3: "Type" is unknown, and has no effect; did you mean "type"?`,
		`config.yaml: line 3: "defualt" is unknown, and has no effect; did you mean "default"?`,
	})
}

func TestOnlyWhatTheSchemaWantsAsTextIsKeptAsTyped(t *testing.T) {
	var schema, value any
	must(t, yamlfile.Decode([]byte("properties: {a: {type: string}, b: {type: number}, c: {items: {type: string}}, d: {type: string}}"), &schema))
	data := []byte("{a: 1.10, b: 1.10, c: [0755, True], d: null, e: 0755}")
	must(t, yamlfile.Decode(data, &value))
	typed, err := yamlfile.AsTyped(data)
	must(t, err)
	equal[any](t, KeepText(schema, value, typed), map[string]any{"a": "1.10", "b": 1.1, "c": []any{"0755", "True"}, "d": nil, "e": 0o755})
}
