package agent

import (
	"context"
	"slices"

	"github.com/reeve-project/reeve/internal/daemonconf"
	"github.com/reeve-project/reeve/internal/replica"
	"github.com/reeve-project/reeve/worker"
	"github.com/reeve-project/reeve/worker/uplink"
)

// addressBook knows where the controllers are.
type addressBook struct {
	dir  string
	link *uplink.Link
	// seeded are those that the agent was installed with.
	seeded []string
}

// addresses returns the latest known. A disk that is full or damaged loses none that
// this process has heard of.
func (b addressBook) addresses() []string {
	if r, _ := b.link.Replica(); len(r.Controllers) > 0 {
		return r.Controllers
	}
	return b.saved()
}

func (b addressBook) saved() []string {
	if known, _ := daemonconf.ReadControllers(b.dir); len(known.Addresses) > 0 {
		return known.Addresses
	}
	return b.seeded
}

// keep saves the addresses as they change.
func (b addressBook) keep() worker.Worker {
	return worker.Go(func(ctx context.Context, _ *worker.Group) error {
		for saved := b.saved(); ; {
			r, err := b.link.Await(ctx, func(r replica.Replica) bool { return len(r.Controllers) > 0 && !slices.Equal(r.Controllers, saved) })
			if err != nil {
				return err
			}
			saved = r.Controllers
			if err := (daemonconf.Controllers{Addresses: saved}).Write(b.dir); err != nil {
				return err
			}
		}
	})
}
