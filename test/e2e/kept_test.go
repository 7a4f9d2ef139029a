package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/reeve-project/reeve/internal/harvest"
)

func TestAnInstanceOnceKeptOutlivesItsModelAndItsController(t *testing.T) {
	s := newSite(t, shipped)
	s.run("add-machine", "-n", "3")
	s.run("wait")
	first, second := s.instanceOf("m", "0"), s.instanceOf("m", "1")
	s.run("model-config", "provisioner-harvest-mode=none")
	s.run("remove-machine", "0", "--no-prompt")
	s.run("wait")
	s.runsOnWithoutAgent(first)

	// No later mode takes that back.
	s.run("model-config", "provisioner-harvest-mode=all")
	s.run("remove-machine", "2", "--no-prompt")
	s.run("wait")
	equal(t, "resources", s.resources(), map[string]string{first: "kept", second: "in-use"})

	s.run("model-config", "provisioner-harvest-mode=none")
	contains(t, s.run("destroy-model", "m", "--no-prompt"), first, second)
	s.runsOnWithoutAgent(second)

	// Nor does a new model of the same name.
	s.addModel("m", harvest.ModeAll)
	s.run("destroy-model", "m", "--force", "--no-wait", "--no-prompt")
	equal(t, "resources once the model has gone", s.resources("-m", "m"), map[string]string{first: "kept", second: "kept"})

	contains(t, s.run("destroy-controller", "c", "--no-prompt"), first, second)
	equal(t, "instances", s.instances(), slices.Sorted(slices.Values([]string{first, second})))
	s.runsOnWithoutAgent(first)
	s.runsOnWithoutAgent(second)
}

func TestAModelHalfMarkedNoneSurvivesKillController(t *testing.T) {
	s := newSite(t, shipped)
	s.run("add-machine", "-n", "2")
	s.run("wait")
	marked, unmarked := s.instanceOf("m", "0"), s.instanceOf("m", "1")
	mend := s.breakMarks(unmarked)
	s.refused("might not know of it: "+unmarked+" (", "model-config", "provisioner-harvest-mode=none")
	s.powerOff(s.home)
	equal(t, "modes", []harvest.Mode{s.tags(marked).Mode, s.tags(unmarked).Mode}, []harvest.Mode{"none", "destroyed"})

	failed := s.try("kill-controller", "c", "--no-prompt")
	equal(t, "the exit code while a mark fails", failed.code, 1)
	contains(t, failed.stdout+failed.stderr, "Not done", unmarked, "run the command again")

	mend()
	contains(t, s.run("kill-controller", "c", "--no-prompt"), marked, unmarked)
	equal(t, "instances", len(s.instances()), 2)
	for _, id := range []string{marked, unmarked} {
		equal(t, id+" runs, and is marked kept", []bool{s.cloud().Running(id), s.tags(id).Kept}, []bool{true, true})
	}
}

func TestKeepingWarnsOfAnInstanceThatCannotBeMarked(t *testing.T) {
	s := newSite(t, shipped)
	s.run("add-machine")
	s.run("wait")
	id := s.instanceOf("m", "0")
	mend := s.breakMarks(id)
	r := s.try("remove-machine", "0", "--keep-instance", "--no-prompt")
	equal(t, "the exit code", r.code, 0)
	contains(t, r.stderr, "WARNING", "might not know of it: "+id)
	mend()
	s.run("wait")
	s.runsOnWithoutAgent(id)
}

func TestRemoveCloudResourceDestroysOnlyWhatNoMachineUses(t *testing.T) {
	s := newSite(t, shipped)
	s.run("add-machine", "-n", "3")
	s.run("wait")
	used, kept, orphan := s.instanceOf("m", "0"), s.instanceOf("m", "1"), s.instanceOf("m", "2")
	s.run("remove-machine", "1", "2", "--keep-instance", "--no-prompt")
	s.run("wait")
	tags := s.tags(used)
	tags.Token = "planted"
	unknown := s.plant(tags)
	tags.Controller = "another"
	anothers := s.plant(tags)

	for id, why := range map[string]string{used: "in use", s.instanceOf("controller", "0"): "controller", anothers: "no cloud resource"} {
		s.refused(why, "remove-cloud-resource", id)
		s.refused(why, "remove-cloud-resource", id, "--no-prompt")
	}
	contains(t, s.run("remove-cloud-resource", kept, "--dry-run"), kept, "destroy")
	equal(t, "the exit code after a no", s.answer("n", "remove-cloud-resource", kept).code, 1)
	equal(t, "resources", s.resources(), map[string]string{used: "in-use", kept: "kept", orphan: "kept", unknown: "unknown"})

	equal(t, "the exit code after a yes", s.answer("y", "remove-cloud-resource", kept).code, 0)
	s.run("remove-cloud-resource", unknown, "--no-prompt")
	equal(t, "resources", s.resources(), map[string]string{used: "in-use", orphan: "kept"})

	s.run("destroy-model", "m", "--no-prompt")
	s.run("remove-cloud-resource", orphan, "--no-prompt")
	equal(t, "instances", len(s.instances()), 2)
	equal(t, "another's exists", s.exists(anothers), true)
	equal(t, "the kept instances' processes", append(s.processesOf(s.instanceDir(kept)), s.processesOf(s.instanceDir(orphan))...), nil)
}

func TestUnregisterForgetsAndDestroysNothing(t *testing.T) {
	s := newSite(t, shipped)
	equal(t, "the exit code after a wrong name", s.answer("d", "unregister", "c").code, 1)
	s.run("status")
	equal(t, "the exit code", s.answer("c", "unregister", "c").code, 0)
	s.refused("not found", "status", "-m", "c:m")
	equal(t, "the controller runs", strings.Contains(strings.Join(s.processes(), "\n"), "controller-daemon"), true)
}
