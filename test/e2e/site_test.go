package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/reeve-project/reeve/worker"
)

// patience only turns a hang into a failure. No test depends on it.
const patience = 2 * time.Minute

// site is a client folder with a controller "c" and a model "m".
type site struct {
	t      *testing.T
	binary string
	dir    string
	// home is the controller's instance.
	home string
}

func newSite(t *testing.T, binary string) *site {
	t.Parallel()
	s := emptySite(t, binary)
	s.run("bootstrap", "local", "c")
	s.home = s.instanceDir(s.status("-m", "controller").Machines["0"].InstanceID)
	s.run("add-model", "m")
	return s
}

func emptySite(t *testing.T, binary string) *site {
	dir, err := os.MkdirTemp("", "reeve-")
	s := &site{t: t, binary: binary, dir: dir}
	s.check(err)
	t.Cleanup(s.cleanUp)
	s.check(os.Mkdir(s.path("control"), 0o700))
	return s
}

func (s *site) cleanUp() {
	races, _ := filepath.Glob(s.path("race.*"))
	for _, report := range races {
		s.t.Errorf("data race:\n%s", s.read(report))
	}
	if s.t.Failed() {
		logs, _ := filepath.Glob(s.path("client", "local", "*", "daemon.log"))
		for _, log := range append(logs, s.path("trace")) {
			text := s.read(log)
			s.t.Logf("%s:\n%s", log, text[max(0, len(text)-3000):])
		}
	}
	// An instance ends when its folder goes.
	s.eventually("the site's folder is removed", func() bool { return os.RemoveAll(s.dir) == nil })
	s.eventually("the site's processes have ended", func() bool { return len(s.processes()) == 0 })
}

func (s *site) path(elements ...string) string {
	return filepath.Join(append([]string{s.dir}, elements...)...)
}

func (s *site) instanceDir(id string) string { return s.path("client", "local", id) }

// instances lists the ids of those that exist.
func (s *site) instances() []string {
	entries, _ := os.ReadDir(s.path("client", "local"))
	var ids []string
	for _, entry := range entries {
		ids = append(ids, entry.Name())
	}
	return ids
}

// processes lists the command lines of those that run in or from the site.
func (s *site) processes() []string {
	var found []string
	all, _ := filepath.Glob("/proc/[0-9]*")
	for _, proc := range all {
		cwd, _ := os.Readlink(proc + "/cwd")
		if cmdline := s.read(proc + "/cmdline"); strings.Contains(cmdline+cwd, s.dir+"/") {
			found = append(found, strings.ReplaceAll(cmdline, "\x00", " "))
		}
	}
	return found
}

func (s *site) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// read returns a file's content, or nothing if it is missing.
func (s *site) read(path string) string {
	data, _ := os.ReadFile(path)
	return string(data)
}

func (s *site) eventually(what string, holds func() bool) {
	s.t.Helper()
	deadline := time.After(patience)
	for tick := time.Tick(25 * time.Millisecond); !holds(); {
		select {
		case <-tick:
		case <-deadline:
			s.t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func (s *site) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(s.t.Context(), s.binary, args...)
	cmd.Env = append(os.Environ(), "JUJU_DATA="+s.path("client"), "JUJU_MODEL=", "JUJU_CONTROLLER=",
		saboteurEnv+"=@"+s.dir, "GORACE=atexit_sleep_ms=0 log_path="+s.path("race"))
	return cmd
}

type result struct {
	code           int
	stdout, stderr string
}

// start runs a command in the background. The function waits for it.
func (s *site) start(args ...string) (*os.Process, func() result) {
	s.t.Helper()
	var stdout, stderr bytes.Buffer
	cmd := s.command(args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	s.check(cmd.Start())
	hung := time.AfterFunc(patience, func() { _ = cmd.Process.Kill() })
	return cmd.Process, func() result {
		_ = cmd.Wait()
		hung.Stop()
		return result{cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
	}
}

func (s *site) try(args ...string) result {
	s.t.Helper()
	_, wait := s.start(args...)
	return wait()
}

// run returns the output of a command that must succeed.
func (s *site) run(args ...string) string {
	s.t.Helper()
	r := s.try(args...)
	if r.code != 0 {
		s.t.Fatalf("reeve %s: exit %d\n%s%s", strings.Join(args, " "), r.code, r.stdout, r.stderr)
	}
	return r.stdout
}

// refused checks that a command fails with one error line that has the text.
func (s *site) refused(text string, args ...string) {
	s.t.Helper()
	r := s.try(args...)
	_, message, _ := strings.Cut(r.stderr, "ERROR ")
	if r.code <= 0 || strings.Count(message, "\n") != 1 || !strings.Contains(message, text) {
		s.t.Errorf("reeve %s: exit %d, stderr %q; want one error line with %q", strings.Join(args, " "), r.code, r.stderr, text)
	}
}

func (s *site) decode(out any, args ...string) {
	s.t.Helper()
	s.check(json.Unmarshal([]byte(s.run(append(args, "--format", "json")...)), out))
}

type statusEntry struct{ Current, Message, Life string }

type status struct {
	Machines map[string]struct {
		InstanceID string      `json:"instance-id"`
		Agent      statusEntry `json:"juju-status"`
		Instance   statusEntry `json:"machine-status"`
	}
	Applications map[string]struct {
		Status statusEntry `json:"application-status"`
		Units  map[string]unitStatus
	}
}

type unitStatus struct {
	Workload statusEntry `json:"workload-status"`
	Agent    statusEntry `json:"juju-status"`
	Leader   bool
	Machine  string
}

func (s *site) status(args ...string) (st status) {
	s.t.Helper()
	s.decode(&st, append([]string{"status"}, args...)...)
	return st
}

func (st status) unit(name string) unitStatus {
	app, _, _ := strings.Cut(name, "/")
	return st.Applications[app].Units[name]
}

// leaders gives the leader of each application that has one.
func (st status) leaders() map[string]string {
	leaders := map[string]string{}
	for app, a := range st.Applications {
		for name, unit := range a.Units {
			if unit.Leader {
				leaders[app] = name
			}
		}
	}
	return leaders
}

// machineDir returns the instance that a unit runs on.
func (s *site) machineDir(unit string) string {
	st := s.status()
	return s.instanceDir(st.Machines[st.unit(unit).Machine].InstanceID)
}

func (s *site) report(machine ...string) (r worker.Report) {
	s.t.Helper()
	s.decode(&r, append([]string{"engine-report"}, machine...)...)
	return r
}

// pid returns that of an instance's "init" or "daemon", or 0.
func (s *site) pid(instanceDir, process string) int {
	pid, _ := strconv.Atoi(strings.TrimSpace(s.read(filepath.Join(instanceDir, process+".pid"))))
	return pid
}

func (s *site) mongodPID() int {
	s.t.Helper()
	pid, err := strconv.Atoi(s.report().Workers["mongod"].Details["pid"])
	s.check(err)
	return pid
}

func (s *site) signal(pid int, signal syscall.Signal) {
	s.t.Helper()
	if pid <= 1 {
		s.t.Fatalf("no process to send %v to", signal)
	}
	s.check(syscall.Kill(pid, signal))
}

// restartDaemon signals an instance's daemon, and waits for init to replace it.
func (s *site) restartDaemon(instanceDir string, signal syscall.Signal) {
	s.t.Helper()
	old := s.pid(instanceDir, "daemon")
	s.signal(old, signal)
	s.eventually("the daemon is replaced", func() bool { return s.pid(instanceDir, "daemon") != old })
}

func (s *site) awaitController() {
	s.t.Helper()
	s.eventually("the controller answers", func() bool { return s.try("status").code == 0 })
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("%s:\n got %v\nwant %v", what, got, want)
	}
}
