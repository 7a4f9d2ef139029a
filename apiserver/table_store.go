package apiserver

import "github.com/reeve-project/reeve/internal/params"

func storeMethods() []method {
	return []method{
		rpcMethod(params.FetchBundle, modelReader, onModel, (*call).fetchBundle),
		rpcMethod(params.ResolveCharms, modelReader, onModel, (*call).resolveCharms),
		rpcMethod(params.GetDownloadInfos, modelReader, onModel, (*call).downloadInfos),
		rpcMethod(params.ListCharmResources, modelReader, onModel, (*call).listCharmResources),
		rpcMethod(params.ListCharms, modelReader, onModel, (*call).listCharms),
		rpcMethod(params.GetCharmInfo, modelReader, onModel, (*call).charmInfo),

		rpcMethod(params.AddCharm, modelWriter, onModel, (*call).addCharm),
		rpcMethod(params.DeployFromStore, modelWriter, onModel, (*call).deployFromStore),
		rpcMethod(params.DeployFromRepository, modelWriter, onModel, (*call).deployFromRepository),
	}
}
