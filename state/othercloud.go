package state

import (
	"encoding/json"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
)

const (
	maxOtherClouds    = 32
	maxOtherCloudSize = 64 << 10
	otherCloudsPrefix = "other-clouds/"
)

// OtherCloud is the definition of a cloud that the controller is not on. It is kept
// for clients to read. Reeve never calls that cloud, and makes no model there.
type OtherCloud struct {
	Name       string          `json:"name"`
	Definition json.RawMessage `json:"definition"`
}

func (o OtherCloud) key() string { return otherCloudsPrefix + o.Name }

// OtherClouds lists them.
func (c Controller) OtherClouds() []OtherCloud { return list[OtherCloud](c.s, otherCloudsPrefix) }

func (c Controller) checkOtherCloud(name string) error {
	if _, ok := get[OtherCloud](c.s, OtherCloud{Name: name}.key()); !ok {
		return fault.New(errors.NotFound, "the controller has no cloud %.64q; `reeve clouds --controller NAME` lists them", name)
	}
	return nil
}

// AddOtherCloud keeps a definition. Given the same one again, it does nothing.
func (tx ControllerTx) AddOtherCloud(o OtherCloud) error {
	old, had := get[OtherCloud](tx.s, o.key())
	switch {
	case had && string(old.Definition) != string(o.Definition), o.Name == tx.Info().Cloud.Name:
		return fault.New(errors.AlreadyExists, "the controller has cloud %q already; change it with `reeve update-cloud`", o.Name)
	case !had && len(tx.OtherClouds()) >= maxOtherClouds:
		return fault.New(errors.QuotaLimitExceeded, "the controller has its limit of %d other clouds; remove one with `reeve remove-cloud`", maxOtherClouds)
	}
	return tx.putOtherCloud(o)
}

// UpdateOtherCloud replaces a definition.
func (tx ControllerTx) UpdateOtherCloud(o OtherCloud) error {
	if err := tx.checkOtherCloud(o.Name); err != nil {
		return err
	}
	return tx.putOtherCloud(o)
}

func (tx ControllerTx) putOtherCloud(o OtherCloud) error {
	if len(o.Definition) > maxOtherCloudSize {
		return fault.New(errors.QuotaLimitExceeded, "the definition of cloud %q is past the limit of %d KiB; list fewer regions or certificates", o.Name, maxOtherCloudSize>>10)
	}
	tx.t.put(o)
	return nil
}

// RemoveOtherCloud forgets a definition.
func (tx ControllerTx) RemoveOtherCloud(name string) error {
	if name == tx.Info().Cloud.Name {
		return fault.New(errors.NotValid, "the controller is on cloud %q, which stays until `reeve destroy-controller`", name)
	}
	if err := tx.checkOtherCloud(name); err != nil {
		return err
	}
	tx.t.remove(OtherCloud{Name: name}.key())
	return nil
}
