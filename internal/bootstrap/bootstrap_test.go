package bootstrap

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/reeve-project/reeve/internal/clientstore"
	"github.com/reeve-project/reeve/internal/daemonconf"
	"github.com/reeve-project/reeve/internal/harvest"
	"github.com/reeve-project/reeve/internal/killswitch"
	"github.com/reeve-project/reeve/internal/modelconfig"
	"github.com/reeve-project/reeve/internal/mongod"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/secret"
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
	h, progress := newHost(t)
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
	cloud, _, err := OpenCloud(h.store, c)
	check(t, err)
	job := killswitch.Job{Controller: c, Store: h.store, Cloud: cloud, Progress: progress}
	_, err = job.Destroy(t.Context(), params.DestroyControllerArgs{})
	check(t, err)
	wantLeft(t, h, 0, 0)
}

func TestTheControllersInstanceCarriesItsModelsNameAndMode(t *testing.T) {
	mode := func(m string) modelconfig.Config { return modelconfig.Config{"provisioner-harvest-mode": m} }
	for want, config := range map[harvest.Mode]Config{
		harvest.ModeDestroyed: {},
		harvest.ModeNone:      {ModelDefaults: mode("none")},
		harvest.ModeAll:       {ModelDefaults: mode("none"), Model: mode("all")},
	} {
		h, _ := newHost(t)
		config.timeout = time.Millisecond
		_, err := h.Bootstrap(t.Context(), "c", config, true)
		wantError(t, err, "was kept")
		instance, err := h.cloud.Instance(t.Context(), instanceIDs(h)[0])
		check(t, err)
		if instance.Tags.ModelName != "admin/controller" || instance.Tags.Mode != want {
			t.Errorf("got %+v, want mode %s", instance.Tags, want)
		}
	}
}

func TestOnlyALocalControllerWithAnInstanceCanBeStarted(t *testing.T) {
	h, _ := newHost(t)
	_, err := h.Start(t.Context(), clientstore.Controller{Name: "gone", UUID: "1", CloudType: Cloud})
	wantError(t, err, "has no instance")
	remote := clientstore.Controller{Name: "remote", UUID: "2", Cloud: "aws", CloudType: "ec2"}
	_, err = h.Start(t.Context(), remote)
	wantError(t, err, `cloud "aws", which is not supported`)
	_, _, err = OpenCloud(h.store, remote)
	wantError(t, err, `cloud "aws", which is not supported`)
}
