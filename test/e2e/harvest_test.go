package e2e

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/reeve-project/reeve/internal/harvest"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/test/harness"
)

var modes = []harvest.Mode{"destroyed", "all", "unknown", "none"}

// row is a kind of instance in the harvest table.
type row string

const (
	removed       row = "a removed machine's"
	inUse         row = "a live machine's"
	stray         row = "a stray that a survey has marked"
	unmarkedStray row = "a stray with no marks"
	keptByFlag    row = "one kept by --keep-instance"
	keptByMark    row = "one that only its mark says is kept"
	landedLate    row = "an abandoned start's"
	foreign       row = "another controller's"
	untagged      row = "an untagged one"
	otherModels   row = "another model's"
	controllers   row = "the controller's own"
)

// untouched is the fate of an instance whose very tags must stay as they are.
const untouched = "untouched"

// table gives each row's fate in each of the modes.
var table = map[row][4]string{
	removed:       {"destroy", "destroy", "keep", "keep"},
	stray:         {"leave", "destroy", "destroy", "leave"},
	unmarkedStray: {"leave", "destroy", "destroy", "leave"},
	keptByFlag:    {"keep", "keep", "keep", "keep"},
	keptByMark:    {"keep", "keep", "keep", "keep"},
	landedLate:    {"destroy", "destroy", "destroy", "destroy"},
	controllers:   {"destroy", "destroy", "destroy", "destroy"},
	inUse:         {untouched, untouched, untouched, untouched},
	foreign:       {untouched, untouched, untouched, untouched},
	untagged:      {untouched, untouched, untouched, untouched},
	otherModels:   {untouched, untouched, untouched, untouched},
}

// specimen is an instance whose fate is under test.
type specimen struct {
	row      row
	id, fate string
	tags     harvest.Tags
	mode     harvest.Mode
}

func (x specimen) String() string { return fmt.Sprintf("in mode %s, %s (%s)", x.mode, x.row, x.id) }

func (s *site) specimen(r row, mode harvest.Mode, id string) specimen {
	return specimen{row: r, id: id, fate: table[r][slices.Index(modes, mode)], tags: s.tags(id), mode: mode}
}

// field is a model in which machine 0 is to be removed, 1 is in use and 2 has
// been kept. One start has been abandoned.
type field struct {
	name string
	mode harvest.Mode
	// late is the token of that start.
	late      string
	specimens []specimen
}

// sow makes a field. If it has a unit, that is a/0 on machine 0.
func (s *site) sow(name string, mode harvest.Mode, withUnit bool) field {
	f := field{name: name, mode: mode}
	s.addModel(name, mode)
	mend := s.breakCloud()
	s.Run("add-machine")
	s.Eventually("a start has failed", func() bool { return strings.Contains(s.Status().Machines["0"].Instance.Message, "failed") })
	mend()
	s.Run("retry-provisioning", "--all")
	s.Run("add-machine", "-n", "2")
	if withUnit {
		s.deploy("a", "--to", "0")
	}
	s.Run("wait")
	machines := s.Status().Machines
	s.Run("remove-machine", "2", "--keep-instance", "--no-prompt")
	s.Run("wait")
	for i, r := range []row{removed, inUse, keptByFlag} {
		f.specimens = append(f.specimens, s.specimen(r, mode, machines[fmt.Sprint(i)].InstanceID))
	}
	for _, entry := range s.ledger().Entries {
		if entry.Model == f.specimens[0].tags.Model && entry.ID == "" {
			f.late = entry.Token
		}
	}
	if f.late == "" {
		s.T.Fatal("the ledger has forgotten the abandoned start")
	}
	return f
}

// weeds plants in a field the rows that no command makes, and returns all its specimens.
func (s *site) weeds(f field) []specimen {
	all := slices.Clone(f.specimens)
	for r, change := range map[row]func(*harvest.Tags){
		stray:         func(t *harvest.Tags) { t.Stray = true },
		unmarkedStray: func(t *harvest.Tags) { t.Marks = harvest.Marks{} },
		keptByMark:    func(t *harvest.Tags) { t.Kept = true },
		landedLate:    func(t *harvest.Tags) { t.Token, t.Machine = f.late, "0" },
		foreign:       func(t *harvest.Tags) { *t = f.specimens[0].tags; t.Controller = "another" },
		untagged:      func(t *harvest.Tags) { *t = harvest.Tags{} },
	} {
		tags := f.specimens[0].tags
		tags.Machine, tags.Token = "9", fmt.Sprint("planted", len(all))
		change(&tags)
		// A survey may destroy it at once, so its tags are not read back.
		all = append(all, specimen{row: r, id: s.plant(tags), fate: table[r][slices.Index(modes, f.mode)], tags: tags, mode: f.mode})
	}
	return all
}

// treatAs gives the specimens of one row the fate of another.
func treatAs(specimens []specimen, from, to row) {
	for i, x := range specimens {
		if x.row == from {
			specimens[i].row, specimens[i].fate = to, table[to][slices.Index(modes, x.mode)]
		}
	}
}

// removal is a command under test.
type removal struct {
	args []string
	// partial means that the model lives on, so what was kept earlier is no news.
	partial bool
	// unheard means that no controller can dismiss the agents.
	unheard bool
}

// reap checks a removal's dry run, its report and its effect against the table.
func (s *site) reap(r removal, specimens []specimen) {
	s.T.Helper()
	var plan []params.PlanItem
	s.Decode(&plan, append(slices.Clone(r.args), "--dry-run")...)
	planned := map[string]string{}
	for _, item := range plan {
		if item.Kind == "instance" {
			planned[item.ID] = item.Fate
		}
	}
	command := strings.Join(r.args, " ") + ": "
	isNews := func(x specimen) bool {
		return x.fate != untouched && (!r.partial || x.row != keptByFlag && x.row != keptByMark)
	}
	for _, x := range specimens {
		want := x.fate
		switch {
		case !s.exists(x.id) && x.fate == "destroy" && x.row != removed && x.row != controllers:
			want = planned[x.id] // A routine survey has come first.
		case !s.exists(x.id):
			s.T.Fatalf("%s%v did not survive the dry run", command, x)
		case !isNews(x):
			want = ""
		}
		harness.Equal(s.T, fmt.Sprint(command, x, ": the dry run's fate"), planned[x.id], want)
		delete(planned, x.id)
	}
	harness.Equal(s.T, command+"other instances in the dry run", planned, map[string]string{})

	report := s.Run(append(slices.Clone(r.args), "--no-prompt")...)
	if r.partial {
		s.Run("wait")
	}
	for _, x := range specimens {
		what := fmt.Sprint(command, x)
		harness.Equal(s.T, what+" is reported", strings.Contains(report, x.id), isNews(x) && x.fate != "destroy")
		harness.Equal(s.T, what+" exists", s.exists(x.id), x.fate != "destroy")
		switch {
		case !s.exists(x.id):
		case x.fate == untouched:
			harness.Equal(s.T, what+": its tags", s.tags(x.id), x.tags)
		case x.row == keptByFlag, x.row == removed && !r.unheard:
			s.runsOnWithoutAgent(x.id)
		default:
			harness.Equal(s.T, what+" is marked kept", s.tags(x.id).Kept, x.fate == "keep")
		}
	}
}

// checkListing checks what cloud-resources says of a model's specimens, after their removal.
func (s *site) checkListing(model string, specimens []specimen) {
	s.T.Helper()
	want := map[string]string{}
	for _, x := range specimens {
		switch {
		case x.row == inUse:
			want[x.id] = "in-use"
		case x.fate == "keep":
			want[x.id] = "kept"
		case x.fate == "leave":
			want[x.id] = "unknown"
		}
	}
	harness.Equal(s.T, "the resources of "+model, s.Resources("-m", model), want)
}

func forcedAndNot(t *testing.T, test func(s *site, force []string)) {
	t.Parallel()
	t.Run("plain", func(t *testing.T) { test(newSite(t, shipped), nil) })
	t.Run("forced", func(t *testing.T) { test(newSite(t, shipped), []string{"--force"}) })
}

func TestTheHarvestTableWithinAController(t *testing.T) {
	forcedAndNot(t, func(s *site, force []string) {
		s.Run("add-machine")
		s.Run("wait")
		neighbour := s.instanceOf("m", "0")
		for _, args := range [][]string{{"remove-machine", "0"}, {"remove-unit", "a/0"}, {"remove-application", "a"}, {"destroy-model"}} {
			for _, mode := range modes {
				// Only force takes a machine's units along.
				f := s.sow(args[0]+"-"+string(mode), mode, args[0] != "remove-machine" || force != nil)
				specimens := append(s.weeds(f), s.specimen(otherModels, mode, neighbour))
				r := removal{args: slices.Concat(args, force), partial: args[0] != "destroy-model"}
				if !r.partial {
					r.args = append(r.args, f.name)
					treatAs(specimens, inUse, removed)
				}
				s.reap(r, specimens)
				s.checkListing(f.name, specimens)
			}
		}
	})
}

// endController fills a model in each mode, lets a fault strike, and reaps them all.
func (s *site) endController(r removal, strike func()) {
	var fields []field
	for _, mode := range modes {
		fields = append(fields, s.sow(string(mode), mode, true))
	}
	strike()
	specimens := []specimen{s.specimen(controllers, modes[0], filepath.Base(s.home))}
	for _, f := range fields {
		specimens = append(specimens, s.weeds(f)...)
	}
	treatAs(specimens, inUse, removed)
	for i, x := range specimens {
		// With no ledger, only the marks count.
		if r.unheard && x.row == unmarkedStray {
			specimens[i].fate = "leave"
		} else if r.unheard && x.row == landedLate {
			specimens[i].fate = table[removed][slices.Index(modes, x.mode)]
		}
	}
	s.reap(r, specimens)
	for _, x := range specimens {
		if x.fate == "destroy" {
			harness.Equal(s.T, fmt.Sprint(x, ": its processes"), s.processesOf(s.instanceDir(x.id)), nil)
		} else if x.row == removed {
			harness.Equal(s.T, fmt.Sprint(x, " runs"), s.cloud().Running(x.id), true)
		}
	}
	s.Refused("not found", "kill-controller", "c", "--no-prompt")
}

func TestTheHarvestTableInDestroyController(t *testing.T) {
	forcedAndNot(t, func(s *site, force []string) {
		s.endController(removal{args: append([]string{"destroy-controller", "c", "--destroy-all-models"}, force...)}, func() {})
	})
}

func TestTheHarvestTableInKillController(t *testing.T) {
	t.Parallel()
	t.Run("healthy", func(t *testing.T) {
		newSite(t, shipped).endController(removal{args: []string{"kill-controller", "c"}}, func() {})
	})
	t.Run("dead", func(t *testing.T) {
		s := newSite(t, shipped)
		s.endController(removal{args: []string{"kill-controller", "c"}, unheard: true}, func() { s.powerOff(s.home) })
	})
	t.Run("frozen", func(t *testing.T) {
		s := newSite(t, shipped)
		s.endController(removal{args: []string{"kill-controller", "c", "-t", "5s"}, unheard: true}, func() {
			s.signal(s.pid(s.home, "daemon"), syscall.SIGSTOP)
		})
	})
}
