package bootstrap

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/clientstore"
	"github.com/reeve-project/reeve/internal/daemonconf"
	"github.com/reeve-project/reeve/internal/mongod"
	"github.com/reeve-project/reeve/internal/secret"
	"github.com/reeve-project/reeve/provider"
	"github.com/reeve-project/reeve/provider/local"
)

// TestMain lets the test binary run an instance, whose controller always
// crashes. The end-to-end tests have one that works.
func TestMain(m *testing.M) {
	switch {
	case local.IsInit(os.Args):
		os.Exit(local.RunInit(os.Args))
	case len(os.Args) > 1 && os.Args[1] == "controller-daemon":
		os.Exit(1)
	}
	os.Exit(m.Run())
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// transcript is a Progress that remembers its news.
type transcript struct {
	strings.Builder
	onStep func(string)
}

func (p *transcript) Step(what string) { p.onStep(what) }

func newHost(t *testing.T) (*Host, *transcript) {
	t.Helper()
	_, err := mongod.Find() // Without one, Bootstrap would install it.
	check(t, err)
	t.Setenv("JUJU_DATA", t.TempDir())
	t.Setenv("GORACE", "atexit_sleep_ms=0")
	store, err := clientstore.Open()
	check(t, err)
	progress := &transcript{onStep: func(string) {}}
	h, err := NewHost(store, progress)
	check(t, err)
	t.Cleanup(func() {
		for _, id := range instanceIDs(h) {
			check(t, h.cloud.Destroy(context.Background(), id))
		}
	})
	return h, progress
}

func instanceIDs(h *Host) (ids []string) {
	records, _ := filepath.Glob(filepath.Join(h.store.Dir(), "local", "*", "instance.json"))
	for _, path := range records {
		ids = append(ids, filepath.Base(filepath.Dir(path)))
	}
	return ids
}

func wantLeft(t *testing.T, h *Host, controllers, instances int) {
	t.Helper()
	all, _, err := h.store.Controllers()
	check(t, err)
	if ids := instanceIDs(h); len(all) != controllers || len(ids) != instances {
		t.Errorf("left %d controllers and instances %v, want %d and %d", len(all), ids, controllers, instances)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want an error with %q", err, text)
	}
}

func mustNotEmpty() error { return errors.New("the controller was asked to empty itself") }

func TestAFailedBootstrapLeavesNothing(t *testing.T) {
	h, _ := newHost(t)
	_, err := h.Bootstrap(t.Context(), "c", Config{timeout: time.Millisecond}, false)
	wantError(t, err, "the controller did not start: it was not ready after 1ms")
	wantLeft(t, h, 0, 0)
}

func TestAnInterruptedBootstrapLeavesNothing(t *testing.T) {
	for _, step := range []string{"Creating", "Starting"} {
		h, progress := newHost(t)
		ctx, cancel := context.WithCancel(t.Context())
		progress.onStep = func(what string) {
			if strings.HasPrefix(what, step) {
				cancel()
			}
		}
		_, err := h.Bootstrap(ctx, "c", Config{timeout: defaultTimeout}, false)
		cancel()
		wantError(t, err, "bootstrap was interrupted")
		wantLeft(t, h, 0, 0)
	}
}

func TestAControllerKeptBrokenCanBeExaminedAndDestroyed(t *testing.T) {
	h, _ := newHost(t)
	_, err := h.Bootstrap(t.Context(), "c", Config{timeout: time.Millisecond}, true)
	wantError(t, err, "`reeve destroy-controller c` removes it")
	_, err = h.Bootstrap(t.Context(), "c", Config{}, false)
	wantError(t, err, "already exists")
	wantLeft(t, h, 1, 1)

	c, err := h.store.Controller("c")
	check(t, err)
	daemon, err := daemonconf.ReadController(filepath.Join(h.cloud.Dir(instanceIDs(h)[0]), "controller"))
	check(t, err)
	if daemon.UUID != c.UUID || daemon.CA.Cert != c.CACert || !secret.Matches(daemon.Seed.AdminPasswordHash, c.Password) ||
		daemon.Seed.ModelUUID != c.Models[controllerModel] || !strings.HasPrefix(c.Endpoints[0], daemon.Address+":") {
		t.Errorf("the client has %+v, and the daemon %+v", c, daemon)
	}
	check(t, h.Destroy(t.Context(), c, mustNotEmpty))
	wantLeft(t, h, 0, 0)
}

// addController records a controller that has stopped instances with these tags.
func addController(t *testing.T, h *Host, c clientstore.Controller, tags ...provider.Tags) {
	t.Helper()
	check(t, h.store.Add(c))
	for _, tags := range tags {
		tags.Controller = c.UUID
		_, err := h.cloud.Create(tags)
		check(t, err)
	}
}

func TestDestroyTakesOnlyAnEmptiedControllersOwnInstance(t *testing.T) {
	h, progress := newHost(t)
	c := clientstore.Controller{Name: "c", UUID: "c", CloudType: Cloud, Models: map[string]string{"admin/web": "m"}}
	addController(t, h, c, provider.Tags{IsController: true}, provider.Tags{Model: "m", Machine: "3"})
	addController(t, h, clientstore.Controller{Name: "other", UUID: "other"}, provider.Tags{IsController: true})

	wantError(t, h.Destroy(t.Context(), c, func() error { return errors.New("it has models") }), "it has models")
	wantLeft(t, h, 2, 3)

	check(t, h.Destroy(t.Context(), c, func() error { return nil }))
	wantLeft(t, h, 1, 2)
	if !strings.Contains(progress.String(), "machine 3 of model admin/web was left in") {
		t.Errorf("the news was %q", progress)
	}
}

func TestAnEmptiedControllerNeedNotAnswerAgain(t *testing.T) {
	h, _ := newHost(t)
	c := clientstore.Controller{Name: "c", UUID: "c", CloudType: Cloud}
	addController(t, h, c, provider.Tags{IsController: true})

	// With the cloud out of reach, Destroy stops just after the emptying.
	cloud := filepath.Join(h.store.Dir(), "local")
	err := h.Destroy(t.Context(), c, func() error {
		check(t, os.Rename(cloud, cloud+".away"))
		return os.WriteFile(cloud, nil, 0o600)
	})
	wantError(t, err, "cannot list")
	check(t, os.Remove(cloud))
	check(t, os.Rename(cloud+".away", cloud))
	wantLeft(t, h, 1, 1)

	c, err = h.store.Controller("c")
	check(t, err)
	check(t, h.Destroy(t.Context(), c, mustNotEmpty))
	wantLeft(t, h, 0, 0)
}

func TestAControllerWithoutInstancesIsForgottenOnlyIfItWasLocal(t *testing.T) {
	h, _ := newHost(t)
	gone := clientstore.Controller{Name: "gone", UUID: "1", CloudType: Cloud}
	remote := clientstore.Controller{Name: "remote", UUID: "2", Cloud: "aws", CloudType: "ec2"}
	addController(t, h, gone)
	addController(t, h, remote)
	_, err := h.Start(t.Context(), gone)
	wantError(t, err, "has no instance")
	check(t, h.Destroy(t.Context(), gone, mustNotEmpty))
	wantError(t, h.Destroy(t.Context(), remote, mustNotEmpty), `cloud "aws", which is not supported`)
	wantLeft(t, h, 1, 0)
}
