package charm

import (
	"encoding/json"
	"io/fs"
	"os"
	"strings"
	"testing"

	"github.com/juju/errors"
)

func TestMetaIsReadAndStoredUnderStableNames(t *testing.T) {
	meta := metaOf(t,
		file("metadata.yaml", `
name: web-app
summary: |
  Serves pages
made-up-key: [ignored]
subordinate: true
series: [focal]
provides:
  website: http
requires:
  host: {interface: juju-info, scope: container, limit: 1, optional: true}
peers:
  app_peers: {interface: web_peers}
extra-bindings:
  public:
  admin:
storage:
  data: {type: filesystem}
  disks: {type: block, multiple: {range: 0+}, minimum-size: 1.5G, read-only: true}
  logs: {type: filesystem, multiple: {range: 2-4}, location: /srv/logs/}
`),
		file("manifest.yaml", `
bases:
- {name: ubuntu, channel: 24.10, architectures: [amd64]}
- {name: ubuntu, channel: 22.04/stable}
- {name: ubuntu, channel: "24.10", architectures: [arm64]}
`),
		file("config.yaml", "options:\n  port: {type: int, default: 80, description: Port}\n  title: {default: ''}\n"),
		file("revision", "\ufeff12\r\n"),
		file("version", "v1.2\r\ncommit message\r\n"),
	)
	const stored = `{"name":"web-app","summary":"Serves pages","subordinate":true,"endpoints":[` +
		`{"name":"app_peers","role":"peer","interface":"web_peers","scope":"global"},` +
		`{"name":"host","role":"requirer","interface":"juju-info","scope":"container","limit":1,"optional":true},` +
		`{"name":"juju-info","role":"provider","interface":"juju-info","scope":"global"},` +
		`{"name":"website","role":"provider","interface":"http","scope":"global"}],` +
		`"extra-bindings":["admin","public"],` +
		`"options":{"port":{"type":"int","description":"Port","default":"80"},"title":{"type":"string","default":""}},` +
		`"bases":[{"name":"ubuntu","channel":"24.10"},{"name":"ubuntu","channel":"22.04"}],` +
		`"revision":12,"version":"v1.2",` +
		`"storage":{"data":{"kind":"filesystem","min":1,"max":1},` +
		`"disks":{"kind":"block","min-size":1536,"read-only":true},"logs":{"kind":"filesystem","min":2,"max":4,"location":"/srv/logs"}}}`
	encoded, err := json.Marshal(meta)
	must(t, err)
	equal(t, string(encoded), stored)

	var loaded Meta
	must(t, json.Unmarshal([]byte(stored), &loaded))
	equal(t, loaded, meta)
	equal(t, meta.Bindable(), []string{"admin", "app_peers", "host", "juju-info", "public", "website"})
}

func withMetadata(text string) item { return file("metadata.yaml", "name: app\n"+text) }

func TestSeriesGiveTheBasesWithoutAManifest(t *testing.T) {
	meta := metaOf(t, withMetadata("series: [noble, unheard-of, focal, noble]"))
	equal(t, meta.Bases, []Base{{"ubuntu", "24.04"}, {"ubuntu", "20.04"}})
}

func TestSubordinateMayRequireJujuInfoByThatName(t *testing.T) {
	meta := metaOf(t, withMetadata("subordinate: true\nrequires: {juju-info: {interface: juju-info, scope: container}}"))
	equal(t, meta.Endpoints, []Endpoint{{Name: InfoEndpoint, Role: Requirer, Interface: InfoEndpoint, Scope: ScopeContainer}})
}

func TestJujuCharmsMayUseReservedNames(t *testing.T) {
	meta := metaOf(t, file("metadata.yaml", "name: juju-dashboard\nprovides: {juju-ui: http}"))
	if ep, ok := meta.Endpoint("juju-ui"); !ok || ep.Interface != "http" {
		t.Errorf("got %v, %v", ep, ok)
	}
	if ep, ok := meta.Endpoint("absent"); ok {
		t.Errorf("found %v", ep)
	}
}

func TestKubernetesCharmsAreRecognised(t *testing.T) {
	for text, want := range map[string]bool{
		"containers: {web: {resource: image}}":         true,
		"series: [kubernetes]":                         true,
		"deployment: {type: stateless}":                true,
		"assumes: [juju >= 3, k8s-api]":                true,
		"assumes: [{any-of: [{all-of: [k8s-api]}]}]":   true,
		"assumes: [{any-of: [k8s-api, juju >= 3.1]}]":  false,
		"assumes: [{all-of: [juju >= 3, juju < 4.0]}]": false,
		"containers:": false,
	} {
		if got := metaOf(t, withMetadata(text)).Kubernetes; got != want {
			t.Errorf("%s: got %v", text, got)
		}
	}
}

func TestDefaultsAreCanonicalText(t *testing.T) {
	for spec, want := range map[string]*string{
		"{type: string, default: 1.10}": new("1.10"),
		"{type: string, default: no}":   new("no"),
		"{type: boolean, default: No}":  new("false"),
		"{type: float, default: 2.50}":  new("2.5"),
		"{type: int, default: 0644}":    new("420"),
		"{type: int, default: ''}":      nil,
		"{type: string, default: null}": nil,
		"{type: secret}":                nil,
		"":                              nil,
	} {
		t.Run(spec, func(t *testing.T) {
			option, ok := metaOf(t, minimal(), file("config.yaml", "options:\n  a.b: "+spec)).Options["a.b"]
			equal(t, ok, true)
			equal(t, option.Default, want)
		})
	}
}

func TestConfigMayBeEmpty(t *testing.T) {
	for _, text := range []string{"", "# none", "options:", "options: {}"} {
		equal(t, len(metaOf(t, minimal(), file("config.yaml", text)).Options), 0)
	}
}

func TestMetadataMayBeALink(t *testing.T) {
	equal(t, metaOf(t, link("metadata.yaml", "src/meta"), file("src/meta", "name: linked")).Name, "linked")
}

func TestBrokenDescriptionsAreRefused(t *testing.T) {
	meta := func(text string) []item { return []item{withMetadata(text)} }
	named := func(name string) []item { return []item{file("metadata.yaml", "name: "+name)} }
	beside := func(name, text string) []item { return []item{minimal(), file(name, text)} }
	for _, tc := range []struct {
		items []item
		want  string
	}{
		{nil, "there is no metadata.yaml"},
		{[]item{file("charmcraft.yaml", "")}, "charmcraft pack"},
		{[]item{file("app-main/metadata.yaml", "")}, `inside "app-main"`},
		{[]item{link("metadata.yaml", "gone")}, "broken link"},
		{named(""), "metadata.yaml: the charm has no name"},
		{named("My_App"), `name "My_App" is not valid`},
		{named("db-2"), `name "db-2" is not valid`},
		{named("2db"), `name "2db" is not valid`},
		{named("a--b"), `name "a--b" is not valid`},
		{named(strings.Repeat("a", 129)), "up to 128"},
		{meta("\tsummary: x"), "metadata.yaml: line 2: a tab"},
		{meta("provides: [db]"), `line 2: "provides" must be a map`},
		{meta("provides: {../db: x}"), `endpoint "../db" has a name that is not valid`},
		{meta("provides: {db: }"), `endpoint "db" has no interface`},
		{meta("provides: {db: my sql}"), `interface "my sql"`},
		{meta("provides: {db: {interface: x, scope: local}}"), `unknown scope "local"`},
		{meta("provides: {db: {interface: x, limit: -1}}"), "negative limit"},
		{meta("provides: {db: x}\npeers: {db: x}"), "both a provider and a peer"},
		{meta("provides: {juju: x}"), "reserved"},
		{meta("requires: {juju-info: {interface: juju-info, scope: container}}"), "reserved"},
		{meta("subordinate: true\nrequires: {db: x}"), "scope: container"},
		{meta("extra-bindings: {Public: }"), `extra binding "Public" has a name that is not valid`},
		{meta("provides: {db: x}\nextra-bindings: {db: }"), "both an endpoint and an extra binding"},
		{meta("extra-bindings: [public]"), `"extra-bindings" must be a map`},
		{meta("series: [jamy]"), `series "jamy" is not known`},
		{meta("storage: {Data: {}}"), `storage "Data" has a name`},
		{meta("storage: {data: {multiple: {range: 3-1}}}"), `range "3-1"`},
		{meta("storage: {data: {type: block, multiple: {range: 0}}}"), `range "0"`},
		{meta("storage: {data: {type: disk}}"), `storage "data" has type "disk"; write filesystem or block`},
		{meta("storage: {data: {type: block, minimum-size: big}}"), `bad minimum-size: "big" is not a size`},
		{meta("storage: {data: {type: block, location: /dev/x}}"), "cannot have a location"},
		{meta("storage: {data: {type: filesystem, location: ../x}}"), `location "../x"`},
		{meta("storage: {data: {type: filesystem, location: /srv/..}}"), `location "/srv/.."`},
		{meta("#" + strings.Repeat("x", maxDescriptorSize)), "metadata.yaml is larger than the limit of 1 MiB"},
		{beside("manifest.yaml", "bases: [{name: ubuntu}]"), "manifest.yaml: base 1 needs a name and a channel"},
		{beside("manifest.yaml", "bases: ["+strings.Repeat("{},", maxBases+1)+"]"), "limit of 256 bases"},
		{beside("config.yaml", "port: {type: int}"), `config.yaml: there is no "options" key`},
		{beside("config.yaml", "options: {a=b: }"), `option name "a=b"`},
		{beside("config.yaml", "options: {a: {type: integer}}"), `option "a" has unknown type "integer"`},
		{beside("config.yaml", "options: {a: {type: int, default: x}}"), `option "a" has a bad default: it expects an int, got "x"`},
		{beside("config.yaml", "options: {a: {default: [1]}}"), `"default" must be a single value`},
		{beside("config.yaml", "options: {a: {default: &x "+strings.Repeat("x", 800_000)+", description: *x}, b: {default: *x}}"), "limit of 2 MiB"},
		{beside("revision", "-1"), `revision: "-1" is not a revision`},
	} {
		_, err := read(zipOf(t, tc.items...))
		refused(t, err, tc.want)
	}
}

func TestABundleIsNotACharm(t *testing.T) {
	items := []item{file("bundle.yaml", ""), file("app/metadata.yaml", "name: app")}
	_, archiveErr := read(zipOf(t, items...))
	for _, err := range []error{archiveErr, Pack(folderOf(t, items...), new(strings.Builder))} {
		if !errors.Is(err, errors.NotSupported) || !strings.HasPrefix(err.Error(), "this is a bundle") {
			t.Errorf("got %v", err)
		}
	}
}

func TestPublishedCharmsAreRead(t *testing.T) {
	for name, endpoints := range map[string]int{"ceph-osd": 4, "keystone": 14} {
		data, err := os.ReadFile("../../../shared/samples/" + name + ".metadata.yaml")
		if errors.Is(err, fs.ErrNotExist) {
			t.Skip("there are no sample charms beside the checkout")
		}
		must(t, err)
		meta := metaOf(t, file("metadata.yaml", string(data)))
		if meta.Name != name || len(meta.Endpoints) != endpoints || len(meta.Bases) != 1 || name == "ceph-osd" && meta.Storage["cache-devices"].MinSize != 10240 {
			t.Errorf("%s: got %+v", name, meta)
		}
	}
}
