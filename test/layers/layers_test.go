// Package layers checks that each part of Reeve keeps to its one job.
package layers

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/reeve-project/reeve/"

func under(pkg string, folders ...string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return pkg == folder || strings.HasPrefix(pkg, folder+"/") })
}

// list returns, for each package, the words that a `go list` field yields.
func list(t *testing.T, field string) map[string][]string {
	out, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .`+field+` " "}}`, module+"...").Output()
	if err != nil {
		t.Fatal(err)
	}
	packages := map[string][]string{}
	for line := range strings.Lines(strings.ReplaceAll(string(out), module, "")) {
		words := strings.Fields(line)
		packages[words[0]] = words[1:]
	}
	return packages
}

func TestNoPartDependsOnWhatItMustNotKnow(t *testing.T) {
	dependencies := list(t, "Deps")
	for _, rule := range []struct{ from, never, why string }{
		{"apiserver", "worker/", "it is handed what it needs"},
		{"state", "apiserver provider worker/", "it only keeps records"},
		{"worker", "apiserver cmd", "workers meet the API only through state"},
		{"worker/uniter worker/uplink cmd/agent cmd/cli", "state", "agents and clients reach the controller only over its API"},
		{"provider", "state apiserver worker", "it knows clouds, not models"},
		{"internal", "state apiserver cmd", "every part may use these"},
		{"cmd/reeve/internal/early", "net log path/filepath context", "each hook tool would pay for all that these let Go initialise first"},
		{"cmd/reeve", "testing state/statetest internal/mongod/mongodtest", "the shipped binary has no test code"},
	} {
		matched := false
		for pkg, deps := range dependencies {
			if !under(pkg, strings.Fields(rule.from)...) || strings.HasSuffix(pkg, "test") {
				continue
			}
			matched = true
			for _, dep := range deps {
				for never := range strings.FieldsSeq(rule.never) {
					// A final slash allows the folder's own package.
					if under(dep, never) || strings.HasSuffix(never, "/") && strings.HasPrefix(dep, never) {
						t.Errorf("%s depends on %s, but %s", pkg, dep, rule.why)
					}
				}
			}
		}
		if !matched {
			t.Errorf("no package is under %s", rule.from)
		}
	}
}

func TestOnlyStateUsesTheMongoDBDriver(t *testing.T) {
	for pkg, imports := range list(t, "Imports") {
		driver := slices.ContainsFunc(imports, func(i string) bool { return under(i, "go.mongodb.org") })
		if pkg == "state" && !driver || driver && !under(pkg, "state", "test") {
			t.Errorf("%s: uses the driver is %v", pkg, driver)
		}
	}
}
