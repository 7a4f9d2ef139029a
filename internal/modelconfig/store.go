package modelconfig

import (
	"cmp"

	"github.com/reeve-project/reeve/internal/charmhub"
)

// The names of the settings about a charm store.
const (
	CharmhubURLKey      = "charmhub-url"
	AllowStoreCharmsKey = "allow-store-charms"
)

// Store returns a client of the model's charm store.
func (c Config) Store() (*charmhub.Client, error) {
	return charmhub.New(c.Get(CharmhubURLKey), c.storeProxy())
}

func (c Config) storeProxy() charmhub.Proxy {
	prefix := ""
	if cmp.Or(c.Get("juju-http-proxy"), c.Get("juju-https-proxy")) != "" {
		prefix = "juju-"
	}
	return charmhub.Proxy{HTTP: c.Get(prefix + "http-proxy"), HTTPS: c.Get(prefix + "https-proxy"), Except: c.Get(prefix + "no-proxy")}
}

// AllowStoreCharms reports whether a store's charms may run on the local cloud unforced.
func (c Config) AllowStoreCharms() bool { return c.Get(AllowStoreCharmsKey) == "true" }
