package openstack

import (
	"context"
	"fmt"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/juju/errors"
	"golang.org/x/sync/errgroup"

	"github.com/reeve-project/reeve/internal/harvest"
	"github.com/reeve-project/reeve/internal/network"
	"github.com/reeve-project/reeve/provider"
	"github.com/reeve-project/reeve/provider/openstack/openstacktest"
	"github.com/reeve-project/reeve/provider/providertest"
)

func TestConformance(t *testing.T) {
	w := newWorld(t)
	providertest.Conformance(t, providertest.Config{
		Cloud: w.cloud,
		Spec: func(tags provider.Tags) provider.Spec {
			spec := w.spec()
			spec.Tags = tags
			return spec
		},
		Inventory: func(ctx context.Context) (ids []string, _ error) {
			answer, err := w.hand.Try(ctx, http.MethodGet, "compute/servers", nil)
			for _, server := range answer.Objects("servers") {
				ids = append(ids, server.Text("id"))
			}
			return ids, err
		},
		Timeout: 3 * time.Minute,
		Settle:  w.settle,
	})
}

func TestStartDescribesTheServer(t *testing.T) {
	w := newWorld(t)
	delete(w.settings, "base-images") // This one boots.
	w.settings["resource-tags"] = "team=shop"
	spec := w.spec("cores=2 allocate-public-ip=true")
	spec.Placement, spec.UserData = "zone=az2", []byte("#cloud-config\n")
	zones, err := w.cloud.Zones(w.ctx)
	w.must(err)
	w.equal("zones", zones, []string{"az1", "az2"})
	spec.Zones, err = spec.AllowedZones(w.ctx, w.cloud)
	w.must(err)

	got, err := w.cloud.Start(w.ctx, spec)
	w.must(err)
	w.equal("name", got.Name, "reeve-"+w.model.Model[:6]+"-shop-0")
	w.equal("zone", got.Zone, "az2")
	w.equal("hardware", got.Hardware, "arch=amd64 cores=2 mem=4096M root-disk=40960M availability-zone=az2")
	w.equal("public address", got.PublicAddress, w.hand.List("network/floatingips")[0].Text("floating_ip_address"))
	port := w.hand.List("network/ports?device_id=" + got.ID)[0]
	w.equal("address", got.Address, port.Objects("fixed_ips")[0].Text("ip_address"))
	subnets, err := w.cloud.Subnets(w.ctx)
	w.must(err)
	if len(subnets) != 1 || subnets[0].Space != network.DefaultSpace || !subnets[0].CIDR.Contains(netip.MustParseAddr(got.Address)) {
		t.Fatalf("got subnets %v, want only that of %s", subnets, got.Address)
	}
	cidr := subnets[0].CIDR
	w.equal("links", fmt.Sprint(got.Links), fmt.Sprintf("[{ %s %s/%d %s alpha}]", port["mac_address"], got.Address, cidr.Bits(), cidr.Addr().Next()))

	// These are a stored format.
	server := w.hand.Do(http.MethodGet, "compute/servers/"+got.ID, nil).Object("server")
	w.equal("tags", server.Texts("tags"), []string{"reeve-controller-" + w.model.Controller})
	w.equal("metadata", server.Object("metadata"), object{
		"team": "shop", "reeve-controller": w.model.Controller, "reeve-model": w.model.Model, "reeve-model-name": "admin/shop",
		"reeve-machine": "0", "reeve-token": spec.Tags.Token, "reeve-harvest": "destroyed",
	})
	w.equal("description", w.hand.List("network/floatingips")[0].Text("description"),
		"reeve controller="+w.model.Controller+" model="+w.model.Model+" token="+spec.Tags.Token)

	w.eventually("Nova to show both addresses", func() bool {
		again, err := w.cloud.Instance(w.ctx, got.ID)
		w.must(err)
		return again.Address == got.Address && again.PublicAddress == got.PublicAddress
	})
	w.eventually("the console", func() bool {
		text, err := w.cloud.ConsoleTail(w.ctx, got.ID, 50)
		w.must(err)
		return strings.Contains(text, "SSH HOST KEY")
	})

	w.must(w.cloud.Destroy(w.ctx, got.ID))
	w.equal("what Destroy leaves", w.gained(""), w.gained("network/security-groups"))
	w.tidy()
	w.none("leftovers", w.gained(""))
}

func TestDestroyWaitsUntilNovaHasForgottenTheServer(t *testing.T) {
	w := newWorld(t)
	got := w.start()
	// Nova shows this for a moment, while it still lists the server.
	deleted := openstacktest.Fault{Kind: openstacktest.Fail, Status: http.StatusOK, Body: `{"server": {"status": "DELETED"}}`}
	w.proxy.SetPlan(openstacktest.Once("GET /servers/ID", deleted))
	w.must(w.cloud.Destroy(w.ctx, got.ID))
	w.none("servers", w.gained("compute/"))
}

func TestConcurrentStartsShareOneGroup(t *testing.T) {
	w := newWorld(t)
	var starts errgroup.Group
	for range 3 {
		spec := w.spec()
		starts.Go(func() error {
			_, err := w.cloud.Start(w.ctx, spec)
			return err
		})
	}
	w.must(starts.Wait())
	shared := w.sharedGroup()
	w.equal("rules", w.rulesOf(shared), usual(shared))
}

func TestTheNextZoneIsTriedWhenOneHasNoHost(t *testing.T) {
	w := newWorld(t)
	w.fillZone("az1")
	w.setQuota("instances", 1) // The failed server must go first.
	spec := w.spec()
	spec.Zones = []string{"az1"}
	_, err := w.cloud.Start(w.ctx, spec)
	w.refused(err, provider.ErrCapacity, "az1", "No valid host")
	w.none("servers", w.gained("compute/"))

	spec.Zones = []string{"gone", "az1", "az2"}
	got, err := w.cloud.Start(w.ctx, spec)
	w.must(err)
	w.equal("zone", got.Zone, "az2")
	w.equal("servers", w.gained("compute/"), []string{"compute/servers/" + got.ID})
}

func TestSeveralNetworks(t *testing.T) {
	w := newWorld(t)
	id := w.addNetwork(object{"name": "back"}, "192.0.2.0/24")
	w.addNetwork(object{"name": "back"}, "198.51.100.0/24")
	w.settings["network"] = "private,back"
	_, err := w.cloud.Start(w.ctx, w.spec())
	w.refused(err, provider.ErrPermanent, `several networks are called "back"`, id)

	w.settings["network"] = "private, " + id
	got := w.start()
	if len(got.Links) != 2 || got.Links[0].Address.Addr().String() != got.Address || !strings.HasPrefix(got.Links[1].Address.String(), "192.0.2.") {
		t.Errorf("got address %s and links %v, want the first network's first", got.Address, got.Links)
	}
	again, err := w.cloud.Instance(w.ctx, got.ID)
	w.must(err)
	w.equal("address", again.Address, got.Address)

	w.settings["network"] = id // It has no router.
	_, err = w.cloud.Start(w.ctx, w.spec("allocate-public-ip=true"))
	w.refused(err, provider.ErrPermanent, "floating IP", "router")
	w.equal("servers", w.gained("compute/"), []string{"compute/servers/" + got.ID})
}

func TestPortSecurityOff(t *testing.T) {
	w := newWorld(t)
	w.addNetwork(object{"name": "open", "port_security_enabled": false}, "192.0.2.0/24")
	w.settings["network"], w.settings["use-default-secgroup"] = "open", "true"
	open := w.start()
	w.setFirewall(ssh, member(open, web...))
	w.none("the server's groups", w.groupsOf(open))
	w.none("new groups", w.gained("network/security-groups"))

	w.settings["network"], w.settings["use-default-secgroup"] = "open,private", "false"
	mixed := w.start()
	w.equal("the groups of a server that is on both kinds of network", w.groupsOf(mixed), []string{w.sharedGroup()})
}

func TestALostReplyToCreateEndsWithOneServer(t *testing.T) {
	w := newWorld(t)
	w.proxy.SetPlan(openstacktest.Once("POST /servers", openstacktest.Fault{Kind: openstacktest.LoseReply}))
	_, err := w.cloud.Start(w.ctx, w.spec())
	w.refused(err, transient, "cannot create a server")
	second := w.start()
	w.equal("servers", w.gained("compute/"), []string{"compute/servers/" + second.ID})
}

func TestACreateThatLandsLateIsFoundByItsToken(t *testing.T) {
	w := newWorld(t)
	w.proxy.SetPlan(openstacktest.Once("POST /servers", openstacktest.Fault{Kind: openstacktest.Hold}))
	first := w.spec()
	_, err := w.cloud.Start(w.ctx, first)
	w.refused(err, transient, "504")
	second := w.start()
	w.equal("the late create's status", w.proxy.Deliver(), []int{http.StatusAccepted})

	listed, err := w.cloud.Instances(w.ctx, w.model.Controller)
	w.must(err)
	late := only(listed, func(i provider.Instance) bool { return i.Tags == first.Tags })
	if len(listed) != 2 || len(late) != 1 {
		t.Fatalf("got %+v, want two servers, of which one has the first token", listed)
	}
	w.must(w.cloud.Destroy(w.ctx, late[0].ID))
	w.endsWithOnly(second)
}

func TestAServerStuckInBuildEndsWithOneServer(t *testing.T) {
	w := newWorld(t)
	thaw := w.freeze()
	ctx, cancel := context.WithCancel(w.ctx)
	looks := 0
	w.proxy.SetPlan(func(call string) (none openstacktest.Fault) {
		if call == "GET /servers/ID" {
			if looks++; looks == 4 {
				cancel()
			}
		}
		return none
	})
	_, err := w.cloud.Start(ctx, w.spec())
	if !errors.Is(err, context.Canceled) || isClassed(err) || !strings.Contains(err.Error(), "is still") {
		t.Errorf("got %v, want to hear how far the server came", err)
	}
	w.none("servers", w.gained("compute/"))
	thaw()
	w.endsWithOnly(w.start())
}

// endsWithOnly waits, since Nova can list for a moment a server that was deleted
// before it had been given a host.
func (w *world) endsWithOnly(instance provider.Instance) {
	w.Helper()
	w.eventually("one server", func() bool { return slices.Equal(w.gained("compute/"), []string{"compute/servers/" + instance.ID}) })
}

func TestAStartBearsWithAFewFailedLooks(t *testing.T) {
	w := newWorld(t)
	w.proxy.SetPlan(openstacktest.Once("GET /servers/ID", openstacktest.Fault{Kind: openstacktest.Fail, Status: http.StatusNotFound}))
	w.start()
}

func TestEachStepOfAStartFailsInTurn(t *testing.T) {
	w := newWorld(t)
	var got provider.Instance
	steps := w.callsOf(func() { got = w.start("allocate-public-ip=true") })
	w.must(w.cloud.Destroy(w.ctx, got.ID))
	w.tidy()

	for _, step := range slices.Compact(slices.Sorted(slices.Values(steps))) {
		kinds := []openstacktest.Kind{openstacktest.Fail}
		if !strings.HasPrefix(step, "GET") {
			kinds = append(kinds, openstacktest.LoseReply)
		}
		for _, kind := range kinds {
			plan := openstacktest.Once(step, openstacktest.Fault{Kind: kind})
			if step == "GET /servers/ID" {
				plan = until("DELETE /servers/ID", openstacktest.Always(step, openstacktest.Fault{Kind: kind}))
			}
			w.proxy.SetPlan(plan)
			_, err := w.open(w.proxy.Account).Start(w.ctx, w.spec("allocate-public-ip=true"))
			w.refused(err, transient)
			w.proxy.SetPlan(nil)
			w.equal("all but the shared group after "+step, w.gained(""), w.gained("network/security-groups"))
			w.tidy()
			w.none("leftovers after "+step, w.gained(""))
		}
	}
}

// until follows a plan until some call is made.
func until(last string, plan openstacktest.Plan) openstacktest.Plan {
	over := false
	return func(call string) openstacktest.Fault {
		if over = over || call == last; over {
			return openstacktest.Fault{}
		}
		return plan(call)
	}
}

func TestAFailedFirstServerLeavesOnlyTheSharedGroup(t *testing.T) {
	w := newWorld(t)
	w.settings["resource-tags"] = "lab_boot=fail"
	_, err := w.cloud.Start(w.ctx, w.spec())
	w.refused(err, transient, "lab_boot is fail")
	shared := w.sharedGroup()
	w.equal("inventory", w.gained(""), []string{"network/security-groups/" + shared})

	delete(w.settings, "resource-tags")
	w.equal("the next server's groups", w.groupsOf(w.start()), []string{shared})
}

func TestAStartThatLeavesAServerIsNoRefusal(t *testing.T) {
	w := newWorld(t)
	w.setQuota("floatingip", 0)
	w.proxy.SetPlan(openstacktest.Always("DELETE /servers/ID", openstacktest.Fault{Kind: openstacktest.Fail}))
	spec := w.spec("allocate-public-ip=true")
	_, err := w.cloud.Start(w.ctx, spec)
	w.refused(err, transient, "Quota exceeded")
	listed, err := w.cloud.Instances(w.ctx, w.model.Controller)
	w.must(err)
	if len(listed) != 1 || listed[0].Tags != spec.Tags {
		t.Errorf("got %+v, want the server that was left", listed)
	}
}

func TestKeptOutlastsARivalWriteOfMetadata(t *testing.T) {
	w := newWorld(t)
	got := w.start()
	w.must(w.cloud.Mark(w.ctx, got.ID, harvest.Marks{Mode: harvest.ModeDestroyed, Kept: true}))
	// This is what Nova stores for a write that read the metadata before the mark.
	w.hand.Do(http.MethodPut, "compute/servers/"+got.ID+"/metadata", object{"metadata": metadataOf(got.Tags)})
	listing, err := provider.List(w.ctx, w.cloud, w.model.Controller)
	w.must(err)
	w.equal("kept", listing[got.ID].Kept, true)
}

func TestALockedServerCanBeKeptAndKeepsItsAddress(t *testing.T) {
	w := newWorld(t)
	got := w.start("allocate-public-ip=true")
	action := "compute/servers/" + got.ID + "/action"
	w.hand.Do(http.MethodPost, action, object{"lock": nil})
	defer w.hand.Do(http.MethodPost, action, object{"unlock": nil})

	w.refused(w.cloud.Destroy(w.ctx, got.ID), transient, "openstack server unlock "+got.ID)
	w.equal("floating IPs", len(w.gained("network/floatingips")), 1)
	w.refused(w.cloud.Mark(w.ctx, got.ID, harvest.Marks{Kept: true}), transient, "is locked")
	again, err := w.cloud.Instance(w.ctx, got.ID)
	w.must(err)
	w.equal("kept", again.Tags.Kept, true)
}

func TestOnlyAnIDReachesAPath(t *testing.T) {
	w := newWorld(t)
	for _, id := range []string{"", "detail", "../flavors", "x?y"} {
		_, err := w.cloud.Instance(w.ctx, id)
		w.refused(err, errors.NotFound, "not the id of a server")
		w.must(w.cloud.Destroy(w.ctx, id))
	}
	w.equal("calls", w.proxy.Calls(), []string{"POST /auth/tokens"})
}

func TestPaging(t *testing.T) {
	w := newWorld(t)
	w.proxy.SetPageSize(1)
	first, second := w.start("mem=8G allocate-public-ip=true"), w.start("allocate-public-ip=true")
	if !strings.Contains(first.Hardware, "mem=8192M") {
		t.Errorf("got %q, want the flavor on the last page", first.Hardware)
	}
	var listing harvest.Listing
	calls := w.callsOf(func() {
		var err error
		listing, err = provider.List(w.ctx, w.cloud, w.model.Controller)
		w.must(err)
	})
	w.equal("listing", listing, harvest.Listing{first.ID: first.Tags, second.ID: second.Tags})
	w.equal("pages", len(calls), 3)

	w.setFirewall(ssh, member(first, web...), member(second, web...))
	parts, err := w.cloud.Parts(w.ctx, w.model.Controller)
	w.must(err)
	w.equal("parts", len(parts), 5)

	pages := 0
	w.proxy.SetPlan(func(string) (fault openstacktest.Fault) {
		if pages++; pages == 2 {
			fault.Kind = openstacktest.Fail
		}
		return fault
	})
	_, err = w.cloud.Instances(w.ctx, w.model.Controller)
	w.refused(err, transient, "cannot list the servers")
}
