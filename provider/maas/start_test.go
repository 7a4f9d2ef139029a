package maas_test

import (
	"context"
	"net/netip"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/sync/errgroup"

	"github.com/reeve-project/reeve/internal/charm"
	"github.com/reeve-project/reeve/internal/constraints"
	"github.com/reeve-project/reeve/internal/harvest"
	"github.com/reeve-project/reeve/internal/network"
	"github.com/reeve-project/reeve/provider"
	"github.com/reeve-project/reeve/provider/maas/maastest"
)

var arch = constraints.ArchOf(runtime.GOARCH)

// estate has nodes that each stand out in one way. The first is the cheapest.
func estate() maastest.Config {
	in := func(spaces ...string) (faces []maastest.Interface) {
		for _, space := range spaces {
			faces = append(faces, maastest.Interface{Space: space, Address: map[string]string{"1": "10.1.0.5/24", "back end": "10.2.0.5/24", "dmz": "10.3.0.5/24"}[space]})
		}
		return faces
	}
	return maastest.Config{
		Zones: []string{"empty"}, Spaces: []string{"unused"},
		Users: []maastest.User{{Name: "ann", Key: "ann:ann:ann"}},
		Nodes: []maastest.Node{
			{Hostname: "small", Cores: 1, Memory: 1024, Disk: 10 << 30, Tags: []string{"old"}, Interfaces: in("dmz")},
			{Hostname: "plain", Disk: 10 << 30},
			{Hostname: "cores", Cores: 8, Disk: 10 << 30},
			{Hostname: "memory", Memory: 65536, Disk: 10 << 30},
			{Hostname: "disk", Cores: 3, Disk: 20 << 30},
			{Hostname: "tagged", Cores: 4, Disk: 10 << 30, Tags: []string{"ssd", "gpu"}},
			{Hostname: "far", ID: "far001", Cores: 4, Disk: 10 << 30, Zone: "az2"},
			{Hostname: "wired", Cores: 4, Disk: 10 << 30, Interfaces: in("1", "back end")},
			{Hostname: "busy", Status: maastest.Deployed, Owner: "reeve"},
			{Hostname: "anns", Status: maastest.Deployed, Owner: "ann"},
		},
	}
}

func TestStartChoosesANode(t *testing.T) {
	for _, tc := range []struct {
		name, cons, placement string
		zones, avoid          []string
		want                  string
	}{
		{name: "the cheapest", want: "small"},
		{name: "by cores", cons: "cores=5", want: "cores"},
		{name: "by memory", cons: "mem=64G", want: "memory"},
		{name: "by a disk of the very size", cons: "root-disk=20G", want: "disk"},
		{name: "by tags", cons: "tags=ssd,gpu", want: "tagged"},
		{name: "without a tag", cons: "tags=^old", want: "plain"},
		{name: "by the zones constraint", cons: "zones=az2", want: "far"},
		{name: "in the first zone that has one", zones: []string{"empty", "az2", "default"}, want: "far"},
		{name: "in a placed zone", placement: "zone=az2", want: "far"},
		{name: "by host name", placement: "cores", want: "cores"},
		{name: "by full name", placement: "Cores.maas", want: "cores"},
		{name: "by system id", placement: "system-id=far001", want: "far"},
		{name: "by spaces with awkward names", cons: "spaces=1,back-end,alpha", want: "wired"},
		{name: "outside a space", cons: "spaces=^dmz", want: "plain"},
		{name: "outside a space that has no subnets", cons: "spaces=^unused", want: "small"},
		{name: "in alpha, which is any", cons: "spaces=alpha", want: "small"},
		{name: "not one that has failed", avoid: []string{"id0001", "id0002"}, want: "disk"},
		{name: "in a worse zone rather than one that has failed", zones: []string{"az2", "default"}, avoid: []string{"far001"}, want: "small"},
		{name: "one that has failed, if no other matches", cons: "cores=5", avoid: []string{"id0003"}, want: "cores"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			simulate(t, estate(), func(r *rig) {
				spec := r.spec(tc.cons)
				spec.Placement, spec.Zones, spec.Avoid = tc.placement, tc.zones, tc.avoid
				inst := r.start(spec)
				if inst.Name != tc.want {
					r.Errorf("got %s, want %s", inst.Name, tc.want)
				}
				r.wantTaken(inst.ID, "id0009", "id0010")
			})
		})
	}
}

func TestARefusedStartSaysWhyAndLeavesNoNode(t *testing.T) {
	place := func(placement string) func(*rig, *provider.Spec) {
		return func(_ *rig, spec *provider.Spec) { spec.Placement = placement }
	}
	inject := func(op string, f maastest.Fault) func(*rig, *provider.Spec) {
		return func(r *rig, _ *provider.Spec) { r.sim.Inject(op, f) }
	}
	for _, tc := range []struct {
		name, cons string
		prepare    func(*rig, *provider.Spec)
		class      error
		words      []string
	}{
		{"a wrong secret", "", func(r *rig, _ *provider.Spec) { r.cloud = r.open("CONSUMER_KEY:TOKEN_KEY:wrong") }, provider.ErrCredential, []string{`API key of credential "me"`, "copy a current key"}},
		{"no match", "cores=512 tags=ssd", nil, provider.ErrCapacity, []string{"no Ready node matches", "cores=512", "tags=ssd", "relax"}},
		{"an empty zone", "zones=empty", nil, provider.ErrCapacity, []string{"in zone empty"}},
		{"an unknown tag", "tags=nope", nil, provider.ErrPermanent, []string{"'nope'", "create the tag"}},
		{"an unknown zone", "", place("zone=nope"), provider.ErrPermanent, []string{"nope", "choose one"}},
		{"an unknown space", "spaces=nope", nil, provider.ErrPermanent, []string{`"nope"`, "alpha, back-end, dmz", "create the space"}},
		{"a missing image", "", func(_ *rig, spec *provider.Spec) { spec.Base.Channel = "18.04" }, provider.ErrPermanent, []string{"ubuntu@18.04", "ubuntu/jammy", "import one"}},
		{"an image of another architecture", "arch=riscv64", nil, provider.ErrPermanent, []string{"no riscv64 image", "it has none"}},
		{"a missing image-id", "image-id=nope", nil, provider.ErrPermanent, []string{`"nope"`, "correct image-id"}},
		{"an unknown host", "", place("nope"), provider.ErrCapacity, []string{`no node "nope"`, "check the name"}},
		{"a host in another domain", "", place("small.elsewhere"), provider.ErrCapacity, []string{"no node"}},
		{"another user's host", "", place("anns"), provider.ErrCapacity, []string{"another user"}},
		{"a busy host", "", place("busy"), provider.ErrCapacity, []string{"is Deployed, not Ready"}},
		{"a host that is too small", "cores=2", place("small"), provider.ErrCapacity, []string{`"small" does not match`, "cores=2"}},
		{"a strange placement", "", place("rack=3"), provider.ErrPermanent, []string{"system-id=ID"}},
		{"an empty system id", "", place("system-id="), provider.ErrPermanent, []string{"system-id=ID"}},
		{"allocate keeps failing", "", inject(maastest.Allocate, maastest.Fault{Status: 500}), nil, []string{"cannot allocate", "500"}},
		{"annotating keeps failing", "", inject(maastest.Annotate, maastest.Fault{Status: 500}), nil, []string{"cannot annotate node small"}},
		{"no address is free", "", inject(maastest.Deploy, maastest.Fault{Status: 503, Body: "No address\nis free."}), nil, []string{"cannot deploy node small", "No address is free"}},
		{"the power never works", "", inject(maastest.Deploy, maastest.Fault{PowerFails: true}), nil, []string{"503", "BMC"}},
		{
			"deploy quotes the request", "", inject(maastest.Deploy, maastest.Fault{Status: 400, Body: "bad I2Nsb3VkLWNvbmZpZwpwYXNzd29yZDogaHVudGVyMgo= from " + maastest.Key}),
			provider.ErrPermanent, []string{"400", "correct the node"},
		},
	} {
		t.Run(tc.name, func(t *testing.T) {
			simulate(t, estate(), func(r *rig) {
				spec := r.spec(tc.cons)
				if tc.prepare != nil {
					tc.prepare(r, &spec)
				}
				_, err := r.cloud.Start(r.ctx, spec)
				r.Log(err)
				wantError(r, err, tc.class, tc.words...)
				r.wantTaken("id0009", "id0010")
			})
		})
	}
}

func TestImages(t *testing.T) {
	cfg := nodes(1)
	for _, name := range []string{"ubuntu/jammy", "centos/centos70", "centos/8", "hardened"} {
		cfg.Images = append(cfg.Images, maastest.Image{Name: name, Architecture: arch + "/generic"})
	}
	for _, tc := range []struct{ base, cons, setting, want string }{
		{base: "ubuntu@22.04", want: "ubuntu/jammy"},
		{base: "centos@7", want: "centos/centos70"},
		{base: "centos@8", want: "centos/8"},
		{base: "ubuntu@24.04", cons: "image-id=hardened", want: "custom/hardened"},
		{base: "ubuntu@24.04", setting: "ubuntu@24.04=custom/hardened", want: "custom/hardened"},
		{base: "ubuntu@22.04", cons: "image-id=jammy", setting: "ubuntu@22.04=hardened", want: "ubuntu/jammy"},
	} {
		simulate(t, cfg, func(r *rig) {
			spec := r.spec(tc.cons)
			var err error
			spec.Base, err = charm.ParseBase(tc.base)
			r.must(err)
			spec.Settings, err = spec.Settings.With(map[string]string{"base-images": tc.setting})
			r.must(err)
			if got := r.sim.Node(r.start(spec).ID).Image; got != tc.want {
				r.Errorf("%+v deployed %s", tc, got)
			}
		})
	}
}

func TestANodeIsMarkedAndDescribed(t *testing.T) {
	node := maastest.Node{Zone: "az1", Tags: []string{"ssd"}, Disk: 20 << 30, DeployTime: time.Minute, Interfaces: []maastest.Interface{
		{Name: "eno1", MAC: "m1"},
		{Name: "eno2", MAC: "m2", Address: "10.9.0.7/16", Space: "storage"},
		{Name: "bond0", MAC: "m1", Parents: []string{"eno1"}},
		{Name: "br0", MAC: "m1", Parents: []string{"bond0"}, Address: "10.1.0.7/24"},
	}}
	simulate(t, one(node), func(r *rig) {
		spec := r.spec()
		spec.Tags.Token, spec.Tags.IsController = "t1", true
		var err error
		spec.Settings, err = spec.Settings.With(map[string]string{"resource-tags": "team=shop"})
		r.must(err)
		want := provider.Instance{
			ID: "id0001", Name: "node-1", Tags: spec.Tags, Zone: "az1", Phase: provider.Deploying, Message: "Deploying",
			Hardware: "arch=" + arch + " cores=2 mem=4096M root-disk=20480M tags=ssd availability-zone=az1",
		}
		same := func(what string, want, got any) {
			r.Helper()
			if diff := cmp.Diff(want, got, cmpopts.EquateComparable(netip.Prefix{})); diff != "" {
				r.Errorf("%s (-want +got):\n%s", what, diff)
			}
		}
		same("Start", want, r.start(spec))

		n := r.sim.Node("node-1")
		same("agent name", "reeve-"+controller, n.AgentName)
		same("user data", userData, string(n.UserData))
		same("annotations", map[string]string{
			"reeve-controller": controller, "reeve-model": "m", "reeve-model-name": "admin/shop", "reeve-machine": "0",
			"reeve-token": "t1", "reeve-is-controller": "true", "reeve-harvest-mode": "destroyed", "team": "shop",
		}, n.Annotations)

		time.Sleep(time.Minute)
		want.Phase, want.Message, want.Address = provider.Running, "", "10.1.0.7"
		want.Links = []network.Link{
			{Interface: "br0", MAC: "m1", Address: netip.MustParsePrefix("10.1.0.7/24"), Gateway: "10.1.0.1", Space: "alpha"},
			{Interface: "eno2", MAC: "m2", Address: netip.MustParsePrefix("10.9.0.7/16"), Gateway: "10.9.0.1", Space: "storage"},
		}
		same("Deployments", want, r.poll("id0001"))
		got, err := r.cloud.Instance(r.ctx, "id0001")
		r.must(err)
		same("Instance", want, got)

		subnets, err := r.cloud.Subnets(r.ctx)
		r.must(err)
		same("Subnets", []network.Subnet{{CIDR: netip.MustParsePrefix("10.1.0.0/24"), Space: "alpha"}, {CIDR: netip.MustParsePrefix("10.9.0.0/16"), Space: "storage"}}, subnets)
		zones, err := r.cloud.Zones(r.ctx)
		r.must(err)
		same("Zones", []string{"az1", "default"}, zones)
	})
}

func TestStartSurvivesAFaultWithExactlyOneNode(t *testing.T) {
	for name, f := range map[string]maastest.Fault{
		"a lost reply":             maastest.LostReply(),
		"a lost request":           {Times: 1},
		"a 500 after the commit":   {Status: 500, Lands: true, Times: 1},
		"a 500 before it":          {Status: 500, Times: 2},
		"a 504, landing late":      {Status: 504, Lands: true, Late: 80 * time.Second, Times: 1},
		"a database conflict":      {Status: 409, RetryAfter: 5, Body: "<html>", Times: 2},
		"a 503 that asks for time": {Status: 503, RetryAfter: 10, Times: 3},
		"a power failure":          {PowerFails: true, Times: 2},
	} {
		for _, op := range []string{maastest.Allocate, maastest.Annotate, maastest.Deploy} {
			t.Run(name+" in "+op, func(t *testing.T) {
				simulate(t, nodes(3), func(r *rig) {
					r.sim.Inject(op, f)
					spec := r.spec()
					inst := r.start(spec)
					time.Sleep(time.Hour)
					r.wantTaken(inst.ID)
					if got := r.poll(inst.ID); got.Phase != provider.Running || got.Tags != spec.Tags || inst.Phase != provider.Deploying {
						r.Errorf("Start gave %+v, and then %+v", inst, got)
					}
				})
			})
		}
	}
}

func TestAnAllocationThatLandsBesideItsRepeatIsReleased(t *testing.T) {
	simulate(t, nodes(2), func(r *rig) {
		r.sim.Inject(maastest.Allocate, maastest.Fault{Lands: true, Late: 5 * time.Minute, Times: 1})
		r.sim.Inject(maastest.Allocate, maastest.Fault{Before: func() { time.Sleep(4 * time.Minute) }, Times: 1})
		r.start(r.spec())
		r.wantTaken("id0002")
	})
}

func TestARefusalAfterALostRequestHasNoClass(t *testing.T) {
	simulate(t, nodes(0), func(r *rig) {
		r.sim.Inject(maastest.Allocate, maastest.Fault{Lands: true, Late: time.Hour, Times: 1})
		spec := r.spec()
		_, err := r.cloud.Start(r.ctx, spec)
		wantError(r, err, nil, "no Ready node")

		// The token finds what lands, though nobody will ever annotate it.
		id := r.sim.AddNode(maastest.Node{}).ID
		time.Sleep(time.Hour)
		if got := r.listing(); len(got) != 1 || got[id] != spec.Tags {
			r.Errorf("listed %+v", got)
		}
		if got, err := r.cloud.Instance(r.ctx, id); err != nil || got.Phase != provider.Deploying {
			r.Errorf("Instance gave %+v, %v", got, err)
		}
		r.must(r.cloud.Mark(r.ctx, id, harvest.Marks{Kept: true}))
		if got := r.listing()[id]; got != provider.Marked(spec.Tags, harvest.Marks{Kept: true}) {
			r.Errorf("marked as %+v", got)
		}
		r.must(r.cloud.Destroy(r.ctx, id))
		r.wantTaken()
	})
}

func TestACancelledStartReleasesItsNode(t *testing.T) {
	for _, op := range []string{maastest.Allocate, maastest.Annotate, maastest.Deploy} {
		simulate(t, nodes(1), func(r *rig) {
			ctx, cancel := context.WithCancel(r.ctx)
			r.sim.Inject(op, maastest.Fault{Before: cancel, Times: 1})
			_, err := r.cloud.Start(ctx, r.spec())
			wantError(r, err, nil, "context canceled")
			r.wantTaken()
		})
	}
}

func TestAFailedStartNamesTheNodeThatItCannotRelease(t *testing.T) {
	simulate(t, nodes(1), func(r *rig) {
		r.sim.Inject(maastest.Deploy, maastest.Fault{Status: 400})
		r.sim.Inject(maastest.Release, maastest.Fault{Status: 500})
		spec := r.spec()
		_, err := r.cloud.Start(r.ctx, spec)
		wantError(r, err, nil, "400", "node node-1 (id0001) may still be allocated", "500")
		if got := r.listing(); got["id0001"] != spec.Tags {
			r.Errorf("listed %+v", got)
		}
		r.sim.Heal()
		r.must(r.cloud.Destroy(r.ctx, "id0001"))
		r.wantTaken()
	})
}

func TestAFailedStartSparesANodeThatWasKeptMeanwhile(t *testing.T) {
	simulate(t, nodes(1), func(r *rig) {
		r.sim.Inject(maastest.Deploy, maastest.Fault{Status: 503, RetryAfter: 10})
		time.AfterFunc(time.Second, func() { _ = r.cloud.Mark(r.ctx, "id0001", harvest.Marks{Kept: true}) })
		_, err := r.cloud.Start(r.ctx, r.spec())
		wantError(r, err, nil, "marked as kept")
		r.wantTaken("id0001")
	})
}

func TestANodeReleasedJustBeforeItsDeployIsMarkedAgain(t *testing.T) {
	simulate(t, nodes(1), func(r *rig) {
		r.sim.Inject(maastest.Deploy, maastest.Fault{Before: func() { r.sim.Release("node-1") }, Times: 1})
		spec := r.spec()
		r.start(spec)
		if n := r.sim.Node("node-1"); n.AgentName != "reeve-"+controller || n.Annotations["reeve-token"] != spec.Tags.Token {
			r.Errorf("the node is %+v", n)
		}
	})
}

func TestADeployIsNotRepeatedOnANodeThatWasReleased(t *testing.T) {
	simulate(t, nodes(1), func(r *rig) {
		r.sim.Inject(maastest.Deploy, maastest.Fault{PowerFails: true, Times: 1})
		time.AfterFunc(time.Second, func() {
			if got, err := r.cloud.Instance(r.ctx, "id0001"); err != nil || got.Phase != provider.Deploying {
				r.Errorf("between two tries, Instance gave %+v, %v", got, err)
			}
			r.sim.Release("node-1")
		})
		_, err := r.cloud.Start(r.ctx, r.spec())
		wantError(r, err, nil, "was released in MAAS")
		r.wantTaken()
	})
}

func TestFiftyStartsWhileMAASAnswers503(t *testing.T) {
	simulate(t, nodes(60), func(r *rig) {
		r.sim.Inject(maastest.Any, maastest.Fault{Status: 503, RetryAfter: 10})
		time.AfterFunc(25*time.Second, r.sim.Heal)
		var starts errgroup.Group
		ids := make([]string, 50)
		for i := range ids {
			spec := r.spec()
			starts.Go(func() error {
				inst, err := r.cloud.Start(r.ctx, spec)
				ids[i] = inst.ID
				return err
			})
		}
		r.must(starts.Wait())
		slices.Sort(ids)
		r.wantTaken(ids...)
	})
}
