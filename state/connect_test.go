package state_test

import (
	"context"
	"net"
	"testing"
	"time"

	"github.com/reeve-project/reeve/state"
	"github.com/reeve-project/reeve/state/statetest"
)

type dialer func(ctx context.Context, network, address string) (net.Conn, error)

func (d dialer) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	return d(ctx, network, address)
}

// A busy machine can take long over a handshake, and there is no other member to turn to.
func TestSettingUpOutwaitsASlowHandshake(t *testing.T) {
	t.Parallel()
	cfg := statetest.DBConfig(t)
	cfg.Dialer = dialer(func(ctx context.Context, network, address string) (net.Conn, error) {
		if deadline, ok := ctx.Deadline(); ok && time.Until(deadline) <= 2*state.LeaseLength {
			t.Errorf("a handshake gets %v", time.Until(deadline))
		}
		return new(net.Dialer).DialContext(ctx, network, address)
	})
	check(t, state.SetUp(t.Context(), cfg))
}
