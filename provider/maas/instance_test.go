package maas_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/harvest"
	"github.com/reeve-project/reeve/provider"
	"github.com/reeve-project/reeve/provider/maas/maastest"
)

func TestDeploymentsShowProgress(t *testing.T) {
	simulate(t, one(maastest.Node{DeployTime: 29 * time.Minute}), func(r *rig) {
		id := r.start(r.spec()).ID
		var seen []string
		for range 29 {
			got := r.poll(id)
			if got.Phase != provider.Deploying {
				r.Fatalf("after %v, it is %+v", seen, got)
			}
			seen = append(seen, got.Message)
			time.Sleep(time.Minute)
		}
		if !slices.Contains(seen, "Deploying: Installing OS") {
			r.Errorf("the messages were %q", slices.Compact(seen))
		}
		if got := r.poll(id); got.Phase != provider.Running || got.Address != "192.0.2.2" {
			r.Errorf("at the end it is %+v", got)
		}
	})
}

func TestOneOfThreeFailsWithMAASsReason(t *testing.T) {
	cfg := nodes(3)
	cfg.Nodes[1].DeployFailure = "curtin found\nno disk"
	simulate(t, cfg, func(r *rig) {
		ids := []string{r.start(r.spec()).ID, r.start(r.spec()).ID, r.start(r.spec()).ID}
		r.sim.AddEvent("node-2", "INFO", "Node powered off", "")
		got, err := r.cloud.Deployments(r.ctx, controller, ids)
		r.must(err)
		if len(got) != 3 || got[0].Phase != provider.Running || got[2].Phase != provider.Running ||
			got[1].Phase != provider.Failed || got[1].Message != "Failed deployment: curtin found no disk" {
			r.Errorf("got %+v", got)
		}
		r.sim.Inject(maastest.Events, maastest.Fault{Status: 500})
		if got := r.poll(ids[1]); got.Phase != provider.Failed {
			r.Errorf("without events, got %+v", got)
		}
	})
}

func TestEveryOtherStatusEndsADeployment(t *testing.T) {
	for status := maastest.StatusNew; status <= maastest.FailedTesting; status++ {
		simulate(t, one(maastest.Node{DeployTime: time.Hour, ReleaseTime: time.Hour}), func(r *rig) {
			id := r.start(r.spec()).ID
			r.sim.Update(id, func(n *maastest.Node) { n.Status, n.EraseTime = status, time.Hour })
			got, err := r.cloud.Deployments(r.ctx, controller, []string{id})
			r.must(err)
			want, special := map[maastest.Status][]provider.Phase{
				maastest.Deploying: {provider.Deploying}, maastest.Deployed: {provider.Running}, maastest.Ready: nil, maastest.Releasing: nil,
			}[status]
			if !special {
				want = []provider.Phase{provider.Failed}
			}
			if !slices.EqualFunc(got, want, func(i provider.Instance, p provider.Phase) bool { return i.Phase == p }) {
				r.Errorf("%s gave %+v, want phases %v", status, got, want)
			}
		})
	}
}

func TestAPollIsAtMostTwoCalls(t *testing.T) {
	for _, count := range []int{200, 1000} {
		simulate(t, nodes(0), func(r *rig) {
			var ids []string
			for i := range count + 1 {
				ids = append(ids, r.sim.AddNode(maastest.Node{
					Status: maastest.Deploying, DeployTime: time.Hour, Owner: "reeve", AgentName: "reeve-" + controller,
					Annotations: map[string]string{"reeve-controller": controller, "reeve-token": fmt.Sprint(i)},
				}).ID)
			}
			r.sim.Release(ids[0])
			_, err := r.cloud.Zones(r.ctx)
			r.must(err)
			before := r.sim.Calls(maastest.Any)
			got, err := r.cloud.Deployments(r.ctx, controller, ids[:count])
			if calls := r.sim.Calls(maastest.Any) - before; err != nil || len(got) != count-1 || calls > 2 {
				r.Errorf("of %d ids, %d calls found %d: %v", count, calls, len(got), err)
			}
		})
	}
}

func TestNoIDListsNothing(t *testing.T) {
	simulate(t, nodes(1), func(r *rig) {
		r.start(r.spec())
		if got, err := r.cloud.Deployments(r.ctx, controller, nil); err != nil || len(got) > 0 {
			r.Errorf("got %+v, %v", got, err)
		}
		r.must(r.cloud.Destroy(r.ctx, ""))
		r.wantTaken("id0001")
	})
}

func TestANodeThatHasPassedOnIsNotOurs(t *testing.T) {
	// Marking a node broken and then fixed frees it, but leaves its annotations.
	freeUnswept := func(r *rig) {
		r.sim.Update("node-1", func(n *maastest.Node) { n.Status, n.Owner, n.AgentName = maastest.Ready, "", "" })
	}
	for name, passOn := range map[string]func(*rig){
		"released":               func(r *rig) { r.sim.Release("node-1") },
		"taken by another user":  func(r *rig) { r.sim.Release("node-1"); r.sim.Allocate("node-1", "ann") },
		"taken by hand":          func(r *rig) { r.sim.Release("node-1"); r.sim.Allocate("node-1", "root") },
		"taken with old marks":   func(r *rig) { freeUnswept(r); r.sim.Allocate("node-1", "root") },
		"handed to another user": func(r *rig) { r.sim.Update("node-1", func(n *maastest.Node) { n.Owner = "ann" }) },
		"rescued while free": func(r *rig) {
			r.sim.Release("node-1")
			r.sim.Update("node-1", func(n *maastest.Node) { n.Status, n.Owner = maastest.RescueMode, "root" })
		},
	} {
		t.Run(name, func(t *testing.T) {
			cfg := nodes(1)
			cfg.Users = []maastest.User{{Name: "root", Key: "r:r:r", Admin: true}}
			simulate(t, cfg, func(r *rig) {
				r.cloud = r.open("r:r:r") // MAAS would stop an administrator from nothing.
				id := r.start(r.spec()).ID
				passOn(r)
				polled, err := r.cloud.Deployments(r.ctx, controller, []string{id})
				if listed := r.listing(); err != nil || len(listed)+len(polled) > 0 {
					r.Errorf("listed %+v, polled %+v, %v", listed, polled, err)
				}
				_, err = r.cloud.Instance(r.ctx, id)
				wantError(r, err, errors.NotFound)
				wantError(r, r.cloud.Mark(r.ctx, id, harvest.Marks{Kept: true}), errors.NotFound)
				r.must(r.cloud.Destroy(r.ctx, id))
				r.wantCalls(maastest.Release, 0)
			})
		})
	}
}

func TestOldMarksDoNotPassToANewStart(t *testing.T) {
	simulate(t, one(maastest.Node{Annotations: map[string]string{"reeve-controller": controller, "reeve-token": "old", "reeve-kept": "true"}}), func(r *rig) {
		spec := r.spec()
		check := func() {
			if got := r.listing()["id0001"]; got != spec.Tags {
				r.Errorf("listed as %+v", got)
			}
		}
		r.sim.Inject(maastest.Annotate, maastest.Fault{Before: check})
		r.start(spec)
		check()
	})
}

func TestAListingFailsRatherThanLeaveOneOut(t *testing.T) {
	simulate(t, nodes(1), func(r *rig) {
		r.sim.Update(r.start(r.spec()).ID, func(n *maastest.Node) { n.AgentName = "" })
		r.sim.Inject(maastest.Events, maastest.Fault{Status: 500})
		_, err := r.cloud.Instances(r.ctx, controller)
		wantError(r, err, nil, "cannot list nodes")

		// A proxy's 404 says nothing about the node.
		r.sim.Inject(maastest.List, maastest.Fault{Status: 404})
		wantError(r, r.cloud.Destroy(r.ctx, "id0001"), provider.ErrPermanent, "404")
	})
}

func TestListingOnAMAASWithoutTheOwnerFilter(t *testing.T) {
	simulate(t, nodes(1), func(r *rig) {
		r.sim.Update(r.start(r.spec()).ID, func(n *maastest.Node) { n.AgentName = "" })
		r.sim.Inject(maastest.List, maastest.Fault{Before: func() {}, Times: 1})
		r.sim.Inject(maastest.List, maastest.Fault{Status: 400, Body: `{"owner": ["Unknown."]}`, Times: 1})
		if got := r.listing(); len(got) != 1 {
			r.Errorf("listed %+v", got)
		}
	})
}

func TestAKeptNodeIsKeptWithoutTheLedger(t *testing.T) {
	simulate(t, nodes(2), func(r *rig) {
		kept, other := r.start(r.spec()).ID, r.start(r.spec()).ID
		r.sim.Inject(maastest.Annotate, maastest.LostReply())
		r.must(r.cloud.Mark(r.ctx, kept, harvest.Marks{Mode: harvest.ModeDestroyed, Kept: true}))
		r.must(r.cloud.Mark(r.ctx, kept, harvest.Marks{Mode: harvest.ModeAll}))

		r.cloud = r.open(maastest.Key)
		listing := r.listing()
		for id, want := range map[string]harvest.Fate{kept: harvest.Keep, other: harvest.Destroy} {
			if got := harvest.Decide(harvest.WithoutLedger(controller, listing[id], harvest.MarkedModes(listing)["m"])); got.Fate != want {
				r.Errorf("%s: %+v, want %s", id, got, want)
			}
		}
	})
}

func TestALockedNodeCannotBeMarked(t *testing.T) {
	simulate(t, nodes(1), func(r *rig) {
		inst := r.start(r.spec())
		r.sim.Inject(maastest.Annotate, maastest.Fault{Before: func() { r.sim.Update(inst.ID, func(n *maastest.Node) { n.Locked = true }) }})
		wantError(r, r.cloud.Mark(r.ctx, inst.ID, harvest.Marks{Kept: true}), nil, "cannot mark node node-1", "locked", "unlock it")
		r.must(r.cloud.Mark(r.ctx, inst.ID, inst.Tags.Marks)) // These it has already.
	})
}
