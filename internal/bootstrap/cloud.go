package bootstrap

import (
	"fmt"
	"os"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/clientstore"
	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/provider"
	"github.com/reeve-project/reeve/provider/local"
)

// OpenCloud returns the cloud that a controller is on, from the client's files
// alone. where names its cloud, region and credential: an empty listing proves
// nothing unless those are right.
func OpenCloud(store *clientstore.Store, c clientstore.Controller) (cloud provider.Provider, where string, err error) {
	if c.CloudType != Cloud {
		return nil, "", unsupportedCloud(c)
	}
	cloud, err = localCloud(store)
	return cloud, fmt.Sprintf("cloud %q, region %q, with no credential, in %s", c.Cloud, c.Region, store.Dir()), err
}

func localCloud(store *clientstore.Store) (*local.Cloud, error) {
	binary, err := os.Executable()
	if err != nil {
		return nil, errors.Annotate(err, "cannot find Reeve's own binary")
	}
	return local.New(store.Dir(), binary), nil
}

func unsupportedCloud(c clientstore.Controller) error {
	return fault.New(errors.NotSupported, "controller %q is on cloud %q, which is not supported; use the client that bootstrapped it, or forget it with `reeve unregister %s`", c.Name, c.Cloud, c.Name)
}
