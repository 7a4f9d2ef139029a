package maas_test

import (
	"context"
	"testing"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/provider/maas/maastest"
)

func TestDestroySeesTheReleaseThrough(t *testing.T) {
	simulate(t, one(maastest.Node{ReleaseTime: time.Minute, EraseTime: time.Hour}), func(r *rig) {
		id := r.start(r.spec()).ID
		for _, step := range []struct {
			patience time.Duration
			awaited  string
			listed   int
		}{{59 * time.Minute, "erase the disks of node node-1", 1}, {90 * time.Second, "power off node node-1", 0}} {
			ctx, cancel := context.WithTimeout(r.ctx, step.patience)
			err := r.cloud.Destroy(ctx, id)
			cancel()
			wantError(r, err, nil, "still waiting", step.awaited)
			if listed := r.listing(); !errors.Is(err, context.DeadlineExceeded) || len(listed) != step.listed {
				r.Errorf("after %q, listed %+v", err, listed)
			}
		}
		time.AfterFunc(time.Second, func() { r.sim.Inject(maastest.List, maastest.Fault{Status: 502, Times: 8}) })
		r.must(r.cloud.Destroy(r.ctx, id))
		r.wantTaken()
		r.wantCalls(maastest.Release, 1)
	})
}

// Its holder would otherwise forget a node whose release may yet fail.
func TestANodeIsNotGoneWhileItIsReleasing(t *testing.T) {
	simulate(t, one(maastest.Node{ReleaseTime: time.Hour}), func(r *rig) {
		started := r.start(r.spec())
		ctx, cancel := context.WithTimeout(r.ctx, time.Minute)
		defer cancel()
		wantError(r, r.cloud.Destroy(ctx, started.ID), nil, "still waiting")
		if got, err := r.cloud.Instance(r.ctx, started.ID); err != nil || got.Tags != started.Tags || got.Message == "" {
			r.Errorf("Instance gave %+v, %v", got, err)
		}
	})
}

func TestALostReplyToReleaseIsNotRepeated(t *testing.T) {
	simulate(t, one(maastest.Node{ReleaseTime: time.Minute}), func(r *rig) {
		id := r.start(r.spec()).ID
		r.sim.Inject(maastest.Release, maastest.LostReply())
		r.must(r.cloud.Destroy(r.ctx, id))
		r.wantTaken()
		r.wantCalls(maastest.Release, 1)
	})
}

func TestAReleaseThatFailsAfterClearingTheAgentName(t *testing.T) {
	simulate(t, nodes(1), func(r *rig) {
		inst := r.start(r.spec())
		for range 450 { // The allocation is some pages back.
			r.sim.AddEvent(inst.ID, "DEBUG", "Queried the BMC", "")
		}
		r.sim.Inject(maastest.Release, maastest.Fault{PowerFails: true})
		wantError(r, r.cloud.Destroy(r.ctx, inst.ID), nil, "cannot release node node-1 (id0001)", "503")
		if n := r.sim.Node(inst.ID); n.AgentName != "" || n.Status != maastest.Deployed {
			r.Fatalf("the node is %+v", n)
		}
		if r.listing()[inst.ID] != inst.Tags || r.poll(inst.ID).Tags != inst.Tags {
			r.Errorf("listed %+v", r.listing())
		}
		r.sim.Heal()
		r.must(r.cloud.Destroy(r.ctx, inst.ID))
		r.wantTaken()
	})
}

func TestANodeWithNeitherAnnotationsNorAgentNameIsStillFound(t *testing.T) {
	simulate(t, one(maastest.Node{PowerOn: true}), func(r *rig) {
		r.sim.Inject(maastest.Annotate, maastest.Fault{Status: 500})
		r.sim.Inject(maastest.Release, maastest.Fault{PowerFails: true})
		spec := r.spec()
		_, err := r.cloud.Start(r.ctx, spec)
		wantError(r, err, nil, "may still be allocated")
		if got := r.listing(); got["id0001"] != spec.Tags {
			r.Errorf("listed %+v", got)
		}
		r.sim.Heal()
		r.must(r.cloud.Destroy(r.ctx, "id0001"))
		r.wantTaken()
	})
}

func TestDestroySaysWhatIsInItsWay(t *testing.T) {
	for _, tc := range []struct {
		hinder   func(*maastest.Node)
		words    []string
		releases int
	}{
		{func(n *maastest.Node) { n.Locked = true }, []string{"locked", "unlock it"}, 0},
		{func(n *maastest.Node) { n.Status = maastest.RescueMode }, []string{"take it out of rescue mode"}, 0},
		{func(n *maastest.Node) { n.Status = maastest.Testing }, []string{"Testing", "abort"}, 0},
		{func(n *maastest.Node) { n.ReleaseFailure = "the BMC is silent" }, []string{"Releasing failed", "the BMC is silent", "mend"}, 1},
	} {
		simulate(t, nodes(1), func(r *rig) {
			id := r.start(r.spec()).ID
			r.sim.Update(id, tc.hinder)
			wantError(r, r.cloud.Destroy(r.ctx, id), nil, append(tc.words, "node node-1 (id0001)")...)
			r.wantCalls(maastest.Release, tc.releases)
			r.wantCalls("unlock", 0)
			if got := r.listing(); len(got) != 1 {
				r.Errorf("listed %+v", got)
			}
			r.sim.Update(id, func(n *maastest.Node) { n.Locked, n.Status, n.ReleaseFailure = false, maastest.Deployed, "" })
			r.must(r.cloud.Destroy(r.ctx, id))
			r.wantTaken()
		})
	}
}

func TestDestroyLeavesANodeThatIsReusedMeanwhile(t *testing.T) {
	for name, f := range map[string]maastest.Fault{
		"before a repeat":   {Status: 503, RetryAfter: 10, Lands: true, Times: 1},
		"between two polls": {Before: func() {}, Times: 1},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, one(maastest.Node{ReleaseTime: 2 * time.Second}), func(r *rig) {
				id := r.start(r.spec()).ID
				r.sim.Inject(maastest.Release, f)
				destroyed := make(chan error)
				go func() { destroyed <- r.cloud.Destroy(r.ctx, id) }()
				time.Sleep(2100 * time.Millisecond)
				second := r.start(r.spec())
				r.must(<-destroyed)
				if got := r.listing(); got[id] != second.Tags {
					r.Errorf("listed %+v, want the second machine", got)
				}
				r.wantCalls(maastest.Release, 1)
			})
		})
	}
}

func TestTheSimulatorsCallbacks(t *testing.T) {
	var story string
	cfg := one(maastest.Node{DeployTime: time.Minute})
	cfg.OnDeploy = func(n maastest.Node, data []byte) error {
		story += "boot " + n.Hostname + " " + string(data)
		return errors.New("no room in the lab")
	}
	cfg.OnRelease = func(n maastest.Node) { story += "halt " + n.Hostname }
	simulate(t, cfg, func(r *rig) {
		id := r.start(r.spec()).ID
		time.Sleep(time.Minute)
		if got := r.poll(id).Message; got != "Failed deployment: no room in the lab" {
			r.Errorf("the message is %q", got)
		}
		r.must(r.cloud.Destroy(r.ctx, id))
		if story != "boot node-1 "+userData+"halt node-1" {
			r.Errorf("the story is %q", story)
		}
	})
}
