package clouds

import (
	"net/http"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/reeve-project/reeve/provider/openstack/openstacktest"
	"github.com/reeve-project/reeve/test/harness"
)

const createServer = "POST /servers"

func TestAnUncertainCreateEndsWithOneServer(t *testing.T) {
	s := onOpenStack(t)
	s.scenario("one that lands after the retry is destroyed", func(t *testing.T, s openStackSite) {
		// This mode spares every server but an abandoned start's.
		s.Run("model-config", "provisioner-harvest-mode=none")
		s.proxy.SetPlan(openstacktest.Once(createServer, openstacktest.Fault{Kind: openstacktest.Hold}))
		s.Run("add-machine")
		id := s.instanceOf("0")
		harness.Equal(t, "the answer to the first create", s.proxy.Deliver(), []int{http.StatusAccepted})
		s.restartCloudWorkers()
		s.awaitServers(id)
		s.Run("model-config", "provisioner-harvest-mode=destroyed")
	})
	s.scenario("its reply is lost", func(t *testing.T, s openStackSite) {
		s.proxy.SetPlan(openstacktest.Once(createServer, openstacktest.Fault{Kind: openstacktest.LoseReply}))
		s.Run("add-machine")
		id := s.instanceOf("0")
		s.awaitServers(id)
		harness.Equal(t, "resources", s.Resources(), map[string]string{id: "in-use"})
	})
	s.scenario("it stays in BUILD", func(t *testing.T, s openStackSite) {
		s.project.freezeBuilds(true)
		defer s.project.freezeBuilds(false)
		s.Run("model-config", "provisioning-timeout="+s.project.buildTime)
		s.Run("add-machine")
		var stuck []string
		s.Eventually("a server is being built", func() bool { stuck = s.servers(); return len(stuck) > 0 })
		s.Run("model-config", "--reset", "provisioning-timeout")
		s.Eventually("the start is given up", func() bool { return !slices.Equal(s.servers(), stuck) })
		s.project.freezeBuilds(false)
		id := s.instanceOf("0")
		harness.Equal(t, "the machine has the server that was given up on", id == stuck[0], false)
		s.awaitServers(id)
	})
}

func TestAStartThatFailsAtAnyStepLeavesNothingOfItsOwn(t *testing.T) {
	s := onOpenStack(t)
	for _, call := range []string{"POST /security-groups", "POST /security-group-rules", createServer, "GET /ports", "POST /floatingips"} {
		s.scenario(strings.Replace(call, "/", "", 1), func(t *testing.T, s openStackSite) {
			before := s.api.Inventory()
			s.proxy.SetPlan(openstacktest.Always(call, openstacktest.Fault{
				Kind: openstacktest.Fail, Status: http.StatusForbidden, Body: `{"error": {"message": "Policy forbids it."}}`,
			}))
			s.Run("add-machine", "--constraints", "allocate-public-ip=true")
			s.awaitMessage("0", "Policy forbids it")
			s.proxy.SetPlan(nil)
			added := slices.DeleteFunc(s.api.Inventory(), func(thing string) bool { return slices.Contains(before, thing) })
			if call == "POST /security-groups" {
				harness.Equal(t, "what is left", added, nil)
				return
			}
			if len(added) != 1 || !strings.HasPrefix(added[0], "network/security-groups/") {
				t.Fatalf("left %v; want only the model's shared group", added)
			}
			s.Run("retry-provisioning", "0")
			groups := s.api.List("network/ports?device_id=" + s.instanceOf("0"))[0].Texts("security_groups")
			harness.Equal(t, "the groups of the next try", groups, []string{path.Base(added[0])})
			harness.Equal(t, "floating IPs", len(s.api.List("network/floatingips")), 1)
		})
	}
}

func TestAnInstanceKeptWhileTheCloudIsDownSurvivesModeAll(t *testing.T) {
	s := onOpenStack(t)
	s.Run("add-model", "m")
	s.Run("add-machine", "-n", "2")
	ids := s.instancesOf(2)
	s.proxy.SetPlan(openstacktest.Always("", openstacktest.Fault{Kind: openstacktest.Fail}))
	r := s.Try("remove-machine", "0", "--force", "--no-wait", "--keep-instance", "--no-prompt")
	harness.Equal(t, "the exit code", r.Code, 0)
	harness.Contains(t, r.Stderr, "WARNING", "might not know of it: "+ids[0])
	s.awaitGone("0")
	s.Refused("might not know of it", "model-config", "provisioner-harvest-mode=all")

	s.proxy.SetPlan(nil)
	s.Eventually("it is marked kept", func() bool { return s.tags(ids[0]).Kept })
	harness.Contains(t, s.Run("destroy-model", "m", "--no-prompt"), ids[0])
	harness.Equal(t, "servers without the model", s.servers(), ids[:1])
	s.powerOff()
	harness.Contains(t, s.Run("kill-controller", "c", "--no-prompt"), ids[0])
	harness.Equal(t, "servers without the controller", len(s.api.List("compute/servers")), 1)
	harness.Equal(t, "it is still marked kept", s.tags(ids[0]).Kept, true)
}
