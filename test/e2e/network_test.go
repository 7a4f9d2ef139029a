package e2e

import (
	"strings"
	"testing"

	"github.com/reeve-project/reeve/test/harness"
)

// reach is what status says of how an application can be reached.
type reach struct {
	Exposed   bool
	Exposures map[string]map[string][]string `json:"exposed-endpoints"`
	Bindings  map[string]string              `json:"endpoint-bindings"`
	Units     map[string]struct {
		Ports   []string `json:"open-ports"`
		Address string   `json:"public-address"`
	}
}

func (s *site) reach(app string) reach {
	s.T.Helper()
	var st struct{ Applications map[string]reach }
	s.Decode(&st, "status")
	return st.Applications[app]
}

func TestPortsAreStoredOnlyWhenTheirHookSucceeds(t *testing.T) {
	s := newSite(t, shipped)
	s.Run("model-config", "automatically-retry-hooks=false")
	s.on("a", "install", `open-port 80; open-port 1000-2000/udp --endpoints out`)
	s.on("a", "start", `note "has $(opened-ports --endpoints --format=json)"`)
	s.deploy("a")
	s.Run("wait")
	harness.Equal(t, "a later hook's sightings of the ports", s.count("a/0", `has ["80/tcp (*)","1000-2000/udp (out)"]`), 1)
	opened := []string{"80/tcp", "1000-2000/udp"}
	harness.Equal(t, "the ports in status", s.reach("a").Units["a/0"].Ports, opened)

	s.on("a", "config-changed", `close-port 80; open-port 443; false`)
	s.Run("config", "a", "text=fail")
	s.Refused("config-changed", "wait")
	harness.Equal(t, "the ports after a failed hook", s.reach("a").Units["a/0"].Ports, opened)

	s.on("a", "config-changed", `for range in $(opened-ports); do close-port $range; done`)
	s.Run("resolved", "a/0")
	s.Run("wait")
	harness.Equal(t, "the ports after closing the last", s.reach("a").Units["a/0"].Ports, nil)
}

func TestUnitsOnOneMachineCannotShareAPort(t *testing.T) {
	s := newSite(t, shipped)
	s.deploy("a")
	s.deploy("b", "--to", "0")
	s.Run("wait")

	// The hook of b is owed, and so follows that of a with no pause.
	s.on("a", "config-changed", `open-port 80; gate opened`)
	s.on("b", "config-changed", `note "$(open-port 70-90 2>&1 && echo opened)"`)
	s.Run("config", "a", "text=open")
	s.awaitTrace("a/0", "at gate opened")
	s.Run("config", "b", "text=clash")
	s.open("opened")
	s.Run("wait")
	if trace := strings.Join(s.trace("b/0"), "\n"); !strings.Contains(trace, "conflicts with 80/tcp, which unit a/0 has open") {
		t.Errorf("b/0 was not refused:\n%s", trace)
	}

	s.Run("remove-application", "a", "--no-prompt")
	s.Run("wait")
	harness.Equal(t, "b/0 once a/0 has gone", s.during("b/0", "config", "b", "text=again"), []string{"config-changed", "opened"})
	harness.Equal(t, "its ports", s.reach("b").Units["b/0"].Ports, []string{"70-90/tcp"})
}

func TestExposure(t *testing.T) {
	s := newSite(t, shipped)
	s.Run("deploy", "../../examples/web")
	s.Run("expose", "web")
	s.Run("expose", "web", "--endpoints", "db", "--to-cidrs", "10.1.2.3/8", "--to-spaces", "alpha")
	s.Run("wait")
	web := s.reach("web")
	harness.Equal(t, "the example's ports", web.Units["web/0"].Ports, []string{"80/tcp"})
	anyone := map[string][]string{"expose-to-cidrs": {"0.0.0.0/0", "::/0"}}
	both := map[string]map[string][]string{"": anyone, "db": {"expose-to-cidrs": {"10.0.0.0/8"}, "expose-to-spaces": {"alpha"}}}
	harness.Equal(t, "exposed", web.Exposed, true)
	harness.Equal(t, "the exposures", web.Exposures, both)

	s.Refused("not found", "expose", "nothing")
	s.Refused(`no endpoint "nope"`, "expose", "web", "--endpoints", "juju-info,nope")
	s.Refused("nowhere", "expose", "web", "--to-spaces", "nowhere")
	s.Refused("not exposed", "unexpose", "web", "--endpoints", "db,juju-info")
	harness.Equal(t, "the exposures after refusals", s.reach("web").Exposures, both)

	s.Run("unexpose", "web", "--endpoints", "db")
	harness.Equal(t, "the exposures less one", s.reach("web").Exposures, map[string]map[string][]string{"": anyone})
	s.Run("unexpose", "web")
	s.Run("wait")
	harness.Equal(t, "exposed at the end", s.reach("web").Exposed, false)
}

func TestOnTheLocalCloudEverythingIsInAlpha(t *testing.T) {
	s := newSite(t, shipped)
	harness.Equal(t, "the spaces", s.Run("spaces", "--short"), "Space\nalpha\n")
	s.Run("reload-spaces")
	charm := s.writeCharm(map[string]string{
		"metadata.yaml": "name: a\npeers: {ring: ring}\nextra-bindings: {admin: }",
		"dispatch": "#!/bin/sh\n[ $JUJU_HOOK_NAME = start ] || exit 0\nstatus-set active " +
			`"$(network-get admin --bind-address) $(relation-get -r $(relation-ids ring) ingress-address a/0) $(unit-get public-address)"`,
	})
	s.Refused("nowhere", "deploy", charm, "--bind", "admin=nowhere")
	s.Run("deploy", charm, "--bind", "alpha admin=alpha")
	s.Run("wait")
	a := s.reach("a")
	for _, endpoint := range []string{"admin", "ring"} {
		harness.Equal(t, "the space of "+endpoint, a.Bindings[endpoint], "alpha")
	}
	address := a.Units["a/0"].Address
	harness.Equal(t, "the addresses that the charm sees", strings.Fields(s.Status().Unit("a/0").Workload.Message), []string{address, address, address})
}
