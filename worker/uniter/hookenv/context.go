// Package hookenv is what one hook sees and does through its tools.
//
// Reads come from the replica as it was when the hook began. Writes to relations, ports,
// unit state, secrets and storage are buffered for the commit that follows the hook; the
// others go to the controller at once, waiting for it if need be.
package hookenv

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/juju/loggo"

	"github.com/reeve-project/reeve/internal/hook"
	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/network"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/replica"
	"github.com/reeve-project/reeve/internal/rpc"
)

// Controller is the way to the controller.
type Controller interface {
	rpc.Caller
	// Await returns the first replica, from the latest on, that satisfies ready.
	Await(ctx context.Context, ready func(replica.Replica) bool) (replica.Replica, error)
}

// Config describes a hook that is about to run.
type Config struct {
	Unit     string
	Hook     hook.Hook
	Progress hook.Progress
	Replica  replica.Replica

	Controller Controller
	// Promise is the unit's, and is kept from hook to hook.
	Promise *Promise
	Logger  loggo.Logger

	// Dir is the unit's own folder, which holds its charm's.
	Dir       string
	ModelUUID string
	// Task is set, and Hook is not, if a task is running.
	Task *Task
	// Reboot asks for one after the hook or, with now, in the midst of it. It is nil in a task.
	Reboot func(now bool)
}

// Context serves one hook's tools.
type Context struct {
	Config
	app string
	ref params.UnitRef
	// told is what the charm knows, this hook included.
	told hook.Progress

	// mu guards the rest. It is never held while a tool's input is read, since
	// that input may be another tool's output.
	mu sync.Mutex
	// term is the one in which this hook found that it leads, and led is a
	// replica from that term. follower is set once it has been told that it does not.
	term     int64
	led      replica.Replica
	follower bool

	leaderSettings hook.Settings
	bags           map[bagKey]hook.Settings
	writes         map[bagKey]hook.Settings
	// ports is all that the unit has open, as this hook sees it.
	ports   network.OpenPorts
	state   stateBuffer
	secrets secretBuffer
	// addedStorage counts by the name of a store.
	addedStorage map[string]int
}

type bagKey struct {
	relation int
	owner    string
}

// New returns the context of one hook.
func New(cfg Config) *Context {
	app := names.ApplicationOf(cfg.Unit)
	ports := network.OpenPorts{}
	maps.Copy(ports, cfg.Replica.Units[cfg.Unit].Ports)
	return &Context{
		Config: cfg, app: app, ref: params.UnitRef{Unit: cfg.Unit}, told: cfg.Progress.Told(cfg.Hook),
		leaderSettings: cfg.Replica.Leaders[app].Settings,
		bags:           map[bagKey]hook.Settings{}, writes: map[bagKey]hook.Settings{}, ports: ports, addedStorage: map[string]int{},
	}
}

// Effects returns all that the hook has buffered.
func (c *Context) Effects() hook.Effects {
	effects := hook.Effects{Writes: c.Writes(), Ports: c.Ports()}
	c.mu.Lock()
	defer c.mu.Unlock()
	effects.State, effects.Secrets, effects.Storage = c.state.changes(), c.secrets.changes(), c.addedStorage
	return effects
}

// Writes returns what the hook has buffered for its relations.
func (c *Context) Writes() []hook.Write {
	c.mu.Lock()
	defer c.mu.Unlock()
	var writes []hook.Write
	for _, key := range slices.SortedFunc(maps.Keys(c.writes), func(a, b bagKey) int {
		return cmp.Or(cmp.Compare(a.relation, b.relation), cmp.Compare(a.owner, b.owner))
	}) {
		write := hook.Write{Relation: key.relation, Changes: c.writes[key]}
		if key.owner == c.app {
			write.Term = c.term
		}
		writes = append(writes, write)
	}
	return writes
}
