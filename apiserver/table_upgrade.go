package apiserver

import "github.com/reeve-project/reeve/internal/params"

func upgradeMethods() []method {
	return []method{
		rpcMethod(params.UpgradeController, superuser, onController, (*call).upgradeController),
		rpcMethod(params.AwaitUpgrade, superuser, onController, (*call).awaitUpgrade).reads(),
		rpcMethod(params.UpgradeModel, modelAdmin, onModel, (*call).upgradeModel),
		rpcMethod(params.NextBuild, machineAgent, onOwnMachine, (*call).nextBuild),
		rpcMethod(params.ReadBuild, machineAgent, onOwnMachine, (*call).readBuild),
	}
}

func upgradeRoutes() []route {
	return []route{{"POST /model/{uuid}/agent-binary", access{superuser, onModel}, (*server).serveBuildUpload}}
}
