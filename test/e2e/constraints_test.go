package e2e

import (
	"strings"
	"testing"

	"github.com/reeve-project/reeve/test/harness"
)

func TestMachinesKeepTheConstraintsThatTheyWereAddedWith(t *testing.T) {
	s := newSite(t, shipped)
	harness.Equal(t, "a new model's", s.Run("model-constraints", "--format", "json"), "{}\n")
	if r := s.Try("set-model-constraints", "mem=1G", "cores=2"); r.Code != 0 || !strings.Contains(r.Stderr, "ignores these constraints: cores, mem") {
		t.Errorf("got %+v, and no warning", r)
	}
	harness.Equal(t, "the model's", s.Run("model-constraints", "--format", "json"), `{"cores":2,"mem":1024}`+"\n")

	s.deploy("a", "--constraints", "mem=4G", "--constraints", "root-disk=8G")
	harness.Equal(t, "the application's", s.Run("constraints", "a"), "mem=4096M root-disk=8192M\n")
	s.Run("set-constraints", "a", "cores=")
	harness.Equal(t, "the application's, replaced", s.Run("constraints", "a"), "cores=\n")
	s.Run("add-unit", "a")
	s.Run("add-machine", "--constraints", "cores=8")
	s.Run("set-model-constraints")
	s.Run("add-machine")
	s.Run("wait")

	var st struct {
		Machines map[string]struct{ Constraints string }
	}
	s.Decode(&st, "status")
	harness.Equal(t, "the machines'", st.Machines, map[string]struct{ Constraints string }{
		"0": {"cores=2 mem=4096M root-disk=8192M"}, "1": {"mem=1024M"}, "2": {"cores=8 mem=1024M"}, "3": {""},
	})
}

func TestBadConstraintsAndPlacementsChangeNothing(t *testing.T) {
	s := newSite(t, shipped)
	s.Run("set-model-constraints", "mem=1G")
	s.Refused("use a size such as", "set-model-constraints", "cores=2", "mem=lots")
	s.Refused("not found", "constraints", "nothing")
	s.Refused("not found", "set-constraints", "nothing", "mem=1G")
	s.Refused("zone=a", "add-machine", "zone=a", "-n", "2")
	s.Refused("node-7", "deploy", s.probe(), "--to", "node-7")
	s.Refused("system-id=x", "deploy", s.probe(), "-n", "2", "--to", "system-id=x")

	harness.Equal(t, "the model's constraints", s.Run("model-constraints"), "mem=1024M\n")
	st := s.Status()
	harness.Equal(t, "the machines and applications", len(st.Machines)+len(st.Applications), 0)
}
