// Package provider says what Reeve needs of a cloud. Each sub-package is one
// cloud. A provider knows instances and their tags, not models: what to start
// or destroy is decided by its callers.
package provider

import (
	"context"

	"github.com/juju/errors"
)

// Provider is a cloud. Its methods may be called concurrently, and from
// several processes at once.
type Provider interface {
	// Start creates an instance that carries spec's tags from its first
	// moment, and runs a machine agent on it. After an error the instance may
	// exist all the same; its token finds it.
	Start(ctx context.Context, spec Spec) (Instance, error)

	// Instances lists the instances that are tagged for a controller.
	Instances(ctx context.Context, controllerUUID string) ([]Instance, error)

	// Instance looks one up by id. The error is errors.NotFound if it is gone.
	Instance(ctx context.Context, id string) (Instance, error)

	// Destroy returns once the instance is gone. One that is already gone is
	// no error.
	Destroy(ctx context.Context, id string) error
}

// Tags say whose an instance is. They are stored in the cloud, and so outlive
// the controller's database.
type Tags struct {
	Controller string `json:"controller"`
	Model      string `json:"model"`
	Machine    string `json:"machine"`
	// Token is unique to one attempt to start an instance.
	Token string `json:"token"`
	// IsController marks an instance that runs the controller itself.
	IsController bool `json:"is-controller,omitempty"`
}

// Spec describes an instance to start.
type Spec struct {
	Tags Tags
	// Seed is the machine agent's first configuration file.
	Seed []byte
}

// Instance is what the cloud says of one instance.
type Instance struct {
	ID      string
	Tags    Tags
	Address string
	// Hardware is in the form "arch=amd64 cores=2 mem=2048M".
	Hardware string
}

// ErrPermanent marks a failure that trying again will not mend.
const ErrPermanent = errors.ConstError("permanent cloud failure")
