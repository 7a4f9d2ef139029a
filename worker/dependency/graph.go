package dependency

import (
	"context"
	"iter"
	"slices"

	"github.com/reeve-project/reeve/worker"
)

// node is an installed manifold.
type node struct {
	name               string
	required, optional []string
	start              func(context.Context, Inputs) (worker.Worker, any, error)
	filter             func(error) error
	slot               worker.Slot
	// wake tells a node that is not busy that an input has changed.
	wake chan struct{}

	// The engine's lock guards the rest.

	// stop is set from the snapshot of the inputs until the worker has ended.
	stop context.CancelFunc
	// output is set while the worker runs and may be given to dependents.
	output any
}

func (n *node) inputs() []string { return slices.Concat(n.required, n.optional) }

// busy reports whether n is starting, running or stopping.
func (n *node) busy() bool { return n.stop != nil }

// graph is an engine's nodes, by name. It has no cycles. Its methods need the
// engine's lock, and none of them blocks.
type graph map[string]*node

// dependents yields the nodes that have n as an input.
func (g graph) dependents(n *node) iter.Seq[*node] {
	return func(yield func(*node) bool) {
		for _, d := range g {
			if (slices.Contains(d.required, n.name) || slices.Contains(d.optional, n.name)) && !yield(d) {
				return
			}
		}
	}
}

// cycle returns the path by which n, if added, would depend on itself, or nil.
func (g graph) cycle(n *node) []string {
	seen := make(map[string]bool)
	var search func(from *node) []string
	search = func(from *node) []string {
		for _, name := range from.inputs() {
			if name == n.name {
				return []string{from.name, name}
			}
			if input := g[name]; input != nil && !seen[name] {
				seen[name] = true
				if path := search(input); path != nil {
					return slices.Insert(path, 0, from.name)
				}
			}
		}
		return nil
	}
	return search(n)
}

// output returns the named node's output, or nil if it offers none.
func (g graph) output(name string) any {
	if n := g[name]; n != nil {
		return n.output
	}
	return nil
}

// missing returns the required inputs of n that are not running.
func (g graph) missing(n *node) []string {
	var missing []string
	for _, name := range n.required {
		if g.output(name) == nil {
			missing = append(missing, name)
		}
	}
	return missing
}

// publish offers n's output to its dependents.
func (g graph) publish(n *node, output any) {
	n.output = output
	g.refreshDependents(n)
}

// withdraw takes back n's output, if it was on offer.
func (g graph) withdraw(n *node) {
	if n.output != nil {
		n.output = nil
		g.refreshDependents(n)
	}
}

func (g graph) refreshDependents(n *node) {
	for d := range g.dependents(n) {
		if d.busy() {
			// Withdraw now rather than when it has ended, so that nothing is
			// started on, or left using, a worker that has been killed.
			d.stop()
			g.withdraw(d)
			continue
		}
		select {
		case d.wake <- struct{}{}:
		default:
		}
	}
}

// windDown takes a stopping engine one step on: it cancels the pending starts,
// and kills each worker that nothing depends on any more.
func (g graph) windDown() {
	needed := make(map[string]bool)
	var need func(*node)
	need = func(n *node) {
		for _, name := range n.inputs() {
			if input := g[name]; input != nil && !needed[name] {
				needed[name] = true
				need(input)
			}
		}
	}
	for _, n := range g {
		if n.busy() {
			need(n)
		}
	}
	for _, n := range g {
		if n.busy() && (n.output == nil || !needed[n.name]) {
			n.stop()
		}
	}
}
