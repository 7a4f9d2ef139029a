package deploywait_test

import (
	"context"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/charm"
	"github.com/reeve-project/reeve/internal/deploywait"
	"github.com/reeve-project/reeve/provider"
	"github.com/reeve-project/reeve/provider/maas"
	"github.com/reeve-project/reeve/provider/maas/maastest"
)

func TestAWaitEndsWhenTheCloudSaysSoOrAtItsDeadline(t *testing.T) {
	const install, deadline = 7 * time.Minute, 30 * time.Minute
	for name, tc := range map[string]struct {
		node      maastest.Node
		meanwhile func(*maastest.Server)
		ends      time.Duration
		kind      error
		says      string
	}{
		"it deploys": {node: maastest.Node{DeployTime: install}, ends: install, says: "Installing OS"},
		"polls fail for minutes": {node: maastest.Node{DeployTime: install}, ends: install, says: "no news since", meanwhile: func(sim *maastest.Server) {
			sim.Inject(maastest.List, maastest.Fault{Status: http.StatusInternalServerError})
			time.Sleep(4 * time.Minute)
			sim.Heal()
		}},
		"it fails": {node: maastest.Node{DeployTime: install, DeployFailure: "no disk"}, ends: install, kind: deploywait.ErrFailed, says: "no disk"},
		"someone releases it": {
			node: maastest.Node{DeployTime: install}, meanwhile: func(sim *maastest.Server) { sim.Release("node-1") },
			ends: time.Minute, kind: deploywait.ErrFailed, says: "node-1 (id0001) did not deploy: someone else released it",
		},
		"it is too slow": {node: maastest.Node{DeployTime: time.Hour}, ends: deadline, kind: context.DeadlineExceeded, says: "node-1 (id0001) has not finished"},
	} {
		synctest.Test(t, func(t *testing.T) {
			sim := maastest.New(maastest.Config{Nodes: []maastest.Node{tc.node}})
			cloud, _ := maas.NewWithTransport(maastest.Site(maastest.Endpoint), maastest.Credential(maastest.Key), sim.Transport())
			started, err := cloud.Start(t.Context(), provider.Spec{
				Tags: provider.Tags{Controller: "c", Model: "m", Machine: "0", Token: "t"}, Base: charm.Base{Name: "ubuntu", Channel: "22.04"},
			})
			if err != nil {
				t.Fatal(err)
			}
			if tc.meanwhile != nil {
				time.AfterFunc(time.Minute, func() { tc.meanwhile(sim) })
			}
			ctx, cancel := context.WithTimeout(t.Context(), deadline)
			defer cancel()
			began, said := time.Now(), ""
			instance, err := deploywait.Await(ctx, cloud, started, func(message string) { said += message + "\n" })
			if err != nil {
				said = err.Error()
			}
			if late := time.Since(began) - tc.ends; !errors.Is(err, tc.kind) || late < 0 || late > 5*time.Second || !strings.Contains(said, tc.says) {
				t.Errorf("%s: ended %v late with %v, having said %s", name, late, err, said)
			}
			if err == nil && instance.Address == "" {
				t.Errorf("%s: got %+v", name, instance)
			}
		})
	}
}
