package openstack

import (
	"context"
	"encoding/base64"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/uuid"
	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/charm"
	"github.com/reeve-project/reeve/internal/constraints"
	"github.com/reeve-project/reeve/internal/harvest"
	"github.com/reeve-project/reeve/internal/modelconfig"
	"github.com/reeve-project/reeve/internal/network"
	"github.com/reeve-project/reeve/provider"
	"github.com/reeve-project/reeve/provider/openstack/openstacktest"
)

type object = openstacktest.Object

// backend is a cloud, and what only its operator can do to it. Each change lasts
// until the test ends.
type backend struct {
	openstacktest.Account
	// settle is how long a create may take to show.
	settle   time.Duration
	setQuota func(resource string, limit int)
	fillZone func(zone string)
	// freeze keeps new servers in BUILD.
	freeze func() (thaw func())
	// doomedProject returns an account for a project, and what deletes that.
	doomedProject func() (openstacktest.Account, func())
}

// newBackend gives the real cloud under the build tag lab.
var newBackend = func(t *testing.T) backend { return fakeBackend(openstacktest.NewFake(t)) }

func fakeBackend(fake *openstacktest.Fake) backend {
	return backend{
		Account:  fake.Account,
		setQuota: fake.SetQuota,
		fillZone: func(zone string) { fake.SetZoneFull(zone, true) },
		freeze: func() func() {
			fake.SetFrozen(true)
			return func() { fake.SetFrozen(false) }
		},
		doomedProject: func() (openstacktest.Account, func()) { return fake.Account, fake.DeleteProject },
	}
}

// world is a new controller and model on a cloud that is behind a proxy. It leaves
// the cloud as it found it.
type world struct {
	*testing.T
	backend
	ctx   context.Context
	proxy *openstacktest.Proxy
	cloud *Cloud
	// hand is the operator's, and goes round the proxy.
	hand *openstacktest.Client

	model    provider.Tags
	settings modelconfig.Config
	before   []string // the inventory
	// networks are those that the test made.
	networks []string
}

const userData = "#cloud-config\npassword: nobody-may-see-this\n"

var ssh = network.Admit(network.TCP(22), network.Anywhere())

func newWorld(t *testing.T) *world { return newWorldOn(t, newBackend(t)) }

// newFakeWorld is for what the lab cannot be made to do.
func newFakeWorld(t *testing.T) (*world, *openstacktest.Fake) {
	fake := openstacktest.NewFake(t)
	return newWorldOn(t, fakeBackend(fake)), fake
}

func newWorldOn(t *testing.T, b backend) *world {
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	t.Cleanup(cancel)
	w := &world{
		T: t, backend: b, ctx: ctx, hand: b.Client(t), proxy: openstacktest.NewProxy(t, b.Account),
		model:    provider.Tags{Controller: uuid.NewString(), Model: uuid.NewString(), ModelName: "admin/shop"},
		settings: modelconfig.Config{"base-images": "debian@12=no-boot"},
	}
	w.cloud = w.open(w.proxy.Account)
	w.before = w.hand.Inventory()
	t.Cleanup(w.sweep)
	return w
}

func (w *world) open(account openstacktest.Account) *Cloud {
	w.Helper()
	c, err := New(account.Site, account.Credential)
	w.must(err)
	return c
}

// with returns an account in which one of the credential's attributes differs.
func with(account openstacktest.Account, key, value string) openstacktest.Account {
	account.Credential.Attributes = maps.Clone(account.Credential.Attributes)
	account.Credential.Attributes[key] = value
	return account
}

func (w *world) sweep() {
	for _, path := range w.gained("compute/") {
		w.hand.Do(http.MethodDelete, path, nil)
	}
	// Nova removes its own ports, and after a build that was cut short it does so late.
	w.eventually("the servers and ports to go", func() bool { return len(w.gained("compute/"))+len(w.gained("network/ports")) == 0 })
	w.eventually("the rest to go", func() bool {
		left := w.gained("")
		for _, path := range only(left, func(path string) bool { return !strings.HasPrefix(path, "network/ports") }) {
			_, _ = w.hand.Try(context.Background(), http.MethodDelete, path, nil)
		}
		return len(left) == 0
	})
	for _, path := range w.networks {
		w.hand.Do(http.MethodDelete, path, nil)
	}
}

// gained returns what the inventory has gained, of some kind.
func (w *world) gained(prefix string) []string {
	return only(w.hand.Inventory(), func(path string) bool { return strings.HasPrefix(path, prefix) && !slices.Contains(w.before, path) })
}

func (w *world) eventually(what string, done func() bool) {
	w.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	for began := time.Now(); !done(); {
		if pause(ctx, began) != nil {
			w.Fatalf("gave up waiting for %s", what)
		}
	}
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) equal(what string, got, want any) {
	w.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		w.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func (w *world) none(what string, got []string) {
	w.Helper()
	if len(got) > 0 {
		w.Errorf("%s: got %v, want none", what, got)
	}
}

// spec is for a new attempt to start a machine.
func (w *world) spec(wanted ...string) provider.Spec {
	w.Helper()
	value, err := constraints.Parse(wanted...)
	w.must(err)
	tags := w.model
	tags.Machine, tags.Token, tags.Mode = "0", uuid.NewString(), harvest.ModeDestroyed
	return provider.Spec{
		Tags: tags, UserData: []byte(userData), Base: charm.Base{Name: "debian", Channel: "12"},
		Constraints: value.Over(constraints.Value{constraints.Arch: "amd64"}), Settings: w.settings, Rules: ssh,
	}
}

func (w *world) start(wanted ...string) provider.Instance {
	w.Helper()
	instance, err := w.cloud.Start(w.ctx, w.spec(wanted...))
	w.must(err)
	return instance
}

// tidy does what the controller does after a survey, with no start under way.
func (w *world) tidy() {
	w.Helper()
	listing, err := provider.List(w.ctx, w.cloud, w.model.Controller)
	w.must(err)
	w.must(provider.Tidy(w.ctx, w.cloud, w.model.Controller, listing, func(provider.Part) bool { return false }))
}

func (w *world) addNetwork(fields object, cidr string) string {
	id := w.hand.Create("network/networks", fields)
	w.networks = append(w.networks, "network/networks/"+id)
	w.hand.Create("network/subnets", object{"network_id": id, "ip_version": 4, "cidr": cidr, "enable_dhcp": false})
	return id
}

// callsOf returns those that something makes.
func (w *world) callsOf(act func()) []string {
	from := len(w.proxy.Calls())
	act()
	return w.proxy.Calls()[from:]
}

// transient is the class of an error that has none.
const transient = errors.ConstError("transient")

// refused checks an error's class, that it says some things, and that it is one
// line of a cause and a remedy, with nothing secret in it.
func (w *world) refused(err error, class errors.ConstError, says ...string) {
	w.Helper()
	if err == nil {
		w.Fatalf("got no error, want one that says %q", says)
	}
	text := err.Error()
	w.Log(text)
	if class == transient && isClassed(err) || class != transient && !errors.Is(err, class) {
		w.Errorf("the error is not of the class %q", class)
	}
	if strings.Contains(text, "\n") || len(text) > 500 || !strings.Contains(text, "; ") {
		w.Error("the error is not one line with a remedy")
	}
	for _, want := range says {
		if !strings.Contains(text, want) {
			w.Errorf("the error does not say %q", want)
		}
	}
	for _, secret := range []string{"nobody-may-see-this", base64.StdEncoding.EncodeToString([]byte(userData))[:24], "gAAAA", "s3cret"} {
		if strings.Contains(text, secret) {
			w.Errorf("the error shows %q", secret)
		}
	}
}
