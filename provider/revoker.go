package provider

import "context"

// Revoker is a cloud in which bootstrap makes the controller's credential.
type Revoker interface {
	// Revoke ends that credential. That there is none is no error.
	Revoke(ctx context.Context, controllerUUID string) error
}
