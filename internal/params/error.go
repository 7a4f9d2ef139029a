package params

import (
	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
)

// Error is an error on the wire. errors.Is matches it with the kind that its
// code stands for.
type Error struct {
	Message string `json:"message"`
	Code    string `json:"code"`
}

var codes = [...]struct {
	code string
	kind errors.ConstError
}{
	{"try again", fault.TryAgain},
	{"model not found", fault.ModelNotFound},
	{"controller has hosted models", fault.HasModels},
	{"machine has assigned units", fault.HasUnits},
	{"machine is hosting containers", fault.HasContainers},
	{"operation is blocked", fault.Blocked},
	{"user not found", fault.UserNotFound},
	{"stopped", fault.Stopped},
	{"incompatible base", fault.IncompatibleBase},
	{"not leader", fault.NotLeader},
	{"machine removed", fault.Dismissed},
	{"unauthorized access", errors.Unauthorized},
	{"not found", errors.NotFound},
	{"not implemented", errors.NotImplemented},
	{"already exists", errors.AlreadyExists},
	{"not supported", errors.NotSupported},
	{"not valid", errors.NotValid},
	{"bad request", errors.BadRequest},
	{"quota limit exceeded", errors.QuotaLimitExceeded},
}

// NewError returns the wire form of err, or nil.
func NewError(err error) *Error {
	if err == nil {
		return nil
	}
	for _, c := range codes {
		if errors.Is(err, c.kind) {
			return &Error{Message: err.Error(), Code: c.code}
		}
	}
	return &Error{Message: err.Error()}
}

func (e *Error) Error() string { return e.Message }

// Is reports whether e's code stands for target.
func (e *Error) Is(target error) bool {
	for _, c := range codes {
		if c.code == e.Code {
			return target == error(c.kind)
		}
	}
	return false
}

// ErrorResult is the outcome of one item of a bulk call.
type ErrorResult struct {
	Error *Error `json:"error,omitempty"`
}

// Results holds the outcomes of a bulk call, in request order.
type Results[T any] struct {
	Results []T `json:"results"`
}

// ErrorResults answers a bulk call whose items have no other result.
type ErrorResults = Results[ErrorResult]

// Result is an item's value or its error.
type Result[T any] struct {
	Result *T     `json:"result,omitempty"`
	Error  *Error `json:"error,omitempty"`
}

// InfoResult is the outcome of removing one entity.
type InfoResult[T any] struct {
	Info  *T     `json:"info,omitempty"`
	Error *Error `json:"error,omitempty"`
}
