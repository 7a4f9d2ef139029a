package deploywaiter

import (
	"fmt"
	"time"

	"github.com/reeve-project/reeve/internal/deploywait"
	"github.com/reeve-project/reeve/provider"
	"github.com/reeve-project/reeve/state"
	"github.com/reeve-project/reeve/worker/provisioner"
)

// verdict is what one poll means for one machine. The zero value is nothing new.
type verdict struct {
	news *state.Instance
	// failure ends the deployment, and final the machine's tries too.
	failure string
	final   bool
	// overdue fails the machine, while the deployment goes on.
	overdue string
}

// judge weighs what was heard of a machine's instance, or why nothing was.
func judge(m state.Machine, heard provider.Instance, unheard error, timeout time.Duration, now time.Time) (v verdict) {
	node, last := deploywait.Name(m.InstanceID, m.InstanceName), m.Progress
	switch {
	case unheard != nil:
		last = deploywait.WhileUnheard(last, unheard)
	case heard.Phase == provider.Failed:
		final := deploywait.IsLastTry(provider.Spec{Placement: m.Placement, Avoid: m.FailedOn})
		return verdict{failure: deploywait.Failure(node, heard.Message), final: final}
	case heard.Phase == provider.Running:
		return verdict{news: new(provisioner.Describe(heard))}
	case heard.Message != last || heard.Address != m.Address:
		v.news, last = new(provisioner.Describe(heard)), heard.Message
	}
	if !m.GaveUp && !now.Before(m.Began.Add(timeout)) {
		v.overdue = fmt.Sprintf("after %v, %s; raise provisioning-timeout if the hardware needs longer", timeout, deploywait.Unfinished(node, last))
	}
	return v
}

func (v verdict) apply(tx state.ModelTx, m state.Machine) {
	if v.news != nil {
		tx.NoteDeployment(m, *v.news)
	}
	if v.failure != "" {
		tx.FailDeployment(m, v.failure, v.final)
	}
	if v.overdue != "" {
		tx.ExpireDeployment(m, v.overdue)
	}
}
