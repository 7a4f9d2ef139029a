package local

import (
	"path/filepath"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/provider/local/internal/initd"
)

// BootIDEnv names a variable in the daemon's environment. Its value is new for
// each boot of the instance, and the same across restarts of the daemon.
//
// Pass it on to children: should the init and its monitor be killed at the same
// moment, it is all that ties a process to its instance.
const BootIDEnv = initd.BootIDEnv

// A daemon that ends with ErrReboot is to exit with RebootStatus. Its init then ends
// all the instance's other processes, and starts it under a new boot id.
const (
	ErrReboot    = errors.ConstError("the instance is to reboot")
	RebootStatus = initd.RebootStatus
)

// stopGrace is how long a daemon may take to stop when its init gets SIGTERM.
const stopGrace = 15 * time.Second

// IsInit reports whether the binary was started, with args, as part of an
// instance's init. If so, main must call RunInit and do nothing else.
func IsInit(args []string) bool { return initd.Handles(args) }

// RunInit runs the init, and returns its exit code.
func RunInit(args []string) int {
	return initd.Main(args, initd.Config{Daemon: daemonCommand, Grace: stopGrace})
}

func daemonCommand(dir string) (initd.Daemon, error) {
	tags, err := readTags(dir)
	if err != nil {
		return initd.Daemon{}, err
	}
	command := "machine-agent"
	if tags.IsController {
		command = "controller-daemon"
	}
	home := filepath.Join(dir, daemonDir(tags))
	return initd.Daemon{Argv: []string{filepath.Join(dir, binaryName), command, home}, Home: home}, nil
}
