//go:build interop

package interop

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/reeve-project/reeve/internal/shell"
	"github.com/reeve-project/reeve/test/harness"
)

// site is a model whose charms run on one version of ops.
type site struct {
	*harness.Client
	checkout, version string
}

func newSite(t *testing.T, checkout, version string) site {
	s := site{harness.New(t, binary), checkout, version}
	t.Cleanup(func() { s.ShowTails(s.Path("trace"), s.Path("stderr")) })
	s.Run("bootstrap", "local", "c")
	s.Run("add-model", "m", "--config", "automatically-retry-hooks=false", "--config", "logging-config=unit=DEBUG")
	return s
}

func quote(word string) string { return shell.Quote(word) }

// pack joins a folder of testdata with the probe's code. Hooks inherit no environment, so
// the charm's dispatch has the paths.
func (s site) pack(kind, edition string) string {
	python, err := exec.LookPath(cmp.Or(os.Getenv("INTEROP_PYTHON"), "python3"))
	s.Check(err)
	dir := s.Path(kind + "-" + edition)
	s.Check(os.CopyFS(dir, os.DirFS("testdata/"+kind)))
	s.Check(os.CopyFS(dir+"/src", os.DirFS("testdata/src")))
	s.Check(os.WriteFile(dir+"/edition", []byte(edition), 0o644))
	dispatch := fmt.Sprintf("#!/bin/sh\nTRACE=%s PYTHONPYCACHEPREFIX=%s PYTHONPATH=%s exec %s src/charm.py 2>>%s\n",
		quote(s.Path("trace")), quote(s.Path("pycache")), quote(s.checkout+":"+upstream["INTEROP_PYTHON_DEPS"]),
		quote(python), quote(s.Path("stderr")))
	s.Check(os.WriteFile(dir+"/dispatch", []byte(dispatch), 0o755))
	return dir
}

// payload returns the argument that gives the charm's resource a content.
func (s site) payload(content string) string {
	s.Check(os.WriteFile(s.Path("payload"), []byte(content), 0o644))
	return "payload=" + s.Path("payload")
}

// settle runs a command, and waits for the hooks that follow from it.
func (s site) settle(args ...string) {
	s.T.Helper()
	s.Run(args...)
	s.Run("wait")
}

type task struct {
	ID, Status, Message string
	Log                 []string
	Results             struct {
		ID, Outcomes, Ops string
		Got               struct{ Params, Text string }
	}
}

func (s site) act(unit string, args ...string) task {
	s.T.Helper()
	var tasks map[string]task
	s.Decode(&tasks, append([]string{"run", unit}, args...)...)
	return tasks[unit]
}

// group runs a group of the charm's cases on a unit.
func (s site) group(name, unit string) {
	s.T.Helper()
	results := s.act(unit, "check", "group="+name).Results
	if !strings.HasPrefix(results.Ops, s.version) {
		s.T.Fatalf("%s ran ops %q, not %s", unit, results.Ops, s.version)
	}
	var outcomes map[string]string
	s.Check(json.Unmarshal([]byte(results.Outcomes), &outcomes))
	for _, name := range slices.Sorted(maps.Keys(outcomes)) {
		count(s.T, name, func(t *testing.T) { harness.Equal(t, "the traceback", outcomes[name], "") })
	}
	s.Run("wait")
}

// shows is a case in which a command's output has each part.
func (s site) shows(name, command string, parts ...string) {
	s.T.Helper()
	out := s.Run(strings.Fields(command)...)
	count(s.T, name, func(t *testing.T) { harness.Contains(t, out, parts...) })
}

// saw is a case in which the trace has the lines in this order, perhaps among others.
func (s site) saw(name string, lines ...string) {
	s.T.Helper()
	rest := strings.Split(s.Read(s.Path("trace")), "\n")
	count(s.T, name, func(t *testing.T) {
		for _, line := range lines {
			i := slices.Index(rest, line)
			if i < 0 {
				t.Fatalf("want %q in:\n%s", line, strings.Join(rest, "\n"))
			}
			rest = rest[i+1:]
		}
	})
}

// await waits for a line that the clock brings, which `reeve wait` does not.
func (s site) await(line string) {
	s.T.Helper()
	s.Eventually("the trace has "+line, func() bool { return strings.Contains(s.Read(s.Path("trace")), line) })
}

func (s site) clearTrace() { s.Check(os.Truncate(s.Path("trace"), 0)) }
