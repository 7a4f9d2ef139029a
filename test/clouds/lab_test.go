//go:build lab

package clouds

import (
	"net/http"
	"os/exec"
	"sync"
	"testing"

	"github.com/google/uuid"

	"github.com/reeve-project/reeve/provider/openstack/openstacktest"
	"github.com/reeve-project/reeve/test/harness"
)

// newProject makes one on the lab, with a user, a network and a router. Its
// tests take turns, since they can freeze the whole cloud.
func newProject(t *testing.T) project {
	member, operator := openstacktest.Lab(t)
	admin, name, password := operator.Client(t), uuid.NewString(), uuid.NewString()
	create := func(collection string, fields object) (id string, remove func()) {
		id = admin.Create(collection, fields)
		remove = sync.OnceFunc(func() { admin.Do(http.MethodDelete, collection+"/"+id, nil) })
		t.Cleanup(remove)
		return id, remove
	}
	id, remove := create("identity/projects", object{"name": name, "domain_id": "default"})
	user, _ := create("identity/users", object{"name": name, "password": password, "domain_id": "default"})
	admin.Do(http.MethodPut, "identity/projects/"+id+"/users/"+user+"/roles/"+admin.List("identity/roles?name=member")[0].Text("id"), nil)
	admin.Do(http.MethodPut, "compute/os-quota-sets/"+id, object{"quota_set": object{"instances": ample, "cores": ample}})
	admin.Do(http.MethodPut, "network/quotas/"+id, object{"quota": object{"security_group": ample, "security_group_rule": ample}})

	network, _ := create("network/networks", object{"name": "own", "project_id": id})
	subnet, _ := create("network/subnets", object{"network_id": network, "project_id": id, "ip_version": 4, "cidr": "192.0.2.0/24", "enable_dhcp": false})
	public := admin.List("network/networks?name=public")[0].Text("id")
	router, _ := create("network/routers", object{"project_id": id, "external_gateway_info": object{"network_id": public}})
	admin.Do(http.MethodPut, "network/routers/"+router+"/add_router_interface", object{"subnet_id": subnet})
	t.Cleanup(func() {
		empty(t, admin, id)
		admin.Do(http.MethodPut, "network/routers/"+router+"/remove_router_interface", object{"subnet_id": subnet})
	})

	own := member
	for key, value := range map[string]string{"username": name, "tenant-name": name, "password": password} {
		own.Credential = harness.With(own.Credential, key, value)
	}
	return project{
		Account: own, real: true, buildTime: "15s", remove: remove,
		setPassword: func(password string) {
			admin.Do(http.MethodPatch, "identity/users/"+user, object{"user": object{"password": password}})
		},
		freezeBuilds: func(frozen bool) {
			verb := map[bool]string{true: "freeze", false: "thaw"}[frozen]
			if out, err := exec.Command("../lab/openstack", verb, "nova-conductor").CombinedOutput(); err != nil {
				t.Errorf("cannot %s the conductor: %v: %s", verb, err, out)
			}
		},
		another: func() openstacktest.Account { return member },
	}
}

// empty deletes what Reeve has made in a project, even one that Keystone has forgotten.
func empty(t *testing.T, admin *openstacktest.Client, project string) {
	servers := "compute/servers?all_tenants=1&project_id=" + project
	for _, server := range admin.List(servers) {
		admin.Do(http.MethodDelete, "compute/servers/"+server.Text("id"), nil)
	}
	patient := harness.Client{T: t, Patience: labPatience, Poll: labPoll}
	patient.Eventually("the project has no servers", func() bool { return len(admin.List(servers)) == 0 })
	for _, collection := range []string{"network/floatingips", "network/security-groups"} {
		for _, thing := range admin.List(collection + "?project_id=" + project) {
			admin.Do(http.MethodDelete, collection+"/"+thing.Text("id"), nil)
		}
	}
}
