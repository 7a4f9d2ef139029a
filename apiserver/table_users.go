package apiserver

import "github.com/reeve-project/reeve/internal/params"

// userMethods cannot be disabled: shutting somebody out must never have to wait.
func userMethods() []method {
	return []method{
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
	}
}
