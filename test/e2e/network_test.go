package e2e

import (
	"strings"
	"testing"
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
	s.t.Helper()
	var st struct{ Applications map[string]reach }
	s.decode(&st, "status")
	return st.Applications[app]
}

func TestPortsAreStoredOnlyWhenTheirHookSucceeds(t *testing.T) {
	s := newSite(t, shipped)
	s.run("model-config", "automatically-retry-hooks=false")
	s.on("a", "install", `open-port 80; open-port 1000-2000/udp --endpoints out`)
	s.on("a", "start", `note "has $(opened-ports --endpoints --format=json)"`)
	s.deploy("a")
	s.run("wait")
	equal(t, "a later hook's sightings of the ports", s.count("a/0", `has ["80/tcp (*)","1000-2000/udp (out)"]`), 1)
	opened := []string{"80/tcp", "1000-2000/udp"}
	equal(t, "the ports in status", s.reach("a").Units["a/0"].Ports, opened)

	s.on("a", "config-changed", `close-port 80; open-port 443; false`)
	s.run("config", "a", "text=fail")
	s.refused("config-changed", "wait")
	equal(t, "the ports after a failed hook", s.reach("a").Units["a/0"].Ports, opened)

	s.on("a", "config-changed", `for range in $(opened-ports); do close-port $range; done`)
	s.run("resolved", "a/0")
	s.run("wait")
	equal(t, "the ports after closing the last", s.reach("a").Units["a/0"].Ports, nil)
}

func TestUnitsOnOneMachineCannotShareAPort(t *testing.T) {
	s := newSite(t, shipped)
	s.deploy("a")
	s.deploy("b", "--to", "0")
	s.run("wait")

	// The hook of b is owed, and so follows that of a with no pause.
	s.on("a", "config-changed", `open-port 80; gate opened`)
	s.on("b", "config-changed", `note "$(open-port 70-90 2>&1 && echo opened)"`)
	s.run("config", "a", "text=open")
	s.awaitTrace("a/0", "at gate opened")
	s.run("config", "b", "text=clash")
	s.open("opened")
	s.run("wait")
	if trace := strings.Join(s.trace("b/0"), "\n"); !strings.Contains(trace, "conflicts with 80/tcp, which unit a/0 has open") {
		t.Errorf("b/0 was not refused:\n%s", trace)
	}

	s.run("remove-application", "a", "--no-prompt")
	s.run("wait")
	equal(t, "b/0 once a/0 has gone", s.during("b/0", "config", "b", "text=again"), []string{"config-changed", "opened"})
	equal(t, "its ports", s.reach("b").Units["b/0"].Ports, []string{"70-90/tcp"})
}

func TestExposure(t *testing.T) {
	s := newSite(t, shipped)
	s.run("deploy", "../../examples/web")
	s.run("expose", "web")
	s.run("expose", "web", "--endpoints", "db", "--to-cidrs", "10.1.2.3/8", "--to-spaces", "alpha")
	s.run("wait")
	web := s.reach("web")
	equal(t, "the example's ports", web.Units["web/0"].Ports, []string{"80/tcp"})
	anyone := map[string][]string{"expose-to-cidrs": {"0.0.0.0/0", "::/0"}}
	both := map[string]map[string][]string{"": anyone, "db": {"expose-to-cidrs": {"10.0.0.0/8"}, "expose-to-spaces": {"alpha"}}}
	equal(t, "exposed", web.Exposed, true)
	equal(t, "the exposures", web.Exposures, both)

	s.refused("not found", "expose", "nothing")
	s.refused(`no endpoint "nope"`, "expose", "web", "--endpoints", "juju-info,nope")
	s.refused("nowhere", "expose", "web", "--to-spaces", "nowhere")
	s.refused("not exposed", "unexpose", "web", "--endpoints", "db,juju-info")
	equal(t, "the exposures after refusals", s.reach("web").Exposures, both)

	s.run("unexpose", "web", "--endpoints", "db")
	equal(t, "the exposures less one", s.reach("web").Exposures, map[string]map[string][]string{"": anyone})
	s.run("unexpose", "web")
	s.run("wait")
	equal(t, "exposed at the end", s.reach("web").Exposed, false)
}

func TestOnTheLocalCloudEverythingIsInAlpha(t *testing.T) {
	s := newSite(t, shipped)
	equal(t, "the spaces", s.run("spaces", "--short"), "Space\nalpha\n")
	s.run("reload-spaces")
	charm := s.writeCharm(map[string]string{
		"metadata.yaml": "name: a\npeers: {ring: ring}\nextra-bindings: {admin: }",
		"dispatch": "#!/bin/sh\n[ $JUJU_HOOK_NAME = start ] || exit 0\nstatus-set active " +
			`"$(network-get admin --bind-address) $(relation-get -r $(relation-ids ring) ingress-address a/0) $(unit-get public-address)"`,
	})
	s.refused("nowhere", "deploy", charm, "--bind", "admin=nowhere")
	s.run("deploy", charm, "--bind", "alpha admin=alpha")
	s.run("wait")
	a := s.reach("a")
	for _, endpoint := range []string{"admin", "ring"} {
		equal(t, "the space of "+endpoint, a.Bindings[endpoint], "alpha")
	}
	address := a.Units["a/0"].Address
	equal(t, "the addresses that the charm sees", strings.Fields(s.status().unit("a/0").Workload.Message), []string{address, address, address})
}
