package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reeve-project/reeve/test/harness"
)

func TestAFailedStartLeavesNothingAndCanBeRetried(t *testing.T) {
	s := newSite(t, shipped)
	// Instances are still made, but cannot boot.
	binary := filepath.Join(s.home, "reeve")
	s.Check(os.Rename(binary, s.Path("reeve")))
	s.Check(os.WriteFile(binary, []byte("damaged"), 0o700))
	s.addModel("n", "none")
	s.deploy("a")
	why := s.Await("retry-provisioning", "why", "a")
	harness.Contains(t, why, "machine 0: cannot start an instance: cannot boot instance")
	harness.Contains(t, s.Run("status"), "cannot boot instance")
	s.Eventually("what the start made is destroyed", func() bool { return len(s.instances()) == 1 })

	s.Check(os.Rename(s.Path("reeve"), binary))
	s.follow(why)
	s.Run("wait")
	harness.Equal(t, "the unit's machine", s.Status().Unit("a/0").Machine, "0")
	harness.Equal(t, "resources", s.Resources(), map[string]string{s.instanceOf("n", "0"): "in-use"})
	s.Refused("no failed start", "retry-provisioning", "0")
	harness.Contains(t, s.Try("retry-provisioning", "--all").Stderr, "No machine has a failed start")
}

func TestStatusShowsAnInstanceThatVanished(t *testing.T) {
	s := newSite(t, shipped)
	s.deploy("a")
	s.Run("wait")
	id := s.instanceOf("m", "0")
	s.Check(s.cloud().Destroy(t.Context(), id))
	harness.Equal(t, "resources", s.Resources(), map[string]string{id: "missing"})
	s.Eventually("status shows it", func() bool { return s.Status().Machines["0"].Instance.Current == "missing" })
	harness.Contains(t, s.Run("status"), "instance "+id+" is no longer in the cloud")
	s.Refused("no longer in the cloud", "wait")

	s.follow(s.Run("why", "a/0"))
	s.Run("wait")
	harness.Equal(t, "resources", strings.TrimSpace(s.Run("cloud-resources", "--format", "json")), "[]")
}
