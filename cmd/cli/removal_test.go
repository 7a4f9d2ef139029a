package cli

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/params"
)

var samplePlan = params.Plan{Items: []params.PlanItem{
	{Kind: "machine", ID: "3", Model: "admin/web", Fate: "remove", Reason: "it was named"},
	{Kind: "instance", ID: "i-3", Model: "admin/web", Machine: "3", Fate: "keep", Reason: "harvest mode is none"},
}}

const (
	samplePlanTable = `Model      Kind      ID   Machine  Fate    Reason
admin/web  machine   3             remove  it was named
admin/web  instance  i-3  3        keep    harvest mode is none
`
	samplePlanJSON = `[{"kind":"machine","id":"3","model":"admin/web","fate":"remove","reason":"it was named"},` +
		`{"kind":"instance","id":"i-3","model":"admin/web","machine":"3","fate":"keep","reason":"harvest mode is none"}]` + "\n"
)

func TestADryRunPrintsThePlanAndAsksForNoChange(t *testing.T) {
	s := newServer(t)
	plantController(t, s.store)
	reply(s, params.PlanRemoval, samplePlan)
	reply(s, params.PlanDestruction, samplePlan)
	reply(s, params.GetLedger, params.Ledger{})
	for line, want := range map[string]string{
		"remove-unit db/0 db/1":                        `{"tags":["unit-db-0","unit-db-1"]}`,
		"remove-application db --force":                `{"tags":["application-db"],"force":true}`,
		"remove-machine 3 --keep-instance":             `{"tags":["machine-3"],"keep":true}`,
		"remove-relation 4":                            `{"relation":{"relation-id":4}}`,
		"destroy-model web":                            `{"model-tag":"model-` + webUUID + `"}`,
		"destroy-controller demo":                      `{}`,
		"destroy-controller demo --destroy-all-models": `{"destroy-models":true}`,
		"kill-controller demo --no-prompt":             `{"destroy-models":true}`,
	} {
		same(t, samplePlanTable, succeeds(t, line+" --dry-run"))
		same(t, want, s.sent(params.PlanRemoval.Name)+s.sent(params.PlanDestruction.Name))
		same(t, samplePlanJSON, succeeds(t, line+" --dry-run --format json"))
		same(t, want, s.sent(params.PlanRemoval.Name)+s.sent(params.PlanDestruction.Name))
	}
	for _, call := range s.calls {
		if strings.HasPrefix(call.Method, "Destroy") {
			t.Errorf("%s was called", call.Method)
		}
	}
	reply(s, params.PlanRemoval, params.Plan{Unchecked: "it is down"})
	same(t, "[]\n", ends(t, "", "remove-unit db/0 --dry-run --format json", 0, "WARNING the cloud could not be checked", "it is down"))
}

func TestARemovalShowsItsPlanAndEndsWithWhatIsKept(t *testing.T) {
	s := newServer(t)
	reply(s, params.PlanRemoval, samplePlan)
	reply(s, params.DestroyMachines, resultsOf(removed{}))
	same(t, "", ends(t, "n\n", "remove-machine 3", 1, samplePlanTable, "nothing was removed"))
	same(t, "", s.sent(params.DestroyMachines.Name))

	same(t, `To be kept or left in the cloud:
Model      Kind      ID   Machine  Fate  Reason
admin/web  instance  i-3  3        keep  harvest mode is none
`, ends(t, "y\n", "remove-machine 3 --keep-instance", 0, samplePlanTable, "Removing machine 3."))
	same(t, `{"machine-tags":["machine-3"],"keep":true}`, s.sent(params.DestroyMachines.Name))
}

func TestOnlyARefusalOfThePlanStopsARemoval(t *testing.T) {
	s := newServer(t)
	reply(s, params.DestroyMachines, resultsOf(removed{}))
	refuse(s, params.PlanRemoval, fault.New(fault.HasUnits, "it has units"))
	fails(t, "remove-machine 3", 1, "it has units (machine has assigned units)")
	same(t, "", s.sent(params.DestroyMachines.Name))

	refuse(s, params.PlanRemoval, errors.New("broken"))
	fails(t, "remove-machine 3 --dry-run", 1, "broken")
	ends(t, "y\n", "remove-machine 3", 0, "WARNING cannot list what will be removed and what kept: broken", "Removing machine 3.")
}

func TestOneRefusedNameDoesNotHoldUpTheOthers(t *testing.T) {
	s := newServer(t)
	reply(s, params.DestroyMachines, resultsOf(removed{}))
	on(s, params.PlanRemoval, func(_ context.Context, args params.PlanRemovalArgs) (params.Plan, error) {
		if i := slices.IndexFunc(args.Tags, func(tag string) bool { return tag != "machine-3" }); i >= 0 {
			return params.Plan{}, errors.NotFoundf("%s", args.Tags[i])
		}
		return samplePlan, nil
	})
	const refusals = "ERROR machine-8 not found (not found)\nERROR machine-9 not found (not found)\n"
	same(t, samplePlanTable, ends(t, "", "remove-machine 8 3 9 --dry-run", 1, refusals))
	ends(t, "", "remove-machine 8 9", 1, refusals)
	ends(t, "y\n", "remove-machine 8 3 9", 1, "This removes 1 machine", "Removing machine 3.", refusals)
	same(t, `{"machine-tags":["machine-3"]}`, s.sent(params.DestroyMachines.Name))
}

var failedHook = params.Activity{Total: 1, Digest: "1", Busy: []params.Busy{
	{Entity: "unit db/0", Reason: "its stop hook failed", Failed: true, Remedy: "run `reeve resolved db/0`"},
}}

const failedHookLine = "unit db/0: its stop hook failed; run `reeve resolved db/0`\n"

func TestAFailedWaitGivesTheRemedy(t *testing.T) {
	reply(newServer(t), params.Wait, failedHook)
	fails(t, "wait", 1, failedHookLine)
}

func TestDestroyModelCanBeInterruptedAndAttachedToAgain(t *testing.T) {
	s := newServer(t)
	reply(s, params.PlanDestruction, samplePlan)
	reply(s, params.DestroyModels, resultsOf(params.ErrorResult{}))
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	on(s, params.AwaitRemoval, func(call context.Context, args params.AwaitRemovalArgs) (params.Activity, error) {
		if args.Seen != "" {
			interrupt()
			<-call.Done()
		}
		return failedHook, nil
	})
	var stderr strings.Builder
	same(t, 1, (&app{stdin: strings.NewReader("web\n"), stderr: &stderr}).run(ctx, []string{"destroy-model", "web"}))
	for _, want := range []string{samplePlanTable, "WARNING " + failedHookLine, "is still being destroyed; run the command again"} {
		if !strings.Contains(stderr.String(), want) {
			t.Errorf("no %q in %q", want, &stderr)
		}
	}
	same(t, `{"models":[{"model-tag":"model-`+webUUID+`"}]}`, s.sent(params.DestroyModels.Name))

	s.setLife("dying")
	ends(t, "", "destroy-model web --force", 1, "type the model's name")
	reply(s, params.AwaitRemoval, params.Activity{Done: true})
	reply(s, params.ListCloudResources, params.CloudResources{Unchecked: "it is down", Resources: []params.CloudResource{
		{ID: "i-3", Kind: "instance", State: "kept", Note: "harvest mode is none"},
		{ID: "i-4", Kind: "instance", State: "unknown", Doomed: true, Note: "timed out"},
		{ID: "i-5", Kind: "instance", State: "missing"},
	}})
	same(t, `Kept or left in the cloud:
Kind      ID   State    Notes
instance  i-3  kept     harvest mode is none
instance  i-4  unknown  still to be destroyed; timed out
`, ends(t, "", "destroy-model web", 0, "already being destroyed", "is gone", "could not be checked"))
	same(t, "", s.sent(params.DestroyModels.Name))
	same(t, `{"model-tag":"model-`+webUUID+`"}`, s.sent(params.ListCloudResources.Name))
	same(t, "demo\n", succeeds(t, "switch"))
}

func TestCloudResources(t *testing.T) {
	s := newServer(t)
	reply(s, params.ListCloudResources, params.CloudResources{})
	same(t, "[]\n", succeeds(t, "cloud-resources --format json"))
	same(t, `{"model-tag":"model-`+webUUID+`"}`, s.sent(params.ListCloudResources.Name))

	reply(s, params.ListCloudResources, params.CloudResources{Resources: []params.CloudResource{
		{ID: "i-1", Kind: "instance", State: "in-use", Model: "admin/web", Machine: "0"},
		{ID: "i-2", Kind: "instance", State: "kept", Model: "admin/old", Machine: "1"},
	}})
	same(t, "Model      Kind      ID   Machine  State\nadmin/web  instance  i-1  0        in-use\nadmin/old  instance  i-2  1        kept\n",
		succeeds(t, "cloud-resources --all-models"))
	same(t, `{}`, s.sent(params.ListCloudResources.Name))
	same(t, `[{"id":"i-2","kind":"instance","state":"kept","model":"admin/old","machine":"1"}]`+"\n", succeeds(t, "cloud-resources -m old --format json"))
	fails(t, "cloud-resources -m never", 1, `model "never" not found`)

	reply(s, params.RemoveCloudResource, params.Plan{Items: []params.PlanItem{{Kind: "instance", ID: "i-2", Model: "admin/old", Fate: "destroy"}}})
	ends(t, "\n", "remove-cloud-resource i-2", 1, "admin/old  instance  i-2", "nothing was removed")
	same(t, `{"id":"i-2","dry-run":true}`, s.sent(params.RemoveCloudResource.Name))
	ends(t, "y\n", "remove-cloud-resource i-2", 0, "i-2 is gone")
	same(t, `{"id":"i-2","dry-run":true}`+"\n"+`{"id":"i-2"}`, s.sent(params.RemoveCloudResource.Name))

	reply(s, params.RemoveCloudResource, params.Plan{Items: []params.PlanItem{{Kind: "container", ID: "c-1", Model: "admin/old", Fate: "leave"}}})
	ends(t, "y\n", "remove-cloud-resource c-1", 0, "Reeve cannot destroy c-1", "c-1 is no longer listed")
}

func TestWhyShowsTheChainDownToTheRemedy(t *testing.T) {
	s := newServer(t)
	reply(s, params.AskWhy, params.Why{Entity: "application db", Reason: "it has units", More: 2, Causes: []params.Why{
		{Entity: "unit db/0", Reason: "failed\nremedy: forged", Remedy: "run `reeve resolved db/0`"},
	}})
	same(t, "application db: it has units\n  unit db/0: failed\\nremedy: forged\n    remedy: run `reeve resolved db/0`\n  and 2 more\n", succeeds(t, "why db"))
	same(t, `{"names":["db"]}`, s.sent(params.AskWhy.Name))
	reply(s, params.AskWhy, params.Why{Entity: "model web"})
	same(t, "model web: at rest, and waiting for nothing\n", succeeds(t, "why"))
	same(t, `{"entity":"model web"}`+"\n", succeeds(t, "why --format json"))
}

func TestRetryProvisioning(t *testing.T) {
	s := newServer(t)
	reply(s, params.RetryProvisioning, params.ErrorResults{})
	succeeds(t, "retry-provisioning --all")
	reply(s, params.RetryProvisioning, resultsOf(params.ErrorResult{}, params.ErrorResult{Error: &params.Error{Message: "2 has not failed"}}))
	ends(t, "", "retry-provisioning 1 2", 1, "start 1 machine", "2 has not failed")
	same(t, `{"all":true}`+"\n"+`{"machines":["machine-1","machine-2"],"all":false}`, s.sent(params.RetryProvisioning.Name))
}
