//go:build lab

package openstack

import (
	"net/http"
	"os/exec"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/reeve-project/reeve/provider/openstack/openstacktest"
)

func init() { newBackend = labBackend }

func labBackend(t *testing.T) backend {
	member, admin := openstacktest.Lab(t)
	l := &lab{T: t, member: member, clients: sync.OnceValues(func() (_, _ *openstacktest.Client) { return member.Client(t), admin.Client(t) })}
	return backend{Account: member, settle: 5 * time.Second, setQuota: l.setQuota, fillZone: l.fillZone, freeze: l.freeze, doomedProject: l.doomedProject}
}

type lab struct {
	*testing.T
	member  openstacktest.Account
	clients func() (member, admin *openstacktest.Client)
}

func (l *lab) setQuota(resource string, limit int) {
	member, admin := l.clients()
	path, key := "network/quotas/"+member.Project, "quota"
	if resource == "instances" || resource == "cores" {
		path, key = "compute/os-quota-sets/"+member.Project, "quota_set"
	}
	was := admin.Do(http.MethodGet, path, nil).Object(key)[resource]
	admin.Do(http.MethodPut, path, object{key: object{resource: limit}})
	l.Cleanup(func() { admin.Do(http.MethodPut, path, object{key: object{resource: was}}) })
}

// fillZone takes all the disk of the zone's one host, where the scheduler looks.
func (l *lab) fillZone(zone string) {
	_, admin := l.clients()
	host := admin.List("placement/resource_providers?name=" + zone + "-host")[0].Text("uuid")
	total := admin.Do(http.MethodGet, "placement/resource_providers/"+host+"/inventories/DISK_GB", nil).Number("total")
	used := admin.Do(http.MethodGet, "placement/resource_providers/"+host+"/usages", nil).Object("usages").Number("DISK_GB")
	path := "placement/allocations/" + uuid.NewString()
	admin.Do(http.MethodPut, path, object{
		"project_id": admin.Project, "user_id": admin.User,
		"allocations": object{host: object{"resources": object{"DISK_GB": total - used}}},
	})
	l.Cleanup(func() { admin.Do(http.MethodDelete, path, nil) })
}

func (l *lab) freeze() (thaw func()) {
	tell := func(verb string) {
		if out, err := exec.Command("../../test/lab/openstack", verb, "nova-conductor").CombinedOutput(); err != nil {
			l.Fatalf("cannot %s the conductor: %v: %s", verb, err, out)
		}
	}
	thaw = func() { tell("thaw") }
	l.Cleanup(thaw)
	tell("freeze")
	return thaw
}

func (l *lab) doomedProject() (openstacktest.Account, func()) {
	member, admin := l.clients()
	name := uuid.NewString()
	project := "identity/projects/" + admin.Create("identity/projects", object{"name": name, "domain_id": "default"})
	roles := admin.List("identity/roles")
	role := roles[slices.IndexFunc(roles, func(role object) bool { return role["name"] == "member" })]
	admin.Do(http.MethodPut, project+"/users/"+member.User+"/roles/"+role.Text("id"), nil)
	remove := sync.OnceFunc(func() { admin.Do(http.MethodDelete, project, nil) })
	l.Cleanup(remove)
	return with(l.member, "tenant-name", name), remove
}
