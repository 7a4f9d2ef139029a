package apiserver

import (
	"fmt"
	"slices"
	"testing"

	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/rpc"
	"github.com/reeve-project/reeve/state/statetest"
)

func librarySamples(f *fixture) []sample {
	f.Elect("web/0")
	samples := []sample{
		sampleOf(params.WatchModel, ``),
		sampleOf(params.NextDeltas, typesOnly),
		sampleOf(params.StopDeltas, typesOnly),
		sampleOf(params.WatchAllModels, ``),
		sampleOf(params.NextAllDeltas, typesOnly),
		sampleOf(params.StopAllDeltas, typesOnly),
		sampleOf(params.AllModels, ``),
		sampleOf(params.GetAPIInfo, fmt.Sprintf(`{"entities":[{"tag":"model-%s"}]}`, f.Entry.UUID)),
		sampleOf(params.GetControllerConfig, ``),
		sampleOf(params.GetControllerVersion, ``),
		sampleOf(params.GetLeader, `{"tag":"application-web"}`),
		sampleOf(params.GetCloud, fmt.Sprintf(`{"entities":[{"tag":"cloud-%s"}]}`, f.Controller.Seed.Cloud.Name)),
		sampleOf(params.GetAnnotations, `{"entities":[{"tag":"unit-db-0"}]}`),
		sampleOf(params.SetAnnotations, `{"annotations":[{"entity":"unit-db-0","annotations":{"a":"b"}}]}`),
		sampleOf(params.AddCloud, typesOnly),
		sampleOf(params.RemoveClouds, typesOnly),
		sampleOf(params.ModifyControllerAccess, typesOnly),
		sampleOf(params.ModifyModelAccess, typesOnly),
		sampleOf(params.ModifyCloudAccess, typesOnly),
		sampleOf(params.ExportBundle, typesOnly),
		sampleOf(params.GetBundleChanges, typesOnly),
		sampleOf(params.ListBlockedModels, typesOnly),
		sampleOf(params.RemoveBlocks, typesOnly),
		sampleOf(params.AddUsers, typesOnly),
		sampleOf(params.GetUsers, typesOnly),
		sampleOf(params.GetModelUsers, typesOnly),
		sampleOf(params.SetPasswords, typesOnly),
		sampleOf(params.ResetPasswords, typesOnly),
		sampleOf(params.DisableUsers, typesOnly),
		sampleOf(params.EnableUsers, typesOnly),
		sampleOf(params.RemoveUsers, typesOnly),
		sampleOf(params.GetControllerAccess, typesOnly),
	}
	for _, name := range []string{"Attach", "DetachStorage", "CreatePool", "UpdatePool", "RemovePool"} {
		samples = append(samples, sampleOf(params.Method[params.None, params.None]{Facade: "Storage", Version: 6, Name: name}, typesOnly))
	}
	return samples
}

func TestTheControllerSaysHowToReachItAndWhatItHas(t *testing.T) {
	f := newFixture(t)
	ctx, conn := t.Context(), f.dial(f.admin(""))
	one := func(tag string) params.Entities { return params.Entities{Entities: []params.Entity{{Tag: tag}}} }

	reach, err := rpc.Call(ctx, conn, params.GetAPIInfo, one("model-"+f.Entry.UUID))
	if err != nil || !slices.Equal(reach.Results[0].Addresses, []string{f.address}) || reach.Results[0].CACert != f.config.Controller.CA.Cert {
		t.Errorf("got %+v, %v; want %s and the CA", reach, err, f.address)
	}
	f.publishControllerModel()
	settings, err := rpc.Call(ctx, conn, params.GetControllerModelConfig, params.None{})
	if err != nil || settings.Config["name"].Value != "controller" {
		t.Errorf("got %+v, %v; want the settings of the controller's model", settings, err)
	}

	other, err := rpc.Call(ctx, conn, params.GetCloud, one("cloud-aws"))
	statetest.Check(t, err)
	wantError(t, other.Results[0].Error, `"cloud-aws" not found`)
}
