package apiserver

import (
	"encoding/json"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/reeve-project/reeve/internal/api"
	"github.com/reeve-project/reeve/internal/dashboard"
	"github.com/reeve-project/reeve/internal/harvest"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/rpc"
	"github.com/reeve-project/reeve/state"
	"github.com/reeve-project/reeve/state/statetest"
	"github.com/reeve-project/reeve/worker"
)

func viewOf[T any](f *fixture, info api.Info, path string) (view params.View[T]) {
	f.t.Helper()
	status, text := f.request(info, http.MethodGet, path, nil)
	if err := json.Unmarshal([]byte(text), &view); err != nil || status != http.StatusOK {
		f.t.Fatalf("%s: got %d, %s", path, status, text)
	}
	return view
}

func TestAModelsPageIsBoundedAndPutsTroubleFirst(t *testing.T) {
	f := newFixture(t)
	f.Deploy("many", 120)
	f.Provision()
	f.agent("0")
	f.agent("1")
	f.Change(func(tx state.ModelTx) error { return tx.SetStatus("web/0", 0, "active", "Needle") })
	page := func(query string) dashboard.Model {
		return viewOf[dashboard.Model](f, f.admin(f.Entry.UUID), "/dashboard?"+query).Data
	}
	if all := page(""); len(all.Units.Rows) != 50 || all.Units.Total != 122 || len(all.Machines.Rows) != 50 || all.Units.Rows[10].Name != "many/10" {
		t.Errorf("unfiltered: got %+v", all.Units)
	}
	if last := page("units=99").Units; last.Number != 2 || last.Rows[len(last.Rows)-2].Name != "db/0" {
		t.Errorf("past the end: got %+v", last)
	}
	for _, query := range []string{"q=nEEdle+web", "app=web"} {
		if found := page(query); found.Units.Total != 1 || found.Machines.Total != 1 || found.Machines.Rows[0].ID != "1" || len(found.Applications) != 3 {
			t.Errorf("%s: got %+v", query, found)
		}
	}
}

func TestThePagesAcrossModelsShowOnlyWhatWasGranted(t *testing.T) {
	f := newFixture(t)
	f.Change(func(tx state.ModelTx) error {
		ledger := tx.EditLedger()
		ledger.Reconcile(ledger.Ledger, harvest.Listing{"stray": {Controller: ledger.Controller(), Model: f.Entry.UUID, Machine: "9", Token: "t"}})
		return nil
	})
	for want, user := range []api.Info{f.user("stranger", ""), f.user("reader", state.Read)} {
		models := viewOf[dashboard.Models](f, onTheController(user), "/dashboard/data/models").Data.Models
		kept := viewOf[dashboard.Page[params.CloudResource]](f, onTheController(user), "/dashboard/data/kept").Data.Rows
		if len(models) != want || len(kept) != want {
			t.Errorf("%s sees %+v and %+v", user.Tag, models, kept)
		}
	}
}

func TestAMonitorIsServedWhileTheDatabaseIsDown(t *testing.T) {
	f := newFixture(t)
	monitor := onTheController(f.user("prometheus", ""))
	grant := params.ModelAccessChanges{Changes: []params.ModelAccessChange{{
		AccessChange: params.AccessChange{UserAccess: params.UserAccess{UserTag: "user-prometheus", Access: "read"}, Action: "grant"}, ModelTag: "model-" + f.Controller.Seed.ModelUUID,
	}}}
	_, err := rpc.Call(t.Context(), f.dial(f.admin("")), params.ModifyModelAccess, grant)
	statetest.Check(t, err)
	statetest.Check(t, worker.Stop(f.controller))
	for path, want := range map[string]string{
		"/metrics": "200 reeve_controller_active 0", "/dashboard/data/workers": "200 controller", "/health": "200 up", "/ready": "503 unavailable",
		"/debug/pprof/heap": "401 permission denied",
	} {
		status, text := f.request(monitor, http.MethodGet, path, nil)
		if code, part, _ := strings.Cut(want, " "); strconv.Itoa(status) != code || !strings.Contains(text, part) {
			t.Errorf("%s: got %d, %.200s", path, status, text)
		}
	}
}
