package uniter

import (
	"cmp"
	"crypto/rand"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/reeve-project/reeve/internal/hook"
	"github.com/reeve-project/reeve/internal/logqueue"
	"github.com/reeve-project/reeve/internal/replica"
	"github.com/reeve-project/reeve/internal/storage"
	"github.com/reeve-project/reeve/worker/uniter/disks"
)

func TestADismissedAgentFreesTheStorageOfEveryUnit(t *testing.T) {
	m := &machine{Config: Config{Dir: t.TempDir()}}
	if err := FreeStorage(t.Context(), m.Dir); err != nil {
		t.Fatalf("with no units: %v", err)
	}
	var locations []string
	for _, unit := range []string{"db/0", "web/1"} {
		location, err := disks.Of(m.unitDir(unit)).Ensure(t.Context(), storage.Spec{ID: "data/0", Kind: storage.Filesystem}, nil)
		if err != nil {
			t.Fatal(err)
		}
		locations = append(locations, location)
	}
	if err := FreeStorage(t.Context(), m.Dir); err != nil {
		t.Fatal(err)
	}
	for _, location := range locations {
		if _, err := os.Stat(location); !os.IsNotExist(err) {
			t.Errorf("%s: got %v", location, err)
		}
	}
}

func TestWhatARestoreSetAsideOutlastsTheAgent(t *testing.T) {
	m := &machine{Config: Config{Dir: filepath.Join(t.TempDir(), "agent")}}
	for unit, id := range map[string]string{"known/0": "data/0", "newer/0": "data/1"} {
		location, err := disks.Of(m.unitDir(unit)).Ensure(t.Context(), storage.Spec{ID: id, Kind: storage.Filesystem}, nil)
		if err == nil {
			err = cmp.Or(os.WriteFile(filepath.Join(location, "precious"), nil, 0o600), m.setAside(unit, map[string][]string{"known/0": nil}))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if err := cmp.Or(FreeStorage(t.Context(), m.Dir), os.RemoveAll(m.Dir)); err != nil {
		t.Fatal(err)
	}
	if left, _ := exec.Command("find", m.Dir+spareSuffix, "-name", "precious").Output(); strings.Count(string(left), "\n") != 2 {
		t.Errorf("what is left: %q", left)
	}
}

// inOwnMounts reports whether the test has a mount namespace of its own. If not,
// it runs the test again in one.
func inOwnMounts(t *testing.T) bool {
	const marker = "REEVE_TEST_OWN_MOUNTS"
	if os.Getenv(marker) != "" {
		return true
	}
	cmd := exec.CommandContext(t.Context(), "/proc/self/exe", "-test.run=^"+t.Name()+"$")
	cmd.Env, cmd.SysProcAttr = append(os.Environ(), marker+"=1"), &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS}
	if out, err := cmd.CombinedOutput(); cmd.ProcessState == nil {
		t.Skipf("this user cannot make a mount namespace: %v", err)
	} else if err != nil {
		t.Errorf("%v: %s", err, out)
	}
	return false
}

func TestNothingMeetsABareMountPointAfterAReboot(t *testing.T) {
	if !inOwnMounts(t) {
		return
	}
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	m := &machine{Config: Config{Dir: t.TempDir(), Binary: "reeve", Log: logqueue.New("machine-0", t.Output())}}
	spec := storage.Spec{ID: "data/0", Kind: storage.Filesystem, Pool: storage.RootFS}
	location, err := disks.Of(m.unitDir("db/0")).Ensure(t.Context(), spec, &disks.Host{Mounts: t.TempDir()})
	must(err)
	t.Cleanup(func() { must(FreeStorage(t.Context(), m.Dir)) })
	file := filepath.Join(location, "precious")
	must(os.WriteFile(file, nil, 0o600))
	must(syscall.Unmount(location, 0))

	// The charm has no such action, so that is as far as one can get.
	expectAction := func(failure string) {
		t.Helper()
		action := &tasker{machine: m, Task: replica.Task{ID: 1, Unit: "db/0", Name: "backup"}}
		end, _ := action.execute(t.Context(), nil, rand.Text(), hook.Progress{Storage: []string{spec.ID}}, replica.Replica{})
		if !strings.Contains(end.Failure, failure) {
			t.Errorf("the action ended with %q, want %q", end.Failure, failure)
		}
	}
	expectAction("storage data/0 is not at")
	_, err = m.prepare(t.Context())
	must(err)
	if _, err := os.Stat(file); err != nil {
		t.Errorf("once the agent has started: %v", err)
	}
	expectAction("neither a file")
}
