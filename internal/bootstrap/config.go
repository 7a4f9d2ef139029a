package bootstrap

import (
	"maps"
	"strconv"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/harvest"
	"github.com/reeve-project/reeve/internal/modelconfig"
)

// defaultTimeout is how long a controller may take to start.
const defaultTimeout = 1200 * time.Second

// Config is the checked form of bootstrap's settings.
type Config struct {
	// Model is for the model named "controller", and ModelDefaults for every model.
	Model, ModelDefaults modelconfig.Config

	apiPort int // 0 for any free port.
	timeout time.Duration
}

// ParseConfig checks the settings given with --config and --model-default.
func ParseConfig(config, modelDefaults map[string]string) (Config, error) {
	c := Config{timeout: defaultTimeout}
	for _, key := range []string{
		"admin-secret", "ca-cert", "ca-cert-path", "ca-private-key", "ca-private-key-path",
		"bootstrap-retry-delay", "bootstrap-addresses-delay", "state-port",
	} {
		_, inConfig := config[key]
		if _, inDefaults := modelDefaults[key]; inConfig || inDefaults {
			return c, fault.New(errors.NotSupported, "setting %s is not supported; leave it out, and bootstrap chooses it", key)
		}
	}

	model := maps.Clone(config)
	take := func(key, what string, limit int, store func(int)) error {
		if _, ok := modelDefaults[key]; ok {
			return fault.New(errors.NotValid, "%s is not a model setting; give it with --config", key)
		}
		text, ok := model[key]
		if !ok {
			return nil
		}
		n, err := strconv.Atoi(text)
		if err != nil || n < 1 || n > limit {
			return fault.New(errors.NotValid, "cannot set %s to %.60q: use %s from 1 to %d", key, text, what, limit)
		}
		delete(model, key)
		store(n)
		return nil
	}
	err := take("api-port", "a port", 65535, func(n int) { c.apiPort = n })
	if err != nil {
		return c, err
	}
	err = take("bootstrap-timeout", "a number of seconds", 86400, func(n int) { c.timeout = time.Duration(n) * time.Second })
	if err != nil {
		return c, err
	}

	if c.Model, err = c.Model.With(model); err != nil {
		return c, err
	}
	c.ModelDefaults, err = c.ModelDefaults.With(modelDefaults)
	return c, err
}

// harvestMode is the one that the controller's own model begins with.
func (c Config) harvestMode() harvest.Mode {
	all := modelconfig.Config{}
	maps.Copy(all, c.ModelDefaults)
	maps.Copy(all, c.Model)
	return all.HarvestMode()
}
