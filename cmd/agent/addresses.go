package agent

import (
	"context"
	"slices"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/daemonconf"
	"github.com/reeve-project/reeve/internal/replica"
	"github.com/reeve-project/reeve/worker"
	"github.com/reeve-project/reeve/worker/uplink"
)

// pointerPoll parts two looks for a restored controller's address.
const pointerPoll = time.Second

// errRestored ends the agent, for its init to start again: nothing that it holds in
// memory, or is about to send, was meant for the restored controller.
const errRestored = errors.ConstError("the controller has been restored from a backup")

// addressBook knows where the controllers are. A process serves one incarnation of them.
type addressBook struct {
	dir  string
	link *uplink.Link
	// first is what it knew as it started.
	first daemonconf.Controllers
}

// openAddressBook takes the latest incarnation that the agent has ever heard of.
func openAddressBook(dir string, link *uplink.Link, conf daemonconf.Agent) addressBook {
	b := addressBook{dir, link, daemonconf.Controllers{Addresses: conf.Addresses, Incarnation: conf.Incarnation}}
	// A file that cannot be read has nothing to add.
	pointer, _ := daemonconf.ReadPointer(dir)
	learnt, _ := daemonconf.ReadControllers(dir)
	for _, known := range []daemonconf.Controllers{pointer, learnt} {
		if len(known.Addresses) > 0 && known.Incarnation >= b.first.Incarnation {
			b.first = known
		}
	}
	return b
}

// addresses returns the latest known. A disk that is full or damaged loses none that
// this process has heard of.
func (b addressBook) addresses() []string {
	if r, _ := b.link.Replica(); len(r.Controllers) > 0 {
		return r.Controllers
	}
	return b.first.Addresses
}

// accept refuses a controller of any other incarnation. A later one may have been
// restored at the old address, and is taken up as if the agent had been pointed there.
func (b addressBook) accept(address string, incarnation int64) error {
	switch {
	case incarnation < b.first.Incarnation:
		return errors.Errorf("the controller at %s has been replaced by one that was restored from a backup", address)
	case incarnation == b.first.Incarnation:
		return nil
	}
	if err := (daemonconf.Controllers{Addresses: []string{address}, Incarnation: incarnation}).WritePointer(b.dir); err != nil {
		return err
	}
	return errRestored
}

// keep saves the addresses as they change, and ends the agent once it is pointed at a
// later incarnation.
func (b addressBook) keep(end context.CancelCauseFunc) worker.Worker {
	return worker.Go(func(ctx context.Context, children *worker.Group) error {
		children.Add(worker.Go(func(ctx context.Context, _ *worker.Group) error {
			for {
				if pointer, _ := daemonconf.ReadPointer(b.dir); len(pointer.Addresses) > 0 && pointer.Incarnation > b.first.Incarnation {
					end(errRestored)
				}
				if err := worker.Sleep(ctx, pointerPoll); err != nil {
					return err
				}
			}
		}))
		saved, _ := daemonconf.ReadControllers(b.dir)
		for {
			// Even before it connects, so that a stale pointer cannot take it back.
			now := daemonconf.Controllers{Addresses: b.addresses(), Incarnation: b.first.Incarnation}
			if !slices.Equal(now.Addresses, saved.Addresses) || now.Incarnation != saved.Incarnation {
				if err := now.Write(b.dir); err != nil {
					return err
				}
			}
			saved = now
			if _, err := b.link.Await(ctx, func(r replica.Replica) bool {
				return len(r.Controllers) > 0 && !slices.Equal(r.Controllers, now.Addresses)
			}); err != nil {
				return err
			}
		}
	})
}
