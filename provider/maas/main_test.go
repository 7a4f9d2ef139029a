package maas_test

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/google/uuid"
	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/charm"
	"github.com/reeve-project/reeve/internal/constraints"
	"github.com/reeve-project/reeve/internal/harvest"
	"github.com/reeve-project/reeve/provider"
	"github.com/reeve-project/reeve/provider/maas"
	"github.com/reeve-project/reeve/provider/maas/maastest"
)

const (
	controller = "c0ffee00-0000-4000-8000-000000000001"
	userData   = "#cloud-config\npassword: hunter2\n"
)

var jammy = charm.Base{Name: "ubuntu", Channel: "22.04"}

// rig is a provider and its MAAS, on a fake clock.
type rig struct {
	*testing.T
	ctx   context.Context
	sim   *maastest.Server
	cloud *maas.Cloud
}

func simulate(t *testing.T, cfg maastest.Config, test func(*rig)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		r := &rig{T: t, ctx: t.Context(), sim: maastest.New(cfg)}
		r.cloud = r.open(maastest.Key)
		test(r)
	})
}

func nodes(n int) maastest.Config { return maastest.Config{Nodes: make([]maastest.Node, n)} }

func one(n maastest.Node) maastest.Config { return maastest.Config{Nodes: []maastest.Node{n}} }

func (r *rig) open(key string) *maas.Cloud {
	r.Helper()
	cloud, err := maas.NewWithTransport(maastest.Site(maastest.Endpoint), maastest.Credential(key), r.sim.Transport())
	r.must(err)
	return cloud
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) spec(cons ...string) provider.Spec {
	r.Helper()
	value, err := constraints.Parse(cons...)
	r.must(err)
	return provider.Spec{
		Tags: provider.Tags{Controller: controller, Model: "m", ModelName: "admin/shop", Machine: "0", Token: uuid.NewString(), Marks: harvest.Marks{Mode: harvest.ModeDestroyed}},
		Base: jammy, Constraints: value, UserData: []byte(userData),
	}
}

func (r *rig) start(spec provider.Spec) provider.Instance {
	r.Helper()
	inst, err := r.cloud.Start(r.ctx, spec)
	r.must(err)
	return inst
}

// poll returns what the waiter would learn of one node.
func (r *rig) poll(id string) provider.Instance {
	r.Helper()
	got, err := r.cloud.Deployments(r.ctx, controller, []string{id})
	if err != nil || len(got) != 1 {
		r.Fatalf("Deployments gave %+v, %v", got, err)
	}
	return got[0]
}

func (r *rig) listing() harvest.Listing {
	r.Helper()
	listing, err := provider.List(r.ctx, r.cloud, controller)
	r.must(err)
	return listing
}

func (r *rig) wantTaken(ids ...string) {
	r.Helper()
	if got := r.sim.Taken(); strings.Join(got, " ") != strings.Join(ids, " ") {
		r.Errorf("the nodes taken are %v, want %v", got, ids)
	}
}

func (r *rig) wantCalls(op string, want int) {
	r.Helper()
	if got := r.sim.Calls(op); got != want {
		r.Errorf("%d calls of %s, want %d", got, op, want)
	}
}

// wantError checks for one line with a remedy and no secret, in a class or, if
// that is nil, in none.
func wantError(t testing.TB, err, class error, words ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want one with %q", words)
	}
	for _, c := range []error{provider.ErrCapacity, provider.ErrCredential, provider.ErrPermanent, errors.NotFound} {
		if errors.Is(err, c) != errors.Is(class, c) {
			t.Errorf("error %q: is %q: %v", err, c, errors.Is(err, c))
		}
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			t.Errorf("error %q lacks %q", err, word)
		}
	}
	for _, word := range append(strings.Split(maastest.Key, ":"), "\n", "<html", "Authorization Error", "hunter2", "I2Nsb3Vk") {
		if strings.Contains(err.Error(), word) {
			t.Errorf("error %q has %q", err, word)
		}
	}
}
