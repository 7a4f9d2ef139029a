package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reeve-project/reeve/internal/harvest"
	"github.com/reeve-project/reeve/test/harness"
)

func TestAControllerThatHasLostItsDatabaseTouchesNothingAndCanBeKilled(t *testing.T) {
	s := newSite(t, shipped)
	s.Run("add-machine")
	s.Run("wait")
	doomed := s.instanceOf("m", "0")
	s.addModel("n", harvest.ModeNone)
	s.Run("add-machine")
	s.Run("wait")
	kept := s.instanceOf("n", "0")
	before := []harvest.Tags{s.tags(doomed), s.tags(kept)}

	s.powerOff(s.home)
	s.Eventually("mongod has ended", func() bool { return len(s.processesOf(s.home)) == 0 })
	s.Check(os.RemoveAll(filepath.Join(s.home, "controller", "db")))
	_, err := s.cloud().Boot(t.Context(), filepath.Base(s.home))
	s.Check(err)
	s.Eventually("the engine report says why", func() bool {
		return strings.Contains(s.Try("engine-report", "--format", "json").Stdout, "records are missing from its database")
	})
	harness.Equal(t, "tags", []harvest.Tags{s.tags(doomed), s.tags(kept)}, before)

	s.Run("kill-controller", "c", "-t", "1s", "--no-prompt")
	harness.Equal(t, "instances", s.instances(), []string{kept})
}
