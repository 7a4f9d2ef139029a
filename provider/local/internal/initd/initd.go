// Package initd runs the processes of one local instance, with no root and no
// namespaces.
//
// A running instance is this tree, each member in a session of its own:
//
//	reeve-init DIR
//	└─ reeve-monitor DIR
//	   ├─ the daemon, restarted whenever it ends, unless uninstalled
//	   └─ whatever the daemon has left behind
//
// A process that is killed with SIGKILL cannot clean up, hence two. Both are
// subreapers, so nothing below them can leave the tree, and when either ends
// the other kills the rest. They spare only other instances. If both are killed
// at once, the next Boot or Halt finds the survivors by their boot id.
//
// Outsiders find the two by the locks that they hold, and take no lock
// themselves: a caller that is frozen or killed holds nobody up.
//
// An instance keeps the binary it was created with, so the lock slots, the
// halt signal and the launcher's arguments and replies must stay as they are.
package initd

import (
	"fmt"
	"os"
	"runtime"
	"syscall"
	"time"

	"github.com/juju/errors"
	"golang.org/x/sys/unix"
)

// BootIDEnv names the variable that tells one boot of an instance from another.
const BootIDEnv = "REEVE_BOOT_ID"

// RebootStatus is the exit status by which a daemon asks for a new boot. It is the
// one that systemd-nspawn uses.
const RebootStatus = 133

// The names under which the binary plays each role.
const (
	launcherName = "reeve-boot"
	initName     = "reeve-init"
	monitorName  = "reeve-monitor"
)

// haltSignal ends an instance without giving its daemon a say.
const haltSignal = syscall.SIGUSR1

// Config is what an instance's processes need to know.
type Config struct {
	// Daemon says what to keep running in an instance's folder.
	Daemon func(dir string) (Daemon, error)
	// Grace is how long the daemon may take to stop after SIGTERM.
	Grace time.Duration
}

// Daemon is the process that an instance keeps running.
type Daemon struct {
	Argv []string
	// Home holds its files. Once that is gone the daemon is uninstalled, and the
	// instance runs on without it.
	Home string
}

// Handles reports whether args is a command line for Main.
func Handles(args []string) bool {
	return len(args) > 0 && (args[0] == launcherName || args[0] == initName || args[0] == monitorName)
}

// Main plays the role that args name, and returns the exit code.
func Main(args []string, cfg Config) int {
	if !Handles(args) || len(args) != 2 || !isHere(args[1]) {
		fmt.Fprintln(os.Stderr, "this is the init of a local instance, which only reeve itself can start")
		return 2
	}
	// There may be hundreds of these, nearly always asleep.
	runtime.GOMAXPROCS(1)
	// A name of its own keeps it out of reach of "killall reeve".
	_ = os.WriteFile("/proc/self/comm", []byte(args[0]), 0)

	role, dir := args[0], args[1]
	if role == launcherName {
		return launch(dir)
	}
	syscall.CloseOnExec(replyFD)
	reply := os.NewFile(replyFD, "reply")
	run := runInit
	if role == monitorName {
		run = runMonitor
	}
	if err := run(dir, cfg, reply); err != nil {
		fmt.Fprint(reply, err)
		return 1
	}
	return 0
}

// isHere reports whether dir is still the name of the working directory.
func isHere(dir string) bool {
	return fileID(dir) != "" && fileID(dir) == fileID(".")
}

// fileID identifies a file whatever its name. It is empty if there is none.
func fileID(path string) string {
	var st unix.Stat_t
	if unix.Stat(path, &st) != nil {
		return ""
	}
	return statID(&st)
}

func statID(st *unix.Stat_t) string {
	return fmt.Sprintf("%d:%d", st.Dev, st.Ino)
}

// spawn starts a child in a session of its own, where no signal to another's
// process group reaches it. The child gets onOrphan, unless that is zero, when
// this process ends.
func spawn(path string, argv []string, onOrphan syscall.Signal, fds ...uintptr) (pid int, err error) {
	pid, err = syscall.ForkExec(path, argv, &syscall.ProcAttr{
		Env:   os.Environ(),
		Files: fds,
		Sys:   &syscall.SysProcAttr{Setsid: true, Pdeathsig: onOrphan},
	})
	return pid, errors.Annotatef(err, "cannot start %s", argv[0])
}
