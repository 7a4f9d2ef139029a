package clientstore

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/juju/errors"
	"go.yaml.in/yaml/v3"
	"golang.org/x/sync/errgroup"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func sample(name string) Controller {
	return Controller{
		Name: name, UUID: "uuid-" + name, Endpoints: []string{"127.0.0.2:17070"}, CACert: "line 1\nline 2\n",
		Cloud: "local", Region: "default", CloudType: "local", AgentVersion: "3.6.4",
		User: "admin", Password: "hunter2", Access: "superuser",
		Models: map[string]string{"admin/controller": "m0"},
	}
}

func (s *Store) text(t *testing.T, file string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(s.dir, file))
	check(t, err)
	return string(data)
}

func TestTheDirectoryIsNeverJujusUnlessAsked(t *testing.T) {
	t.Chdir("/")
	for _, tc := range []struct{ jujuData, xdg, want string }{
		{"data/juju", "/xdg", "/data/juju"},
		{"", "/xdg", "/xdg/reeve"},
		{"", "relative", "/home/me/.local/share/reeve"},
		{"", "", "/home/me/.local/share/reeve"},
	} {
		t.Setenv("JUJU_DATA", tc.jujuData)
		t.Setenv("XDG_DATA_HOME", tc.xdg)
		t.Setenv("HOME", "/home/me")
		s, err := Open()
		check(t, err)
		if s.Dir() != tc.want {
			t.Errorf("%+v: got %s", tc, s.Dir())
		}
	}
}

func TestFilesAreInJujusFormatsAndPrivate(t *testing.T) {
	s := &Store{filepath.Join(t.TempDir(), "new")}
	check(t, s.Add(sample("a")))
	check(t, os.Chmod(filepath.Join(s.dir, "models.yaml"), 0o644))
	check(t, s.Select(sample("a"), "admin/controller"))
	for file, want := range map[string]string{
		"controllers.yaml": `controllers:
  a:
    uuid: uuid-a
    api-endpoints: ['127.0.0.2:17070']
    ca-cert: |
      line 1
      line 2
    cloud: local
    region: default
    type: local
    agent-version: 3.6.4
current-controller: a
`,
		"accounts.yaml":  "controllers:\n  a:\n    user: admin\n    password: hunter2\n    last-known-access: superuser\n",
		"models.yaml":    "controllers:\n  a:\n    models:\n      admin/controller:\n        uuid: m0\n        type: iaas\n    current-model: admin/controller\n",
		"cookies/a.json": "[]\n",
	} {
		if diff := cmp.Diff(want, s.text(t, file)); diff != "" {
			t.Errorf("%s: %s", file, diff)
		}
	}
	check(t, filepath.Walk(s.dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
		return err
	}))
}

func TestWhatOtherClientsWroteIsKept(t *testing.T) {
	s := &Store{t.TempDir()}
	original := map[string]string{
		"controllers.yaml": `
controllers:
  prod: {uuid: p, api-endpoints: ["10.0.0.1:17070"], ca-cert: c, cloud: k8s, type: kubernetes,
         machine-count: 3, dns-cache: {host: [10.0.0.1]}, serial: "007", day: 2024-01-01, none: null}
current-controller: prod
previous-controller: old`,
		"accounts.yaml": `{controllers: {prod: {user: bob, session-token: "no"}}}`,
		"models.yaml":   `{controllers: {prod: {models: {bob/m: {uuid: m, type: caas, branch: master}}, previous-model: bob/n}}}`,
	}
	for file, text := range original {
		check(t, os.WriteFile(filepath.Join(s.dir, file), []byte(text), 0o600))
	}
	prod, err := s.Controller("")
	check(t, err)
	check(t, s.Add(sample("a")))
	check(t, s.Update(prod, func(c *Controller) { c.Models["bob/extra"] = "e" }))
	check(t, s.Update(prod, func(c *Controller) { delete(c.Models, "bob/extra") }))
	check(t, s.Remove(sample("a")))
	for file, text := range original {
		var want, got any
		check(t, yaml.Unmarshal([]byte(text), &want))
		check(t, yaml.Unmarshal([]byte(s.text(t, file)), &got))
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s: %s", file, diff)
		}
	}
}

func TestConcurrentChangesAreAllKept(t *testing.T) {
	const n = 12
	s := &Store{t.TempDir()}
	check(t, s.Add(sample("shared")))
	var group errgroup.Group
	for i := range n {
		group.Go(func() error { return s.Add(sample(fmt.Sprint("c", i))) })
		group.Go(func() error {
			return s.Update(sample("shared"), func(c *Controller) { c.Models[fmt.Sprint("admin/m", i)] = "u" })
		})
	}
	check(t, group.Wait())
	all, _, err := s.Controllers()
	check(t, err)
	if len(all) != n+1 || len(all[n].Models) != n+1 {
		t.Errorf("got %d controllers, the last with models %v", len(all), all[len(all)-1].Models)
	}
}

func TestAControllerIsNotConfusedWithItsNamesake(t *testing.T) {
	s := &Store{t.TempDir()}
	old, namesake := sample("no"), sample("no")
	namesake.UUID = "another"
	check(t, s.Add(old))
	if err := s.Add(namesake); !errors.Is(err, errors.AlreadyExists) {
		t.Errorf("adding a taken name: %v", err)
	}
	check(t, s.Select(old, ""))
	check(t, s.Remove(old))
	if _, err := os.Stat(s.cookies(old.Name)); err == nil || strings.Contains(s.text(t, "accounts.yaml"), old.Password) {
		t.Error("the removed controller's cookies or password are left")
	}

	check(t, s.Add(namesake))
	check(t, s.Remove(old))
	if err := s.Select(old, ""); !errors.Is(err, errors.NotFound) {
		t.Errorf("selecting a removed controller: %v", err)
	}
	all, current, err := s.Controllers()
	check(t, err)
	if diff := cmp.Diff([]Controller{namesake}, all); diff != "" || current != "" {
		t.Errorf("current is %q; %s", current, diff)
	}
}

func TestABrokenFileIsNamedAndLeftAlone(t *testing.T) {
	s := &Store{t.TempDir()}
	const broken = "controllers:\n  a: hunter2\n"
	check(t, os.WriteFile(filepath.Join(s.dir, "accounts.yaml"), []byte(broken), 0o600))
	err := s.Add(sample("b"))
	if err == nil || !strings.Contains(err.Error(), "accounts.yaml: line 2") || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v", err)
	}
	if s.text(t, "accounts.yaml") != broken {
		t.Error("the file was changed")
	}
}
