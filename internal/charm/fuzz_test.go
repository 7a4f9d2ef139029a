package charm

import (
	"encoding/json"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/yamlfile"
)

// accepted checks that any error is a refusal in one line.
func accepted(t *testing.T, err error) bool {
	t.Helper()
	if err != nil && (!errors.Is(err, errors.NotValid) && !errors.Is(err, errors.NotSupported) || strings.ContainsAny(err.Error(), "\r\n")) {
		t.Fatalf("got %q, want a refusal in one line", err)
	}
	return err == nil
}

// What is accepted must survive being stored, and its options and actions must be usable.
func FuzzDescriptions(f *testing.F) {
	f.Add(sampleMetadata, sampleConfig, sampleActions, "bases: [{name: ubuntu, channel: '24.04'}]", "{level: 3}")
	f.Add("name: a\nseries: [noble]\nmin-juju-version: 2.9.0\nassumes: [{any-of: [juju < 4, k8s-api]}]\npeers: {r: &i i}\nprovides: {p: *i}",
		`{"options": {"s": {"type": "secret"}, "f": {"type": "float", "default": 1e3}}}`, backupActions, "", "{name: x, tags: [a], target: {port: 1}}")
	f.Fuzz(func(t *testing.T, metadata, config, actions, manifest, params string) {
		meta, err := read(zipOf(t, file(metadataFile, metadata), file(configFile, config), file(actionsFile, actions), file(manifestFile, manifest)))
		if !accepted(t, err) {
			return
		}
		stored, err := json.Marshal(meta)
		must(t, err)
		var loaded Meta
		must(t, json.Unmarshal(stored, &loaded))
		again, err := json.Marshal(loaded)
		must(t, err)
		equal(t, string(again), string(stored))
		for _, option := range loaded.Options {
			if option.Default != nil {
				canonical, err := option.Parse(*option.Default)
				must(t, err)
				equal(t, canonical, *option.Default)
			}
		}
		var given map[string]any
		_ = yamlfile.Decode([]byte(params), &given) // Whatever was read will do.
		for _, action := range loaded.Actions {
			_, err := action.Params(given)
			accepted(t, err)
		}
	})
}

// What is accepted must unpack, with no link that leads out of its folder.
func FuzzArchive(f *testing.F) {
	f.Add(zipOf(f, minimal()))
	f.Add(zipOf(f, minimal(), folder("hooks"), file("hooks/install", "#!/bin/sh\n"), link("hooks/start", "install"), link("a/up", ".."), link("b", "a/up/hooks")))
	f.Add(zipOf(f, minimal(), link("out", "../x"), file("out/y", ""), file(`c\d`, "")))
	f.Fuzz(func(t *testing.T, data []byte) {
		if _, err := read(data); !accepted(t, err) {
			return
		}
		dir, err := filepath.EvalSymlinks(t.TempDir())
		must(t, err)
		must(t, unpack(data, dir))
		must(t, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
			if target, err := filepath.EvalSymlinks(path); err == nil && !strings.HasPrefix(target+"/", dir+"/") {
				t.Errorf("%s leads to %s", path, target)
			}
			return err
		}))
	})
}
