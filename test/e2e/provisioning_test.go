package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAFailedStartLeavesNothingAndCanBeRetried(t *testing.T) {
	s := newSite(t, shipped)
	// Instances are still made, but cannot boot.
	binary := filepath.Join(s.home, "reeve")
	s.check(os.Rename(binary, s.path("reeve")))
	s.check(os.WriteFile(binary, []byte("damaged"), 0o700))
	s.addModel("n", "none")
	s.deploy("a")
	why := s.awaitWhy("retry-provisioning", "a")
	contains(t, why, "machine 0: cannot start an instance: cannot boot instance")
	contains(t, s.run("status"), "cannot boot instance")
	s.eventually("what the start made is destroyed", func() bool { return len(s.instances()) == 1 })

	s.check(os.Rename(s.path("reeve"), binary))
	s.follow(why)
	s.run("wait")
	equal(t, "the unit's machine", s.status().unit("a/0").Machine, "0")
	equal(t, "resources", s.resources(), map[string]string{s.instanceOf("n", "0"): "in-use"})
	s.refused("no failed start", "retry-provisioning", "0")
	contains(t, s.try("retry-provisioning", "--all").stderr, "No machine has a failed start")
}

func TestStatusShowsAnInstanceThatVanished(t *testing.T) {
	s := newSite(t, shipped)
	s.deploy("a")
	s.run("wait")
	id := s.instanceOf("m", "0")
	s.check(s.cloud().Destroy(t.Context(), id))
	equal(t, "resources", s.resources(), map[string]string{id: "missing"})
	s.eventually("status shows it", func() bool { return s.status().Machines["0"].Instance.Current == "missing" })
	contains(t, s.run("status"), "instance "+id+" is no longer in the cloud")
	s.refused("no longer in the cloud", "wait")

	s.follow(s.run("why", "a/0"))
	s.run("wait")
	equal(t, "resources", strings.TrimSpace(s.run("cloud-resources", "--format", "json")), "[]")
}
