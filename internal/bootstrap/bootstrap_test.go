package bootstrap

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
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

// transcript is a Progress that remembers its news and activities.
type transcript struct {
	mu     sync.Mutex
	text   strings.Builder
	onStep func(string)
}

func (p *transcript) Write(news []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.text.Write(news)
}

func (p *transcript) Set(activity string) { fmt.Fprintln(p, activity) }

func (p *transcript) Step(what string) {
	if p.Set(what); p.onStep != nil {
		p.onStep(what)
	}
}

func (p *transcript) want(t *testing.T, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(p.text.String(), part) {
			t.Errorf("%q was not shown in:\n%s", part, &p.text)
		}
	}
}

// client is a client directory, and a home with no keys.
type client struct {
	store    *clientstore.Store
	cloud    *local.Cloud
	progress *transcript
}

func newClient(t *testing.T) *client {
	t.Helper()
	binary, err := mongod.Find() // Without one, Run would install it.
	check(t, err)
	t.Setenv("REEVE_MONGOD", binary)
	t.Setenv("HOME", t.TempDir())
	t.Setenv("SSH_AUTH_SOCK", "")
	t.Setenv("JUJU_DATA", t.TempDir())
	t.Setenv("GORACE", "atexit_sleep_ms=0")
	h := &client{progress: &transcript{}}
	h.store, err = clientstore.Open()
	check(t, err)
	h.cloud, err = localCloud(h.store)
	check(t, err)
	t.Cleanup(func() {
		for _, id := range instanceIDs(h) {
			check(t, h.cloud.Destroy(context.Background(), id))
		}
	})
	return h
}

func (h *client) bootstrapLocal(ctx context.Context, config Config, keepBroken bool) error {
	place, err := FindPlace(h.store, "local", "")
	if err == nil {
		_, err = Run(ctx, h.store, h.progress, Request{Name: "c", Place: place, Config: config, KeepBroken: keepBroken})
	}
	return err
}

func instanceIDs(h *client) (ids []string) {
	records, _ := filepath.Glob(filepath.Join(h.store.Dir(), "local", "*", "instance.json"))
	for _, path := range records {
		ids = append(ids, filepath.Base(filepath.Dir(path)))
	}
	return ids
}

func wantLeft(t *testing.T, h *client, controllers, instances int) {
	t.Helper()
	all, _, err := h.store.Controllers()
	check(t, err)
	if ids := instanceIDs(h); len(all) != controllers || len(ids) != instances {
		t.Errorf("left %d controllers and instances %v, want %d and %d", len(all), ids, controllers, instances)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) || strings.Contains(err.Error(), "\n") {
			t.Errorf("got %v, want one line with %q", err, part)
		}
	}
}

func TestAFailedBootstrapLeavesNothing(t *testing.T) {
	h := newClient(t)
	err := h.bootstrapLocal(t.Context(), Config{timeout: time.Millisecond}, false)
	wantError(t, err, "the controller did not start: it was not ready after 1ms")
	wantLeft(t, h, 0, 0)
}

func TestAnInterruptedBootstrapLeavesNothing(t *testing.T) {
	for _, step := range []string{"Creating", "Starting"} {
		h := newClient(t)
		ctx, cancel := context.WithCancel(t.Context())
		h.progress.onStep = func(what string) {
			if strings.HasPrefix(what, step) {
				cancel()
			}
		}
		err := h.bootstrapLocal(ctx, Config{timeout: defaultTimeout}, false)
		cancel()
		wantError(t, err, "bootstrap was interrupted")
		wantLeft(t, h, 0, 0)
	}
}

func TestAControllerKeptBrokenCanBeExaminedAndDestroyed(t *testing.T) {
	h := newClient(t)
	err := h.bootstrapLocal(t.Context(), Config{timeout: time.Millisecond}, true)
	wantError(t, err, "`reeve destroy-controller c` removes it")
	err = h.bootstrapLocal(t.Context(), Config{}, false)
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
	job := killswitch.Job{Controller: c, Store: h.store, Cloud: cloud, Progress: h.progress}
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
		h := newClient(t)
		config.timeout = time.Millisecond
		err := h.bootstrapLocal(t.Context(), config, true)
		wantError(t, err, "was kept")
		instance, err := h.cloud.Instance(t.Context(), instanceIDs(h)[0])
		check(t, err)
		if instance.Tags.ModelName != "admin/controller" || instance.Tags.Mode != want {
			t.Errorf("got %+v, want mode %s", instance.Tags, want)
		}
	}
}

func TestOnlyALocalControllerWithAnInstanceCanBeStarted(t *testing.T) {
	h := newClient(t)
	_, err := Start(t.Context(), h.store, h.progress, clientstore.Controller{Name: "gone", UUID: "1", CloudType: "local"})
	wantError(t, err, "has no instance")
	remote := clientstore.Controller{Name: "remote", UUID: "2", Cloud: "aws", CloudType: "ec2"}
	_, err = Start(t.Context(), h.store, h.progress, remote)
	wantError(t, err, "is not on the local cloud")
	_, _, err = OpenCloud(h.store, remote)
	wantError(t, err, `cloud "aws", which is not supported`)
}
