//go:build interop

package libjuju

import (
	"archive/zip"
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// standIn takes the place of a charm on Charmhub. It has the endpoints, options and
// revisions that the suite names, and does nothing but become active.
type standIn struct {
	name string
	// releases are as in "2.0/stable 22". With none, it has revision 1 in latest/stable.
	releases                  []string
	metadata, config, actions string
	// onStop is a line of shell for its stop hook.
	onStop string
}

const (
	subordinate = "subordinate: true\nrequires: {%s: {interface: juju-info, scope: container}}"
	resource    = "resources: {%s: {type: file, filename: file.txt}}"
)

var standIns = []standIn{
	{name: "ubuntu", releases: []string{"latest/stable 15", "latest/stable 24"}, config: "hostname: {type: string, default: ''}"},
	{
		name: "juju-qa-test", releases: []string{"2.0/stable 22", "latest/edge 19", "latest/stable 23", "latest/stable 25", "latest/stable 26"},
		metadata: fmt.Sprintf(resource, "foo-file"), actions: "fortune: {description: Does nothing.}",
		onStop: "sleep 1", // A test expects its removal to take longer than that.
	},
	{name: "hello-juju", releases: []string{"latest/stable 7", "latest/stable 8"}, config: "port: {type: int}, application-repo: {type: string}"},
	{
		name: "postgresql", releases: []string{"latest/stable 1", "14/stable 288", "14/edge 300"},
		metadata: "storage: {pgdata: {type: filesystem, multiple: {range: 0-2}}}",
	},
	{name: "keystone", releases: []string{"ussuri/stable 1", "victoria/stable 2"}, metadata: fmt.Sprintf(resource, "policyd-override")},
	{name: "hello-kubecon", metadata: fmt.Sprintf(resource, "site")},
	{name: "mysql", releases: []string{"8.0/stable 1", "latest/candidate 2"}, metadata: "provides: {db: mysql}"},
	{name: "ghost", metadata: "requires: {db: mysql}"},
	{name: "easyrsa", metadata: "provides: {client: tls-certificates}"},
	{name: "docker-registry", metadata: "requires: {cert-provider: tls-certificates}"},
	{name: "nrpe", metadata: fmt.Sprintf(subordinate, "general-info")},
	{name: "ntp", metadata: fmt.Sprintf(subordinate, "juju-info")},
	{name: "rsyslog-forwarder-ha", metadata: fmt.Sprintf(subordinate, "juju-info")},
	{name: "juju-introspect", releases: []string{"latest/edge 1"}},
	{name: "mysql-innodb-cluster"},
	{name: "memcached"},
}

var standInResources = []string{
	"latest/stable/juju-qa-test.foo-file_r2", "latest/stable/juju-qa-test.foo-file_r4",
	"latest/edge/juju-qa-test.foo-file_r2", "2.0/stable/juju-qa-test.foo-file_r2",
	"ussuri/stable/keystone.policyd-override_r1", "victoria/stable/keystone.policyd-override_r1",
	"latest/stable/hello-kubecon.site_r1",
}

// standInBundles gives each one's applications, as "name charm".
var standInBundles = map[string][]string{
	"juju-qa-bundle-test":        {"juju-qa-test juju-qa-test", "ntp ntp"},
	"anbox-cloud-core":           {"ams ubuntu", "etcd ubuntu", "ams-node-controller ubuntu", "etcd-ca ubuntu", "lxd ubuntu"},
	"canonical-livepatch-onprem": {"server ubuntu"},
}

func (s standIn) files() map[string]string {
	files := map[string]string{
		"metadata.yaml": fmt.Sprintf("name: %s\nsummary: A stand-in\ndescription: A stand-in\n%s\n", s.name, s.metadata),
		"config.yaml":   "options: {" + s.config + "}\n",
		"manifest.yaml": "bases:\n",
		"dispatch":      "#!/bin/sh\ncase $JUJU_HOOK_NAME in\nstart) status-set active ;;\nstop) " + s.onStop + " ;;\nesac\n",
	}
	for _, release := range []string{"22.04", "20.04"} {
		files["manifest.yaml"] += fmt.Sprintf("- {name: ubuntu, channel: %q, architectures: [amd64, arm64]}\n", release)
	}
	if s.actions != "" {
		files["actions.yaml"] = s.actions
	}
	return files
}

// stock writes the stand-ins as `reeve charm-store serve` reads them, and returns their folder.
func stock(t *testing.T) string {
	dir := t.TempDir()
	put := func(path string, data []byte) {
		path = filepath.Join(dir, path)
		must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		must(t, os.WriteFile(path, data, 0o644))
	}
	for _, s := range standIns {
		if s.releases == nil {
			s.releases = []string{"latest/stable 1"}
		}
		for _, release := range s.releases {
			channel, revision, _ := strings.Cut(release, " ")
			put(fmt.Sprintf("%s/%s_r%s.charm", channel, s.name, revision), zipOf(t, s.files()))
		}
	}
	for _, path := range standInResources {
		put(path+".resource", []byte(filepath.Base(path)))
	}
	for name, applications := range standInBundles {
		var text strings.Builder
		for _, application := range applications {
			application, charm, _ := strings.Cut(application, " ")
			fmt.Fprintf(&text, "  %s: {charm: %s}\n", application, charm)
		}
		put(name+"_r4.bundle", zipOf(t, map[string]string{"bundle.yaml": "series: jammy\napplications:\n" + text.String(), "README.md": "A stand-in\n"}))
	}
	return dir
}

func zipOf(t *testing.T, files map[string]string) []byte {
	var data bytes.Buffer
	archive := zip.NewWriter(&data)
	for name, content := range files {
		header := &zip.FileHeader{Name: name}
		header.SetMode(0o755)
		file, err := archive.CreateHeader(header)
		must(t, err)
		_, err = file.Write([]byte(content))
		must(t, err)
	}
	must(t, archive.Close())
	return data.Bytes()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
