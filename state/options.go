package state

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/charm"
	"github.com/reeve-project/reeve/internal/fault"
)

// maxConfigSize bounds the values that are set on one application.
const maxConfigSize = 1 << 20

// ConfigureApplication sets some of an application's options, and resets others.
func (tx ModelTx) ConfigureApplication(name string, set map[string]string, unset ...string) error {
	app, err := tx.Application(name)
	if err != nil {
		return err
	}
	before := app.Config
	if err := app.configure(tx.CharmOf(app).Meta, set, unset); err != nil {
		return err
	}
	if !maps.Equal(before, app.Config) {
		tx.t.put(app)
	}
	return tx.configureEarlier(name, set, unset, nil)
}

// SetTrust grants or withdraws an application's access to the model's credential.
func (tx ModelTx) SetTrust(name string, trust bool) error {
	app, err := tx.Application(name)
	if err == nil {
		err = tx.configureEarlier(name, nil, nil, &trust)
	}
	if err != nil || app.Trust == trust {
		return err
	}
	app.Trust = trust
	err = app.configure(tx.CharmOf(app).Meta, nil, nil)
	tx.t.put(app)
	return err
}

func (a *Application) configure(meta charm.Meta, set map[string]string, unset []string) error {
	config := map[string]string{}
	maps.Copy(config, a.Config)
	for _, name := range slices.Concat(unset, slices.Sorted(maps.Keys(set))) {
		option, ok := meta.Options[name]
		if !ok {
			return fault.New(errors.NotValid, "unknown option %.100q for charm %q; its config.yaml lists the options", name, meta.Name)
		}
		delete(config, name)
		if text, ok := set[name]; ok {
			value, err := option.Parse(text)
			if err != nil {
				return fault.New(errors.NotValid, "option %q %v", name, err)
			}
			config[name] = value
		}
	}
	size := 0
	for _, value := range config {
		size += len(value)
	}
	if size > maxConfigSize {
		return fault.New(errors.QuotaLimitExceeded, "the options of %s would hold %d bytes, past the limit of %d MiB; set less", a.Name, size, maxConfigSize>>20)
	}
	a.Config = config

	// fmt prints a map in the order of its keys.
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %t", a.values(meta), a.Trust))
	a.ConfigHash = hex.EncodeToString(sum[:12])
	return nil
}

// values returns every option that has a value, whether set or by default.
func (a Application) values(meta charm.Meta) map[string]string {
	values := map[string]string{}
	for name, option := range meta.Options {
		if option.Default != nil {
			values[name] = *option.Default
		}
	}
	maps.Copy(values, a.Config)
	return values
}
