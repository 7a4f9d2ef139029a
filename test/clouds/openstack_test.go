package clouds

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/reeve-project/reeve/test/harness"
)

func TestEverydayUseOfOpenStack(t *testing.T) {
	s := onOpenStack(t)
	s.scenario("each application is spread over the zones", func(t *testing.T, s openStackSite) {
		// Spreading the model's machines as a whole would put each application in one zone.
		for i, command := range []string{"deploy ../../examples/kv", "deploy ../../examples/web", "add-unit kv", "add-unit web"} {
			s.Run(strings.Fields(command)...)
			s.instanceOf(fmt.Sprint(i))
		}
		s.Run("deploy", "../../examples/kv", "together", "-n", "4")
		s.Run("add-unit", "web", "--to", "zone=az2")
		s.instancesOf(9)
		zones, st := map[string][]string{}, s.Status()
		for _, server := range s.api.List("compute/servers/detail") {
			for app, a := range st.Applications {
				for _, unit := range a.Units {
					if st.Machines[unit.Machine].InstanceID == server.Text("id") {
						zones[app] = slices.Sorted(slices.Values(append(zones[app], server.Text("OS-EXT-AZ:availability_zone"))))
					}
				}
			}
		}
		harness.Equal(t, "zones", zones, map[string][]string{"kv": {"az1", "az2"}, "web": {"az1", "az2", "az2"}, "together": {"az1", "az1", "az2", "az2"}})
	})
	s.scenario("another project is refused", func(_ *testing.T, s openStackSite) {
		const refusal = "does not show the controller's own instance"
		if other := s.project.another(); other.Site.Endpoint != s.project.Site.Endpoint {
			s.Refused(refusal, "update-cloud", "os", "--file", s.CloudFile(other.Site))
		} else {
			s.Refused(refusal, s.updateCredential(other.Credential)...)
			other.Credential.Name = "other"
			s.Run("add-credential", "os", "--file", s.CredentialFile("os", other.Credential))
			s.Refused(refusal, "add-model", "n", "--credential", "other")
		}
		s.Run("add-machine")
		s.awaitServers(s.instanceOf("0"))
	})
	s.scenario("idle calls do not grow with the machines", func(t *testing.T, s openStackSite) {
		const more = 10
		s.Run("add-machine")
		s.instanceOf("0")
		withOne := s.idleRound()
		s.Run("add-machine", "-n", fmt.Sprint(more))
		s.instancesOf(1 + more)
		withMore := s.idleRound()
		t.Logf("a round of two models takes %d calls with one machine, and %d with %d", len(withOne), len(withMore), 1+more)
		// The last few calls of one round can fall into the next.
		if len(withMore)-len(withOne) >= more/2 {
			t.Errorf("with one machine:\n%q\nwith more:\n%q", withOne, withMore)
		}
	})
}

// idleRound returns the calls of a round that follows another, and so no other work.
func (s openStackSite) idleRound() []string {
	s.round("192.0.2.0/24")
	return s.round("198.51.100.0/24")
}

// round returns the calls of one round of surveys and firewall repairs, with
// those of a change of ssh-allow, which shows that the round is over.
func (s openStackSite) round(sshAllow string) []string {
	from := len(s.proxy.Calls())
	s.restartCloudWorkers()
	s.Eventually("both models have surveyed, and begun on their firewalls", func() bool {
		calls := strings.Join(s.proxy.Calls()[from:], "\n")
		return strings.Count(calls, "GET /floatingips") >= 2 && strings.Count(calls, "GET /ports") >= 2
	})
	s.Run("model-config", "ssh-allow="+sshAllow)
	s.Eventually("SSH is admitted from "+sshAllow, func() bool {
		return strings.Contains(fmt.Sprint(s.api.List("network/security-groups")), sshAllow)
	})
	return s.proxy.Calls()[from:]
}
