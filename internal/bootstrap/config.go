package bootstrap

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/cloud"
	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/modelconfig"
	"github.com/reeve-project/reeve/internal/remote"
	"github.com/reeve-project/reeve/internal/sshkey"
)

const (
	defaultTimeout = 1200 * time.Second
	maasTimeout    = 1800 * time.Second
	remoteAPIPort  = 17070
)

// Config is the checked form of bootstrap's settings.
type Config struct {
	// Model is for the model named "controller", and ModelDefaults for every model.
	Model, ModelDefaults modelconfig.Config

	apiPort int // 0 for any free port.
	timeout time.Duration
	// retryDelay parts tries at SSH, and addressesDelay looks at the instance meanwhile.
	retryDelay, addressesDelay time.Duration
}

// ParseConfig checks the settings given with --config and --model-default, and
// lays them over the cloud's own.
func ParseConfig(place Place, config, modelDefaults map[string]string) (c Config, err error) {
	c = Config{apiPort: remoteAPIPort, timeout: defaultTimeout, retryDelay: 250 * time.Millisecond, addressesDelay: 10 * time.Second}
	switch place.Site.Type {
	case cloud.Local:
		c.apiPort = 0
	case cloud.MAAS:
		c.timeout = maasTimeout
	}
	all := merged(place.Settings, modelDefaults, config)
	for _, key := range []string{"admin-secret", "ca-cert", "ca-cert-path", "ca-private-key", "ca-private-key-path", "state-port"} {
		if _, ok := all[key]; ok {
			return c, fault.New(errors.NotSupported, "setting %s is not supported; leave it out, and bootstrap chooses it", key)
		}
	}

	model, defaults := merged(config), merged(place.Settings)
	for _, own := range []struct {
		key   string
		parse func(string) error
	}{
		{"api-port", portInto(&c.apiPort)},
		{"bootstrap-timeout", durationInto(&c.timeout)},
		{"bootstrap-retry-delay", durationInto(&c.retryDelay)},
		{"bootstrap-addresses-delay", durationInto(&c.addressesDelay)},
	} {
		if _, ok := modelDefaults[own.key]; ok {
			return c, invalid("%s is not a model setting; give it with --config", own.key)
		}
		if text, ok := all[own.key]; ok {
			if err := own.parse(text); err != nil {
				return c, invalid("cannot set %s to %.60q: %v", own.key, text, err)
			}
		}
		delete(model, own.key)
		delete(defaults, own.key)
	}
	// What the controller needed to know of the cloud, its other models will too.
	for _, key := range []string{"network", "external-network", "base-images", "image-metadata-url", "use-default-secgroup"} {
		if text, ok := model[key]; ok {
			defaults[key] = text
		}
	}

	if c.Model, err = c.Model.With(model); err != nil {
		return c, err
	}
	c.ModelDefaults, err = c.ModelDefaults.With(merged(defaults, modelDefaults))
	return c, err
}

func portInto(port *int) func(string) error {
	return func(text string) (err error) {
		if *port, err = strconv.Atoi(text); err != nil || *port < 1 || *port > 65535 {
			return errors.New("use a port from 1 to 65535")
		}
		return nil
	}
}

func durationInto(d *time.Duration) func(string) error {
	return func(text string) (err error) {
		*d, err = modelconfig.ParseDuration(text)
		return err
	}
}

// merged returns a new map, in which the last word on a key counts.
func merged(layers ...map[string]string) map[string]string {
	all := map[string]string{}
	for _, layer := range layers {
		maps.Copy(all, layer)
	}
	return all
}

// settings are those that the controller's own model begins with.
func (c Config) settings() modelconfig.Config { return merged(c.ModelDefaults, c.Model) }

// allowance bounds the steps that follow the wait for the instance, so that a
// short bootstrap-timeout does not cut off a long upload.
func (c Config) allowance() time.Duration { return max(c.timeout, defaultTimeout) }

// admitting returns c with the client's key among the authorized ones. So are
// the operator's own, unless the operator has said which to admit.
func (c Config) admitting(clientKey string) (Config, error) {
	const name = modelconfig.AuthorizedKeysKey
	with := func(config modelconfig.Config, keys []sshkey.Key) (modelconfig.Config, error) {
		keys = slices.DeleteFunc(keys, func(key sshkey.Key) bool { return key.Is(clientKey) })
		own, err := sshkey.ParseAll(clientKey)
		config, errWith := config.With(map[string]string{name: sshkey.Join(append(own, keys...))})
		return config, cmp.Or(err, errWith)
	}
	var err error
	if _, given := c.Model[name]; given {
		if c.Model, err = with(c.Model, c.Model.AuthorizedKeys()); err != nil {
			return c, err
		}
	}
	keys := c.ModelDefaults.AuthorizedKeys()
	if _, given := c.ModelDefaults[name]; !given {
		keys = remote.OperatorKeys()
	}
	c.ModelDefaults, err = with(c.ModelDefaults, keys)
	return c, err
}
