package lxd

import (
	"context"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/charm"
	"github.com/reeve-project/reeve/internal/constraints"
	"github.com/reeve-project/reeve/provider"
	"github.com/reeve-project/reeve/provider/lxd/lxdtest"
	"github.com/reeve-project/reeve/provider/providertest"
)

// backend is a server that has debian@12, and what only its operator can do.
type backend struct {
	socket string
	// listen has it answer HTTPS on the loopback, and returns the endpoint.
	listen    func() string
	token     func() string
	addBridge func(name string)
	// settle is how long a create may take to show.
	settle time.Duration
}

// newBackend gives the real LXD under the build tag lab.
var newBackend = func(t *testing.T) backend {
	t.Parallel()
	f := lxdtest.New(t)
	return backend{socket: f.Socket, listen: func() string { return f.URL }, token: func() string { return f.Token("tester") }, addBridge: f.AddBridge}
}

// world is a new controller on a server, which it leaves without its instances.
type world struct {
	*testing.T
	backend
	Host
	ctx        context.Context
	controller string
}

func newWorld(t *testing.T) *world { return worldOn(t, newBackend(t)) }

func worldOn(t *testing.T, b backend) *world {
	w := &world{T: t, backend: b, Host: NewHost(b.socket), ctx: t.Context(), controller: uuid.NewString()}
	t.Cleanup(func() {
		ctx := context.Background()
		left, err := w.Instances(ctx, w.controller)
		w.must(err)
		for _, i := range left {
			w.must(w.Destroy(ctx, i.ID))
		}
		w.must(w.Revoke(ctx, w.controller))
	})
	return w
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func debian() charm.Base { return charm.Base{Name: "debian", Channel: "12"} }

func (w *world) spec(asked string) provider.Spec {
	parsed, err := constraints.Parse(asked)
	w.must(err)
	return provider.Spec{Base: debian(), Constraints: parsed, Tags: provider.Tags{
		Controller: w.controller, Model: uuid.NewString(), ModelName: "admin/shop", Machine: "0", Token: uuid.NewString(),
	}}
}

func (w *world) start(spec provider.Spec) provider.Instance {
	w.Helper()
	started, err := w.Start(w.ctx, spec)
	w.must(err)
	return started
}

func (w *world) held(id string) instance {
	w.Helper()
	i, _, err := w.read(w.ctx, id)
	w.must(err)
	return i
}

func (w *world) inventory(ctx context.Context) (names []string, err error) {
	var all []instance
	err = retry(ctx, func() error { return w.api.Do(ctx, http.MethodGet, "/1.0/instances?recursion=1", nil, &all) })
	for _, i := range all {
		names = append(names, i.Name)
	}
	return names, err
}

// wantFailure checks for one line, of a class if one is given, that has some words.
func (w *world) wantFailure(err error, class errors.ConstError, words ...string) {
	w.Helper()
	if err == nil || strings.Contains(err.Error(), "\n") {
		w.Fatalf("got error %v, want one line with %q", err, words)
	}
	for _, c := range []errors.ConstError{provider.ErrPermanent, provider.ErrCapacity, provider.ErrCredential, errors.NotFound} {
		if errors.Is(err, c) != (c == class) {
			w.Errorf("%q: is %q: %v", err, c, c != class)
		}
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			w.Errorf("%q lacks %q", err, word)
		}
	}
}

func TestConformance(t *testing.T) {
	w := newWorld(t)
	providertest.Conformance(t, providertest.Config{
		Cloud:     w.Cloud,
		Spec:      func(tags provider.Tags) provider.Spec { return provider.Spec{Tags: tags, Base: debian()} },
		Inventory: w.inventory,
		Timeout:   5 * time.Minute,
		Settle:    w.settle,
	})
}
