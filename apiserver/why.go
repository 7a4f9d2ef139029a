package apiserver

import (
	"strings"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/state"
)

// maxCauses is how many causes of one entity an answer names.
const maxCauses = 5

func (c *call) why(args params.WhyArgs) (params.Why, error) {
	if len(args.Names) > 2 {
		return params.Why{}, fault.New(errors.NotValid, "cannot explain %.100q; name one thing, or a relation by its two endpoints", strings.Join(args.Names, " "))
	}
	why, err := c.model.Snapshot().Why(c.model.Agents, args.Names...)
	return wireWhy(why), err
}

func wireWhy(why state.Why) params.Why {
	result := params.Why{Entity: why.Entity, Reason: why.Reason, Remedy: why.Remedy, More: max(0, len(why.Causes)-maxCauses)}
	for _, blocked := range []bool{true, false} {
		for _, cause := range why.Causes {
			if len(result.Causes) < maxCauses && cause.Blocked() == blocked {
				result.Causes = append(result.Causes, wireWhy(cause))
			}
		}
	}
	return result
}
