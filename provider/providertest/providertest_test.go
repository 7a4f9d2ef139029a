package providertest

import (
	"context"
	"reflect"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/harvest"
	"github.com/reeve-project/reeve/provider"
)

func TestTheFakeConformsWithinASmallQuota(t *testing.T) {
	fake := NewFake()
	bystander := fake.Plant(provider.Tags{})
	cloud := NewFaulty(fake)
	cloud.SetPlan(func(call Call) Fault {
		if call.Op == "Start" && len(fake.All()) > 3 {
			return Fault{Kind: FailBefore, Err: provider.ErrCapacity}
		}
		return Fault{}
	})
	Conformance(t, Config{Cloud: cloud, Inventory: func(context.Context) (ids []string, _ error) {
		for _, inst := range fake.All() {
			ids = append(ids, inst.ID)
		}
		return ids, nil
	}})
	if left := fake.All(); !reflect.DeepEqual(left, []provider.Instance{bystander}) || cloud.Count("Start") > 11 {
		t.Errorf("%d starts left %v", cloud.Count("Start"), left)
	}
}

func TestTheFakeTellsOfWhatItDestroys(t *testing.T) {
	fake, ctx := NewFake(), t.Context()
	var destroyed []provider.Instance
	fake.OnDestroy(func(inst provider.Instance) { destroyed = append(append(destroyed, inst), fake.All()...) })
	vanished := fake.Plant(provider.Tags{Token: "planted"})
	fake.Vanish(vanished.ID)
	inst, _ := fake.Start(ctx, provider.Spec{Seed: []byte("seed")})
	inst.Tags.Kept = true
	for _, err := range []error{
		fake.Mark(ctx, inst.ID, inst.Tags.Marks), fake.Destroy(ctx, inst.ID), fake.Destroy(ctx, inst.ID), fake.Destroy(ctx, vanished.ID),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	if !reflect.DeepEqual(destroyed, []provider.Instance{inst}) || inst.ID == vanished.ID || string(fake.Seed(inst.ID)) != "seed" {
		t.Errorf("destroyed %v after %s vanished; seed %q", destroyed, vanished.ID, fake.Seed(inst.ID))
	}
}

func faulty(fault Fault) (*Fake, *Faulty) {
	fake := NewFake()
	cloud := NewFaulty(fake)
	cloud.SetPlan(func(Call) Fault { return fault })
	return fake, cloud
}

// begin starts an instance in the background, and lets that get as far as it can.
func begin(ctx context.Context, cloud provider.Provider) chan error {
	result := make(chan error, 1)
	go func() {
		_, err := cloud.Start(ctx, provider.Spec{})
		result <- err
	}()
	synctest.Wait()
	return result
}

func TestReleaseEndsOnlyTheHangsThatHaveBegun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fake, cloud := faulty(Fault{Kind: Hang})
		ctx, cancel := context.WithCancel(t.Context())
		first := begin(ctx, cloud)
		if len(first) != 0 || len(fake.All()) != 0 {
			t.Error("the call did not hang")
		}
		cloud.Release()
		second := begin(ctx, cloud)
		cancel()
		if first, second := <-first, <-second; first != nil || !errors.Is(second, context.Canceled) || len(fake.All()) != 1 {
			t.Errorf("got %v and %v, and instances %v", first, second, fake.All())
		}
	})
}

func TestACrashFollowsTheEffectAndHidesTheResult(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fake, cloud := faulty(Fault{Kind: Crash})
		var atCrash []provider.Instance
		cloud.OnCrash(func() { atCrash = fake.All() })
		ctx, cancel := context.WithCancel(t.Context())
		result := begin(ctx, cloud)
		if len(result) != 0 || len(atCrash) != 1 {
			t.Errorf("%d results, and instances %v at the crash", len(result), atCrash)
		}
		cancel()
		if err := <-result; !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
	})
}

func TestALateStartLandsOnceAfterItsCallerHasGone(t *testing.T) {
	fake, cloud := faulty(Fault{Kind: LandLate})
	ctx, cancel := context.WithCancel(t.Context())
	if _, err := cloud.Start(ctx, provider.Spec{}); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v, want a timeout", err)
	}
	cancel()
	for _, want := range []int{1, 0} {
		if landed, err := cloud.Land(); err != nil || len(landed) != want || len(fake.All()) != 1 {
			t.Errorf("landed %v, %v; want %d", landed, err, want)
		}
	}
}

func TestCallsAreRecordedAndFailAsPlanned(t *testing.T) {
	_, cloud := faulty(Fault{Kind: FailAfter, Err: provider.ErrCredential})
	marks := harvest.Marks{Kept: true}
	if err := cloud.Mark(t.Context(), "a", marks); !errors.Is(err, provider.ErrCredential) {
		t.Errorf("got %v", err)
	}
	cloud.SetPlan(nil)
	if _, err := cloud.Instances(t.Context(), "c"); err != nil {
		t.Error(err)
	}
	want := []Call{{Op: "Mark", ID: "a", Tags: provider.Tags{Marks: marks}}, {Op: "Instances", Tags: provider.Tags{Controller: "c"}}}
	if got := cloud.Calls(); !slices.Equal(got, want) || cloud.Count("Mark") != 1 {
		t.Errorf("got %+v", got)
	}
}
