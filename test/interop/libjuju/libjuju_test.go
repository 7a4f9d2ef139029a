//go:build interop

// Package libjuju runs python-libjuju's integration tests, unmodified, on the local cloud.
// docs/clients.md says what they need, and why some cannot pass.
package libjuju

import (
	"cmp"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/reeve-project/reeve/internal/charmstore/storetest"
	"github.com/reeve-project/reeve/test/interop/upstream"
)

const (
	checkoutVariable = "INTEROP_LIBJUJU"
	// The tests are mostly asleep, so they run in more processes than there are cores.
	shards = 12
	// slowest waits five minutes for a timeout, and has a process to itself.
	slowest = "::test_wait_for_idle_with_not_enough_units"
)

func TestMain(m *testing.M) {
	upstream.Main(m, "docs/clients.md", upstream.Need{Variable: checkoutVariable, Has: "juju/model.py", What: "a checkout of juju/python-libjuju at 3.5.2.0"})
}

func TestPythonLibjuju(t *testing.T) {
	store, err := storetest.Start(stock(t))
	must(t, err)
	defer store.Close()
	s := upstream.NewSite(t, "--model-default", "charmhub-url="+store.URL, "--model-default", "allow-store-charms=true")
	python, dir := cmp.Or(os.Getenv("INTEROP_LIBJUJU_PYTHON"), "python3"), s.Checkout(checkoutVariable)
	s.Env = append(s.Env, "PYTHONPATH="+dir)

	var cases []upstream.Case
	var mu sync.Mutex
	var running sync.WaitGroup
	for i, tests := range divide(collect(s, python, dir)) {
		running.Go(func() {
			t.Run(strconv.Itoa(i), func(t *testing.T) {
				own := *s.Client
				own.T, own.Dir = t, t.TempDir()
				ran := upstream.Site{Client: &own}.Pytest(python, dir, append(tests, "--timeout=420")...)
				mu.Lock()
				defer mu.Unlock()
				cases = append(cases, ran...)
			})
		})
	}
	running.Wait()
	upstream.Expect(t, cases, recorded, excused()...)
}

// collect lists the ids of the tests.
func collect(s upstream.Site, python, dir string) []string {
	cmd := exec.CommandContext(s.T.Context(), python, "-m", "pytest", "--collect-only", "-q", "-p", "no:cacheprovider", "-k", os.Getenv("INTEROP_ONLY"), "tests/integration")
	cmd.Dir, cmd.Env = dir, append(os.Environ(), s.Env...)
	out, err := cmd.CombinedOutput()
	if err != nil {
		s.T.Fatalf("pytest cannot list the tests: %v\n%s", err, out)
	}
	return slices.DeleteFunc(strings.Fields(string(out)), func(word string) bool { return !strings.Contains(word, ".py::") })
}

func divide(tests []string) [][]string {
	groups := make([][]string, shards+1)
	for i, test := range tests {
		if i %= shards; strings.HasSuffix(test, slowest) {
			i = shards
		}
		groups[i] = append(groups[i], test)
	}
	return slices.DeleteFunc(groups, func(group []string) bool { return len(group) == 0 })
}
