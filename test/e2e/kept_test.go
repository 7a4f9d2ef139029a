package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/reeve-project/reeve/internal/harvest"
	"github.com/reeve-project/reeve/test/harness"
)

func TestAnInstanceOnceKeptOutlivesItsModelAndItsController(t *testing.T) {
	s := newSite(t, shipped)
	s.Run("add-machine", "-n", "3")
	s.Run("wait")
	first, second := s.instanceOf("m", "0"), s.instanceOf("m", "1")
	s.Run("model-config", "provisioner-harvest-mode=none")
	s.Run("remove-machine", "0", "--no-prompt")
	s.Run("wait")
	s.runsOnWithoutAgent(first)

	// No later mode takes that back.
	s.Run("model-config", "provisioner-harvest-mode=all")
	s.Run("remove-machine", "2", "--no-prompt")
	s.Run("wait")
	harness.Equal(t, "resources", s.Resources(), map[string]string{first: "kept", second: "in-use"})

	s.Run("model-config", "provisioner-harvest-mode=none")
	harness.Contains(t, s.Run("destroy-model", "m", "--no-prompt"), first, second)
	s.runsOnWithoutAgent(second)

	// Nor does a new model of the same name.
	s.addModel("m", harvest.ModeAll)
	s.Run("destroy-model", "m", "--force", "--no-wait", "--no-prompt")
	harness.Equal(t, "resources once the model has gone", s.Resources("-m", "m"), map[string]string{first: "kept", second: "kept"})

	harness.Contains(t, s.Run("destroy-controller", "c", "--no-prompt"), first, second)
	harness.Equal(t, "instances", s.instances(), slices.Sorted(slices.Values([]string{first, second})))
	s.runsOnWithoutAgent(first)
	s.runsOnWithoutAgent(second)
}

func TestAModelHalfMarkedNoneSurvivesKillController(t *testing.T) {
	s := newSite(t, shipped)
	s.Run("add-machine", "-n", "2")
	s.Run("wait")
	marked, unmarked := s.instanceOf("m", "0"), s.instanceOf("m", "1")
	mend := s.breakMarks(unmarked)
	s.Refused("might not know of it: "+unmarked+" (", "model-config", "provisioner-harvest-mode=none")
	s.powerOff(s.home)
	harness.Equal(t, "modes", []harvest.Mode{s.tags(marked).Mode, s.tags(unmarked).Mode}, []harvest.Mode{"none", "destroyed"})

	failed := s.Try("kill-controller", "c", "--no-prompt")
	harness.Equal(t, "the exit code while a mark fails", failed.Code, 1)
	harness.Contains(t, failed.Stdout+failed.Stderr, "Not done", unmarked, "run the command again")

	mend()
	harness.Contains(t, s.Run("kill-controller", "c", "--no-prompt"), marked, unmarked)
	harness.Equal(t, "instances", len(s.instances()), 2)
	for _, id := range []string{marked, unmarked} {
		harness.Equal(t, id+" runs, and is marked kept", []bool{s.cloud().Running(id), s.tags(id).Kept}, []bool{true, true})
	}
}

func TestKeepingWarnsOfAnInstanceThatCannotBeMarked(t *testing.T) {
	s := newSite(t, shipped)
	s.Run("add-machine")
	s.Run("wait")
	id := s.instanceOf("m", "0")
	mend := s.breakMarks(id)
	r := s.Try("remove-machine", "0", "--keep-instance", "--no-prompt")
	harness.Equal(t, "the exit code", r.Code, 0)
	harness.Contains(t, r.Stderr, "WARNING", "might not know of it: "+id)
	mend()
	s.Run("wait")
	s.runsOnWithoutAgent(id)
}

func TestRemoveCloudResourceDestroysOnlyWhatNoMachineUses(t *testing.T) {
	s := newSite(t, shipped)
	s.Run("add-machine", "-n", "3")
	s.Run("wait")
	used, kept, orphan := s.instanceOf("m", "0"), s.instanceOf("m", "1"), s.instanceOf("m", "2")
	s.Run("remove-machine", "1", "2", "--keep-instance", "--no-prompt")
	s.Run("wait")
	tags := s.tags(used)
	tags.Token = "planted"
	unknown := s.plant(tags)
	tags.Controller = "another"
	anothers := s.plant(tags)

	for id, why := range map[string]string{used: "in use", s.instanceOf("controller", "0"): "controller", anothers: "no cloud resource"} {
		s.Refused(why, "remove-cloud-resource", id)
		s.Refused(why, "remove-cloud-resource", id, "--no-prompt")
	}
	harness.Contains(t, s.Run("remove-cloud-resource", kept, "--dry-run"), kept, "destroy")
	harness.Equal(t, "the exit code after a no", s.Answer("n", "remove-cloud-resource", kept).Code, 1)
	harness.Equal(t, "resources", s.Resources(), map[string]string{used: "in-use", kept: "kept", orphan: "kept", unknown: "unknown"})

	harness.Equal(t, "the exit code after a yes", s.Answer("y", "remove-cloud-resource", kept).Code, 0)
	s.Run("remove-cloud-resource", unknown, "--no-prompt")
	harness.Equal(t, "resources", s.Resources(), map[string]string{used: "in-use", orphan: "kept"})

	s.Run("destroy-model", "m", "--no-prompt")
	s.Run("remove-cloud-resource", orphan, "--no-prompt")
	harness.Equal(t, "instances", len(s.instances()), 2)
	harness.Equal(t, "another's exists", s.exists(anothers), true)
	harness.Equal(t, "the kept instances' processes", append(s.processesOf(s.instanceDir(kept)), s.processesOf(s.instanceDir(orphan))...), nil)
}

func TestUnregisterForgetsAndDestroysNothing(t *testing.T) {
	s := newSite(t, shipped)
	harness.Equal(t, "the exit code after a wrong name", s.Answer("d", "unregister", "c").Code, 1)
	s.Run("status")
	harness.Equal(t, "the exit code", s.Answer("c", "unregister", "c").Code, 0)
	s.Refused("not found", "status", "-m", "c:m")
	harness.Equal(t, "the controller runs", strings.Contains(strings.Join(s.Processes(), "\n"), "controller-daemon"), true)
}
