package providertest

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/juju/errors"
	"golang.org/x/sync/errgroup"

	"github.com/reeve-project/reeve/internal/harvest"
	"github.com/reeve-project/reeve/provider"
)

// Config describes a cloud to [Conformance].
type Config struct {
	Cloud provider.Provider
	// Spec returns a spec that the cloud can start. The default has only the tags.
	Spec func(provider.Tags) provider.Spec
	// Inventory, if set, lists the ids of all instances, tagged or not, by some
	// other way than Cloud. It catches those that no listing would show. Nobody
	// else may use the cloud meanwhile.
	Inventory func(context.Context) ([]string, error)
	// Timeout bounds each test, and again its clean-up. The default is a minute.
	Timeout time.Duration
	// Settle is how long an interrupted Start may take to show in the cloud.
	Settle time.Duration
}

// promptly is how soon a call must return once its context has ended.
const promptly = 10 * time.Second

// Conformance tests that a cloud keeps the promises of [provider.Provider]. It
// starts at most eleven instances, never more than three at a time, for
// controllers of its own invention, and destroys them however it ends.
func Conformance(t *testing.T, cfg Config) {
	cfg.Timeout = cmp.Or(cfg.Timeout, time.Minute)
	if cfg.Spec == nil {
		cfg.Spec = func(tags provider.Tags) provider.Spec { return provider.Spec{Tags: tags} }
	}
	run := func(name string, test func(*trial)) {
		t.Run(name, func(t *testing.T) { test(newTrial(t, cfg)) })
	}
	run("an instance from start to destruction", testLifecycle)
	run("concurrent calls", testConcurrency)
	run("cancelled calls", testCancellation)
	run("faults without effect", testFaultsWithoutEffect)
	for _, kind := range []Kind{FailAfter, Hang, Crash} {
		run(kind.String()+" with effect", func(t *trial) { testFaultWithEffect(t, kind) })
	}
}

func testLifecycle(t *trial) {
	t.wantListed(t.controller)

	// Every tag is set, and the name is one that a cloud might mangle.
	tags := t.tags()
	tags.ModelName, tags.Marks = "Ann.O+ops@external/shop-2", harvest.Marks{Mode: harvest.ModeNone, Stray: true}
	inst := t.startWatched(tags)
	tags = t.tags()
	tags.Controller, tags.IsController, tags.Kept = t.neighbour, true, true
	other := t.start(tags)
	t.wantListed(t.controller, inst)
	t.wantListed(t.neighbour, other)
	t.wantListed(t.controller[:len(t.controller)-1])
	t.wantListed(inst.Tags.Model)

	for _, step := range []struct{ give, want harvest.Marks }{
		{harvest.Marks{Mode: harvest.ModeAll}, harvest.Marks{Mode: harvest.ModeAll}},
		{harvest.Marks{Mode: harvest.ModeAll}, harvest.Marks{Mode: harvest.ModeAll}},
		{harvest.Marks{Stray: true}, harvest.Marks{Stray: true}},
		{harvest.Marks{Mode: harvest.ModeUnknown, Kept: true}, harvest.Marks{Mode: harvest.ModeUnknown, Kept: true}},
		{harvest.Marks{Mode: harvest.ModeDestroyed, Stray: true}, harvest.Marks{Mode: harvest.ModeDestroyed, Kept: true, Stray: true}},
		{harvest.Marks{}, harvest.Marks{Kept: true}},
	} {
		t.must(t.Cloud.Mark(t.ctx, inst.ID, step.give), "Mark")
		inst.Tags.Marks = step.want
		t.wantListed(t.controller, inst)
	}

	// Kept binds a cloud's callers, not the cloud.
	for range 2 {
		t.must(t.Cloud.Destroy(t.ctx, inst.ID), "Destroy")
		t.wantGone(inst)
		if err := t.Cloud.Mark(t.ctx, inst.ID, harvest.Marks{Kept: true}); !errors.Is(err, errors.NotFound) {
			t.Errorf("Mark of a destroyed instance: %v, want not found", err)
		}
		t.wantGone(inst)
	}
	t.wantListed(t.neighbour, other)
}

// startWatched starts an instance, which must never be seen without its tags.
func (t *trial) startWatched(tags provider.Tags) provider.Instance {
	var watcher sync.WaitGroup
	started := make(chan struct{})
	defer watcher.Wait()
	defer close(started)
	watcher.Go(func() {
		for began := time.Now(); ; {
			made, inventoryErr := t.made(t.ctx)
			listing, err := provider.List(t.ctx, t.Cloud, tags.Controller)
			if err := cmp.Or(inventoryErr, err); err != nil {
				t.Errorf("listing during Start: %v", err)
				return
			}
			for id := range listing {
				made = append(made, id)
			}
			for _, id := range made {
				if listing[id] != tags {
					t.Errorf("during Start, %s is listed with tags %+v, want %+v", id, listing[id], tags)
					return
				}
			}
			select {
			case <-started:
				return
			case <-time.After(time.Since(began) / 10): // A slow cloud is asked less often.
			}
		}
	})
	return t.start(tags)
}

func testConcurrency(t *trial) {
	var calls errgroup.Group
	instances := make([]provider.Instance, 3)
	for i := range instances {
		// As retries are: for one machine, and apart only in their tokens.
		tags := t.tags()
		calls.Go(func() (err error) {
			instances[i], err = t.Cloud.Start(t.ctx, t.Spec(tags))
			if err == nil && instances[i].Tags != tags {
				err = errors.Errorf("got tags %+v, want %+v", instances[i].Tags, tags)
			}
			return err
		})
	}
	t.must(calls.Wait(), "Start")
	t.wantListed(t.controller, instances...)

	rivals := []harvest.Marks{
		{Mode: harvest.ModeAll},
		{Mode: harvest.ModeNone, Kept: true},
		{Mode: harvest.ModeUnknown, Stray: true},
		{Mode: harvest.ModeDestroyed},
	}
	for _, inst := range instances {
		for _, marks := range rivals {
			calls.Go(func() error { return t.Cloud.Mark(t.ctx, inst.ID, marks) })
		}
		t.must(calls.Wait(), "Mark")
		got, err := t.Cloud.Instance(t.ctx, inst.ID)
		t.must(err, "Instance")
		inst.Tags.Kept = true
		if !slices.ContainsFunc(rivals, func(m harvest.Marks) bool { return got.Tags == provider.Marked(inst.Tags, m) }) {
			t.Errorf("concurrent marks left %+v; want it kept, with the mode and stray of one of %+v", got.Tags, rivals)
		}
	}

	for _, inst := range instances {
		for _, marks := range rivals[:2] {
			calls.Go(func() error { return t.Cloud.Destroy(t.ctx, inst.ID) })
			calls.Go(func() error {
				if err := t.Cloud.Mark(t.ctx, inst.ID, marks); !errors.Is(err, errors.NotFound) {
					return err
				}
				return nil
			})
		}
	}
	t.must(calls.Wait(), "Mark beside Destroy")
	for _, inst := range instances {
		t.wantGone(inst)
	}
}

// testCancellation allows a cancelled call to succeed or to fail, but not to
// linger, to lie, or to leave an instance that its token does not find.
func testCancellation(t *trial) {
	inst := t.start(t.tags())
	ended, cancel := context.WithCancel(t.ctx)
	cancel()
	t.returns("Instance", func() {
		if got, err := t.Cloud.Instance(ended, inst.ID); errors.Is(err, errors.NotFound) || err == nil && got.Tags != inst.Tags {
			t.Errorf("a cancelled Instance gave %+v, %v", got, err)
		}
	})
	t.returns("Instances", func() {
		if got, err := t.Cloud.Instances(ended, t.controller); err == nil && len(got) != 1 {
			t.Errorf("a cancelled Instances gave %+v, and no error", got)
		}
	})
	var err error
	t.returns("Mark", func() { err = t.Cloud.Mark(ended, inst.ID, harvest.Marks{Kept: true}) })
	if inst.Tags.Kept = true; err == nil {
		t.wantListed(t.controller, inst)
	} else if errors.Is(err, errors.NotFound) {
		t.Errorf("a cancelled Mark gave %v", err)
	}
	t.returns("Destroy", func() { err = t.Cloud.Destroy(ended, inst.ID) })
	if err != nil {
		t.must(t.Cloud.Destroy(t.ctx, inst.ID), "Destroy after a cancelled one")
	}
	t.wantGone(inst)

	tags := t.tags()
	ending, cancel := context.WithTimeout(t.ctx, time.Millisecond+t.startTook/2)
	defer cancel()
	var starting sync.WaitGroup
	starting.Go(func() { _, err = t.Cloud.Start(ending, t.Spec(tags)) })
	<-ending.Done()
	t.returns("Start", starting.Wait)
	time.Sleep(t.Settle)
	if _, found := t.byToken(tags); err == nil && !found {
		t.Error("an interrupted Start made no instance, and gave no error")
	}
}

// returns makes a call whose context has ended.
func (t *trial) returns(op string, call func()) {
	t.Helper()
	done := make(chan struct{})
	go func() {
		defer close(done)
		call()
	}()
	select {
	case <-done:
	case <-time.After(promptly):
		t.Fatalf("%s has not returned %v after its context ended", op, promptly)
	}
}
