package clouds

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reeve-project/reeve/provider/maas/maastest"
	"github.com/reeve-project/reeve/test/harness"
)

func TestRemovalOnMAAS(t *testing.T) {
	s := onMAAS(t)
	s.scenario("a locked node holds it up until it is unlocked", func(t *testing.T, s maasSite) {
		id := s.addMachine(maastest.Node{})
		s.instanceOf("0")
		s.maas.Update(id, func(n *maastest.Node) { n.Locked = true })
		s.Run("remove-machine", "0", "--no-prompt")
		harness.Contains(t, s.Await("locked in MAAS", "why", "0"), id, "unlock it there")
		harness.Equal(t, "the locked node", s.maas.Node(id).Status, maastest.Deployed)

		s.maas.Update(id, func(n *maastest.Node) { n.Locked = false })
		s.awaitGone("0")
		harness.Equal(t, "the unlocked node", s.maas.Node(id).Status, maastest.Ready)
	})
	s.scenario("a release that fails after the agent name was cleared is seen through", func(t *testing.T, s maasSite) {
		id := s.addMachine(maastest.Node{ReleaseFailure: "the BMC does not answer"})
		s.instanceOf("0")
		s.Run("remove-machine", "0", "--no-prompt")
		s.Await("the BMC does not answer", "why", "0")
		harness.Equal(t, "its agent name", s.maas.Node(id).AgentName, "")
		harness.Contains(t, s.Run("cloud-resources"), id)

		s.maas.Inject(maastest.Release, maastest.Fault{PowerFails: true, Status: http.StatusServiceUnavailable, Times: 1})
		s.maas.Update(id, func(n *maastest.Node) { n.ReleaseFailure = "" })
		s.awaitGone("0")
		harness.Equal(t, "the node", s.maas.Node(id).Status, maastest.Ready)
	})
	s.scenario("a failed machine's removal spares the next machine on its node", func(t *testing.T, s maasSite) {
		id := s.addMachine(maastest.Node{DeployFailure: "no disk"})
		s.awaitMessage("0", "no disk")
		s.Eventually("the node is released", func() bool { return s.maas.Node(id).Status == maastest.Ready })
		s.maas.Update(id, func(n *maastest.Node) { n.DeployFailure = "" })
		s.Run("add-machine", "system-id="+id)
		s.instanceOf("1")
		s.Run("remove-machine", "0", "--no-prompt")
		s.awaitGone("0")
		harness.Equal(t, "the node", s.maas.Node(id).Status, maastest.Deployed)
		harness.Equal(t, "its machine", s.tags(id).Machine, "1")
	})
}

func TestStartsOnMAAS(t *testing.T) {
	s := onMAAS(t)
	for _, op := range []string{maastest.Allocate, maastest.Deploy} {
		s.scenario("a lost reply to "+op+" ends with one node", func(t *testing.T, s maasSite) {
			s.maas.addNodes(3, maastest.Node{})
			s.maas.Inject(op, maastest.LostReply())
			s.Run("add-machine")
			id := s.awaitDeployed("0").InstanceID
			harness.Equal(t, "nodes taken", s.maas.Taken(), []string{s.home.ID, id})
		})
	}
	s.scenario("a node that fails is retried with its machine's number and units", func(t *testing.T, s maasSite) {
		bad := s.maas.AddNode(maastest.Node{DeployFailure: "curtin found no disk"})
		s.Run("deploy", "../../examples/kv", "-n", "3", "--to", bad.Hostname)
		harness.Contains(t, s.awaitMessage("0", "curtin found no disk"), bad.Hostname)
		s.awaitDeployed("1")
		s.awaitDeployed("2")
		s.Eventually("the node is released", func() bool { return s.maas.Node(bad.ID).Status == maastest.Ready })

		s.maas.Update(bad.ID, func(n *maastest.Node) { n.DeployFailure = "" })
		s.Run("retry-provisioning", "0")
		harness.Equal(t, "its node", s.instanceOf("0"), bad.ID)
		harness.Equal(t, "the machine of kv/0", s.Status().Unit("kv/0").Machine, "0")
	})
	s.scenario("status has MAAS's progress, and then the hardware", func(t *testing.T, s maasSite) {
		id := s.addMachine(maastest.Node{Hostname: "slow", Cores: 8, DeployTime: time.Hour, Interfaces: []maastest.Interface{{Address: "198.51.100.7/24"}}})
		s.instanceOf("0")
		s.maas.AddEvent(id, "INFO", "Installing OS", "")
		s.Await("Deploying: Installing OS", "status")
		s.maas.Update(id, func(n *maastest.Node) { n.DeployTime = 0 })
		m := s.awaitDeployed("0")
		harness.Equal(t, "its name and address", append(m.Addresses, m.Name), []string{"198.51.100.7", "slow"})
		harness.Contains(t, m.Hardware, "cores=8", "mem=4096M")
	})
}

func TestFiftyMachinesStartThoughMAASAnswers503(t *testing.T) {
	const machines, workers = 50, 8
	s := onMAAS(t)
	s.maas.addNodes(machines, maastest.Node{})
	s.Run("add-model", "m", "--config", fmt.Sprint("num-provision-workers=", workers))
	s.maas.Inject(maastest.Allocate, maastest.Fault{Status: http.StatusServiceUnavailable, RetryAfter: 1})
	s.Run("add-machine", "-n", fmt.Sprint(machines))

	// By the time that each start has been refused twice, any others would have shown.
	s.Eventually("MAAS has refused again and again", func() bool { return s.maas.Calls(maastest.Allocate) > 1+2*workers })
	s.maas.mu.Lock()
	starts := map[string]bool{}
	for _, form := range s.maas.asked[1:] {
		starts[form.Get("comment")] = true
	}
	s.maas.mu.Unlock()
	harness.Equal(t, "starts under way", len(starts), workers)

	s.maas.Heal()
	nodes := append(s.instancesOf(machines), s.home.ID)
	harness.Equal(t, "nodes taken", s.maas.Taken(), slices.Sorted(slices.Values(nodes)))
	s.awaitDeployed(fmt.Sprint(machines - 1))
}

func TestSpacesOnMAAS(t *testing.T) {
	s := onMAAS(t)
	wired := func(hostname string, spaces ...string) string {
		n := maastest.Node{Hostname: hostname}
		for _, space := range spaces {
			prefix := map[string]string{"internal": "198.51.100", "dmz": "203.0.113"}[space]
			n.Interfaces = append(n.Interfaces, maastest.Interface{Space: space, Address: fmt.Sprintf("%s.%d/24", prefix, len(s.maas.Nodes()))})
		}
		return s.maas.AddNode(n).ID
	}
	plain, inner, outer, both := s.maas.AddNode(maastest.Node{}).ID, wired("inner", "internal"), wired("outer", "dmz"), wired("both", "internal", "dmz")
	interfacesAsked := func() int { return strings.Count(s.maas.lastAsked().Get("interfaces"), "space=") }

	s.scenario("they are listed, and no other is taken", func(t *testing.T, s maasSite) {
		harness.Contains(t, strings.Join(strings.Fields(s.Run("spaces")), " "), "alpha 192.0.2.0/24", "dmz 203.0.113.0/24", "internal 198.51.100.0/24")
		s.Refused("alpha, dmz, internal", "deploy", "../../examples/kv", "--bind", "db=nowhere")
		s.Refused("alpha, dmz, internal", "add-machine", "--constraints", "spaces=nowhere")
	})
	s.scenario("bindings choose the node", func(t *testing.T, s maasSite) {
		s.Run("deploy", "../../examples/kv", "--bind", "internal db=dmz")
		harness.Equal(t, "the node", s.instanceOf("0"), both)
		harness.Equal(t, "interfaces asked for", interfacesAsked(), 2)
		bindings := s.Status().Applications["kv"].Bindings
		harness.Equal(t, "the spaces of db and cluster", []string{bindings["db"], bindings["cluster"]}, []string{"dmz", "internal"})
	})
	s.scenario("default-space binds every endpoint, with one interface", func(t *testing.T, s maasSite) {
		s.Run("model-config", "default-space=dmz")
		s.Run("deploy", "../../examples/kv", "--constraints", "spaces=^internal")
		harness.Equal(t, "the node", s.instanceOf("0"), outer)
		harness.Equal(t, "interfaces asked for", interfacesAsked(), 1)
		harness.Equal(t, "the space of db", s.Status().Applications["kv"].Bindings["db"], "dmz")
	})
	s.scenario("the constraint chooses the node", func(t *testing.T, s maasSite) {
		s.Run("add-machine", "--constraints", "spaces=internal,^dmz")
		s.Run("add-machine", "--constraints", "spaces=^internal,^dmz")
		harness.Equal(t, "the nodes", s.instancesOf(2), []string{inner, plain})
	})
}

func TestMistakesOnMAASGiveOneLineAndTakeNoNode(t *testing.T) {
	s := onMAAS(t)
	s.maas.addNodes(2, maastest.Node{})
	for _, tc := range []struct{ name, flag, value, cause, remedy string }{
		{"no matching node", "constraints", "cores=64", "no Ready node", "relax the constraints"},
		{"an unknown tag", "constraints", "tags=gpu", "gpu", "create the tag in MAAS"},
		{"an unknown zone", "constraints", "zones=moon", `zone "moon" is unknown`, "choose from: default"},
		{"a missing image", "base", "ubuntu@18.04", "image for base ubuntu@18.04", "import one in MAAS"},
	} {
		s.scenario(tc.name, func(t *testing.T, s maasSite) {
			harness.Contains(t, s.Refused(tc.cause, "bootstrap", "my-maas", "d", "--bootstrap-"+tc.flag, tc.value), tc.remedy)
			s.Run("add-machine", "--"+tc.flag, tc.value)
			message := s.awaitMessage("0", tc.cause)
			harness.Contains(t, message, tc.remedy)
			harness.Contains(t, s.Run("why", "0"), tc.cause)
			harness.Equal(t, "line breaks", strings.Count(message, "\n"), 0)
			harness.Equal(t, "nodes taken", s.maas.Taken(), []string{s.home.ID})
		})
	}
	s.scenario("a bad key", func(t *testing.T, s maasSite) {
		bad := maastest.Credential("CONSUMER_KEY:TOKEN_KEY:MISTYPED")
		bad.Name = "mistyped"
		s.Run("add-credential", "my-maas", "--file", s.CredentialFile("my-maas", bad))
		for _, args := range [][]string{
			{"bootstrap", "my-maas", "d", "--credential", bad.Name}, {"add-model", "n", "--credential", bad.Name}, s.updateCredential(bad),
		} {
			line := s.Refused("MAAS rejects the API key", args...)
			harness.Contains(t, line, "copy a current key")
			harness.Equal(t, "a secret is shown", strings.Contains(line, "TOKEN_SECRET") || strings.Contains(line, "MISTYPED"), false)
		}
	})
	s.scenario("another user's key", func(_ *testing.T, s maasSite) {
		s.Refused("use one for the same project or MAAS user", s.updateCredential(maastest.Credential(strangersKey))...)
	})
	s.Refused("not found", "kill-controller", "d", "--no-prompt")
}
