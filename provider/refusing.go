package provider

import (
	"context"

	"github.com/reeve-project/reeve/internal/harvest"
)

// Refusing is a cloud that cannot be reached at all: each call fails with Err.
type Refusing struct{ Err error }

// Start implements Provider.
func (r Refusing) Start(context.Context, Spec) (Instance, error) { return Instance{}, r.Err }

// Instances implements Provider.
func (r Refusing) Instances(context.Context, string) ([]Instance, error) { return nil, r.Err }

// Instance implements Provider.
func (r Refusing) Instance(context.Context, string) (Instance, error) { return Instance{}, r.Err }

// Destroy implements Provider.
func (r Refusing) Destroy(context.Context, string) error { return r.Err }

// Mark implements Provider.
func (r Refusing) Mark(context.Context, string, harvest.Marks) error { return r.Err }

// Reserve implements Addresser, so that no container starts off its host's network.
func (r Refusing) Reserve(context.Context, string, Tags, []string) (Reservation, error) {
	return Reservation{}, r.Err
}

// Unreserve implements Addresser.
func (r Refusing) Unreserve(context.Context, Tags) error { return r.Err }

// SetFirewall implements Firewaller, so that no firewall passes for set.
func (r Refusing) SetFirewall(context.Context, Firewall) error { return r.Err }
