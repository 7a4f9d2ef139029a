package e2e

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/reeve-project/reeve/test/harness"
	"github.com/reeve-project/reeve/worker"
)

// outage lets a fault last. Its length is the scenario's, and real processes
// have only the real clock.
func outage(d time.Duration) { <-time.After(d) }

// deployment is a model with an established application, beside which others
// are deployed while faults strike.
type deployment struct {
	*site
	leader string
	n      int
	// controllers counts their instances.
	controllers int
}

func newDeployment(t *testing.T, binary string) *deployment {
	d := &deployment{site: newSite(t, binary), controllers: 1}
	d.deploy("base", "-n", "2")
	d.Run("wait")
	d.leader = d.Status().Leaders()["base"]
	return d
}

// survives strikes in mid-deployment: one hook is running, others are owed, and
// a machine has just been asked for. The deployment must still complete, with
// each hook run once, and the established leader must stay.
func (d *deployment) survives(fault string, strike func()) {
	d.T.Helper()
	d.n++
	app := fmt.Sprint("app", d.n)
	d.on(app, "install", "gate "+app+"; status-set maintenance past")
	d.on(app, "in-relation-joined", "status-set active")
	d.deploy(app, "--to", "0")
	d.Run("integrate", "base:out", app)
	d.awaitTrace(app+"/0", "at gate "+app)
	d.Run("add-unit", app)
	d.open(app)
	strike()

	d.awaitController()
	d.Run("wait", app, "--status", "active")
	st := d.Status()
	for _, unit := range []string{app + "/0", app + "/1"} {
		for _, hook := range []string{"install", "start", "in-relation-joined base/0", "in-relation-joined base/1"} {
			harness.Equal(d.T, fmt.Sprintf("after %s, runs of %s on %s", fault, hook, unit), d.count(unit, hook), 1)
		}
	}
	harness.Equal(d.T, "after "+fault+", the leader", st.Leaders()["base"], d.leader)
	harness.Equal(d.T, "after "+fault+", elections", d.count("base/0", "leader-elected")+d.count("base/1", "leader-elected"), 1)
	harness.Equal(d.T, "after "+fault+", the relation is joined", d.joined("base:out"), true)
	d.Eventually("each machine has exactly one instance", func() bool { return len(d.instances()) == len(st.Machines)+d.controllers })
	d.Run("remove-application", app, "--no-prompt")
	d.Run("wait")
}

// workers flattens a controller's report, naming workers as the saboteur does.
func workers(report worker.Report) map[string]worker.Report {
	all := maps.Clone(report.Workers)
	for name, w := range report.Workers["models"].Workers["admin/m"].Workers {
		all["m/"+name] = w
	}
	return all
}

func TestEveryControllerWorkerCanDieWithoutTheProcess(t *testing.T) {
	d := newDeployment(t, instrumented)
	pid := d.pid(d.home, "daemon")
	names := slices.Sorted(maps.Keys(workers(d.Report())))
	for _, needed := range []string{"mongod", "api-server", "m/state", "m/lease-manager", "m/relation-status", "m/provisioner", "m/undertaker"} {
		if !slices.Contains(names, needed) {
			t.Errorf("the engine report lacks %s: %q", needed, names)
		}
	}
	for _, name := range names {
		d.survives("the death of "+name, func() { d.sabotage("fail", name) })
		w := workers(d.Report())[name]
		if w.State != worker.StateStarted || w.StartCount < 2 || w.LastError != errSabotaged.Error() {
			t.Errorf("%s: state %s after %d starts, last error %q", name, w.State, w.StartCount, w.LastError)
		}
	}
	d.Run("destroy-model", "m", "--no-prompt")
	harness.Equal(t, "the controller's process", d.pid(d.home, "daemon"), pid)
}

func TestAStoppedLeaseManagerComesBackAndIsLoggedOnce(t *testing.T) {
	s := newSite(t, instrumented)
	s.sabotage("hold", "m/lease-manager")
	s.on("a", "install", `note "leads: $(is-leader)"`)
	s.deploy("a")
	s.awaitTrace("a/0", "install")
	failures := map[time.Time]bool{}
	s.Eventually("it has failed again and again", func() bool {
		failures[workers(s.Report())["m/lease-manager"].LastErrorAt] = true
		return len(failures) >= 3
	})
	harness.Equal(t, "lines in the log", strings.Count(s.Read(filepath.Join(s.home, "daemon.log")), errSabotaged.Error()), 1)

	s.sabotage("release", "m/lease-manager")
	s.Run("wait")
	harness.Equal(t, "the hook that was waiting for it", s.count("a/0", "leads: True"), 1)
}

func TestADeploymentSurvivesItsProcessesBeingKilled(t *testing.T) {
	d := newDeployment(t, shipped)
	controller, mongod := d.pid(d.home, "daemon"), d.mongodPID()
	d.survives("kill -9 of mongod", func() { d.signal(mongod, syscall.SIGKILL) })
	harness.Equal(t, "the controller's process", d.pid(d.home, "daemon"), controller)

	mongod = d.mongodPID()
	d.survives("kill -9 of the controller", func() { d.restartDaemon(d.home, syscall.SIGKILL) })
	harness.Equal(t, "the adopted mongod", d.mongodPID(), mongod)

	d.survives("SIGTERM to the controller", func() { d.restartDaemon(d.home, syscall.SIGTERM) })
	if log := d.Read(filepath.Join(d.home, "daemon.log")); !strings.Contains(log, "stopped cleanly") || d.mongodPID() == mongod {
		t.Errorf("the controller did not stop cleanly, with its mongod:\n%s", log)
	}
}

func TestADeploymentSurvivesAFrozenDatabase(t *testing.T) {
	d := newDeployment(t, shipped)
	controller, mongod := d.pid(d.home, "daemon"), d.mongodPID()
	d.survives("a frozen mongod", func() {
		d.signal(mongod, syscall.SIGSTOP)
		_, addMachine := d.Start("add-machine")
		outage(15 * time.Second)
		if lease := d.Report().Workers["controller-lease"]; !strings.Contains(lease.LastError, "lease ran out") {
			t.Errorf("the report does not say what is wrong: %+v", lease)
		}
		d.signal(mongod, syscall.SIGCONT)
		harness.Equal(t, "the exit code of a change made meanwhile", addMachine().Code, 0)
	})
	harness.Equal(t, "machines, that change being made once", len(d.Status().Machines), 3)
	harness.Equal(t, "processes", []int{d.pid(d.home, "daemon"), d.mongodPID()}, []int{controller, mongod})
}

func TestAHookCutOffByItsAgentsDeathRunsAgain(t *testing.T) {
	s := newSite(t, shipped)
	s.on("a/0", "install", "gate install")
	s.on("a/0", "start", "gate start")
	s.deploy("a", "-n", "2")
	s.awaitTrace("a/0", "at gate install")
	machine := s.machineDir("a/0")
	hooks := func() int {
		return len(slices.DeleteFunc(s.Processes(), func(p string) bool { return !strings.Contains(p, "unit-a-0/charm/dispatch") }))
	}

	// A crash fails the hook, which may have done half its work, and ends it.
	s.restartDaemon(machine, syscall.SIGKILL)
	s.Refused(`hook failed: "install"`, "wait")
	s.Eventually("the orphaned hook has ended", func() bool { return hooks() == 0 || s.count("a/0", "install") > 1 })
	s.open("install")
	s.awaitTrace("a/0", "at gate start")

	// A clean stop only queues it again.
	s.restartDaemon(machine, syscall.SIGTERM)
	s.open("start")
	s.Run("wait")
	harness.Equal(t, "runs of install, config-changed and start",
		[]int{s.count("a/0", "install"), s.count("a/0", "config-changed"), s.count("a/0", "start")}, []int{2, 1, 2})
}

func TestAFinishedHookIsCommittedOnceThoughBothEndsDie(t *testing.T) {
	s := newSite(t, shipped)
	s.deploy("a", "-n", "2")
	s.Run("wait")
	machine := s.machineDir("a/0")
	s.on("a/0", "config-changed", `relation-set -r "$(relation-ids ring)" from=journal; gate config`)
	s.on("a/1", "ring-relation-changed", `note "sees $(relation-get from)"`)
	s.Run("config", "a", "count=1")
	s.awaitTrace("a/0", "at gate config")

	s.signal(s.pid(s.home, "daemon"), syscall.SIGSTOP)
	s.open("config")
	s.Eventually("the journal has the result", func() bool {
		return strings.Contains(s.Read(filepath.Join(machine, "agent/units/unit-a-0/journal")), `"from":"journal"`)
	})
	s.restartDaemon(machine, syscall.SIGKILL)
	s.restartDaemon(s.home, syscall.SIGKILL)
	s.awaitController()
	s.Run("wait")
	harness.Equal(t, "runs of config-changed", s.count("a/0", "config-changed"), 2)
	harness.Equal(t, "times the write arrived", s.count("a/1", "sees journal"), 1)
}

func TestNothingAcknowledgedIsLostOrDoubled(t *testing.T) {
	s := newSite(t, shipped)
	acknowledged := 0
	for round := range 6 {
		victim := s.pid(s.home, "daemon")
		if round%2 == 1 {
			victim = s.mongodPID()
		}
		var waits []func() harness.Result
		for range 4 {
			_, wait := s.Start("add-machine")
			waits = append(waits, wait)
		}
		// The first has just been answered, and the others are on their way.
		first := waits[0]()
		waits[0] = func() harness.Result { return first }
		s.signal(victim, syscall.SIGKILL)
		for _, wait := range waits {
			if r := wait(); r.Code == 0 {
				acknowledged++
			} else if !strings.Contains(r.Stderr, "cannot reach") {
				t.Errorf("add-machine: %s", r.Stderr)
			}
		}
		s.awaitController()
	}
	s.Run("wait")
	harness.Equal(t, "machines", len(s.Status().Machines), acknowledged)
	s.Eventually("each has exactly one instance", func() bool { return len(s.instances()) == acknowledged+1 })
}
