package apiserver

import (
	"slices"

	"github.com/reeve-project/reeve/internal/params"
)

// methodTable lists every RPC method, with who may call it and on what. What
// is not here is not served.
func methodTable() []method {
	return slices.Concat(taskMethods(), secretMethods(), storageMethods(), refreshMethods(), toolMethods(), showMethods(), []method{
		rpcMethod(params.Login, anyone, onConnection, (*call).login),
		rpcMethod(params.Ping, loggedIn, onConnection, (*call).ping),

		rpcMethod(params.CreateModel, superuser, onController, (*call).createModel),
		rpcMethod(params.ListModelSummaries, superuser, onController, (*call).listModels),
		rpcMethod(params.DestroyModels, superuser, onController, (*call).destroyModels),
		rpcMethod(params.DestroyController, superuser, onController, (*call).destroyController),
		rpcMethod(params.AwaitRemoval, superuser, onController, (*call).awaitRemoval),
		rpcMethod(params.ControllerReport, superuser, onController, (*call).controllerReport),
		rpcMethod(params.PlanDestruction, superuser, onController, (*call).planDestruction),
		rpcMethod(params.ListCloudResources, superuser, onController, (*call).listCloudResources),
		rpcMethod(params.RemoveCloudResource, superuser, onController, (*call).removeCloudResource),
		rpcMethod(params.GetLedger, superuser, onController, (*call).getLedger),
		rpcMethod(params.ListClouds, superuser, onController, (*call).listClouds),
		rpcMethod(params.UpdateCloud, superuser, onController, (*call).updateCloud),
		rpcMethod(params.UpdateCredentials, superuser, onController, (*call).updateCredentials),
		rpcMethod(params.RevokeCredentials, superuser, onController, (*call).revokeCredentials),
		rpcMethod(params.CredentialContents, superuser, onController, (*call).credentialContents),

		rpcMethod(params.GetStatus, modelReader, onModel, (*call).fullStatus),
		rpcMethod(params.Wait, modelReader, onModel, (*call).wait),
		rpcMethod(params.ModelGet, modelReader, onModel, (*call).modelGet),
		rpcMethod(params.GetApplication, modelReader, onModel, (*call).getApplication),
		rpcMethod(params.MachineReport, modelReader, onModel, (*call).machineReport),
		rpcMethod(params.AskWhy, modelReader, onModel, (*call).why),
		rpcMethod(params.AwaitMarks, modelReader, onModel, (*call).awaitMarks),
		rpcMethod(params.GetConstraints, modelReader, onModel, (*call).getConstraints),
		rpcMethod(params.GetModelConstraints, modelReader, onModel, (*call).getModelConstraints),
		rpcMethod(params.ListSubnets, modelReader, onModel, (*call).listSubnets),
		rpcMethod(params.ListKeys, modelReader, onModel, (*call).listKeys),
		rpcMethod(params.FindSSHTarget, modelReader, onModel, (*call).findSSHTarget),
		rpcMethod(params.ModelSet, modelWriter, onModel, (*call).modelSet),
		rpcMethod(params.ModelUnset, modelWriter, onModel, (*call).modelUnset),
		rpcMethod(params.Deploy, modelWriter, onModel, (*call).deploy),
		rpcMethod(params.AddUnits, modelWriter, onModel, (*call).addUnits),
		rpcMethod(params.AddMachines, modelWriter, onModel, (*call).addMachines),
		rpcMethod(params.AddRelation, modelWriter, onModel, (*call).addRelation),
		rpcMethod(params.SetConfigs, modelWriter, onModel, (*call).setConfigs),
		rpcMethod(params.UnsetConfigs, modelWriter, onModel, (*call).unsetConfigs),
		rpcMethod(params.ResolveUnitErrors, modelWriter, onModel, (*call).resolve),
		rpcMethod(params.DestroyUnit, modelWriter, onModel, (*call).destroyUnits),
		rpcMethod(params.DestroyApplication, modelWriter, onModel, (*call).destroyApplications),
		rpcMethod(params.DestroyRelation, modelWriter, onModel, (*call).destroyRelation),
		rpcMethod(params.DestroyMachines, modelWriter, onModel, (*call).destroyMachines),
		rpcMethod(params.PlanRemoval, modelWriter, onModel, (*call).planRemoval),
		rpcMethod(params.RetryProvisioning, modelWriter, onModel, (*call).retryProvisioning),
		rpcMethod(params.SetConstraints, modelWriter, onModel, (*call).setConstraints),
		rpcMethod(params.SetModelConstraints, modelWriter, onModel, (*call).setModelConstraints),
		rpcMethod(params.Expose, modelWriter, onModel, (*call).expose),
		rpcMethod(params.Unexpose, modelWriter, onModel, (*call).unexpose),
		rpcMethod(params.AddKeys, modelWriter, onModel, (*call).addKeys),
		rpcMethod(params.DeleteKeys, modelWriter, onModel, (*call).deleteKeys),
		rpcMethod(params.EnlistMachine, modelWriter, onModel, (*call).enlistMachine),
		rpcMethod(params.FindKeptInstance, superuser, onModel, (*call).findKeptInstance),

		rpcMethod(params.Hello, machineAgent, onOwnMachine, (*call).hello),
		rpcMethod(params.NextUpdate, machineAgent, onOwnMachine, (*call).nextUpdate),
		rpcMethod(params.WriteLog, machineAgent, onOwnMachine, (*call).writeLog),
		rpcMethod(params.ReadCharm, machineAgent, onOwnUnit, (*call).readCharm),
		rpcMethod(params.GetProgress, machineAgent, onOwnUnit, (*call).getProgress),
		rpcMethod(params.BeginRun, machineAgent, onOwnUnit, (*call).beginRun),
		rpcMethod(params.CommitRun, machineAgent, onOwnUnit, (*call).commitRun),
		rpcMethod(params.ClaimPromise, machineAgent, onOwnUnit, (*call).claimPromise),
		rpcMethod(params.SetLeaderSettings, machineAgent, onOwnUnit, (*call).setLeaderSettings),
		rpcMethod(params.SetStatus, machineAgent, onOwnUnit, (*call).setStatus),
		rpcMethod(params.GetUnitStatus, machineAgent, onOwnUnit, (*call).unitStatus),
		rpcMethod(params.ReadBag, machineAgent, onOwnUnit, (*call).readBag),
	})
}

// routeTable does the same for HTTP routes.
func routeTable() []route {
	return append(refreshRoutes(), []route{
		{"GET /api", access{anyone, onConnection}, (*server).serveRPC},
		{"GET /model/{uuid}/api", access{anyone, onConnection}, (*server).serveRPC},
		{"GET /model/{uuid}/log", access{modelReader, onModel}, (*server).serveLog},
		{"POST /model/{uuid}/charms", access{modelWriter, onModel}, (*server).serveUpload},
		{"GET /model/{uuid}/agent-binary", access{newMachine, onModel}, (*server).serveBinary},
	}...)
}

// olderVersions lists those that a facade's handlers serve beside its newest.
// python-libjuju knows only these.
func olderVersions(facade string) []int {
	switch facade {
	case "Application":
		return []int{19}
	case "Client":
		return []int{6, 7}
	case "Controller":
		return []int{11}
	case "ModelManager":
		return []int{9}
	}
	return nil
}
