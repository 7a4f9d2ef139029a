package providertest

import (
	"context"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/harvest"
	"github.com/reeve-project/reeve/provider"
)

// A scenario makes calls that all meet one kind of fault.
type scenario struct {
	cloud *Faulty
	kind  Kind
	// takesEffect also decides whether a Hang is released.
	takesEffect bool
}

// testFaultsWithoutEffect gets by with one instance, since only the last of its
// starts ever reaches the cloud.
func testFaultsWithoutEffect(t *trial) {
	cloud := NewFaulty(t.Cloud)
	scenarios := []scenario{{cloud: cloud, kind: FailBefore}, {cloud: cloud, kind: Hang}, {cloud: cloud, kind: LandLate}}
	tags := t.tags()
	for _, s := range scenarios {
		s.start(t, tags)
	}
	_, err := cloud.Land()
	t.must(err, "the late Start")
	inst, found := t.byToken(tags)
	if !found {
		t.Fatal("its token does not find the instance that landed late")
	}
	for _, s := range scenarios {
		s.use(t, inst)
		t.wantListed(t.controller, inst)
		s.destroy(t, inst)
		t.wantListed(t.controller, inst)
	}
}

// testFaultWithEffect recovers as Reeve does: by the token, and by repeating
// the call.
func testFaultWithEffect(t *trial, kind Kind) {
	s := scenario{cloud: NewFaulty(t.Cloud), kind: kind, takesEffect: true}
	inst := s.start(t, t.tags())
	s.use(t, inst)
	inst.Tags = provider.Marked(inst.Tags, keep)
	t.wantListed(t.controller, inst)
	t.must(t.Cloud.Mark(t.ctx, inst.ID, keep), "the repeated Mark")
	t.wantListed(t.controller, inst)

	s.destroy(t, inst)
	t.wantGone(inst)
	t.must(t.Cloud.Destroy(t.ctx, inst.ID), "the repeated Destroy")
}

var keep = harvest.Marks{Mode: harvest.ModeNone, Kept: true}

func (s scenario) start(t *trial, tags provider.Tags) provider.Instance {
	t.Helper()
	s.suffer(t, "Start", func(ctx context.Context) error {
		_, err := s.cloud.Start(ctx, t.Spec(tags))
		return err
	})
	inst, found := t.byToken(tags)
	if found != s.takesEffect {
		t.Fatalf("after a Start with %v, found by its token: %v", s.kind, found)
	}
	return inst
}

// use lists an instance, looks it up, and marks it kept.
func (s scenario) use(t *trial, inst provider.Instance) {
	t.Helper()
	s.suffer(t, "Instances", func(ctx context.Context) error {
		_, err := s.cloud.Instances(ctx, t.controller)
		return err
	})
	s.suffer(t, "Instance", func(ctx context.Context) error {
		_, err := s.cloud.Instance(ctx, inst.ID)
		return err
	})
	s.suffer(t, "Mark", func(ctx context.Context) error { return s.cloud.Mark(ctx, inst.ID, keep) })
}

func (s scenario) destroy(t *trial, inst provider.Instance) {
	t.Helper()
	s.suffer(t, "Destroy", func(ctx context.Context) error { return s.cloud.Destroy(ctx, inst.ID) })
}

// suffer makes one call, which fails unless it is a Hang that is released.
func (s scenario) suffer(t *trial, op string, call func(context.Context) error) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.ctx)
	defer cancel()
	released := s.kind == Hang && s.takesEffect
	s.cloud.OnCrash(cancel)
	s.cloud.SetPlan(func(Call) Fault {
		if released {
			s.cloud.Release()
		} else if s.kind == Hang {
			cancel()
		}
		return Fault{Kind: s.kind}
	})
	if err := call(ctx); (err == nil) != released || errors.Is(err, errors.NotFound) {
		t.Fatalf("%s with %v gave error %v", op, s.kind, err)
	}
}
