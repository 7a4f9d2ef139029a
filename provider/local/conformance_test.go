package local

import (
	"context"
	"testing"

	"github.com/reeve-project/reeve/provider"
	"github.com/reeve-project/reeve/provider/providertest"
)

func TestConformance(t *testing.T) {
	c := newCloud(t)
	providertest.Conformance(t, providertest.Config{
		Cloud:     c,
		Spec:      func(tags provider.Tags) provider.Spec { return provider.Spec{Tags: tags, Seed: []byte(idle)} },
		Inventory: func(context.Context) ([]string, error) { return names(c.root), nil },
	})
}
