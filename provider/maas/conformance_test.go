package maas_test

import (
	"context"
	"net/http/httptest"
	"testing"

	"github.com/reeve-project/reeve/provider"
	"github.com/reeve-project/reeve/provider/maas"
	"github.com/reeve-project/reeve/provider/maas/maastest"
	"github.com/reeve-project/reeve/provider/providertest"
)

func TestConformance(t *testing.T) {
	sim := maastest.New(nodes(4))
	server := httptest.NewServer(sim)
	t.Cleanup(server.Close)
	cloud, err := maas.New(maastest.Site(server.URL), maastest.Credential(maastest.Key))
	if err != nil {
		t.Fatal(err)
	}
	providertest.Conformance(t, providertest.Config{
		Cloud:     cloud,
		Spec:      func(tags provider.Tags) provider.Spec { return provider.Spec{Tags: tags, Base: jammy} },
		Inventory: func(context.Context) ([]string, error) { return sim.Taken(), nil },
	})
}
