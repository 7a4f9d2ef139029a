package clouds

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/provider"
	"github.com/reeve-project/reeve/provider/maas/maastest"
	"github.com/reeve-project/reeve/test/harness"
)

var modes = []string{"destroyed", "all", "unknown", "none"}

// row is a kind of node, and its fate in each of the modes, as docs/removal.md has it.
type row struct{ kind, fates string }

var (
	removed    = row{"a removed machine's", "destroy destroy keep keep"}
	stray      = row{"a stray", "leave destroy destroy leave"}
	kept       = row{"one kept by --keep-instance", "keep keep keep keep"}
	landedLate = row{"an abandoned start's", "destroy destroy destroy destroy"}
	inUse      = row{"a live machine's", "untouched untouched untouched untouched"}
	foreign    = row{"another controller's", inUse.fates}
	untagged   = row{"one that the same user took by hand", inUse.fates}
	strangers  = row{"another user's", inUse.fates}
)

// field is a model in which machines 0 and 1 are in use, 2 has been kept, and 3
// was removed while its start was failing.
type field struct {
	name, mode string
	// nodes gives each one's row, by its id.
	nodes map[string]row
	first string
	land  func()
}

func (f field) fate(id string) string {
	return strings.Fields(f.nodes[id].fates)[slices.Index(modes, f.mode)]
}

func (f field) treatAs(from, to row) {
	for id, r := range f.nodes {
		if r == from {
			f.nodes[id] = to
		}
	}
}

func (s maasSite) sow(name, mode string) field {
	s.Run("add-model", name, "--config", "provisioner-harvest-mode="+mode)
	f := field{name: name, mode: mode, first: s.addMachine(maastest.Node{})}
	f.nodes = map[string]row{f.first: inUse}
	f.nodes[s.addMachine(maastest.Node{})] = inUse
	f.nodes[s.addMachine(maastest.Node{})] = kept
	late := s.maas.AddNode(maastest.Node{})
	f.nodes[late.ID], f.land = landedLate, s.maas.hold(late.ID)
	s.Run("add-machine", late.Hostname)
	s.instancesOf(3)
	s.awaitMessage("3", "503")
	s.Run("remove-machine", "2", "--keep-instance", "--no-prompt")
	s.Run("remove-machine", "3", "--no-prompt")
	s.awaitGone("2")
	s.awaitGone("3")
	return f
}

// weed adds the nodes that no command makes.
func (s maasSite) weed(f field) {
	f.land()
	tags := s.tags(f.first)
	tags.Machine, tags.Token, tags.Stray = "9", "planted", true
	anothers := s.tags(f.first)
	anothers.Controller = "another"
	for r, tags := range map[row]provider.Tags{stray: tags, foreign: anothers} {
		n := s.maas.AddNode(maastest.Node{})
		_, err := s.cloud.Start(s.T.Context(), provider.Spec{Tags: tags, Base: jammy, Placement: n.Hostname})
		s.Check(err)
		f.nodes[n.ID] = r
	}
	for r, user := range map[row]string{untagged: "reeve", strangers: "stranger"} {
		n := s.maas.AddNode(maastest.Node{})
		s.maas.Allocate(n.ID, user)
		f.nodes[n.ID] = r
	}
}

// reap holds a removal's dry run and its effect against the table. No node but
// the fields' and the controller's may change. settle waits for what the command does not.
func (s maasSite) reap(args []string, settle func(), fields ...field) {
	s.T.Helper()
	before := s.maas.Nodes()
	var plan []params.PlanItem
	s.Decode(&plan, append(slices.Clone(args), "--dry-run")...)
	planned := map[string]string{}
	for _, item := range plan {
		if item.Kind == "instance" {
			planned[item.ID] = item.Fate
		}
	}
	report := s.Run(append(slices.Clone(args), "--no-prompt")...)
	settle()

	for _, was := range before[1:] {
		what, fate, now := fmt.Sprint(args, ": another model's node ", was.ID), "untouched", s.maas.Node(was.ID)
		var isNews bool
		if i := slices.IndexFunc(fields, func(f field) bool { return f.nodes[was.ID] != row{} }); i >= 0 {
			f, r := fields[i], fields[i].nodes[was.ID]
			what, fate = fmt.Sprintf("%v in mode %s: %s (%s)", args, f.mode, r.kind, was.ID), f.fate(was.ID)
			// A routine survey may take any other node first, and one that is kept already need not be told of again.
			isNews = fate == "leave" || r == removed && was.Status != maastest.Ready && was.Annotations["reeve-kept"] == ""
		}
		if isNews || planned[was.ID] != "" {
			harness.Equal(s.T, what+": the dry run's fate", planned[was.ID], fate)
			harness.Equal(s.T, what+" is reported", strings.Contains(report, was.ID), fate != "destroy")
		}
		switch fate {
		case "untouched":
			harness.Equal(s.T, what, now, was)
		case "destroy":
			harness.Equal(s.T, what, now.Status, maastest.Ready)
		default:
			harness.Equal(s.T, what, now.Status, was.Status)
			harness.Equal(s.T, what+" is marked kept", s.tags(was.ID).Kept, fate == "keep")
		}
	}
}

func TestTheHarvestTableWithinAControllerOnMAAS(t *testing.T) {
	t.Parallel()
	for name, force := range map[string][]string{"plain": nil, "forced": {"--force"}} {
		t.Run(name, func(t *testing.T) {
			s := onMAAS(t)
			for _, mode := range modes {
				f := s.sow(mode, mode)
				s.weed(f)
				f.nodes[f.first] = removed
				s.reap(append([]string{"remove-machine", "0"}, force...), func() {
					s.awaitGone("0")
					s.awaitResources(f)
				}, f)

				f.treatAs(inUse, removed)
				s.reap(append([]string{"destroy-model", f.name}, force...), func() {}, f)
				s.awaitResources(f)
			}
		})
	}
}

// awaitResources waits until cloud-resources lists just what the table spares.
func (s maasSite) awaitResources(f field) {
	s.T.Helper()
	want := map[string]string{}
	for id, r := range f.nodes {
		if state := map[string]string{"keep": "kept", "leave": "unknown"}[f.fate(id)]; state != "" {
			want[id] = state
		} else if r == inUse {
			want[id] = "in-use"
		}
	}
	s.Eventually(fmt.Sprint("the resources of ", f.name, " are ", want), func() bool {
		return maps.Equal(s.Resources("-m", f.name), want)
	})
}

func TestTheHarvestTableAtTheEndOfAControllerOnMAAS(t *testing.T) {
	t.Parallel()
	for name, command := range map[string]string{
		"destroyed":              "destroy-controller c --destroy-all-models",
		"killed":                 "kill-controller c",
		"killed once it is dead": "kill-controller c",
	} {
		t.Run(name, func(t *testing.T) {
			s, dead := onMAAS(t), strings.HasSuffix(name, "dead")
			// What this model keeps has no model left to speak for it.
			gone := s.sow("gone", "all")
			s.Run("destroy-model", "gone", "--no-prompt")
			gone.treatAs(inUse, removed)
			fields := []field{gone}
			for _, mode := range modes {
				fields = append(fields, s.sow(mode, mode))
			}
			if dead {
				s.powerOff()
			}
			for _, f := range fields[1:] {
				s.weed(f)
				if f.treatAs(inUse, removed); dead {
					f.treatAs(landedLate, removed) // With no ledger, only the marks count.
				}
			}
			s.reap(strings.Fields(command), func() {}, fields...)
			harness.Equal(t, "the controller's node", s.maas.Node(s.home.ID).Status, maastest.Ready)
			s.Refused("not found", "kill-controller", "c", "--no-prompt")
		})
	}
}
