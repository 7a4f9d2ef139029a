package providertest

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/uuid"
	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/harvest"
	"github.com/reeve-project/reeve/provider"
)

// trial is one test of the conformance suite.
type trial struct {
	*testing.T
	Config
	ctx context.Context

	// The UUIDs are new, so whatever carries one is the trial's own.
	controller, neighbour, model string

	before    []string // the inventory
	startTook time.Duration
}

func newTrial(test *testing.T, cfg Config) *trial {
	ctx, cancel := context.WithTimeout(test.Context(), cfg.Timeout)
	test.Cleanup(cancel)
	t := &trial{T: test, Config: cfg, ctx: ctx, controller: uuid.NewString(), neighbour: uuid.NewString(), model: uuid.NewString()}
	var err error
	t.before, err = t.made(ctx)
	t.must(err, "Inventory")
	t.Cleanup(t.sweep)
	return t
}

// sweep destroys the trial's instances. It goes by their tags, since a cloud
// under test may list what it should not.
func (t *trial) sweep() {
	if t.Failed() {
		time.Sleep(t.Settle) // A Start may have been cut short.
	}
	ctx, cancel := context.WithTimeout(context.Background(), t.Timeout)
	defer cancel()
	for _, controller := range []string{t.controller, t.neighbour} {
		instances, err := t.Cloud.Instances(ctx, controller)
		if err != nil {
			t.Errorf("instances of controller %s may be left: %v", controller, err)
		}
		for _, inst := range instances {
			if inst.Tags.Controller != controller {
				continue
			}
			if err := t.Cloud.Destroy(ctx, inst.ID); err != nil {
				t.Errorf("instance %s may be left: %v", inst.ID, err)
			}
		}
	}
	if left, err := t.made(ctx); err != nil || len(left) > 0 {
		t.Errorf("the inventory has gained %v (error: %v)", left, err)
	}
}

// made returns what the inventory, if there is one, has gained.
func (t *trial) made(ctx context.Context) ([]string, error) {
	if t.Inventory == nil {
		return nil, nil
	}
	ids, err := t.Inventory(ctx)
	return slices.DeleteFunc(ids, func(id string) bool { return slices.Contains(t.before, id) }), err
}

// tags returns those of a new attempt to start machine 0.
func (t *trial) tags() provider.Tags {
	return provider.Tags{Controller: t.controller, Model: t.model, Machine: "0", Token: uuid.NewString()}
}

func (t *trial) must(err error, op string) {
	t.Helper()
	if err != nil {
		t.Fatalf("%s: %v", op, err)
	}
}

func (t *trial) start(tags provider.Tags) provider.Instance {
	t.Helper()
	began := time.Now()
	inst, err := t.Cloud.Start(t.ctx, t.Spec(tags))
	t.must(err, "Start")
	t.startTook = time.Since(began)
	if inst.ID == "" || inst.Tags != tags {
		t.Fatalf("Start gave %+v, want an id and tags %+v", inst, tags)
	}
	return inst
}

// byToken finds the instance of a Start whose answer was lost. It is for a
// trial that has no other.
func (t *trial) byToken(tags provider.Tags) (inst provider.Instance, found bool) {
	t.Helper()
	made, err := t.made(t.ctx)
	t.must(err, "Inventory")
	listed, err := t.Cloud.Instances(t.ctx, tags.Controller)
	t.must(err, "Instances")
	if len(listed) > 1 || len(made) > len(listed) || len(listed) == 1 && listed[0].Tags != tags {
		t.Fatalf("one Start with tags %+v made %v, and the cloud lists %+v", tags, made, listed)
	}
	if len(listed) == 0 {
		return provider.Instance{}, false
	}
	return listed[0], true
}

// wantListed checks that a controller has just these instances, by listing and
// by lookup. It compares no address or hardware, which a cloud may learn late.
func (t *trial) wantListed(controller string, instances ...provider.Instance) {
	t.Helper()
	want := harvest.Listing{}
	for _, inst := range instances {
		want[inst.ID] = inst.Tags
		got, err := t.Cloud.Instance(t.ctx, inst.ID)
		t.must(err, "Instance")
		if got.ID != inst.ID || got.Tags != inst.Tags {
			t.Fatalf("Instance gave %+v, want %+v", got, inst)
		}
	}
	listed, err := t.Cloud.Instances(t.ctx, controller)
	t.must(err, "Instances")
	got := harvest.Listing{}
	for _, inst := range listed {
		got[inst.ID] = inst.Tags
	}
	if diff := cmp.Diff(want, got); diff != "" || len(listed) != len(instances) {
		t.Fatalf("Instances gave %d, want %d (-want +got):\n%s", len(listed), len(instances), diff)
	}
}

func (t *trial) wantGone(inst provider.Instance) {
	t.Helper()
	if _, err := t.Cloud.Instance(t.ctx, inst.ID); !errors.Is(err, errors.NotFound) {
		t.Fatalf("Instance of the destroyed %s: %v, want not found", inst.ID, err)
	}
	listing, err := provider.List(t.ctx, t.Cloud, inst.Tags.Controller)
	t.must(err, "Instances")
	made, err := t.made(t.ctx)
	t.must(err, "Inventory")
	if _, listed := listing[inst.ID]; listed || slices.Contains(made, inst.ID) {
		t.Fatalf("the destroyed %s is still there: listed %v, inventory %v", inst.ID, listed, made)
	}
}
