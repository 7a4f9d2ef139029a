package provisioner_test

import (
	"context"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/provider"
	"github.com/reeve-project/reeve/provider/providertest"
	"github.com/reeve-project/reeve/state"
	"github.com/reeve-project/reeve/state/statetest"
	"github.com/reeve-project/reeve/worker"
)

// partial is a cloud whose starts first make a part for the model and one of their
// own. It never says that a part is in use, so only its caller can spare one.
type partial struct {
	provider.Provider
	mu     sync.Mutex
	parts  []provider.Part
	broken bool
}

func (p *partial) Start(ctx context.Context, spec provider.Spec) (provider.Instance, error) {
	p.mu.Lock()
	for _, part := range []provider.Part{{ID: "shared", Model: spec.Tags.Model}, {ID: spec.Tags.Machine, Model: spec.Tags.Model, Token: spec.Tags.Token}} {
		if !slices.Contains(p.parts, part) {
			p.parts = append(p.parts, part)
		}
	}
	p.mu.Unlock()
	return p.Provider.Start(ctx, spec)
}

func (p *partial) Parts(context.Context, string) ([]provider.Part, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.parts), nil
}

func (p *partial) RemovePart(_ context.Context, part provider.Part) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.broken {
		return errors.New("503")
	}
	p.parts = slices.DeleteFunc(p.parts, func(other provider.Part) bool { return other == part })
	return nil
}

func (p *partial) setBroken(broken bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.broken = broken
}

func withParts(t *testing.T) (*rig, *partial) {
	r := newRig(t)
	check(t, worker.Stop(r.workers))
	cloud := &partial{Provider: r.cloud}
	r.front = cloud
	r.start()
	return r, cloud
}

// wantParts looks once a whole survey has come and gone.
func (r *rig) wantParts(cloud *partial, want string) {
	r.t.Helper()
	check(r.t, r.Scope.ChangeLedger(r.t.Context(), func(tx state.LedgerTx) error { tx.WantSurvey(); return nil }))
	statetest.Await(r.t, r.Scope, "the cloud is surveyed", func(m state.Model) bool { return !m.Ledger().Survey().Due })
	parts, _ := cloud.Parts(r.t.Context(), "")
	var got []string
	for _, part := range parts {
		got = append(got, part.ID)
	}
	if strings.Join(got, " ") != want {
		r.t.Fatalf("the cloud has parts %v, want %q", got, want)
	}
}

func TestAFailedFirstStartLosesItsOwnPartsAndNotTheModels(t *testing.T) {
	r, cloud := withParts(t)
	r.failOnce("Start", providertest.Fault{Kind: providertest.FailBefore, Err: provider.ErrPermanent})
	r.awaitMachine(r.add(), "has failed", func(m state.Machine) bool { return m.GaveUp })
	r.wantParts(cloud, "shared")
	r.destroy(state.Force{})
	r.awaitDead()
	r.wantParts(cloud, "")
}

func TestAStartUnderWayKeepsItsParts(t *testing.T) {
	r, cloud := withParts(t)
	called := make(chan struct{})
	r.cloud.SetPlan(func(c providertest.Call) (f providertest.Fault) {
		if c.Op == "Start" {
			close(called)
			f.Kind = providertest.Hang
		}
		return f
	})
	r.add()
	<-called
	r.wantParts(cloud, "shared 0")
}

func TestAKeptInstanceKeepsWhatItNeeds(t *testing.T) {
	r, cloud := withParts(t)
	kept := r.addStarted()
	r.addStarted()
	r.remove(kept.ID, state.Force{}, true)
	r.destroy(state.Force{})
	r.awaitDead()
	r.wantParts(cloud, "shared 0")
}

func TestAModelWaitsForItsPartsAndSaysWhy(t *testing.T) {
	r, cloud := withParts(t)
	r.addStarted()
	cloud.setBroken(true)
	r.destroy(state.Force{})
	if blocker := r.awaitBlocker(); !strings.Contains(blocker.Reason, "cannot tidy up: cannot remove") || !strings.Contains(blocker.Remedy, "--force") {
		t.Errorf("the model waits for %+v", blocker)
	}
	cloud.setBroken(false)
	r.awaitDead()
	r.wantParts(cloud, "")
}
