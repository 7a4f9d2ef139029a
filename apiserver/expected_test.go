package apiserver

// expected says who may make each call, and which block stops it. It is written
// from docs/security.md and not from the table, so that a wrong row is no excuse.
// A row is allowed to its caller and to those above: reader, writer, admin, superuser.
var expected = []struct{ scope, caller, stoppedBy, calls string }{
	{"any", "stranger", "", "Admin.Login"},
	{"any", "logged-in", "", "Pinger.Ping"},

	{"controller", "user", "", `Cloud.Clouds Cloud.Cloud Cloud.CredentialContents
		Controller.ControllerConfig Controller.ControllerVersion Controller.GetControllerAccess Controller.ControllerAPIInfoForModels
		ModelManager.ListModelSummaries ReeveController.AuditLog ReeveController.AwaitRemoval ReeveController.CloudResources
		UserManager.SetPassword UserManager.UserInfo`},
	{"controller", "user", "all", "Cloud.UpdateCredentialsCheckModels"},
	{"controller", "user", "remove-object", "Cloud.RevokeCredentialsCheckModels"},
	{"controller", "creator", "all", "ModelManager.CreateModel"},
	{"controller", "reader", "", "ModelManager.ModelInfo UserManager.ModelUserInfo"},
	{"controller", "admin", "", "ModelManager.ModifyModelAccess ReeveController.PlanDestruction"},
	{"controller", "admin", "destroy-model", "ModelManager.DestroyModels"},
	{"controller", "superuser", "", `AllModelWatcher.Next AllModelWatcher.Stop Cloud.ModifyCloudAccess
		Controller.AllModels Controller.ListBlockedModels Controller.ModelConfig Controller.ModifyControllerAccess Controller.RemoveBlocks
		Controller.WatchAllModels ReeveController.Dump ReeveController.EngineReport ReeveController.Ledger ReeveController.Members ReeveController.Diagnose
		UserManager.AddUser UserManager.DisableUser UserManager.EnableUser UserManager.RemoveUser UserManager.ResetPassword`},
	{"controller", "superuser", "all", "Cloud.AddCloud Cloud.UpdateCloud ReeveController.EnableHA"},
	{"controller", "superuser", "remove-object", "Cloud.RemoveClouds ReeveController.RemoveCloudResource"},
	{"controller", "superuser", "destroy-model", "Controller.DestroyController"},

	{"model", "reader", "", `Action.Actions Action.ApplicationsCharmsActions Action.ListOperations Action.Operations
		AllWatcher.Next AllWatcher.Stop Annotations.Get Block.List Bundle.ExportBundle Bundle.GetChangesMapArgs
		Application.ApplicationsInfo Application.Get Application.GetCharmURLOrigin Application.GetConstraints Application.Leader Application.UnitsInfo
		Charms.CharmInfo Charms.GetDownloadInfos Charms.List Charms.ListCharmResources Charms.ResolveCharms
		Client.FullStatus Client.StatusHistory Client.WatchAll KeyManager.ListKeys ModelConfig.GetModelConstraints ModelConfig.ModelGet
		ReeveModel.AwaitMarks ReeveModel.AwaitTasks ReeveModel.DiffBundle ReeveModel.EngineReport ReeveModel.FetchBundle
		ReeveModel.Names ReeveModel.NextStatus ReeveModel.Subnets ReeveModel.Wait ReeveModel.Why Resources.ListResources Secrets.ListSecrets
		Storage.ListFilesystems Storage.ListPools Storage.ListStorageDetails Storage.ListVolumes Storage.StorageDetails`},
	// These only say that they are not supported.
	{"model", "reader", "", "Storage.Attach Storage.CreatePool Storage.DetachStorage Storage.RemovePool Storage.UpdatePool"},
	{"model", "writer", "", "Block.SwitchBlockOff Block.SwitchBlockOn ReeveModel.PlanRemoval"},
	{"model", "writer", "all", `Action.Cancel Action.EnqueueOperation Annotations.Set
		Application.AddRelation Application.AddUnits Application.Deploy Application.DeployFromRepository Application.Expose
		Application.ResolveUnitErrors Application.SetCharm Application.SetConfigs Application.SetConstraints Application.Unexpose
		Application.UnsetApplicationsConfig Charms.AddCharm MachineManager.AddMachines MachineManager.RetryProvisioning
		ModelConfig.ModelSet ModelConfig.ModelUnset ModelConfig.SetModelConstraints
		ReeveModel.DeployBundle ReeveModel.DeployFromStore ReeveModel.EnlistMachine ReeveModel.Refresh ReeveModel.ResumeRefresh ReeveModel.RollBack
		Resources.AddPendingResources Secrets.CreateSecrets Secrets.GrantSecret Secrets.RevokeSecret Secrets.UpdateSecrets Storage.AddToUnit`},
	{"model", "writer", "remove-object", `Application.DestroyApplication Application.DestroyRelation Application.DestroyUnit
		MachineManager.DestroyMachineWithParams Secrets.RemoveSecrets Storage.Remove`},
	{"model", "admin", "", "ReeveModel.Dumps ReeveModel.SSHTarget"},
	{"model", "admin", "all", "Action.Run Action.RunOnAllMachines KeyManager.AddKeys"},
	{"model", "admin", "remove-object", "KeyManager.DeleteKeys"},
	{"model", "superuser", "", "ReeveModel.KeptInstance"},

	{"model", "agent", "", "Agent.FinishTask Agent.Hello Agent.Join Agent.LogTask Agent.NextUpdate Agent.StartTask Agent.WriteLog"},
	{"model", "unit's agent", "", `Agent.BeginRun Agent.ClaimPromise Agent.CommitRun Agent.WithdrawRun Agent.FindResource Agent.GetCloudSpec
		Agent.GetGoalState Agent.GetProgress Agent.GetStatus Agent.GetUnitState Agent.OwnedSecrets Agent.ReadBag Agent.ReadCharm
		Agent.ReadResource Agent.ReadSecret Agent.ReportStorage Agent.SealSecret Agent.SetLeaderSettings Agent.SetStatus Agent.SetWorkloadVersion`},

	{"controller", "superuser", "all", "ReeveController.Upgrade"},
	{"controller", "superuser", "", "ReeveController.AwaitUpgrade"},
	{"model", "admin", "all", "ReeveModel.Upgrade"},
	{"model", "agent", "", "Agent.NextBuild Agent.ReadBuild"},
	{"route", "superuser", "all", "POST:/model/{uuid}/agent-binary"},

	{"route", "stranger", "", "GET:/api GET:/model/{uuid}/api POST:/register GET:/health GET:/ready GET:/dashboard/{file...}"},
	{"route", "user", "", "GET:/dashboard/data/models GET:/dashboard/data/kept"},
	{"route", "monitor", "", "GET:/metrics GET:/dashboard/data/workers"},
	{"route", "new machine", "", "GET:/model/{uuid}/agent-binary GET:/model/{uuid}/mongod"},
	{"route", "superuser", "", "POST:/backup GET:/debug/pprof/{name}"},
	{"route", "another controller", "", "GET:/vitals"},
	{"controller", "superuser", "", "ReeveController.ConfirmRestore ReeveController.RestoreStatus"},
	{"route", "reader", "", "GET:/model/{uuid}/log GET:/model/{uuid}/dashboard GET:/model/{uuid}/dashboard/why"},
	{"route", "writer", "all", "POST:/model/{uuid}/charms PUT:/model/{uuid}/applications/{application}/resources/{name}"},
}

// includes lists the callers that each word above admits.
var includes = map[string]string{
	"stranger":     "nobody login monitor creator reader writer admin elsewhere superuser agent foreign-agent",
	"logged-in":    "login monitor creator reader writer admin elsewhere superuser agent foreign-agent",
	"monitor":      "monitor superuser",
	"user":         "login monitor creator reader writer admin elsewhere superuser",
	"creator":      "creator superuser",
	"reader":       "reader writer admin superuser",
	"writer":       "writer admin superuser",
	"admin":        "admin superuser",
	"superuser":    "superuser",
	"agent":        "agent",
	"unit's agent": "agent",
}
