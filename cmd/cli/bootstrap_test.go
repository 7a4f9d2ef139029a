package cli

import (
	"testing"

	"github.com/reeve-project/reeve/internal/cloud"
)

func TestAControllerIsNamedAfterItsCloudAndRegion(t *testing.T) {
	for want, site := range map[string]cloud.Site{
		"local":              {Name: "local", Region: cloud.DefaultRegion},
		"my-stack-regionone": {Name: "my_stack", Region: "RegionOne"},
		"openstack":          {Name: "os", Type: cloud.OpenStack, Region: "Zürich"},
	} {
		if got := defaultControllerName(site); got != want {
			t.Errorf("%+v: got %q, want %q", site, got, want)
		}
	}
}
