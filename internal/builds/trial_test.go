package builds

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

// TestMain lets the test binary be a daemon, whose candidate prints its parent-death signal.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == watchdogCommand {
		return
	}
	if len(os.Args) == 2 && os.Args[1] == "daemon" {
		leaveFirstThread()
		installed, _ := Installed()
		installed.Resume(os.Args, os.Stderr)
		fmt.Print(installed.OnTrial(), " ", syscall.Signal(signalAtStart))
		return
	}
	m.Run()
}

// signalAtStart is read while the program is still on its first thread.
var signalAtStart = func() (signal int32) {
	_, _, _ = unix.Syscall(unix.SYS_PRCTL, unix.PR_GET_PDEATHSIG, uintptr(unsafe.Pointer(&signal)), 0)
	return signal
}()

// leaveFirstThread does what the scheduler may do at any time, if it is let.
func leaveFirstThread() {
	for i := 0; i < 100 && unix.Gettid() == os.Getpid(); i++ {
		took := make(chan struct{})
		go func() {
			runtime.LockOSThread()
			close(took)
			select {}
		}()
		<-took
	}
}

func TestACandidateStillEndsWithItsInit(t *testing.T) {
	in := Installation{filepath.Join(t.TempDir(), "reeve")}
	self, err := os.ReadFile(Running)
	for _, err := range []error{err, os.WriteFile(in.Path, self, 0o700), os.Link(in.Path, in.candidate()), in.save(trial{Order: Order{ID: "1"}})} {
		if err != nil {
			t.Fatal(err)
		}
	}
	daemon := exec.Command(in.Path, "daemon")
	daemon.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if out, err := daemon.Output(); err != nil || string(out) != "true killed" {
		t.Errorf("got %q, %v; want a candidate that is killed with its parent", out, err)
	}
}
