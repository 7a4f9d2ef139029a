package task

import (
	"strconv"
	"strings"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
)

// Kind is the first word of a tag whose rest is an id.
type Kind string

// The kinds. On the wire, a task is an action.
const (
	ActionKind    Kind = "action"
	OperationKind Kind = "operation"
)

// Tag returns the wire form of an id.
func (k Kind) Tag(id int) string { return string(k) + "-" + strconv.Itoa(id) }

// Parse returns the id in a tag of this kind.
func (k Kind) Parse(tag string) (int, error) {
	id, err := strconv.Atoi(strings.TrimPrefix(tag, string(k)+"-"))
	if err != nil || id < 0 || k.Tag(id) != tag {
		return 0, fault.New(errors.NotValid, "%.100q is not a valid %s tag", tag, k)
	}
	return id, nil
}
