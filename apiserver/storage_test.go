package apiserver

import (
	"github.com/reeve-project/reeve/internal/charm"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/storage"
	"github.com/reeve-project/reeve/state"
	"github.com/reeve-project/reeve/state/statetest"
)

func storageSamples(f *fixture) []sample {
	meta := statetest.Meta("stored")
	meta.Storage = map[string]charm.Store{"data": {Kind: storage.Filesystem, Min: 1, Max: 1}, "disks": {Kind: storage.Block}}
	url := f.AddCharm(meta)
	f.Change(func(tx state.ModelTx) error { return tx.Deploy(state.Deployment{CharmURL: url, NumUnits: 1}) })
	return []sample{
		sampleOf(params.AddStorage, `{"storages":[{"unit":"unit-stored-0","name":"disks","storage":{"pool":null,"count":1,"size":1024}}]}`),
		sampleOf(params.ListStorage, `{"filters":[{}]}`),
		sampleOf(params.GetStorage, `{"entities":[{"tag":"storage-data-0"}]}`),
		sampleOf(params.ListFilesystems, `{"filters":[{"machines":null}]}`),
		sampleOf(params.ListVolumes, `{"filters":[{"machines":null}]}`),
		sampleOf(params.ListPools, `{"filters":[{"names":null,"providers":null}]}`),
		sampleOf(params.RemoveStorage, `{"storage":[{"tag":"storage-disks-1","destroy-storage":true,"force":true,"max-wait":null}]}`),
	}
}
