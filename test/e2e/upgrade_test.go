package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/reeve-project/reeve/internal/builds"
	"github.com/reeve-project/reeve/internal/version"
	"github.com/reeve-project/reeve/test/harness"
)

// trailer makes another build of this binary: its version, and the flaw of its daemons.
const trailer = "\nanother build: %-8s %-8s\n"

func init() {
	self, err := os.Open(builds.Running)
	if err != nil || len(os.Args) < 2 {
		return
	}
	defer self.Close()
	tail := make([]byte, len(fmt.Sprintf(trailer, "", "")))
	_, _ = self.Seek(-int64(len(tail)), 2)
	_, _ = self.Read(tail)
	text, ok := strings.CutPrefix(string(tail), "\nanother build: ")
	if !ok {
		return
	}
	var flaw string
	_, _ = fmt.Sscan(text, &version.Reeve, &flaw)
	if os.Args[1] != "controller-daemon" && os.Args[1] != "machine-agent" {
		return
	}
	if _, err := os.Stat(filepath.Join(os.Args[2], "unlucky")); flaw == "crashes" && err == nil {
		panic("this build cannot start here")
	} else if flaw == "hangs" {
		_ = syscall.Kill(os.Getpid(), syscall.SIGSTOP)
	}
}

// build returns the file of another.
func (s *site) build(release, flaw string) string {
	path := s.Path("reeve-" + release)
	s.Check(os.WriteFile(path, fmt.Appendf([]byte(s.Read(s.Binary)), trailer, release, flaw), 0o700))
	return path
}

func (s *site) sum(path string) string {
	f, err := os.Open(path)
	s.Check(err)
	defer f.Close()
	sum, _, err := builds.Sum(f)
	s.Check(err)
	return sum
}

// runs checks that instances have a binary installed, and that their daemons run it.
func (s *site) runs(binary string, instances ...string) {
	s.T.Helper()
	want := s.sum(binary)
	for _, dir := range instances {
		installed := filepath.Join(dir, "reeve")
		harness.Equal(s.T, "the binary of "+dir, s.sum(installed), want)
		s.Eventually("the daemon runs it", func() bool { return s.program(dir) == installed })
	}
}

func (s *site) program(instance string) string {
	path, _ := os.Readlink(fmt.Sprintf("/proc/%d/exe", s.pid(instance, "daemon")))
	return path
}

func (s *site) machineDirs(args ...string) map[string]string {
	dirs := map[string]string{}
	for id, machine := range s.Status(args...).Machines {
		dirs[id] = s.instanceDir(machine.InstanceID)
	}
	return dirs
}

func TestAnUpgradeResumesAfterAKillAtEachStepAndTurnsBackIfOneControllerFails(t *testing.T) {
	d := newDeployment(t, instrumented)
	d.Patience *= 3
	d.Run("enable-ha")
	d.Run("wait", "-m", "controller")
	c, mongod := d.machineDirs("-m", "controller"), d.mongodPID()

	t.Log("Machine 1 takes a build on which machine 2 crashes.")
	d.Check(os.WriteFile(filepath.Join(c["2"], "controller", "unlucky"), nil, 0o600))
	active := d.pid(c["0"], "daemon")
	said := d.Refused("machine 2 could not run Reeve 0.2.0", "upgrade-controller", "--agent-binary", d.build("0.2.0", "crashes"))
	harness.Contains(t, said, "ended 3 times", "back on Reeve "+version.Reeve)
	harness.Contains(t, d.Read(filepath.Join(c["1"], "daemon.log")), "trying Reeve 0.2.0", "trying Reeve "+version.Reeve)
	harness.Equal(t, "the active controller's process", d.pid(c["0"], "daemon"), active)
	d.runs(d.Binary, c["0"], c["1"], c["2"])
	d.Run("wait", "-m", "controller")

	good := d.build("0.3.0", "")
	_, wait := d.Start("upgrade-controller", "--agent-binary", good)
	for _, id := range []string{"1", "2", "0"} {
		installed := filepath.Join(c[id], "reeve")
		before, err := os.Stat(installed)
		d.Check(err)
		swapped := func() bool { now, _ := os.Stat(installed); return !os.SameFile(before, now) }
		for _, step := range []struct {
			name    string
			reached func() bool
		}{
			{"downloading", func() bool { _, err := os.Stat(installed + ".download"); return err == nil }},
			{"on trial", func() bool { return d.program(c[id]) == installed+".next" }},
			{"installed", swapped},
		} {
			d.Eventually("machine "+id+" is "+step.name, func() bool { return step.reached() || swapped() })
			d.Eventually("it has a daemon", func() bool { return d.program(c[id]) != "" })
			_ = syscall.Kill(d.pid(c[id], "daemon"), syscall.SIGKILL) // It may just have ended by itself.
			if step.name == "downloading" && id == "1" {
				d.restartDaemon(c["0"], syscall.SIGKILL) // And the one that gives the orders.
			}
		}
	}
	if r := wait(); r.Code != 0 {
		t.Fatalf("upgrade-controller: %s", r.Stderr)
	}
	d.runs(good, c["0"], c["1"], c["2"])
	harness.Equal(t, "the first mongod still runs", syscall.Kill(mongod, 0), nil)
	d.Run("wait")
	harness.Equal(t, "the leader", d.Status().Leaders()["base"], d.leader)
	harness.Equal(t, "elections", d.count("base/0", "leader-elected")+d.count("base/1", "leader-elected"), 1)
}

func TestAModelStaysBehindUntilItsAgentsAreUpgradedBetweenHooks(t *testing.T) {
	d := newDeployment(t, instrumented)
	d.Patience *= 3
	good, hangs, mongod := d.build("0.3.0", ""), d.build("0.2.0", "hangs"), d.mongodPID()
	d.Refused("not a Linux build of Reeve", "upgrade-controller", "--agent-binary", filepath.Join(d.probe(), "dispatch"))
	harness.Contains(t, d.Run("upgrade-controller"), "already runs Reeve "+version.Reeve)
	harness.Contains(t, d.Run("upgrade-controller", "--agent-binary", good, "--dry-run"), "would upgrade controller c from Reeve "+version.Reeve, "to 0.3.0")
	d.Refused("run `reeve upgrade-controller` first", "upgrade-model", "--agent-binary", good)
	d.Refused("did not get in touch within 1s", "upgrade-controller", "--agent-binary", hangs, "--start-timeout", "1s")
	d.runs(d.Binary, d.home)
	d.Run("upgrade-controller", "--agent-binary", good)
	d.runs(good, d.home)
	harness.Equal(t, "mongod", d.mongodPID(), mongod)
	d.Refused("is older than 0.3.0", "upgrade-controller")

	t.Log("The old model's new machines get the old build, and a new model's the new.")
	d.Run("add-machine")
	d.Run("add-model", "new", "--no-switch")
	d.Run("add-machine", "-m", "new")
	d.Run("wait")
	d.Run("wait", "-m", "new")
	m := d.machineDirs()
	d.runs(d.Binary, m["0"], m["1"], m["2"])
	d.runs(good, d.machineDirs("-m", "new")["0"])

	t.Log("An agent goes back from a build that hangs.")
	d.Run("upgrade-model", "-m", "new", "--agent-binary", hangs, "--start-timeout", "1s")
	d.Refused("did not get in touch within 1s", "wait", "-m", "new")
	harness.Contains(t, d.Run("status", "-m", "new"), "still on Reeve 0.3.0")

	t.Log("A running hook is waited for, and a machine that was down catches up.")
	d.on(d.leader, "config-changed", "gate config; is-leader")
	d.Run("config", "base", "count=1")
	d.awaitTrace(d.leader, "at gate config")
	busy := d.machineDir(d.leader)
	agent, frozen := d.pid(busy, "daemon"), d.pid(m["2"], "daemon")
	d.signal(frozen, syscall.SIGSTOP)
	harness.Contains(t, d.Run("upgrade-model", "--match-controller"), "machines: 0, 1, 2")
	d.Eventually("the busy agent has the build", func() bool {
		have, _ := os.Stat(filepath.Join(busy, "reeve.download"))
		want, _ := os.Stat(good)
		return have != nil && have.Size() == want.Size()
	})
	outage(time.Second)
	harness.Contains(t, d.Run("why", d.Status().Applications["base"].Units[d.leader].Machine), "upgrading to Reeve 0.3.0")
	harness.Equal(t, "the busy agent's process", d.pid(busy, "daemon"), agent)
	d.open("config")
	d.signal(frozen, syscall.SIGKILL)
	d.Run("wait")
	d.runs(good, m["0"], m["1"], m["2"])
	harness.Equal(t, "runs of config-changed", d.count(d.leader, "config-changed"), 2)
	harness.Equal(t, "the leader", d.Status().Leaders()["base"], d.leader)
	harness.Contains(t, d.Run("upgrade-model", "--agent-binary", good), "already runs Reeve 0.3.0")
}
