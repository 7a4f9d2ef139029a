package apiserver

import "github.com/reeve-project/reeve/internal/params"

func bundleMethods() []method {
	return []method{
		rpcMethod(params.GetAnnotations, modelReader, onModel, (*call).getAnnotations),
		rpcMethod(params.SetAnnotations, modelWriter, onModel, (*call).setAnnotations),
	}
}
