package cli

import (
	"net"
	"os"
	"regexp"
	"testing"

	"github.com/reeve-project/reeve/internal/clientstore"
	"github.com/reeve-project/reeve/internal/harvest"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/pki"
	"github.com/reeve-project/reeve/provider"
	"github.com/reeve-project/reeve/provider/local"
)

// plantController gives "demo" stopped instances on the local cloud: its own,
// and one in a model named for each mode. It returns a list of those left.
func plantController(t *testing.T, store *clientstore.Store, modes ...harvest.Mode) (left func() []string) {
	t.Helper()
	check(t, os.WriteFile("binary", nil, 0o755))
	cloud := local.New(store.Dir(), "binary")
	for _, mode := range append(modes, "own") {
		_, err := cloud.Create(provider.Tags{
			Controller: "demo", Model: string(mode), ModelName: "admin/" + string(mode), Machine: "0", Token: string(mode),
			IsController: mode == "own", Marks: harvest.Marks{Mode: mode},
		})
		check(t, err)
	}
	return func() (models []string) {
		instances, err := cloud.Instances(t.Context(), "demo")
		check(t, err)
		for _, instance := range instances {
			models = append(models, instance.Tags.Model)
		}
		return models
	}
}

func wantForgotten(t *testing.T, store *clientstore.Store, want bool) {
	t.Helper()
	if _, err := store.Controller("demo"); (err != nil) != want {
		t.Errorf("looking for the record: %v", err)
	}
}

func TestKillControllerGoesRoundAFrozenController(t *testing.T) {
	store := sandbox(t, nil)
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer silent.Close()
	ca, err := pki.NewCA("demo")
	check(t, err)
	addController(t, store, "demo", ca.Cert, silent.Addr().String())
	left := plantController(t, store, harvest.ModeNone, harvest.ModeDestroyed)

	ends(t, "no\n", "kill-controller demo -t 50ms", 1, "keep     its machine is removed, and harvest mode is none", "nothing was removed")
	same(t, 3, len(left()))
	stdout := ends(t, "", "kill-controller demo -t 50ms --no-prompt", 0,
		`Searching cloud "local", region "default", with no credential`, "WARNING going on without the controller", `"demo" is gone`)
	if !regexp.MustCompile(`^Kept or left in the cloud:\n.*\nadmin/none .* keep .*\n$`).MatchString(stdout) {
		t.Errorf("got\n%s", stdout)
	}
	same(t, []string{"none"}, left())
	wantForgotten(t, store, true)
}

func TestKillControllerKeepsTheRecordIfTheCloudFails(t *testing.T) {
	store := sandbox(t, map[string]string{"client/local": "not a folder"})
	addStopped(t, store, "demo")
	ends(t, "", "kill-controller demo --no-prompt", 1, "ERROR cannot list the controller's instances", "run the command again")
	wantForgotten(t, store, false)
}

func TestKillControllerEndsABootstrapThatWasKilled(t *testing.T) {
	store := sandbox(t, nil)
	check(t, store.Add(clientstore.Controller{Name: "demo", UUID: "demo", CloudType: "local", Stage: clientstore.Starting}))
	left := plantController(t, store)
	same(t, "", ends(t, "demo\n", "kill-controller demo", 0, "it runs the controller"))
	same(t, 0, len(left()))
	wantForgotten(t, store, true)
}

func TestDestroyControllerSparesWhatAnEarlierModelKept(t *testing.T) {
	s := newServer(t)
	left := plantController(t, s.store, harvest.ModeAll)
	reply(s, params.PlanDestruction, samplePlan)
	reply(s, params.DestroyController, params.None{})
	reply(s, params.AwaitRemoval, params.Activity{Done: true})
	reply(s, params.GetLedger, params.Ledger{Entries: []params.LedgerEntry{{Model: "all", Token: "all", State: harvest.Kept}}})
	if stdout := ends(t, "demo\n", "destroy-controller demo", 0, samplePlanTable); !regexp.MustCompile(`admin/all .* keep `).MatchString(stdout) {
		t.Errorf("got\n%s", stdout)
	}
	same(t, []string{"all"}, left())
	wantForgotten(t, s.store, true)
}

func TestUnregisterOnlyForgets(t *testing.T) {
	store := sandbox(t, nil)
	addStopped(t, store, "demo")
	left := plantController(t, store)
	ends(t, "", "destroy-controller demo", 1, "`reeve kill-controller demo`", "`reeve start-controller demo`")
	ends(t, "y\n", "unregister demo", 1, "nothing was removed")
	wantForgotten(t, store, false)
	ends(t, "demo\n", "unregister demo", 0)
	wantForgotten(t, store, true)
	same(t, []string{"own"}, left())
}
