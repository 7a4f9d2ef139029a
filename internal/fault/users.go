package fault

import "github.com/juju/errors"

// Each of these has a code on the wire too.
const (
	UserNotFound = errors.ConstError("user not found")
	// Blocked means that the command has been disabled.
	Blocked = errors.ConstError("operation is blocked")
)
