package provisioner_test

import (
	"context"
	"testing"

	"github.com/reeve-project/reeve/provider"
	"github.com/reeve-project/reeve/provider/providertest"
	"github.com/reeve-project/reeve/state"
	"github.com/reeve-project/reeve/worker"
)

// unlisting is a cloud that lists nothing, as Nova does for a cell that is down.
type unlisting struct{ provider.Provider }

func (unlisting) Instances(context.Context, string) ([]provider.Instance, error) { return nil, nil }

func TestAnInstanceIsNotMissingOnTheWordOfAListAlone(t *testing.T) {
	r := newRig(t)
	machine := r.addStarted()
	check(t, worker.Stop(r.workers))
	r.front = unlisting{r.cloud}
	r.fail(providertest.Fault{Kind: providertest.FailBefore})
	r.start()
	missing := func(m state.Model) bool {
		entry, _ := m.ResourceOf(machine)
		return entry.Missing
	}
	if missing(r.await("a survey has ended", func(m state.Model) bool { return missing(m) || m.Ledger().Survey().Trouble != "" })) {
		t.Fatal("it is missing, though it could not be looked up")
	}
	r.heal()
	if missing(r.await("a survey has worked", func(m state.Model) bool { return m.Ledger().Survey().Trouble == "" })) {
		t.Fatal("it is missing, though it is there")
	}
	r.fake.Vanish(machine.InstanceID)
	r.await("it is missing", missing)
}
