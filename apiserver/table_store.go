package apiserver

import "github.com/reeve-project/reeve/internal/params"

func storeMethods() []method {
	return []method{
		rpcMethod(params.FetchBundle, modelReader, onModel, (*call).fetchBundle),
	}
}
