// Package registry finds the provider for a cloud that is reached over its API.
package registry

import (
	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/cloud"
	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/provider"
	"github.com/reeve-project/reeve/provider/lxd"
	"github.com/reeve-project/reeve/provider/maas"
	"github.com/reeve-project/reeve/provider/openstack"
)

// Open makes no call to the cloud.
func Open(site cloud.Site, credential cloud.Credential) (provider.Provider, error) {
	switch site.Type {
	case cloud.LXD:
		api, err := lxd.Remote(site.Endpoint, credential)
		if err != nil {
			return nil, err
		}
		return lxd.New(api), nil
	case cloud.MAAS:
		return maas.New(site, credential)
	case cloud.OpenStack:
		return openstack.New(site, credential)
	}
	return nil, fault.New(errors.NotSupported, "clouds of type %.60q are not supported; use lxd, maas, openstack, manual or local", site.Type)
}
