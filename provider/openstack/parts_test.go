package openstack

import (
	"context"
	"net/http"
	"testing"

	"github.com/google/uuid"
	"github.com/juju/errors"

	"github.com/reeve-project/reeve/provider"
	"github.com/reeve-project/reeve/provider/openstack/openstacktest"
)

func TestPartsAreOnlyTheControllersOwn(t *testing.T) {
	w := newWorld(t)
	public := w.hand.List("network/networks?name=public")[0].Text("id")
	var others []provider.Part
	for _, description := range []string{
		"", "copy of " + w.description(), w.description() + " (copy)", w.description() + " token=", "reeve controller=" + w.model.Controller,
		owner{uuid.NewString(), w.model.Model, "t"}.String(),
	} {
		others = append(others,
			provider.Part{Kind: groupPart, ID: w.hand.Create("network/security-groups", object{"name": nameOf(w.model, ""), "description": description})},
			provider.Part{Kind: addressPart, ID: w.hand.Create("network/floatingips", object{"floating_network_id": public, "description": description})})
	}
	parts, err := w.cloud.Parts(w.ctx, w.model.Controller)
	w.must(err)
	w.equal("parts", parts, []provider.Part(nil))
	for _, part := range others {
		if part.Model = w.model.Model; w.cloud.RemovePart(w.ctx, part) == nil {
			t.Errorf("removed %+v", part)
		}
	}
	w.equal("what is left", len(w.gained("")), len(others))
}

func TestAServerThatNovaCannotShowIsNotTakenForGone(t *testing.T) {
	w := newWorld(t)
	w.start()
	// When a cell is down its servers are not listed, and cannot be looked up.
	w.proxy.SetPlan(openstacktest.Always("GET /servers/ID", openstacktest.Fault{Kind: openstacktest.Fail, Status: http.StatusInternalServerError}))
	defer w.proxy.SetPlan(nil)
	if provider.Tidy(w.ctx, w.cloud, w.model.Controller, nil, func(provider.Part) bool { return false }) == nil {
		t.Error("nothing seems to be left")
	}
}

func TestAPartInUseStays(t *testing.T) {
	w := newWorld(t)
	got := w.start("allocate-public-ip=true")
	w.setFirewall(ssh, member(got, web...))
	address := w.hand.List("network/floatingips")[0]
	parts, err := w.cloud.Parts(w.ctx, w.model.Controller)
	w.must(err)
	byID := map[string]provider.Part{}
	for _, part := range parts {
		byID[part.ID] = part
		if err := w.cloud.RemovePart(w.ctx, part); !errors.Is(err, provider.ErrInUse) {
			t.Errorf("removing %+v: got %v, want it in use", part, err)
		}
	}
	shared, own, ip := w.sharedGroup(), w.ownGroup(got), address.Text("id")
	w.equal("parts", byID, map[string]provider.Part{
		shared: {Kind: "security group", ID: shared, Model: w.model.Model},
		own:    {Kind: "security group", ID: own, Model: w.model.Model, Token: got.Tags.Token},
		ip:     {Kind: "floating IP", ID: ip, Model: w.model.Model, Token: got.Tags.Token},
	})

	// The address is attached again between the look and the delete.
	path := "network/floatingips/" + ip
	w.hand.Do(http.MethodPut, path, object{"floatingip": object{"port_id": nil}})
	w.proxy.SetPlan(func(call string) (none openstacktest.Fault) {
		if call == "DELETE /floatingips/ID" {
			_, _ = w.hand.Try(w.ctx, http.MethodPut, path, object{"floatingip": object{"port_id": address["port_id"]}})
		}
		return none
	})
	if err := w.cloud.RemovePart(w.ctx, byID[ip]); !errors.Is(err, provider.ErrInUse) {
		t.Errorf("got %v, want the address in use", err)
	}
	w.proxy.SetPlan(nil)

	w.hand.Do(http.MethodDelete, "compute/servers/"+got.ID, nil)
	w.eventually("the server to go", func() bool { return len(w.gained("compute/")) == 0 })
	for range 2 {
		for _, part := range parts {
			w.must(w.cloud.RemovePart(w.ctx, part))
		}
	}
	w.none("leftovers", w.gained(""))
}

func TestAGroupGoesThoughTheBuildOfItsServerWasCutShort(t *testing.T) {
	w := newWorld(t)
	ctx, cancel := context.WithCancel(w.ctx)
	// Nova's late port may or may not be there in time to cause this.
	inUse := openstacktest.Once("DELETE /security-groups/ID", openstacktest.Fault{Kind: openstacktest.Fail, Status: http.StatusConflict,
		Body: `{"NeutronError": {"type": "SecurityGroupInUse", "message": "Security Group in use.", "detail": ""}}`})
	w.proxy.SetPlan(func(call string) openstacktest.Fault {
		if call == "GET /servers/ID" {
			cancel()
		}
		return inUse(call)
	})
	if _, err := w.cloud.Start(ctx, w.spec()); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v, want the start cancelled", err)
	}
	w.eventually("the server to go", func() bool { return len(w.gained("compute/")) == 0 })
	w.tidy()
	w.none("groups", w.gained("network/security-groups"))
}

func TestACloudWithoutFloatingIPsStillHasParts(t *testing.T) {
	w, _ := newFakeWorld(t)
	w.start()
	w.proxy.SetPlan(openstacktest.Always("GET /floatingips", openstacktest.Fault{Kind: openstacktest.Fail, Status: http.StatusNotFound,
		Body: `{"NeutronError": {"type": "HTTPNotFound", "message": "The resource could not be found.", "detail": ""}}`}))
	parts, err := w.cloud.Parts(w.ctx, w.model.Controller)
	w.must(err)
	w.equal("parts", len(parts), 1)
}
