package charm

import (
	"github.com/juju/errors"
	"github.com/reeve-project/reeve/internal/fault"
)

// Assumption is what a charm needs of its model.
type Assumption struct{}

func parseAssumes(meta *Meta, data []byte) error { return nil }

// CheckRunnable refuses a charm that Reeve cannot run, and names what it lacks.
func (m Meta) CheckRunnable() error {
	if m.Kubernetes {
		return fault.New(errors.NotSupported, "charm %q is for Kubernetes, which is not supported; use a machine charm", m.Name)
	}
	return nil
}
