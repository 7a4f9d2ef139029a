package bootstrap

import (
	"context"
	"net/http"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/reeve-project/reeve/internal/api"
	"github.com/reeve-project/reeve/internal/killswitch"
	"github.com/reeve-project/reeve/provider/maas"
	"github.com/reeve-project/reeve/provider/maas/maastest"
)

// maasRig is a bootstrap onto a simulated MAAS, on a fake clock. It goes as far
// as a node that runs.
type maasRig struct {
	*client
	*job
	sim *maastest.Server
}

func onMAAS(t *testing.T, nodes []maastest.Node, test func(*testing.T, maasRig)) {
	h := newClient(t)
	synctest.Test(t, func(t *testing.T) {
		place := Place{Site: maastest.Site(maastest.Endpoint), Credential: maastest.Credential(maastest.Key)}
		config, err := ParseConfig(place, nil, nil)
		check(t, err)
		r := maasRig{client: h, sim: maastest.New(maastest.Config{Nodes: nodes})}
		r.job, err = newJob(h.store, h.progress, Request{Name: "c", Place: place, Config: config})
		check(t, err)
		r.job.cloud, err = maas.NewWithTransport(place.Site, place.Credential, r.sim.Transport())
		check(t, err)
		test(t, r)
	})
}

func (r maasRig) run(ctx context.Context) (took time.Duration, err error) {
	began := time.Now()
	err = r.attempt(ctx, func(ctx context.Context) error {
		_, _, err := r.acquire(ctx, runtime.GOARCH)
		return err
	})
	return time.Since(began), err
}

func (r maasRig) wantLeft(t *testing.T, records int, nodes ...string) {
	t.Helper()
	wantLeft(t, r.client, records, 0)
	if taken := r.sim.Taken(); !slices.Equal(taken, nodes) {
		t.Errorf("the nodes %v are taken, want %v", taken, nodes)
	}
}

// kill does as kill-controller would, from the client's record.
func (r maasRig) kill(t *testing.T) {
	t.Helper()
	c, err := r.client.store.Controller("c")
	check(t, err)
	client := api.NewClient(c.APIInfo(""))
	defer client.Close()
	job := killswitch.Job{Controller: c, Store: r.client.store, Cloud: r.job.cloud, API: client, Progress: r.client.progress}
	_, err = job.Kill(t.Context(), time.Minute)
	check(t, err)
}

func TestBootstrapWaitsForASlowMAASNode(t *testing.T) {
	for _, install := range []time.Duration{7 * time.Minute, 29 * time.Minute} {
		onMAAS(t, []maastest.Node{{DeployTime: install}}, func(t *testing.T, r maasRig) {
			took, err := r.run(t.Context())
			check(t, err)
			if took < install || took > install+5*time.Second {
				t.Errorf("an install of %v was noticed after %v", install, took)
			}
			r.wantLeft(t, 1, "id0001")
			r.client.progress.want(t, "Deploying node node-1 (id0001): ")
		})
	}
}

func TestANodeThatOutlastsBootstrapTimeoutIsReleased(t *testing.T) {
	onMAAS(t, []maastest.Node{{DeployTime: 31 * time.Minute}}, func(t *testing.T, r maasRig) {
		took, err := r.run(t.Context())
		wantError(t, err, "gave up after 30m0s", "node-1", "its last status was", "raise bootstrap-timeout")
		if took.Truncate(10*time.Second) != 30*time.Minute {
			t.Errorf("it gave up after %v", took)
		}
		r.wantLeft(t, 0)
	})
}

func TestANodeThatMAASWillNotReleaseIsNamedAndFreedLater(t *testing.T) {
	onMAAS(t, []maastest.Node{{DeployTime: 31 * time.Minute}}, func(t *testing.T, r maasRig) {
		r.sim.Inject(maastest.Release, maastest.Fault{Status: http.StatusInternalServerError})
		_, err := r.run(t.Context())
		wantError(t, err, "gave up after 30m0s", "node-1 (id0001) may be left", "500", "`reeve kill-controller c`")
		r.wantLeft(t, 1, "id0001")
		r.sim.Heal()
		r.kill(t)
		r.wantLeft(t, 0)
	})
}

func TestANodeThatFailsToDeployIsReplaced(t *testing.T) {
	bad := maastest.Node{DeployTime: 5 * time.Minute, DeployFailure: "no disk"}
	good := maastest.Node{DeployTime: 5 * time.Minute, Memory: 1 << 16} // MAAS prefers the smaller.
	t.Run("by the next", func(t *testing.T) {
		onMAAS(t, []maastest.Node{bad, bad, good}, func(t *testing.T, r maasRig) {
			_, err := r.run(t.Context())
			check(t, err)
			r.wantLeft(t, 1, "id0003")
			r.client.progress.want(t, "did not deploy", "no disk")
		})
	})
	t.Run("also if the call to deploy it fails", func(t *testing.T) {
		onMAAS(t, []maastest.Node{{}, good}, func(t *testing.T, r maasRig) {
			r.sim.Inject(maastest.Deploy, maastest.Fault{PowerFails: true, Times: 5})
			_, err := r.run(t.Context())
			check(t, err)
			r.wantLeft(t, 1, "id0002")
			r.client.progress.want(t, "BMC", "trying another")
		})
	})
	t.Run("and leaves no record if it was refused at once", func(t *testing.T) {
		onMAAS(t, []maastest.Node{good}, func(t *testing.T, r maasRig) {
			r.sim.Inject(maastest.Deploy, maastest.Fault{Status: http.StatusServiceUnavailable, Body: "No address is free."})
			_, err := r.run(t.Context())
			wantError(t, err, "No address is free")
			r.wantLeft(t, 0)
		})
	})
	t.Run("but not for ever", func(t *testing.T) {
		onMAAS(t, []maastest.Node{bad, bad, bad, good}, func(t *testing.T, r maasRig) {
			_, err := r.run(t.Context())
			wantError(t, err, "did not deploy", "no disk")
			r.wantLeft(t, 0)
		})
	})
	t.Run("unless it was named", func(t *testing.T) {
		onMAAS(t, []maastest.Node{bad, good}, func(t *testing.T, r maasRig) {
			r.Placement = "node-1"
			took, err := r.run(t.Context())
			if wantError(t, err, "node-1", "no disk"); took > 6*time.Minute {
				t.Errorf("the failure was noticed after %v", took)
			}
			r.wantLeft(t, 0)
		})
	})
	t.Run("within the one timeout", func(t *testing.T) {
		slow := good
		slow.DeployTime = 26 * time.Minute
		onMAAS(t, []maastest.Node{bad, slow}, func(t *testing.T, r maasRig) {
			_, err := r.run(t.Context())
			wantError(t, err, "gave up after 30m0s", "node-2")
			r.wantLeft(t, 0)
		})
	})
}

func TestACloudThatRefusesOutrightLeavesNoRecord(t *testing.T) {
	for _, fault := range []maastest.Fault{{Status: http.StatusUnauthorized}, {}} {
		onMAAS(t, []maastest.Node{{}}, func(t *testing.T, r maasRig) {
			r.Placement = "node-1"
			r.sim.Inject(maastest.Any, fault)
			_, err := r.run(t.Context())
			if err == nil || strings.Contains(err.Error(), "kill-controller") {
				t.Errorf("got %v", err)
			}
			r.wantLeft(t, 0)
		})
	}
}

func TestTheRecordPrecedesTheFirstCallToTheCloud(t *testing.T) {
	onMAAS(t, []maastest.Node{{}}, func(t *testing.T, r maasRig) {
		recorded := false
		r.sim.Inject(maastest.Any, maastest.Fault{Times: 1, Before: func() {
			c, err := r.client.store.Controller("c")
			recorded = err == nil && c.CACert != "" && c.Credential == r.Credential.Name
		}})
		if _, err := r.run(t.Context()); err != nil || !recorded {
			t.Errorf("recorded: %v, error: %v", recorded, err)
		}
	})
}

func TestAnInterruptedDeploymentIsReleased(t *testing.T) {
	onMAAS(t, []maastest.Node{{DeployTime: time.Hour, ReleaseTime: 3 * time.Minute}}, func(t *testing.T, r maasRig) {
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(time.Minute, cancel)
		_, err := r.run(ctx)
		wantError(t, err, "bootstrap was interrupted")
		r.wantLeft(t, 0)
	})
}

func TestAStartThatLandsLateCanStillBeFound(t *testing.T) {
	onMAAS(t, []maastest.Node{{}}, func(t *testing.T, r maasRig) {
		r.sim.Inject(maastest.Allocate, maastest.Fault{Times: 1, Lands: true, Late: time.Hour})
		r.sim.Inject(maastest.Allocate, maastest.Fault{})
		_, err := r.run(t.Context())
		wantError(t, err, "may yet start an instance", "`reeve kill-controller c`")
		time.Sleep(time.Hour)
		r.wantLeft(t, 1, "id0001")
		r.kill(t)
		r.wantLeft(t, 0)
	})
}
