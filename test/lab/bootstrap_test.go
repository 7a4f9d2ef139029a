//go:build lab

package lab

import (
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/reeve-project/reeve/provider/openstack/openstacktest"
	"github.com/reeve-project/reeve/test/harness"
)

func TestAFailedBootstrapSaysWhyInOneLineAndLeavesNothing(t *testing.T) {
	for _, tc := range []struct {
		name, args    string
		arrange       func(tenant)
		cause, remedy string
	}{
		{name: "a wrong password", cause: "Keystone rejects credential", remedy: "check its secret", arrange: func(o tenant) {
			o.Run("update-credential", "os", "--client", "--file", o.CredentialFile("os", harness.With(o.Credential, "password", "wrong-s3cret")))
		}},
		{name: "an unreachable endpoint", cause: "no answer from 127.0.0.1:1", remedy: "check the cloud's endpoint", arrange: func(o tenant) {
			o.Site.Endpoint = "http://127.0.0.1:1/v3"
			o.Run("update-cloud", "os", "--client", "--file", o.CloudFile(o.Site))
		}},
		{name: "no flavor", args: "--bootstrap-constraints cores=64", cause: "no flavor has the cores=64", remedy: "ask for less"},
		{name: "no image", args: "--bootstrap-base ubuntu@24.04", cause: "os_version=24.04", remedy: "base-images=ubuntu@24.04=IMAGE"},
		{name: "no such zone", args: "--to zone=az9", cause: `zone "az9" is unknown`, remedy: "choose from: az1, az2"},
		{name: "several networks", cause: "several networks", remedy: `network to one of: "private", "second"`, arrange: func(o tenant) {
			id := o.api.Create("network/networks", object{"name": "second"})
			o.T.Cleanup(func() { o.api.Do(http.MethodDelete, "network/networks/"+id, nil) })
			o.api.Create("network/subnets", object{"network_id": id, "ip_version": 4, "cidr": "192.0.2.0/24", "enable_dhcp": false})
		}},
		{name: "no quota of cores", cause: "Quota exceeded for cores", remedy: "have its quota raised", arrange: func(o tenant) {
			o.setQuota("compute/os-quota-sets/", "quota_set", "cores", 0)
		}},
		{name: "no quota of groups", cause: "quota of security groups is used up", remedy: "have the quota raised", arrange: func(o tenant) {
			o.setQuota("network/quotas/", "quota", "security_group", 1)
		}},
		{name: "a server that fails to build", args: "--config resource-tags=lab_boot=fail", cause: "Nova failed to build", remedy: "ask the cloud's operator"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			o := newTenant(t)
			if tc.arrange != nil {
				tc.arrange(o)
			}
			line := o.Refused(tc.cause, bootstrapping("os", tc.args)...)
			t.Log(strings.TrimSpace(line))
			harness.Contains(t, line, tc.remedy)
			harness.Equal(t, "the line has the password, or room for user data", strings.Contains(line, "s3cret") || len(line) > 500, false)
			o.checkInventory()
			o.Refused("not found", "kill-controller", "c", "--no-prompt")
		})
	}
}

func (o tenant) setQuota(collection, key, resource string, limit int) {
	_, account := openstacktest.Lab(o.T)
	admin, path := account.Client(o.T), collection+o.api.Project
	was := admin.Do(http.MethodGet, path, nil).Object(key)[resource]
	admin.Do(http.MethodPut, path, object{key: object{resource: limit}})
	o.T.Cleanup(func() { admin.Do(http.MethodPut, path, object{key: object{resource: was}}) })
}

func TestABootstrapThatIsCutShortLeavesNothing(t *testing.T) {
	for _, tc := range []struct {
		name, flags string
		signal      os.Signal
		// after is the step that is done by then. With none, the server is being built.
		after string
		// lasts means that it takes kill-controller to clear up.
		lasts bool
	}{
		{name: "Ctrl-C during the build", signal: os.Interrupt},
		{name: "Ctrl-C during the upload", signal: os.Interrupt, after: "Waiting for SSH"},
		{name: "Ctrl-C with --keep-broken", signal: os.Interrupt, after: "Starting an instance", flags: "--keep-broken", lasts: true},
		{name: "kill -9 during the build", signal: os.Kill, lasts: true},
		{name: "kill -9 as the controller starts", signal: os.Kill, after: "Uploading Reeve and mongod", lasts: true},
	} {
		t.Run(tc.name, func(t *testing.T) {
			o := newTenant(t)
			bootstrap := o.Watch(bootstrapping("os", "--bootstrap-constraints allocate-public-ip=true "+tc.flags)...)
			if tc.after == "" {
				o.Eventually("there is a server", func() bool { return len(o.api.List("compute/servers")) > 0 })
			} else {
				bootstrap.Await(tc.after + ": done")
			}
			o.Check(bootstrap.Signal(tc.signal))
			if r := bootstrap.Wait(); tc.signal == os.Interrupt {
				harness.Equal(t, "the exit code", r.Code, 1)
				harness.Contains(t, r.Stderr, "ERROR bootstrap was interrupted")
			}
			if tc.lasts {
				harness.Equal(t, "servers left", len(o.api.List("compute/servers")), 1)
				o.Run("kill-controller", "c", "--no-prompt")
			}
			o.checkInventory()
			o.Refused("not found", "kill-controller", "c", "--no-prompt")
		})
	}
}
