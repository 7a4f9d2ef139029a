package agent

import (
	"bytes"
	"context"
	"os"
	"os/exec"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/provider/local"
)

// rebooter returns the way to reboot the agent's machine, or nil if there is none.
// Only the installed service may ask the system: any other agent shares its host
// with the operator. One on the local cloud ends, and its init does the rest.
func rebooter(isService bool, end context.CancelCauseFunc) func(context.Context) error {
	switch {
	case isService:
		return rebootSystem
	case os.Getenv(local.BootIDEnv) != "":
		return func(context.Context) error {
			end(local.ErrReboot)
			return nil
		}
	}
	return nil
}

func rebootSystem(ctx context.Context) error {
	out, err := exec.CommandContext(ctx, "systemctl", "reboot").CombinedOutput()
	return errors.Annotatef(err, "systemctl reboot said %q", bytes.TrimSpace(out))
}
