package apiserver

import "github.com/reeve-project/reeve/internal/params"

func commandMethods() []method {
	return []method{
		rpcMethod(params.AddCloud, superuser, onController, (*call).addCloud),
		rpcMethod(params.RemoveClouds, superuser, onController, (*call).removeClouds),
	}
}
