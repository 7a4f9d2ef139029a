package apiserver

import "github.com/reeve-project/reeve/internal/params"

func doctorMethods() []method {
	return []method{
		rpcMethod(params.Diagnose, superuser, onController, (*call).diagnose).diagnoses(),
	}
}
