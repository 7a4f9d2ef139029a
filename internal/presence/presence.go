// Package presence tracks which machine agents are connected, when each was
// last heard, and which hooks they are running. None of it is stored: agents
// say it all again when they reconnect.
package presence

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/reeve-project/reeve/internal/hook"
	"github.com/reeve-project/reeve/internal/recent"
	"github.com/reeve-project/reeve/internal/rpc"
)

// Registry covers all of a controller's models. It has no goroutine, and so
// outlives every worker. The zero value is ready to use.
type Registry struct {
	listeningSince atomic.Pointer[time.Time]

	mu     sync.Mutex
	models map[string]*Model
}

// Listen records that agents can reach the controller, until stop is called.
func (r *Registry) Listen() (stop func()) {
	r.listeningSince.Store(new(time.Now()))
	return func() { r.listeningSince.Store(nil) }
}

// Model returns the registry's part for one model.
func (r *Registry) Model(uuid string) *Model {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.models == nil {
		r.models = map[string]*Model{}
	}
	if r.models[uuid] == nil {
		r.models[uuid] = &Model{registry: r, commits: make(chan struct{}, maxCommits), agents: map[string]*Agent{}, changed: make(chan struct{}), left: make(chan struct{})}
	}
	return r.models[uuid]
}

// Forget drops a model that has gone.
func (r *Registry) Forget(uuid string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.models, uuid)
}

// Model is the agents of one model.
type Model struct {
	// Recent has the machines whose agents have come, gone, or begun or withdrawn a run.
	Recent recent.Keys

	registry *Registry
	// commits holds a token for each that is under way.
	commits chan struct{}

	mu      sync.Mutex
	agents  map[string]*Agent
	changed chan struct{}
	left    chan struct{}
}

// Agent is one connection of a machine's agent.
type Agent struct {
	// Caller makes calls to the agent.
	Caller rpc.Caller
	// Drop ends the connection, and cancels its calls before it returns.
	Drop func()

	model   *Model
	machine string
	gone    chan struct{}
	heard   atomic.Pointer[time.Time]
	runs    map[string]hook.Run // Guarded by model.mu.
}

// redial is how long an agent may take to find that the controller is back.
const redial = 3 * time.Second

// DeafUntil returns the last moment at which the controller could not have
// heard an agent, which is now if it still cannot.
func (m *Model) DeafUntil() time.Time {
	if since := m.registry.listeningSince.Load(); since != nil && time.Since(*since) > redial {
		return since.Add(redial)
	}
	return time.Now()
}

// Connect makes a the machine's one connection, dropping any other. runs holds
// each unit's latest run.
func (m *Model) Connect(machine string, a *Agent, runs map[string]hook.Run) {
	a.Hear()
	m.mu.Lock()
	defer m.mu.Unlock()
	if old := m.agents[machine]; old != nil && old != a {
		old.Drop()
	}
	a.model, a.machine, a.gone, a.runs = m, machine, make(chan struct{}), map[string]hook.Run{}
	maps.Copy(a.runs, runs)
	m.agents[machine] = a
	a.stir()
	m.signal()
}

// Agent returns a machine's connection, or nil.
func (m *Model) Agent(machine string) *Agent {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.agents[machine]
}

// Connected reports whether a machine has a connection.
func (m *Model) Connected(machine string) bool { return m.Agent(machine) != nil }

// LastRun returns the latest run that a unit was allowed to start.
func (m *Model) LastRun(machine, unit string) hook.Run {
	m.mu.Lock()
	defer m.mu.Unlock()
	if a := m.agents[machine]; a != nil {
		return a.runs[unit]
	}
	return hook.Run{}
}

// Changed returns a channel that is closed when an agent next comes or goes,
// or a run is withdrawn.
func (m *Model) Changed() <-chan struct{} {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.changed
}

// Left returns a channel that is closed when an agent next goes.
func (m *Model) Left() <-chan struct{} {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.left
}

func (m *Model) signal() {
	close(m.changed)
	m.changed = make(chan struct{})
}

// Disconnect records the end of a connection that was given to Connect.
func (a *Agent) Disconnect() {
	a.model.mu.Lock()
	defer a.model.mu.Unlock()
	select {
	case <-a.gone:
	default:
		close(a.gone)
	}
	if a.model.agents[a.machine] == a {
		delete(a.model.agents, a.machine)
		close(a.model.left)
		a.model.left = make(chan struct{})
		a.stir()
		a.model.signal()
	}
}

func (a *Agent) stir() { a.model.Recent.Add(slices.Values([]string{a.machine})) }

// maxCommits is enough to fill the writer's next batch while it stores one.
const maxCommits = 512

// Queue waits for the agent's turn to commit. However many of a model's units are busy,
// an operator's change then waits behind few, and the others hold next to no memory.
func (a *Agent) Queue(ctx context.Context) (leave func(), _ error) {
	select {
	case a.model.commits <- struct{}{}:
		return func() { <-a.model.commits }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// Gone returns a channel that is closed once the connection has ended.
func (a *Agent) Gone() <-chan struct{} { return a.gone }

// Hear records that the agent has just spoken.
func (a *Agent) Hear() { a.heard.Store(new(time.Now())) }

// LastHeard returns when the agent last spoke on this connection.
func (a *Agent) LastHeard() time.Time { return *a.heard.Load() }

// Begin records a unit's run. It counts as running until it is committed.
func (a *Agent) Begin(unit string, run hook.Run) {
	a.model.mu.Lock()
	defer a.model.mu.Unlock()
	a.runs[unit] = run
	a.stir()
}

// Withdraw forgets a unit's run.
func (a *Agent) Withdraw(unit string) {
	a.model.mu.Lock()
	defer a.model.mu.Unlock()
	delete(a.runs, unit)
	a.stir()
	a.model.signal()
}
