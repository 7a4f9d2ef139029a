package provider

import (
	"cmp"
	"context"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/harvest"
)

// Part is something that a cloud makes for instances, and that can outlast them.
type Part struct {
	// Kind is for people, as in "security group".
	Kind, ID string
	// Token is that of the start that it serves, or empty if it serves the model.
	Model, Token string
}

// ErrInUse means that something still needs a part.
const ErrInUse = errors.ConstError("in use")

// Tidier is a cloud that makes parts. Each is tagged from its first moment.
type Tidier interface {
	// Parts lists those that are tagged for a controller.
	Parts(ctx context.Context, controllerUUID string) ([]Part, error)
	// RemovePart fails with ErrInUse rather than take a part from any instance.
	// One that is already gone is no error.
	RemovePart(ctx context.Context, part Part) error
}

// Tidy removes a controller's parts that serve none of its instances, and that
// wanted lets go. wanted is asked only once the parts have been listed, so it can
// speak for every start that has made one.
func Tidy(ctx context.Context, cloud Provider, controllerUUID string, instances harvest.Listing, wanted func(Part) bool) error {
	tidier, ok := As[Tidier](cloud)
	if !ok {
		return nil
	}
	parts, err := tidier.Parts(ctx, controllerUUID)
	if err != nil {
		return err
	}
	served := map[[2]string]bool{}
	for _, tags := range instances {
		served[[2]string{tags.Model, tags.Token}], served[[2]string{tags.Model}] = true, true
	}
	var first error
	for _, part := range parts {
		if served[[2]string{part.Model, part.Token}] || wanted(part) {
			continue
		}
		if err := tidier.RemovePart(ctx, part); !errors.Is(err, ErrInUse) {
			first = cmp.Or(first, errors.Annotatef(err, "cannot remove %s %s", part.Kind, part.ID))
		}
	}
	return first
}
