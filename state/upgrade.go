package state

import (
	"cmp"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/builds"
	"github.com/reeve-project/reeve/internal/fault"
)

// TheUpgrade is the topic of its record.
const TheUpgrade Topic = "upgrade"

// Upgrade says which build the controllers run. Before the first there is no record,
// and everything runs the build that was bootstrapped.
type Upgrade struct {
	// Current is the last build that they all ran.
	Current builds.Build `json:"current"`
	// Order is set while they are moving to another, or back to Current.
	Order builds.Order `json:"order,omitzero"`
	// Failure is why the latest upgrade was turned back.
	Failure string `json:"failure,omitempty"`
}

func (Upgrade) key() string { return string(TheUpgrade) }

// UnderWay reports whether the controllers may be on different builds.
func (u Upgrade) UnderWay() bool { return u.Order.ID != "" }

// GoingBack reports whether they are on their way to the build that they had.
func (u Upgrade) GoingBack() bool { return u.UnderWay() && u.Order.Build == u.Current }

// modelBuild, in the controller's scope, is the build on which the controllers left a
// model. It counts until the model has an order of its own.
type modelBuild struct {
	Model string       `json:"model"`
	Build builds.Build `json:"build"`
}

func (b modelBuild) key() string { return "model-build/" + b.Model }

// Upgrade returns its record, or a zero one.
func (c Controller) Upgrade() Upgrade {
	u, _ := get[Upgrade](c.s, Upgrade{}.key())
	return u
}

// BuildOf returns the build of a model's agents, which is zero before the first upgrade.
func (c Controller) BuildOf(model Model) builds.Build {
	left, _ := get[modelBuild](c.s, modelBuild{Model: model.Info().UUID}.key())
	return cmp.Or(model.agentBuild().Order.Build, left.Build, c.Upgrade().Current)
}

// BeginUpgrade moves the controllers from the build that is running to the one ordered.
// During an upgrade, it takes only the same build, which changes nothing, or the old one.
func (tx ControllerTx) BeginUpgrade(running builds.Build, order builds.Order) error {
	u := tx.Upgrade()
	u.Current = cmp.Or(u.Current, running)
	switch {
	case tx.Info().Dying:
		return fault.New(errors.NotValid, "cannot upgrade the controller: it is being destroyed")
	case u.Order.Build == order.Build:
		return nil
	case u.UnderWay() && order.Build != u.Current:
		return fault.New(errors.NotValid, "the controllers are moving to Reeve %s; wait for that, or call it off by upgrading to %s", u.Order.Build, u.Current)
	}
	if _, ok := tx.Build(order.Build.SHA256); !ok {
		return errNoBuild(order.Build.SHA256)
	}
	u.Order, u.Failure = order, ""
	tx.t.put(u)
	return nil
}

// TurnBack has an order's controllers return to the build that they had.
func (tx ControllerTx) TurnBack(orderID, why string) {
	if u := tx.Upgrade(); u.Order.ID == orderID && u.UnderWay() {
		// The old build is known to work, so the operator's hurry is no reason to give up on it.
		u.Order = builds.Order{ID: orderID + "-back", Build: u.Current, Patience: max(u.Order.Patience, 5*time.Minute)}
		u.Failure = why
		tx.t.put(u)
	}
}

// FinishUpgrade records that every controller has answered an order. The models stay
// on the builds that they have. trouble is for those that could not go back.
func (tx ControllerTx) FinishUpgrade(orderID, trouble string) {
	u := tx.Upgrade()
	if u.Order.ID != orderID || !u.UnderWay() {
		return
	}
	for _, entry := range tx.Models() {
		left := modelBuild{entry.UUID, u.Current}
		if _, ok := get[modelBuild](tx.s, left.key()); !ok {
			tx.t.put(left)
		}
	}
	if u.Failure != "" && trouble != "" {
		u.Failure += "; "
	}
	tx.t.put(Upgrade{Current: u.Order.Build, Failure: u.Failure + trouble})
}
