package apiserver

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/reeve-project/reeve/internal/charm"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/rpc"
	"github.com/reeve-project/reeve/state"
	"github.com/reeve-project/reeve/state/statetest"
)

func showSamples(f *fixture) []sample {
	return []sample{
		sampleOf(params.GetUnitsInfo, `{"entities":[{"tag":"unit-db-0"}]}`),
		sampleOf(params.GetApplicationsInfo, `{"entities":[{"tag":"application-db"}]}`),
		sampleOf(params.GetModelInfo, fmt.Sprintf(`{"entities":[{"tag":"model-%s"}]}`, f.Entry.UUID)),
		sampleOf(params.GetStatusHistory, `{"requests":[{"historyKind":"unit","size":0,"tag":"unit-db-0","filter":{"size":5,"date":null,"delta":null,"exclude":null}}]}`),
	}
}

func TestStatusTakesAPrincipalAndItsSubordinatesTogether(t *testing.T) {
	f := newFixture(t)
	meta := statetest.Meta("logs", "requirer host juju-info")
	meta.Subordinate, meta.Endpoints[1].Scope = true, charm.ScopeContainer
	url := f.AddCharm(meta)
	f.Change(func(tx state.ModelTx) error { return tx.Deploy(state.Deployment{CharmURL: url}) })
	conn := f.dial(f.admin(f.Entry.UUID))
	for _, principal := range []string{"db", "web"} {
		added, err := rpc.Call(t.Context(), conn, params.AddRelation, params.AddRelationArgs{Endpoints: []string{"logs:host", principal}})
		statetest.Check(t, err)
		if scope := added.Endpoints[principal].Scope; scope != charm.ScopeContainer {
			t.Errorf("the principal's end has scope %q", scope)
		}
		f.RunHooks()
	}

	db, both := "[0] db:[db/0+[logs/0]] logs:[]", "[0 1] db:[db/0+[logs/0]] logs:[] web:[web/0+[logs/1]]"
	for pattern, want := range map[string]string{"*": both, "logs": both, "db": db, "db/0": db, "logs/0": db, "0": db, "other": "[]"} {
		status, err := rpc.Call(t.Context(), conn, params.GetStatus, params.StatusArgs{Patterns: []string{pattern}})
		statetest.Check(t, err)
		parts := []string{fmt.Sprint(slices.Sorted(maps.Keys(status.Machines)))}
		for _, app := range slices.Sorted(maps.Keys(status.Applications)) {
			var units []string
			for name, unit := range status.Applications[app].Units {
				units = append(units, fmt.Sprint(name, "+", slices.Sorted(maps.Keys(unit.Subordinates))))
			}
			parts = append(parts, fmt.Sprint(app, ":", units))
		}
		if got := strings.Join(parts, " "); got != want {
			t.Errorf("%s matches %s, not %s", pattern, got, want)
		}
	}

	status, err := rpc.Call(t.Context(), conn, params.GetStatus, params.StatusArgs{})
	statetest.Check(t, err)
	r := status.Relations[0]
	got := []any{status.Applications["logs"].SubordinateTo, status.Applications["db"].SubordinateTo, r.Scope, r.Endpoints[0].Subordinate, r.Endpoints[1].Subordinate}
	if diff := cmp.Diff([]any{[]string{"db", "web"}, []string{}, charm.ScopeContainer, true, false}, got); diff != "" {
		t.Error(diff)
	}
}

func TestABadRequestForHistorySpoilsNoOther(t *testing.T) {
	f := newFixture(t)
	reply, err := rpc.Call(t.Context(), f.dial(f.admin(f.Entry.UUID)), params.GetStatusHistory, params.HistoryArgs{Requests: []params.HistoryRequest{
		{Kind: "unit", Tag: "unit-db-9"},
		{Kind: "unit", Tag: "machine-0"},
		{Kind: "unit", Tag: "db/0"},
		{Kind: "model", Tag: "model-" + f.Entry.UUID},
		{Kind: "unit", Tag: "unit-db-0", Filter: params.HistoryFilter{Size: -1}},
		{Kind: "workload", Tag: "unit-db-0"},
	}})
	statetest.Check(t, err)
	codes := make([]string, len(reply.Results))
	for i, result := range reply.Results {
		if result.Error != nil {
			codes[i] = result.Error.Code
		}
	}
	if diff := cmp.Diff([]string{"not found", "not valid", "not valid", "not supported", "not valid", ""}, codes); diff != "" {
		t.Error(diff)
	}
}
