package e2e

import (
	"strings"
	"testing"
)

func TestMachinesKeepTheConstraintsThatTheyWereAddedWith(t *testing.T) {
	s := newSite(t, shipped)
	equal(t, "a new model's", s.run("model-constraints", "--format", "json"), "{}\n")
	if r := s.try("set-model-constraints", "mem=1G", "cores=2"); r.code != 0 || !strings.Contains(r.stderr, "ignores these constraints: cores, mem") {
		t.Errorf("got %+v, and no warning", r)
	}
	equal(t, "the model's", s.run("model-constraints", "--format", "json"), `{"cores":2,"mem":1024}`+"\n")

	s.deploy("a", "--constraints", "mem=4G", "--constraints", "root-disk=8G")
	equal(t, "the application's", s.run("constraints", "a"), "mem=4096M root-disk=8192M\n")
	s.run("set-constraints", "a", "cores=")
	equal(t, "the application's, replaced", s.run("constraints", "a"), "cores=\n")
	s.run("add-unit", "a")
	s.run("add-machine", "--constraints", "cores=8")
	s.run("set-model-constraints")
	s.run("add-machine")
	s.run("wait")

	var st struct {
		Machines map[string]struct{ Constraints string }
	}
	s.decode(&st, "status")
	equal(t, "the machines'", st.Machines, map[string]struct{ Constraints string }{
		"0": {"cores=2 mem=4096M root-disk=8192M"}, "1": {"mem=1024M"}, "2": {"cores=8 mem=1024M"}, "3": {""},
	})
}

func TestBadConstraintsAndPlacementsChangeNothing(t *testing.T) {
	s := newSite(t, shipped)
	s.run("set-model-constraints", "mem=1G")
	s.refused("use a size such as", "set-model-constraints", "cores=2", "mem=lots")
	s.refused("not found", "constraints", "nothing")
	s.refused("not found", "set-constraints", "nothing", "mem=1G")
	s.refused("zone=a", "add-machine", "zone=a", "-n", "2")
	s.refused("node-7", "deploy", s.probe(), "--to", "node-7")
	s.refused("system-id=x", "deploy", s.probe(), "-n", "2", "--to", "system-id=x")

	equal(t, "the model's constraints", s.run("model-constraints"), "mem=1024M\n")
	st := s.status()
	equal(t, "the machines and applications", len(st.Machines)+len(st.Applications), 0)
}
