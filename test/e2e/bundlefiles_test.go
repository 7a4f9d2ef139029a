package e2e

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/reeve-project/reeve/internal/charmstore/storetest"
	"github.com/reeve-project/reeve/test/harness"
)

const siteBundle = `applications:
  app:
    charm: ./app
    options:
      mode: 0755
      key: include-file://key.pem
    resources:
      data: data.bin
    annotations: {owner: ops}
`

// save writes a file in the folder "site", and returns its path.
func (s *site) save(name, text string) string {
	s.T.Helper()
	path := s.Path("site", name)
	s.Check(os.MkdirAll(filepath.Dir(path), 0o700))
	s.Check(os.WriteFile(path, []byte(text), 0o600))
	return path
}

// These bundles have no units, so that no machine has to start.
func TestABundleIsCheckedWholeAndBringsAModelIntoLine(t *testing.T) {
	s := newSite(t, shipped)
	s.save("app/metadata.yaml", "name: app\nresources: {data: {}}\nstorage: {disk: {type: filesystem}}\nprovides: {api: x}\n")
	s.save("app/config.yaml", "options: {mode: {}, key: {}}\n")
	s.save("key.pem", "KEY")
	s.save("data.bin", "1")
	bundle := s.save("bundle.yaml", siteBundle)
	changes := func(want string, args ...string) {
		t.Helper()
		args = append([]string{"deploy"}, args...)
		harness.Equal(t, "the plan", s.Run(append(args, "--dry-run")...), want)
		s.Run(args...)
		s.changesNothing(args[1:]...)
		harness.Equal(t, "the difference", s.Run(append([]string{"diff-bundle", "--annotations"}, args[1:]...)...), "{}\n")
	}

	// The client, the reader, the planner, the cloud and state each find one.
	bad := s.save("bad.yaml", "applications:\n  lost: {charm: ./lost}\n  app:\n    exposed: true\n    options: {mood: 1}\n    bindings: {api: void}\n"+
		"  big: {charm: ./app, storage: {disk: ebs}}\n")
	faults := s.Try("deploy", bundle, "--overlay", bad)
	harness.Contains(t, faults.Stderr, bad+":2: there is no charm at", bad+`:4: an application has no key "exposed"`, bad+`:5: charm "app" has no option "mood"`,
		bad+`:6: the cloud has no space "void"`, bad+`:7: storage pool "ebs"`)
	harness.Equal(t, "the exit code, and the faults", []int{faults.Code, strings.Count(faults.Stderr, "\n")}, []int{1, 5})
	// State refuses only the last change of this one.
	s.Refused("late.yaml:2: cannot relate", "deploy", bundle, "--overlay", s.save("late.yaml", "applications: {b: {charm: ./app}}\nrelations: [[app, b]]"))
	harness.Equal(t, "applications after the refusals", len(s.Status().Applications), 0)

	changes("deploy app from local:app-0 on ubuntu@22.04\nannotate app\n", s.Path("site"))
	harness.Equal(t, "the options", s.Run("config", "app", "mode")+s.Run("config", "app", "key"), "0755\nKEY\n")
	s.save("data.bin", "2")
	harness.Contains(t, s.Run("diff-bundle", bundle), "another file")
	changes("attach resources to app: data\n", bundle)
	s.save("app/README", "new")
	s.save("key.pem", "NEW")
	changes("refresh app to local:app-1\nset options of app: key\n", bundle)
	more := s.save("more.yaml", "applications: {app: {constraints: mem=1G, expose: yes, options: {mode: 0700}}}")
	changes("set options of app: mode\nset constraints of app to \"mem=1024M\"\nexpose app\n", bundle, "--overlay", more)
	trusting := s.save("trust.yaml", "applications: {app: {trust: true}}")
	s.Refused("--trust", "deploy", bundle, "--overlay", trusting)
	harness.Contains(t, s.Try("deploy", bundle, "--overlay", trusting, "--trust").Stderr, "trust app with the cloud credential")
	s.changesNothing(s.save("export.yaml", s.Run("export-bundle", "--include-charm-defaults")))
	s.Refused("--num-units is for a charm", "deploy", bundle, "-n", "2")

	store, err := storetest.Start(s.Path("store"))
	s.Check(err)
	defer store.Close()
	s.Check(store.AddCharm(s.Path("site", "app"), "", 1))
	s.Check(store.AddResource("app", "data", "one", "", 1))
	s.Check(store.AddBundle("stack", "applications: {app: {charm: app}}", "", 1))
	s.Check(store.AddBundle("nosy", "applications: {app: {charm: app, options: {key: 'include-file://"+s.Path("site", "key.pem")+"'}}}", "", 1))
	s.Run("add-model", "n", "--config", "charmhub-url="+store.URL, "--config", "allow-store-charms=true")
	s.Refused("may not use this machine's files", "deploy", "nosy")
	changes("deploy app from ch:"+runtime.GOARCH+"/app-1 on ubuntu@22.04\n", "stack")
	s.Check(store.AddCharm(s.Path("site", "app"), "", 2))
	s.Check(store.AddResource("app", "data", "two", "", 2))
	s.changesNothing("stack")
	changes("attach resources to app: data\n", "stack", "--overlay", s.save("pin.yaml", "applications: {app: {resources: {data: 2}}}"))
	changes("refresh app to ch:"+runtime.GOARCH+"/app-2\n", "stack", "--overlay", s.save("pin.yaml", "applications: {app: {revision: 2}}"))
}
