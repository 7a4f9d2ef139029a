package e2e

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/reeve-project/reeve/test/harness"
)

func (s *site) changesNothing(args ...string) {
	s.T.Helper()
	harness.Equal(s.T, "deploying again", s.Try(append([]string{"deploy"}, args...)...), harness.Result{Stderr: "No changes to apply.\n"})
}

func TestABundleOfOpenStacksSizeSettlesExportsAndGoes(t *testing.T) {
	const campus = "../../examples/campus"
	s := newSite(t, shipped)
	s.Patience = 10 * time.Minute
	folders, _ := filepath.Glob(campus + "/charms/*")
	s.Run("model-config", "charmhub-url="+s.ServeCharms(folders...))

	s.Refused("use --force", "deploy", campus)
	plan := s.Run("deploy", campus, "--dry-run")
	harness.Equal(t, "applications after a refusal and a dry run", len(s.Status().Applications), 0)
	harness.Contains(t, s.Try("deploy", campus, "--force").Stderr, plan)
	s.Run("wait", "--status", "active")

	var st struct {
		Applications map[string]struct {
			Units map[string]struct {
				Machine      string
				Subordinates map[string]struct{}
			}
		}
	}
	s.Decode(&st, "status")
	unitsOn, principals, subordinates := map[string]int{}, 0, 0
	for _, app := range st.Applications {
		for _, unit := range app.Units {
			unitsOn[unit.Machine] += 1 + len(unit.Subordinates)
			principals, subordinates = principals+1, subordinates+len(unit.Subordinates)
		}
	}
	harness.Equal(t, "applications, principals, subordinates, and machines with containers",
		[]int{len(st.Applications), principals, subordinates, len(unitsOn)}, []int{27, 25, 16, 3 + 19})
	relations := s.Run("status", "--relations")
	harness.Equal(t, "joined relations, with a peer relation for each principal", strings.Count(relations, " joined"), 59+15)
	for machine, units := range unitsOn {
		uniters := s.Report(machine).Workers["uniters"].Workers
		for name, uniter := range uniters {
			if strings.Contains(name, "/") {
				units--
			}
			harness.Equal(t, name+"'s uniter: starts, last error", []any{uniter.StartCount, uniter.LastError}, []any{1, ""})
		}
		harness.Equal(t, "units with no uniter on "+machine, units, 0)
	}

	s.Run("export-bundle", "--filename", s.Path("export.yaml"))
	for _, bundle := range []string{campus, s.Path("export.yaml")} {
		harness.Equal(t, "the difference from "+bundle, s.Run("diff-bundle", bundle, "--annotations"), "{}\n")
		s.changesNothing(bundle)
	}
	s.Run("destroy-model", "m", "--no-prompt")
	harness.Equal(t, "instances that are left", s.instances(), []string{filepath.Base(s.home)})
}
