// Package multicall picks which of its parts the one binary plays.
package multicall

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"runtime/debug"
	"syscall"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/cmd/agent"
	"github.com/reeve-project/reeve/cmd/cli"
	"github.com/reeve-project/reeve/cmd/controller"
	"github.com/reeve-project/reeve/internal/builds"
	"github.com/reeve-project/reeve/internal/hooktool"
	"github.com/reeve-project/reeve/provider/local"
)

// Main runs the part that args call for, and returns its exit code. wrap is
// passed to the controller, and may be nil.
func Main(args []string, wrap controller.Wrap) int {
	switch name := filepath.Base(args[0]); {
	case hooktool.IsTool(name):
		return hooktool.Main(name, args[1:])
	case local.IsInit(args):
		return local.RunInit(args)
	case builds.Handles(args):
		if err := builds.Main(args); err != nil {
			fmt.Fprintln(os.Stderr, "ERROR", err)
			return 1
		}
		return 0
	case len(args) == 3 && args[1] == "controller-daemon":
		// With thousands of agents, this spares a tenth of the memory for a few percent of the time.
		if os.Getenv("GOGC") == "" {
			debug.SetGCPercent(75)
		}
		return daemon(args, func(ctx context.Context) error { return controller.Run(ctx, args[2], os.Stderr, wrap) })
	case len(args) == 3 && args[1] == "machine-agent":
		return daemon(args, func(ctx context.Context) error { return agent.Run(ctx, args[2], os.Stderr) })
	}
	// A command is soon over, and would spend a third of a large status on collecting garbage.
	debug.SetGCPercent(800)
	return cli.Main(args, os.Stdin, os.Stdout, os.Stderr)
}

func daemon(args []string, run func(context.Context) error) int {
	installed, _ := builds.Installed() // The daemon itself fails for want of that.
	installed.Resume(args, os.Stderr)
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT)
	defer stop()
	if err := run(ctx); errors.Is(err, local.ErrReboot) {
		return local.RebootStatus
	} else if err != nil {
		installed.Confess(err)
		fmt.Fprintln(os.Stderr, "ERROR", err)
		return 1
	}
	fmt.Fprintln(os.Stderr, "stopped cleanly")
	return 0
}
