package bootstrap

import (
	"cmp"
	"fmt"
	"os"
	"strings"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/clientstore"
	"github.com/reeve-project/reeve/internal/cloud"
	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/remote"
	"github.com/reeve-project/reeve/provider"
	"github.com/reeve-project/reeve/provider/local"
	"github.com/reeve-project/reeve/provider/lxd"
	"github.com/reeve-project/reeve/provider/manual"
	"github.com/reeve-project/reeve/provider/registry"
)

// Place is where a controller goes.
type Place struct {
	Site       cloud.Site
	Credential cloud.Credential
	// Settings are the cloud's own defaults.
	Settings map[string]string
}

// FindPlace looks up CLOUD[/REGION] or manual/[USER@]HOST in the client's
// files. credential may be empty.
func FindPlace(store *clientstore.Store, where, credential string) (Place, error) {
	name, region, _ := strings.Cut(where, "/")
	definition, err := store.Cloud(name)
	switch {
	case name == cloud.LXD && errors.Is(err, errors.NotFound): // As in Juju, it stands for localhost.
		return FindPlace(store, cloud.Localhost+"/"+region, credential)
	case name == cloud.Manual && errors.Is(err, errors.NotFound):
		if region == "" || credential != "" {
			return Place{}, invalid("a manual cloud takes a host and no credential; write manual/USER@HOST")
		}
		return Place{Site: cloud.Site{Name: name, Type: cloud.Manual, Region: cloud.DefaultRegion, Endpoint: region}}, nil
	case err != nil:
		return Place{}, err
	}
	if region == "" {
		if region, err = store.DefaultRegion(name); err != nil {
			return Place{}, err
		}
	}
	p := Place{Settings: definition.Settings(region)}
	if p.Site, err = definition.Site(region); err != nil {
		return Place{}, err
	}
	p.Credential, err = store.Credential(name, credential)
	return p, err
}

// OpenCloud returns the cloud that a controller is on, from the client's files
// alone. where names its cloud, region and credential: an empty listing proves
// nothing unless those are right.
func OpenCloud(store *clientstore.Store, c clientstore.Controller) (opened provider.Provider, where string, err error) {
	where = fmt.Sprintf("cloud %q, region %q, with ", c.Cloud, c.Region)
	switch {
	case c.CloudType == cloud.Local:
		opened, err = localCloud(store)
		return opened, where + "no credential, in " + store.Dir(), err
	case c.CloudType == cloud.Manual && c.Host != "":
		target, errTarget := remote.ParseTarget(c.Host)
		key, errKey := store.SSHKey()
		return manual.Outside(asOperator(key), target), where + "no credential, on " + c.Host, cmp.Or(errTarget, errKey)
	case c.CloudType == cloud.LXD && c.Host != "":
		return lxd.NewHost(c.Host), where + "no credential, at " + c.Host, nil
	case c.Credential == "": // Another client, or Juju, made the record.
		return nil, "", fault.New(errors.NotSupported, "controller %q is on cloud %q, which is not supported; use the client that bootstrapped it, or forget it with `reeve unregister %s`", c.Name, c.Cloud, c.Name)
	}
	p, err := FindPlace(store, c.Cloud+"/"+c.Region, c.Credential)
	if err == nil && p.Site.Type != c.CloudType {
		err = invalid("cloud %q is now of type %s, not %s; put its old definition back with `reeve update-cloud`", c.Cloud, p.Site.Type, c.CloudType)
	}
	if err == nil {
		opened, err = registry.Open(p.Site, p.Credential)
	}
	return opened, where + fmt.Sprintf("credential %q, at %s", c.Credential, p.Site.Endpoint), errors.Annotatef(err, "cannot open the cloud of controller %q", c.Name)
}

func localCloud(store *clientstore.Store) (*local.Cloud, error) {
	binary, err := ownBinary()
	return local.New(store.Dir(), binary), err
}

func ownBinary() (string, error) {
	binary, err := os.Executable()
	return binary, errors.Annotate(err, "cannot find Reeve's own binary")
}

// asOperator logs in as the operator's ssh would, or else with the client's key.
func asOperator(key clientstore.SSHKey) remote.Dialer {
	return remote.Dialer{Key: key.Signer, AsOperator: true}
}
