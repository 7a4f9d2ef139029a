package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reeve-project/reeve/internal/harvest"
)

func TestAControllerThatHasLostItsDatabaseTouchesNothingAndCanBeKilled(t *testing.T) {
	s := newSite(t, shipped)
	s.run("add-machine")
	s.run("wait")
	doomed := s.instanceOf("m", "0")
	s.addModel("n", harvest.ModeNone)
	s.run("add-machine")
	s.run("wait")
	kept := s.instanceOf("n", "0")
	before := []harvest.Tags{s.tags(doomed), s.tags(kept)}

	s.powerOff(s.home)
	s.eventually("mongod has ended", func() bool { return len(s.processesOf(s.home)) == 0 })
	s.check(os.RemoveAll(filepath.Join(s.home, "controller", "db")))
	_, err := s.cloud().Boot(t.Context(), filepath.Base(s.home))
	s.check(err)
	s.eventually("the engine report says why", func() bool {
		return strings.Contains(s.try("engine-report", "--format", "json").stdout, "records are missing from its database")
	})
	equal(t, "tags", []harvest.Tags{s.tags(doomed), s.tags(kept)}, before)

	s.run("kill-controller", "c", "-t", "1s", "--no-prompt")
	equal(t, "instances", s.instances(), []string{kept})
}
