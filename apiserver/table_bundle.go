package apiserver

import "github.com/reeve-project/reeve/internal/params"

func bundleMethods() []method {
	return []method{
		rpcMethod(params.GetAnnotations, modelReader, onModel, (*call).getAnnotations),
		rpcMethod(params.SetAnnotations, modelWriter, onModel, (*call).setAnnotations),
		rpcMethod(params.GetBundleChanges, modelReader, onModel, (*call).getBundleChanges),
		rpcMethod(params.ExportBundle, modelReader, onModel, (*call).exportBundle),
		rpcMethod(params.DiffBundle, modelReader, onModel, (*call).diffBundle),
		rpcMethod(params.DeployBundle, modelWriter, onModel, (*call).deployBundle),
	}
}
