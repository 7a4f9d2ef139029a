package apiserver

import (
	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/params"
)

// clientMethods lists those that only Juju's client libraries call.
func clientMethods() []method {
	const noAttaching, noPools = "storage stays with its unit; add more with `reeve add-storage`", "the pools are rootfs, tmpfs and loop"
	return []method{
		rpcMethod(params.WatchModel, modelReader, onModel, (*call).watchAll),
		rpcMethod(params.NextDeltas, modelReader, onModel, (*call).nextDeltas).patient(),
		rpcMethod(params.StopDeltas, modelReader, onModel, (*call).stopWatcher).patient(),
		rpcMethod(params.GetLeader, modelReader, onModel, (*call).leader),

		rpcMethod(params.WatchAllModels, superuser, onController, (*call).watchAll).reads(),
		rpcMethod(params.NextAllDeltas, superuser, onController, (*call).nextDeltas).reads().patient(),
		rpcMethod(params.StopAllDeltas, superuser, onController, (*call).stopWatcher).reads().patient(),
		rpcMethod(params.AllModels, superuser, onController, (*call).allModels).reads(),
		rpcMethod(params.GetControllerModelConfig, superuser, onController, (*call).controllerModelConfig).reads(),

		rpcMethod(params.GetAPIInfo, anyUser, onController, (*call).apiInfo).reads(),
		rpcMethod(params.GetControllerConfig, anyUser, onController, (*call).controllerConfig).reads(),
		rpcMethod(params.GetControllerVersion, anyUser, onController, (*call).controllerVersion).reads(),
		rpcMethod(params.GetCloud, anyUser, onController, (*call).getCloud).reads(),

		unsupportedInStorage("Attach", noAttaching),
		unsupportedInStorage("DetachStorage", noAttaching),
		unsupportedInStorage("CreatePool", noPools),
		unsupportedInStorage("UpdatePool", noPools),
		unsupportedInStorage("RemovePool", noPools),
	}
}

func unsupportedInStorage(name, why string) method {
	m := params.Method[params.None, params.None]{Facade: params.ListPools.Facade, Version: params.ListPools.Version, Name: name}
	return rpcMethod(m, modelReader, onModel, func(*call, params.None) (params.None, error) {
		return params.None{}, fault.New(errors.NotSupported, "%s.%s is not supported; %s", m.Facade, name, why)
	})
}
