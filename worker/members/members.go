// Package members keeps the list of controllers, and their replica set, in step with
// the controller's own model. It takes one step at a time, and remembers nothing.
package members

import (
	"context"
	"slices"
	"time"

	"github.com/juju/loggo"

	"github.com/reeve-project/reeve/internal/cluster"
	"github.com/reeve-project/reeve/internal/presence"
	"github.com/reeve-project/reeve/state"
	"github.com/reeve-project/reeve/worker"
)

// lookEvery is how often the replica set is asked, while there is more than one member.
const lookEvery = 500 * time.Millisecond

// Config is what the worker needs.
type Config struct {
	// Model is the controller's own, and Agents has the standbys that are in touch.
	Model  *state.ModelScope
	Agents *presence.Model
	Lease  *state.Lease
	View   *cluster.View
	// Key is the one with which this controller logs in when it is a standby.
	Key string
	// External means that the database is not the controllers' to run.
	External   bool
	MongodPort int
	Logger     loggo.Logger
}

// Start returns the worker.
func Start(cfg Config) worker.Worker {
	return worker.Go(func(ctx context.Context, _ *worker.Group) error { return cfg.run(ctx) })
}

func (cfg Config) run(ctx context.Context) error {
	err := cfg.Model.Change(ctx, func(tx state.ModelTx) error {
		tx.EnrolController(cfg.View.Now().Self, cfg.Key)
		return nil
	})
	changes := cfg.Model.Watch(state.Machines)
	defer changes.Close()
	var later <-chan time.Time
	for agents := cfg.Agents.Changed(); err == nil; {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-changes.Changes():
		case <-agents:
		case <-later:
		}
		agents = cfg.Agents.Changed()
		later, err = cfg.reconcile(ctx)
	}
	return err
}

// reconcile returns when to look again unprompted.
func (cfg Config) reconcile(ctx context.Context) (<-chan time.Time, error) {
	machines := slices.DeleteFunc(cfg.Model.Snapshot().Controllers(), func(m state.Machine) bool { return !m.Joined() })
	// Published first, so that no controller is in the replica set unknown to the others.
	if roster := rosterOf(machines); !slices.Equal(roster, cfg.View.Now().Roster) {
		if err := cfg.Lease.Publish(ctx, roster); err != nil {
			return nil, err
		}
	}
	members, err := cfg.look(ctx, machines)
	if err != nil {
		return nil, err
	}
	s := next(members)
	failure := cfg.take(ctx, s)
	if s.action == resign {
		<-ctx.Done() // This worker ends with the lease.
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	err = cfg.Model.Change(ctx, func(tx state.ModelTx) error {
		for _, m := range members {
			if why := blocker(m, members); m.leaving && why != nil {
				m.Trouble = "cannot leave yet: " + why.Error()
			} else if m.Machine == s.Machine && failure != nil {
				m.Trouble = failure.Error()
			}
			tx.Observe(m.Member)
		}
		if s.action == release {
			tx.ReleaseController(s.Machine)
		}
		return nil
	})
	switch {
	case s.action != nothing && failure == nil:
		return time.After(0), err
	case atRest(members):
		return nil, err
	}
	return time.After(lookEvery), err
}

func rosterOf(machines []state.Machine) (roster cluster.Roster) {
	for _, m := range machines {
		roster = append(roster, cluster.Member{Machine: m.ID, Address: m.Address, PublicAddress: m.PublicAddress, Leaving: m.Life != state.Alive})
	}
	return roster
}

func (cfg Config) look(ctx context.Context, machines []state.Machine) (members []member, err error) {
	var copies []state.Copy
	if !cfg.External {
		if copies, err = cfg.Lease.ReplicaSet().Copies(ctx); err != nil {
			return nil, err
		}
	}
	self := cfg.View.Now().Self
	for _, listed := range rosterOf(machines) {
		m := member{hostPort: listed.HostPort(cfg.MongodPort), leaving: listed.Leaving}
		m.Machine, m.Active = listed.Machine, listed.Machine == self
		m.Up = m.Active || cfg.inTouch(m.Machine)
		if i := slices.IndexFunc(copies, func(c state.Copy) bool { return c.HostPort == m.hostPort }); i >= 0 {
			m.Copy, m.Votes = copies[i].State, copies[i].Votes
		} else if cfg.External {
			m.Copy, m.Votes = state.External, true
		}
		members = append(members, m)
	}
	return members, nil
}

// inTouch is false of a standby that has frozen, though its connection is open.
func (cfg Config) inTouch(machine string) bool {
	agent := cfg.Agents.Agent(machine)
	return agent != nil && time.Since(agent.LastHeard()) < state.LeaseLength
}

// take does what a step asks of anything but the model.
func (cfg Config) take(ctx context.Context, s step) (err error) {
	set, did := cfg.Lease.ReplicaSet(), ""
	switch s.action {
	case add:
		did, err = "is copying the database", set.Put(ctx, s.hostPort, false)
	case giveVote:
		did, err = "has its vote", set.Put(ctx, s.hostPort, true)
	case resign:
		did = "is handing over to another controller"
		defer cfg.Lease.Resign()
	case stepDown:
		did, err = "no longer has the primary", set.StepDown(ctx)
	case takeVote:
		did, err = "no longer has a vote", set.Put(ctx, s.hostPort, false)
	case remove:
		did, err = "has left the replica set", set.Remove(ctx, s.hostPort)
	default:
		return nil
	}
	if err == nil {
		cfg.Logger.Infof("machine %s %s", s.Machine, did)
	}
	return err
}
