package apiserver

import (
	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/params"
)

// Why some of Juju's calls on storage are refused.
const (
	noAttaching = "storage stays with its unit; add more with `reeve add-storage`"
	noPools     = "the pools are rootfs, tmpfs and loop"
)

func unsupportedInStorage(name, why string) method {
	m := params.Method[params.None, params.None]{Facade: params.ListPools.Facade, Version: params.ListPools.Version, Name: name}
	return rpcMethod(m, modelReader, onModel, func(*call, params.None) (params.None, error) {
		return params.None{}, fault.New(errors.NotSupported, "%s.%s is not supported; %s", m.Facade, name, why)
	})
}
