package apiserver

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/builds"
	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/state"
)

// upgradeRequest is for the controllers or for a model.
type upgradeRequest struct {
	params.UpgradeArgs
	scope *state.ControllerScope
	// own is the build of this process, and current that of the controllers as a whole.
	own, current builds.Build
	order        builds.Order
}

func (c *call) readUpgrade(args params.UpgradeArgs) (u upgradeRequest, err error) {
	if args.Patience < time.Second || args.Patience > time.Hour {
		return u, fault.New(errors.NotValid, "a build cannot be given %v to start; choose from 1s to 1h", args.Patience)
	}
	if u.scope, err = c.controller(c.ctx); err != nil {
		return u, err
	}
	if u.own, err = builds.Own(); err != nil {
		return u, err
	}
	u.UpgradeArgs, u.current = args, cmp.Or(u.scope.Snapshot().Upgrade().Current, u.own)
	u.order = builds.Order{ID: rand.Text(), Build: args.Build, Patience: args.Patience}
	switch stored, ok := u.scope.Snapshot().Build(args.Build.SHA256); {
	case ok:
		u.order.Build = stored
	case args.Build.SHA256 == "" || args.Build.SHA256 == u.current.SHA256:
		u.order.Build = u.current
	case !args.DryRun || args.Build.Version == "":
		return u, fault.New(errors.NotFound, "the controller does not have build %.8s; upload it first", args.Build.SHA256)
	}
	return u, nil
}

func (u upgradeRequest) checkDirection(from builds.Build) error {
	if u.order.Build.Before(from) && !u.Downgrade {
		return fault.New(errors.NotValid, "this client, Reeve %s, is older than %s; to go back to it, name its file with --agent-binary", u.order.Build, from)
	}
	return nil
}

// secure stores the running build, which is about to be the one to go back to.
func (c *call) secure(u upgradeRequest) error {
	library := state.LibraryOf(u.scope)
	if err := library.Add(c.ctx, u.own, builds.Running); err != nil {
		return err
	}
	return library.Hold(c.ctx, u.order.Build.SHA256)
}

func (c *call) upgradeController(args params.UpgradeArgs) (plan params.UpgradePlan, _ error) {
	u, err := c.readUpgrade(args)
	if err != nil {
		return plan, err
	}
	home, errHome := c.server.model(c.ctx, c.Controller.Seed.ModelUUID)
	format, errFormat := u.scope.Lease().Format(c.ctx)
	if err := cmp.Or(errHome, errFormat); err != nil {
		return plan, err
	}
	before := u.scope.Snapshot().Upgrade()
	plan = params.UpgradePlan{From: u.current, To: u.order.Build, Format: format}
	if plan.From == plan.To && u.own == plan.To && !before.UnderWay() && before.Failure == "" {
		return plan, nil
	}
	if err := cmp.Or(u.checkDirection(plan.From), plan.To.CheckReads(format), c.checkModelsServed(u)); err != nil {
		return plan, err
	}
	self, model := c.Cluster.Now().Self, home.Snapshot()
	for _, machine := range model.Controllers() {
		if why, _ := model.Why(home.Agents, machine.ID); why.Reason != "" && !before.UnderWay() && machine.ID != self {
			return plan, fault.New(errors.NotValid, "cannot upgrade while controller machine %s is not ready (%s); wait for it, or remove it", machine.ID, why.Reason)
		} else if machine.ID != self {
			plan.Machines = append(plan.Machines, machine.ID)
		}
	}
	if plan.Machines = append(plan.Machines, self); args.DryRun {
		return plan, nil
	}
	if err := c.secure(u); err != nil {
		return plan, err
	}
	return changeController(c, func(tx state.ControllerTx) (params.UpgradePlan, error) { return plan, tx.BeginUpgrade(u.own, u.order) })
}

func (c *call) checkModelsServed(u upgradeRequest) error {
	controller := u.scope.Snapshot()
	for _, entry := range controller.Models() {
		// One whose state does not open must not bar the release that mends it.
		model, ok := c.Sources.Models.Get(entry.UUID)
		if !ok || entry.Host != nil && !model.Snapshot().HasAgents() {
			continue
		}
		if err := u.order.Build.CheckServes(cmp.Or(controller.BuildOf(model.Snapshot()), u.current)); err != nil {
			return fault.New(errors.NotValid, "model %s: %v; run `reeve upgrade-model -m %[1]s` first", entry.Label(), err)
		}
	}
	return nil
}

func (c *call) awaitUpgrade(seen params.UpgradeProgress) (params.UpgradeProgress, error) {
	controller, errController := c.controller(c.ctx)
	home, errHome := c.server.model(c.ctx, c.Controller.Seed.ModelUUID)
	own, errOwn := builds.Own()
	if err := cmp.Or(errController, errHome, errOwn); err != nil {
		return seen, err
	}
	orders, answers := controller.Watch(state.TheUpgrade), home.Watch(state.Machines, state.Members)
	defer orders.Close()
	defer answers.Close()
	for {
		if err := answers.NextOr(c.ctx, orders.Changes()); err != nil {
			return seen, err
		}
		u := controller.Snapshot().Upgrade()
		now := params.UpgradeProgress{Done: !u.UnderWay(), Running: cmp.Or(u.Current, own), Failure: u.Failure}
		if now.Step = describeStep(u, home.Snapshot()); now.Done || now != seen {
			return now, controller.Check()
		}
	}
}

func describeStep(u state.Upgrade, home state.Model) (step string) {
	if !u.UnderWay() {
		return ""
	}
	for _, machine := range home.Controllers() {
		if b := machine.Build; b.Order.ID == u.Order.ID && b.Outcome.Order != u.Order.ID {
			return fmt.Sprintf("Moving machine %s to Reeve %s", machine.ID, u.Order.Build)
		} else if !home.Member(machine.ID).Up {
			step = fmt.Sprintf("Waiting for machine %s, whose controller is not connected", machine.ID)
		}
	}
	return step
}

func (c *call) upgradeModel(args params.UpgradeArgs) (plan params.UpgradePlan, _ error) {
	u, err := c.readUpgrade(args)
	if err != nil {
		return plan, err
	}
	controller, model := u.scope.Snapshot(), c.model.Snapshot()
	plan = params.UpgradePlan{From: cmp.Or(controller.BuildOf(model), u.current), To: u.order.Build}
	if controller.Upgrade().UnderWay() {
		return plan, fault.New(errors.NotValid, "the controllers are moving to Reeve %s; upgrade the model once they have", controller.Upgrade().Order.Build)
	} else if err := u.current.CheckServes(plan.To); err != nil {
		return plan, fault.New(errors.NotValid, "%v; run `reeve upgrade-controller` first, or use --match-controller", err)
	} else if err := u.checkDirection(plan.From); err != nil {
		return plan, err
	}
	if plan.Machines = model.AgentsNotOn(plan.To, plan.From); args.DryRun || plan.From == plan.To && plan.Machines == nil {
		return plan, nil
	}
	if err := c.secure(u); err != nil {
		return plan, err
	}
	return change(c, func(tx state.ModelTx) (params.UpgradePlan, error) { return plan, tx.OrderAgents(plan.From, u.order) })
}
