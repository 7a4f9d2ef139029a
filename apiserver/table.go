package apiserver

import (
	"slices"

	"github.com/reeve-project/reeve/internal/params"
)

// methodTable lists every RPC method, with who may call it and on what. What
// is not here is not served. See effectOf for what counts as a change.
func methodTable() []method {
	return append(slices.Concat(backupMethods(), upgradeMethods(), doctorMethods()), []method{
		rpcMethod(params.Login, anyone, onConnection, (*call).login),
		rpcMethod(params.Ping, loggedIn, onConnection, (*call).ping).diagnoses(),

		rpcMethod(params.CreateModel, modelCreator, onController, (*call).createModel),
		rpcMethod(params.ListModelSummaries, anyUser, onController, (*call).listModels).reads(),
		rpcMethod(params.DestroyModels, modelAdmin, onNamedModels, (*call).destroyModels).destroys(),
		rpcMethod(params.DestroyController, superuser, onController, (*call).destroyController).destroys(),
		rpcMethod(params.AwaitRemoval, anyUser, onController, (*call).awaitRemoval).reads(),
		rpcMethod(params.ControllerReport, superuser, onController, (*call).controllerReport).diagnoses(),
		rpcMethod(params.PlanDestruction, modelAdmin, onNamedModels, (*call).planDestruction).reads(),
		rpcMethod(params.ListCloudResources, anyUser, onController, (*call).visibleCloudResources).reads(),
		rpcMethod(params.RemoveCloudResource, superuser, onController, (*call).removeCloudResource),
		rpcMethod(params.GetLedger, superuser, onController, (*call).getLedger).reads(),
		rpcMethod(params.ListClouds, anyUser, onController, (*call).listClouds).reads(),
		rpcMethod(params.EnableHA, superuser, onController, (*call).enableHA),
		rpcMethod(params.ListMembers, superuser, onController, (*call).listMembers).diagnoses(),
		rpcMethod(params.UpdateCloud, superuser, onController, (*call).updateCloud),
		rpcMethod(params.UpdateCredentials, anyUser, onController, (*call).updateCredentials),
		rpcMethod(params.RevokeCredentials, anyUser, onController, (*call).revokeCredentials).removes(),
		rpcMethod(params.CredentialContents, anyUser, onController, (*call).credentialContents).reads(),
		rpcMethod(params.GetModelInfo, modelReader, onNamedModels, (*call).modelInfo),
		rpcMethod(params.WatchAllModels, superuser, onController, (*call).watchAll).reads(),
		rpcMethod(params.NextAllDeltas, superuser, onController, (*call).nextDeltas).reads().patient(),
		rpcMethod(params.StopAllDeltas, superuser, onController, (*call).stopWatcher).reads().patient(),
		rpcMethod(params.AllModels, superuser, onController, (*call).allModels).reads(),
		rpcMethod(params.GetControllerModelConfig, superuser, onController, (*call).controllerModelConfig).reads(),
		rpcMethod(params.GetAPIInfo, anyUser, onController, (*call).apiInfo).reads(),
		rpcMethod(params.GetControllerConfig, anyUser, onController, (*call).controllerConfig).reads(),
		rpcMethod(params.GetControllerVersion, anyUser, onController, (*call).controllerVersion).reads(),
		rpcMethod(params.GetCloud, anyUser, onController, (*call).getCloud).reads(),
		rpcMethod(params.AddCloud, superuser, onController, (*call).addCloud),
		rpcMethod(params.RemoveClouds, superuser, onController, (*call).removeClouds),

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
		rpcMethod(params.FindSSHTarget, modelAdmin, onModel, (*call).findSSHTarget).reads(),
		rpcMethod(params.GetCharmActions, modelReader, onModel, (*call).charmActions),
		rpcMethod(params.GetTasks, modelReader, onModel, (*call).getTasks),
		rpcMethod(params.AwaitTasks, modelReader, onModel, (*call).awaitTasks),
		rpcMethod(params.GetOperations, modelReader, onModel, (*call).getOperations),
		rpcMethod(params.ListOperations, modelReader, onModel, (*call).listOperations),
		rpcMethod(params.ListSecrets, modelReader, onModel, (*call).listSecrets),
		rpcMethod(params.ListStorage, modelReader, onModel, (*call).listStorage),
		rpcMethod(params.GetStorage, modelReader, onModel, (*call).getStorage),
		rpcMethod(params.ListFilesystems, modelReader, onModel, (*call).listFilesystems),
		rpcMethod(params.ListVolumes, modelReader, onModel, (*call).listVolumes),
		rpcMethod(params.ListPools, modelReader, onModel, (*call).listPools),
		rpcMethod(params.GetCharmOrigin, modelReader, onModel, (*call).getCharmOrigin),
		rpcMethod(params.ListResources, modelReader, onModel, (*call).listResources),
		rpcMethod(params.GetUnitsInfo, modelReader, onModel, (*call).unitsInfo),
		rpcMethod(params.GetApplicationsInfo, modelReader, onModel, (*call).applicationsInfo),
		rpcMethod(params.GetStatusHistory, modelReader, onModel, (*call).statusHistory),
		rpcMethod(params.WatchModel, modelReader, onModel, (*call).watchAll),
		rpcMethod(params.NextDeltas, modelReader, onModel, (*call).nextDeltas).patient(),
		rpcMethod(params.StopDeltas, modelReader, onModel, (*call).stopWatcher).patient(),
		rpcMethod(params.GetLeader, modelReader, onModel, (*call).leader),
		unsupportedInStorage("Attach", noAttaching),
		unsupportedInStorage("DetachStorage", noAttaching),
		unsupportedInStorage("CreatePool", noPools),
		unsupportedInStorage("UpdatePool", noPools),
		unsupportedInStorage("RemovePool", noPools),
		rpcMethod(params.FetchBundle, modelReader, onModel, (*call).fetchBundle),
		rpcMethod(params.ResolveCharms, modelReader, onModel, (*call).resolveCharms),
		rpcMethod(params.GetDownloadInfos, modelReader, onModel, (*call).downloadInfos),
		rpcMethod(params.ListCharmResources, modelReader, onModel, (*call).listCharmResources),
		rpcMethod(params.ListCharms, modelReader, onModel, (*call).listCharms),
		rpcMethod(params.GetCharmInfo, modelReader, onModel, (*call).charmInfo),
		rpcMethod(params.GetAnnotations, modelReader, onModel, (*call).getAnnotations),
		rpcMethod(params.GetBundleChanges, modelReader, onModel, (*call).getBundleChanges),
		rpcMethod(params.ExportBundle, modelReader, onModel, (*call).exportBundle),
		rpcMethod(params.DiffBundle, modelReader, onModel, (*call).diffBundle),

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
		rpcMethod(params.PlanRemoval, modelWriter, onModel, (*call).planRemoval).reads(),
		rpcMethod(params.RetryProvisioning, modelWriter, onModel, (*call).retryProvisioning),
		rpcMethod(params.SetConstraints, modelWriter, onModel, (*call).setConstraints),
		rpcMethod(params.SetModelConstraints, modelWriter, onModel, (*call).setModelConstraints),
		rpcMethod(params.Expose, modelWriter, onModel, (*call).expose),
		rpcMethod(params.Unexpose, modelWriter, onModel, (*call).unexpose),
		rpcMethod(params.AddKeys, modelAdmin, onModel, (*call).addKeys),
		rpcMethod(params.DeleteKeys, modelAdmin, onModel, (*call).deleteKeys),
		rpcMethod(params.EnlistMachine, modelWriter, onModel, (*call).enlistMachine),
		rpcMethod(params.FindKeptInstance, superuser, onModel, (*call).findKeptInstance).reads(),
		rpcMethod(params.EnqueueOperation, modelWriter, onModel, (*call).enqueueOperation),
		rpcMethod(params.Exec, modelAdmin, onModel, (*call).exec),
		rpcMethod(params.ExecEverywhere, modelAdmin, onModel, (*call).execEverywhere),
		rpcMethod(params.CancelTasks, modelWriter, onModel, (*call).cancelTasks),
		rpcMethod(params.CreateSecrets, modelWriter, onModel, (*call).createSecrets),
		rpcMethod(params.UpdateSecrets, modelWriter, onModel, (*call).updateSecrets),
		rpcMethod(params.RemoveSecrets, modelWriter, onModel, (*call).removeSecrets),
		rpcMethod(params.GrantSecret, modelWriter, onModel, (*call).grantSecret),
		rpcMethod(params.RevokeSecret, modelWriter, onModel, (*call).revokeSecret),
		rpcMethod(params.AddStorage, modelWriter, onModel, (*call).addStorage),
		rpcMethod(params.RemoveStorage, modelWriter, onModel, (*call).removeStorage),
		rpcMethod(params.SetCharm, modelWriter, onModel, (*call).setCharm),
		rpcMethod(params.Refresh, modelWriter, onModel, (*call).refresh),
		rpcMethod(params.ResumeRefresh, modelWriter, onModel, (*call).resumeRefresh),
		rpcMethod(params.RollBack, modelWriter, onModel, (*call).rollBack),
		rpcMethod(params.AddCharm, modelWriter, onModel, (*call).addCharm),
		rpcMethod(params.DeployFromStore, modelWriter, onModel, (*call).deployFromStore),
		rpcMethod(params.DeployFromRepository, modelWriter, onModel, (*call).deployFromRepository),
		rpcMethod(params.SetAnnotations, modelWriter, onModel, (*call).setAnnotations),
		rpcMethod(params.DeployBundle, modelWriter, onModel, (*call).deployBundle),
		rpcMethod(params.AddPendingResources, modelWriter, onModel, (*call).addPendingResources),

		// No block stops these: shutting somebody out must never have to wait.
		rpcMethod(params.GetUsers, anyUser, onController, (*call).getUsers).reads(),
		rpcMethod(params.GetControllerAccess, anyUser, onController, (*call).getControllerAccess).reads(),
		rpcMethod(params.GetModelUsers, modelReader, onNamedModels, (*call).getModelUsers),
		rpcMethod(params.SetPasswords, anyUser, onController, (*call).setPasswords).guards(),
		rpcMethod(params.AddUsers, superuser, onController, (*call).addUsers).guards(),
		rpcMethod(params.ResetPasswords, superuser, onController, (*call).resetPasswords).guards(),
		rpcMethod(params.DisableUsers, superuser, onController, (*call).disableUsers).guards(),
		rpcMethod(params.EnableUsers, superuser, onController, (*call).enableUsers).guards(),
		rpcMethod(params.RemoveUsers, superuser, onController, (*call).removeUsers).guards(),
		rpcMethod(params.ModifyControllerAccess, superuser, onController, (*call).modifyControllerAccess).guards(),
		rpcMethod(params.ModifyCloudAccess, superuser, onController, (*call).modifyCloudAccess).guards(),
		rpcMethod(params.ModifyModelAccess, modelAdmin, onNamedModels, (*call).modifyModelAccess).guards(),
		rpcMethod(params.ListBlocks, modelReader, onModel, (*call).listBlocks),
		rpcMethod(params.SwitchBlockOn, modelWriter, onModel, (*call).switchBlockOn).guards(),
		rpcMethod(params.SwitchBlockOff, modelWriter, onModel, (*call).switchBlockOff).guards(),
		rpcMethod(params.ListBlockedModels, superuser, onController, (*call).listBlockedModels).reads(),
		rpcMethod(params.RemoveBlocks, superuser, onController, (*call).removeBlocks).guards(),
		rpcMethod(params.ReadAudit, anyUser, onController, (*call).readAudit).reads(),

		rpcMethod(params.Hello, machineAgent, onOwnMachine, (*call).hello),
		rpcMethod(params.NextUpdate, machineAgent, onOwnMachine, (*call).nextUpdate),
		rpcMethod(params.Join, machineAgent, onOwnMachine, (*call).join),
		rpcMethod(params.WriteLog, machineAgent, onOwnMachine, (*call).writeLog),
		rpcMethod(params.StartTask, machineAgent, onOwnMachine, (*call).startTask),
		rpcMethod(params.LogTask, machineAgent, onOwnMachine, (*call).logTask),
		rpcMethod(params.FinishTask, machineAgent, onOwnMachine, (*call).finishTask),

		rpcMethod(params.ReadCharm, machineAgent, onOwnUnit, (*call).readCharm),
		rpcMethod(params.GetProgress, machineAgent, onOwnUnit, (*call).getProgress),
		rpcMethod(params.BeginRun, machineAgent, onOwnUnit, (*call).beginRun),
		rpcMethod(params.CommitRun, machineAgent, onOwnUnit, (*call).commitRun),
		rpcMethod(params.ClaimPromise, machineAgent, onOwnUnit, (*call).claimPromise),
		rpcMethod(params.SetLeaderSettings, machineAgent, onOwnUnit, (*call).setLeaderSettings),
		rpcMethod(params.SetStatus, machineAgent, onOwnUnit, (*call).setStatus),
		rpcMethod(params.GetUnitStatus, machineAgent, onOwnUnit, (*call).unitStatus),
		rpcMethod(params.ReadBag, machineAgent, onOwnUnit, (*call).readBag),
		rpcMethod(params.ReadSecret, machineAgent, onOwnUnit, (*call).readSecret),
		rpcMethod(params.OwnedSecrets, machineAgent, onOwnUnit, (*call).ownedSecrets),
		rpcMethod(params.SealSecret, machineAgent, onOwnUnit, (*call).sealSecret),
		rpcMethod(params.ReportStorage, machineAgent, onOwnUnit, (*call).reportStorage),
		rpcMethod(params.FindResource, machineAgent, onOwnUnit, (*call).findResource),
		rpcMethod(params.ReadResource, machineAgent, onOwnUnit, (*call).readResource),
		rpcMethod(params.GetUnitState, machineAgent, onOwnUnit, (*call).unitState),
		rpcMethod(params.GetGoalState, machineAgent, onOwnUnit, (*call).goalState),
		rpcMethod(params.SetWorkloadVersion, machineAgent, onOwnUnit, (*call).setWorkloadVersion),
		rpcMethod(params.GetCloudSpec, machineAgent, onOwnUnit, (*call).cloudSpec),
	}...)
}

// routeTable does the same for HTTP routes.
func routeTable() []route {
	return append(slices.Concat(backupRoutes(), upgradeRoutes()), []route{
		{"GET /api", access{anyone, onConnection}, (*server).serveRPC},
		{"GET /model/{uuid}/api", access{anyone, onConnection}, (*server).serveRPC},
		{"POST /register", access{anyone, onConnection}, (*server).serveRegistration},
		{"GET /model/{uuid}/log", access{modelReader, onModel}, (*server).serveLog},
		{"POST /model/{uuid}/charms", access{modelWriter, onModel}, (*server).serveUpload},
		{"GET /model/{uuid}/agent-binary", access{newMachine, onModel}, (*server).serveBinary},
		{"GET /model/{uuid}/mongod", access{newMachine, onModel}, (*server).serveMongod},
		{"PUT /model/{uuid}/applications/{application}/resources/{name}", access{modelWriter, onModel}, (*server).serveResource},
	}...)
}

// olderVersions lists those that a facade's handlers serve beside its newest.
// python-libjuju knows only these.
func olderVersions(facade string) []int {
	switch facade {
	case "Application":
		return []int{19}
	case "Charms":
		return []int{6}
	case "Client":
		return []int{6, 7}
	case "Controller":
		return []int{11}
	case "ModelManager":
		return []int{9}
	}
	return nil
}
