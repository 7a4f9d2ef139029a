package agent

import (
	"context"
	"testing"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/provider/local"
)

func TestAnAgentThatIsNotTheServiceNeverAsksTheSystem(t *testing.T) {
	// Should this test find a fault, there is no systemctl for it to run.
	t.Setenv("PATH", t.TempDir())
	ctx, end := context.WithCancelCause(t.Context())
	defer end(nil)

	t.Setenv(local.BootIDEnv, "")
	if rebooter(false, end) != nil {
		t.Error("an agent that was started by hand can reboot")
	}
	t.Setenv(local.BootIDEnv, "id")
	if err := rebooter(false, end)(ctx); err != nil || !errors.Is(context.Cause(ctx), local.ErrReboot) {
		t.Errorf("a local agent got %v, and ended with %v", err, context.Cause(ctx))
	}
}
