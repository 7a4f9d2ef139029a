// Package provider says what Reeve needs of a cloud. Each cloud has a
// sub-package. A provider knows instances and their tags, not models: what to start
// or destroy is decided by its callers.
package provider

import (
	"context"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/harvest"
	"github.com/reeve-project/reeve/internal/network"
)

// Provider is a cloud. Its methods may be called concurrently, and from
// several processes at once. Each returns soon after its context ends.
type Provider interface {
	// Start creates an instance that carries spec's tags from its first
	// moment. It returns once that has an address, or is Deploying. After an
	// error the instance may exist all the same; its token finds it.
	Start(ctx context.Context, spec Spec) (Instance, error)

	// Instances lists the instances that are tagged for a controller. It fails
	// rather than leave one out. Any that it returns with the error do exist,
	// but only a list without an error shows that an instance is gone.
	Instances(ctx context.Context, controllerUUID string) ([]Instance, error)

	// Instance looks one up by id. The error is errors.NotFound if it is gone.
	Instance(ctx context.Context, id string) (Instance, error)

	// Destroy returns once the instance is gone. One that is already gone is
	// no error.
	Destroy(ctx context.Context, id string) error

	// Mark replaces an instance's Mode and Stray, and sets Kept if marks has it.
	// It never clears Kept. It takes effect wholly or not at all, whatever
	// crashes and whoever else marks or destroys the instance meanwhile. The
	// error is errors.NotFound if the instance is gone.
	Mark(ctx context.Context, id string, marks harvest.Marks) error
}

// Tags say whose an instance is.
type Tags = harvest.Tags

// Marked returns tags as [Provider.Mark] leaves them.
func Marked(tags Tags, marks harvest.Marks) Tags {
	marks.Kept = marks.Kept || tags.Kept
	tags.Marks = marks
	return tags
}

// Instance is what the cloud says of one instance. A listing need give only the
// ID and Tags, and a lookup those and the addresses.
type Instance struct {
	ID   string
	Tags Tags
	// Name is what people know it by, if that is not its ID.
	Name string
	// Address is the one for other instances. PublicAddress is the one for
	// everybody else, if that differs.
	Address, PublicAddress string
	Links                  []network.Link
	// Hardware is in the form "arch=amd64 cores=2 mem=2048M".
	Hardware string
	Zone     string

	Phase Phase
	// Message is the cloud's own word on an instance that is not Running.
	Message string
}

// Phase is how far an instance's deployment has come. Only a [Deployer] has any
// but the first.
type Phase int

// The phases.
const (
	Running Phase = iota
	Deploying
	// Failed means that it will not come to run, whatever the reason.
	Failed
)

// The classes of failure. Each means that the cloud refused the call. Any other
// error is transient, and the call may have taken effect, or may yet.
const (
	// ErrCapacity means that the cloud, or the quota, has no room for now.
	ErrCapacity = errors.ConstError("the cloud has no room")
	// ErrCredential means that the cloud rejects the credential.
	ErrCredential = errors.ConstError("the cloud rejects the credential")
	// ErrPermanent means that trying again will not mend it.
	ErrPermanent = errors.ConstError("permanent cloud failure")
)

// List returns the tags of a controller's instances.
func List(ctx context.Context, cloud Provider, controllerUUID string) (harvest.Listing, error) {
	instances, err := cloud.Instances(ctx, controllerUUID)
	if err != nil {
		return nil, err
	}
	listing := make(harvest.Listing, len(instances))
	for _, instance := range instances {
		listing[instance.ID] = instance.Tags
	}
	return listing, nil
}
