//go:build !lab

package clouds

import (
	"testing"

	"github.com/reeve-project/reeve/provider/openstack/openstacktest"
)

func newProject(t *testing.T) project {
	t.Parallel()
	fake := openstacktest.NewFake(t)
	for _, resource := range []string{"instances", "cores", "security_group", "security_group_rule"} {
		fake.SetQuota(resource, ample)
	}
	return project{
		Account: fake.Account, buildTime: "1s", setPassword: fake.SetPassword, remove: fake.DeleteProject, freezeBuilds: fake.SetFrozen,
		// A fake has only one project.
		another: func() openstacktest.Account { return openstacktest.NewFake(t).Account },
	}
}
