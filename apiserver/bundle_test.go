package apiserver

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/rpc"
	"github.com/reeve-project/reeve/state/statetest"
)

func TestAClientGetsAPlanInJujusForm(t *testing.T) {
	f := newFixture(t)
	plan, err := rpc.Call(t.Context(), f.dial(f.admin(f.Entry.UUID)), params.GetBundleChanges, params.BundleChangesArgs{YAML: `
applications:
  a: {charm: "local:focal/a-0", num_units: 2, to: [lxd:0, new]}
  b: {charm: b, num_units: 1, to: [lxd:a/0], expose: true}
machines: {0: {series: noble}}
---
relations: [[a:db, b]]`})
	statetest.Check(t, err)
	var got []string
	for _, c := range plan.Changes {
		line := c.ID
		for key := range strings.FieldsSeq("charm application series container-type parent-id to endpoint1 endpoint2") {
			if value, ok := c.Args[key]; ok {
				line += fmt.Sprint(" ", value)
			}
		}
		got = append(got, fmt.Sprint(line, " ", c.Requires))
	}
	want := []string{
		"addCharm-0 local:focal/a-0 focal []",
		"deploy-1 $addCharm-0 a focal [addCharm-0]",
		"addCharm-2 ch:b jammy []",
		"deploy-3 $addCharm-2 b jammy [addCharm-2]",
		"expose-4 $deploy-3 [deploy-3]",
		"addMachines-5 noble []",
		"addMachines-6 focal lxd $addMachines-5 [addMachines-5]",
		"addUnit-7 $deploy-1 $addMachines-6 [deploy-1 addMachines-6]",
		"addUnit-8 $deploy-1 [deploy-1 addUnit-7]",
		"addMachines-9 jammy lxd $addMachines-5 [addMachines-5]",
		"addUnit-10 $deploy-3 $addMachines-9 [deploy-3 addMachines-9]",
		"addRelation-11 $deploy-1:db $deploy-3 [deploy-1 deploy-3]",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("the plan (-want +got), with errors %q:\n%s", plan.Errors, diff)
	}
}

func TestTheControllerOpensNoPathThatABundleNames(t *testing.T) {
	f := newFixture(t)
	conn := f.dial(f.admin(f.Entry.UUID))
	// Both paths lead somewhere from this test's folder.
	const text = "applications: {a: {charm: ../examples/kv, annotations: {x: 'include-file://bundle_test.go'}}}"
	plan, err := rpc.Call(t.Context(), conn, params.GetBundleChanges, params.BundleChangesArgs{YAML: text})
	statetest.Check(t, err)
	deployed, err := rpc.Call(t.Context(), conn, params.DeployBundle, params.DeployBundleArgs{Bundle: params.Bundle{Files: []params.BundleFile{{Data: []byte(text)}}}})
	statetest.Check(t, err)
	if len(plan.Errors) != 2 || len(deployed.Faults) != 2 || len(plan.Changes)+len(deployed.Changes) > 0 {
		t.Errorf("want two faults from each, got %+v and %+v", plan, deployed)
	}
}

func TestAnnotationsHaveAnErrorOnlyWhereOneFailed(t *testing.T) {
	f := newFixture(t)
	conn := f.dial(f.admin(f.Entry.UUID))
	set, err := rpc.Call(t.Context(), conn, params.SetAnnotations, params.SetAnnotationsArgs{Annotations: []params.EntityAnnotations{
		{Entity: "unit-db-0", Annotations: map[string]string{"a": "1"}}, {Entity: "unit-db-9"},
	}})
	statetest.Check(t, err)
	got, err := rpc.Call(t.Context(), conn, params.GetAnnotations, params.Entities{Entities: []params.Entity{{Tag: "unit-db-0"}, {Tag: "machine-0"}}})
	statetest.Check(t, err)
	const want = `[{"entity":"unit-db-0","annotations":{"a":"1"}},{"entity":"machine-0","annotations":{}}]`
	if text, _ := json.Marshal(got.Results); string(text) != want || len(set.Results) != 1 {
		t.Errorf("got %s, and %d results of setting", text, len(set.Results))
	}
}
