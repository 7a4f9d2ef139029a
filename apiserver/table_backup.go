package apiserver

import "github.com/reeve-project/reeve/internal/params"

func backupMethods() []method {
	return []method{
		rpcMethod(params.GetRestore, superuser, onController, (*call).getRestore).reads(),
		rpcMethod(params.ConfirmRestore, superuser, onController, (*call).confirmRestore).guards(),
	}
}

func backupRoutes() []route {
	return []route{{"POST " + params.BackupRoute, access{superuser, onController}, (*server).serveBackup}}
}
