// Package fault holds the kinds of error that Reeve adds to those of
// juju/errors, and makes errors whose text is only what the operator needs.
package fault

import (
	"fmt"

	"github.com/juju/errors"
)

// Each of these has a code on the wire.
const (
	// TryAgain means that nothing was done, and the same call may work soon.
	TryAgain         = errors.ConstError("try again")
	ModelNotFound    = errors.ConstError("model not found")
	UserNotFound     = errors.ConstError("user not found")
	HasModels        = errors.ConstError("controller has hosted models")
	HasUnits         = errors.ConstError("machine has assigned units")
	HasContainers    = errors.ConstError("machine is hosting containers")
	Stopped          = errors.ConstError("stopped")
	IncompatibleBase = errors.ConstError("incompatible base")
	NotLeader        = errors.ConstError("not the leader")
	// Blocked means that the command has been disabled.
	Blocked = errors.ConstError("operation is blocked")
	// Dismissed tells an agent, on the strength of a record, to uninstall itself.
	Dismissed = errors.ConstError("machine removed")
)

// New returns an error of the given kind. Unlike errors.NotFoundf and its
// kin, it adds no words, so a remedy can end the line.
func New(kind errors.ConstError, format string, args ...any) error {
	return errors.WithType(fmt.Errorf(format, args...), kind)
}

// Root returns err without its wrappers, for where they only repeat a path or
// an address.
func Root(err error) error {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err
}
