package state

import (
	"context"
	"fmt"
	"slices"

	"github.com/reeve-project/reeve/internal/builds"
)

// TheAgentBuild is the topic of the order to a model's agents.
const TheAgentBuild Topic = "agent-build"

type agentBuild struct {
	Order builds.Order `json:"order"`
	// Previous is what a machine that was started before the order may yet download.
	Previous builds.Build `json:"previous"`
}

func (agentBuild) key() string { return string(TheAgentBuild) }

// MachineBuild is how a machine stands with upgrades.
type MachineBuild struct {
	// Order is for a controller whose turn has come. Agents follow their model's.
	Order builds.Order `json:"order,omitzero"`
	// Outcome answers the latest order that the machine has finished with.
	Outcome builds.Outcome `json:"outcome,omitzero"`
}

func (m Model) agentBuild() agentBuild {
	b, _ := get[agentBuild](m.s, agentBuild{}.key())
	return b
}

// OrderFor returns the one that a machine is to follow, or a zero one.
func (m Model) OrderFor(machine Machine) builds.Order {
	if machine.IsController {
		return machine.Build.Order
	}
	return m.agentBuild().Order
}

// AgentsNotOn returns the machines whose agents would have to change to run a build, given
// the one that the model has.
func (m Model) AgentsNotOn(build, has builds.Build) (ids []string) {
	for _, machine := range m.Machines() {
		running := machine.Build.Outcome.Running
		// After a restore they may run anything, until an order has made them say.
		if m.agentBuild().Order.ID == "" && m.Ledger().Restoration().Incarnation == 0 {
			running = has
		}
		if !machine.IsController && m.NeedsAgent(machine) && (running != build || m.behind(machine)) {
			ids = append(ids, machine.ID)
		}
	}
	return ids
}

// OrderAgents moves the model from one build to another, or tries the same one again.
func (tx ModelTx) OrderAgents(from builds.Build, order builds.Order) error {
	if from == order.Build {
		from = tx.agentBuild().Previous
	}
	tx.t.put(agentBuild{order, from})
	return tx.mustLive()
}

// OrderController gives a controller its turn or, with a zero order, leaves it be.
func (tx ModelTx) OrderController(id string, order builds.Order) {
	if machine, err := tx.Machine(id); err == nil && machine.Build.Order != order {
		machine.Build.Order = order
		tx.t.put(machine)
	}
}

// AnswerOrder stores a machine's outcome, if it has one.
func AnswerOrder(ctx context.Context, scope *ModelScope, id string, outcome builds.Outcome) error {
	if outcome.Order == "" {
		return nil
	}
	outcome.Failure = clip(outcome.Failure, 1000)
	outcome.Running.Version, outcome.Running.SHA256 = clip(outcome.Running.Version, 100), clip(outcome.Running.SHA256, 64)
	return scope.Change(ctx, func(tx ModelTx) error {
		machine, err := tx.Machine(id)
		if err == nil && tx.OrderFor(machine).ID == outcome.Order && machine.Build.Outcome != outcome {
			machine.Build.Outcome = outcome
			tx.t.put(machine)
		}
		return err
	})
}

// NextOrder is AnswerOrder, and then waits for an order that the outcome does not answer.
func NextOrder(ctx context.Context, scope *ModelScope, id string, outcome builds.Outcome) (builds.Order, error) {
	if err := AnswerOrder(ctx, scope, id, outcome); err != nil {
		return builds.Order{}, err
	}
	changes := scope.Watch(TheAgentBuild, Topic(Machine{ID: id}.key()))
	defer changes.Close()
	for {
		if err := changes.Next(ctx); err != nil {
			return builds.Order{}, err
		}
		model := scope.Snapshot()
		if machine, err := model.Machine(id); err == nil {
			if order := model.OrderFor(machine); order.ID != "" && order.ID != outcome.Order {
				return order, nil
			}
		}
	}
}

func (m Model) behind(machine Machine) bool {
	order, outcome := m.OrderFor(machine), machine.Build.Outcome
	return order.ID != "" && (outcome.Order != order.ID || outcome.Failure != "")
}

// Lag says how a machine is behind its order, if it is.
func (m Model) Lag(machine Machine) Busy {
	if !m.behind(machine) || machine.Life != Alive {
		return Busy{}
	}
	order, outcome := m.OrderFor(machine), machine.Build.Outcome
	b := Busy{Entity: "machine " + machine.ID, Reason: "upgrading to Reeve " + order.Build.String()}
	if outcome.Order == order.ID {
		b.Reason = fmt.Sprintf("still on Reeve %s, since %s failed: %s", outcome.Running, order.Build, outcome.Failure)
		if !machine.IsController {
			b.Failed, b.Remedy = true, "mend the cause, or choose another build, and run "+m.command("upgrade-model")+" again"
		}
	}
	return b
}

// buildsInUse lists those that the model's machines may yet fetch, beside BuildOf.
func (m Model) buildsInUse() []builds.Build {
	if slices.ContainsFunc(m.Machines(), m.behind) {
		return []builds.Build{m.agentBuild().Previous}
	}
	return nil
}

// HasAgents is false of a model that has no machines but controllers.
func (m Model) HasAgents() bool { return len(m.Machines()) > len(m.Controllers()) }
