package e2e

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/reeve-project/reeve/test/harness"
)

// site is a client folder with a controller "c" and a model "m".
type site struct {
	*harness.Client
	// home is the controller's instance.
	home string
}

func newSite(t *testing.T, binary string) *site {
	t.Parallel()
	s := emptySite(t, binary)
	s.Run("bootstrap", "local", "c")
	s.home = s.instanceDir(s.Status("-m", "controller").Machines["0"].InstanceID)
	s.Run("add-model", "m")
	return s
}

func emptySite(t *testing.T, binary string) *site {
	s := &site{Client: harness.New(t, binary)}
	s.Env = append(s.Env, saboteurEnv+"=@"+s.Dir, "GORACE=atexit_sleep_ms=0 log_path="+s.Path("race"))
	t.Cleanup(func() {
		races, _ := filepath.Glob(s.Path("race.*"))
		for _, report := range races {
			t.Errorf("data race:\n%s", s.Read(report))
		}
		logs, _ := filepath.Glob(s.Path("client", "local", "*", "daemon.log"))
		s.ShowTails(append(logs, s.Path("trace"))...)
	})
	s.Check(os.Mkdir(s.Path("control"), 0o700))
	return s
}

func (s *site) instanceDir(id string) string { return s.Path("client", "local", id) }

// instances lists the ids of those that exist.
func (s *site) instances() []string {
	entries, _ := os.ReadDir(s.Path("client", "local"))
	var ids []string
	for _, entry := range entries {
		ids = append(ids, entry.Name())
	}
	return ids
}

// machineDir returns the instance that a unit runs on.
func (s *site) machineDir(unit string) string {
	return s.instanceDir(s.Status().MachineOf(unit).InstanceID)
}

// pid returns that of an instance's "init" or "daemon", or 0.
func (s *site) pid(instanceDir, process string) int {
	pid, _ := strconv.Atoi(strings.TrimSpace(s.Read(filepath.Join(instanceDir, process+".pid"))))
	return pid
}

func (s *site) mongodPID() int {
	s.T.Helper()
	pid, err := strconv.Atoi(s.Report().Workers["mongod"].Details["pid"])
	s.Check(err)
	return pid
}

func (s *site) signal(pid int, signal syscall.Signal) {
	s.T.Helper()
	if pid <= 1 {
		s.T.Fatalf("no process to send %v to", signal)
	}
	s.Check(syscall.Kill(pid, signal))
}

// restartDaemon signals an instance's daemon, and waits for init to replace it.
func (s *site) restartDaemon(instanceDir string, signal syscall.Signal) {
	s.T.Helper()
	old := s.pid(instanceDir, "daemon")
	s.signal(old, signal)
	s.Eventually("the daemon is replaced", func() bool { return s.pid(instanceDir, "daemon") != old })
}

func (s *site) awaitController() {
	s.T.Helper()
	s.Eventually("the controller answers", func() bool { return s.Try("status").Code == 0 })
}
