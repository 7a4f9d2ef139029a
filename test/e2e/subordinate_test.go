package e2e

import (
	"maps"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/reeve-project/reeve/test/harness"
)

const watcherMetadata = `name: watcher
subordinate: true
requires: {host: {interface: juju-info, scope: container}}
`

// families reads status as jubilant does, and gives each principal with its subordinates.
func (s *site) families(patterns ...string) map[string]string {
	s.T.Helper()
	var st struct {
		Applications map[string]struct {
			Units map[string]struct{ Subordinates map[string]harness.Unit }
		}
	}
	s.Decode(&st, append([]string{"status"}, patterns...)...)
	families := map[string]string{}
	for _, app := range st.Applications {
		for name, unit := range app.Units {
			families[name] = strings.Join(slices.Sorted(maps.Keys(unit.Subordinates)), " ")
		}
	}
	return families
}

func TestASubordinateComesAndGoesWithItsPrincipals(t *testing.T) {
	s := newSite(t, shipped)
	watcher := s.writeCharm(map[string]string{"metadata.yaml": watcherMetadata, "dispatch": strings.Replace(probeDispatch, "SITE", s.Dir, 1)})
	s.on("watcher", "host-relation-joined", `status-set active "beside $JUJU_PRINCIPAL_UNIT"`)
	s.Refused("subordinate", "deploy", watcher, "--constraints", "mem=1G")
	s.Refused("subordinate", "deploy", watcher, "--to", "0")
	s.Run("deploy", watcher)
	s.deploy("a")
	s.deploy("b")
	s.Run("integrate", "watcher", "a")
	s.Run("wait")
	s.Run("integrate", "watcher", "b")
	s.Run("wait")

	harness.Equal(t, "the units", s.families(), map[string]string{"a/0": "watcher/0", "b/0": "watcher/1"})
	harness.Equal(t, "those that match a subordinate", s.families("watcher/1"), map[string]string{"b/0": "watcher/1"})
	harness.Equal(t, "the application's status", s.Status().Applications["watcher"].Status, harness.Entry{Current: "active", Message: "beside a/0"})
	harness.Contains(t, s.Run("status", "--format", "json"), `"subordinate-to":["a","b"]`, `{"related-application":"watcher","interface":"juju-info","scope":"container"}`)
	harness.Contains(t, s.Run("status", "--relations"), "\n  watcher/0*", "\n  watcher/1 ", "subordinate  joined")
	if shown := s.Run("show-unit", "watcher/1"); !strings.Contains(shown, "b/0:") || strings.Contains(shown, "a/0") {
		t.Errorf("watcher/1 sees:\n%s", shown)
	}

	s.Refused("is a subordinate", "add-unit", "watcher")
	s.Refused("is a subordinate", "set-constraints", "watcher", "mem=1G")
	s.Refused("is a subordinate of a/0", "remove-unit", "watcher/0", "--no-prompt")

	goodbye := []string{"host-relation-broken", "stop", "remove"}
	harness.Equal(t, "the hooks of one whose relation goes", s.during("watcher/1", "remove-relation", "watcher", "b"),
		append([]string{"host-relation-departed b/0"}, goodbye...))
	harness.Equal(t, "the units", s.families(), map[string]string{"a/0": "watcher/0", "b/0": ""})
	harness.Equal(t, "the hooks of one whose principal goes", s.during("watcher/0", "remove-unit", "a/0", "--no-prompt"),
		append([]string{"host-relation-departed a/0"}, goodbye...))
	harness.Equal(t, "the units", s.families(), map[string]string{"b/0": ""})
	harness.Equal(t, "the machines", len(s.Status().Machines), 1)
}

// statusLog gives each past status as "type status: message".
func (s *site) statusLog(args ...string) string {
	s.T.Helper()
	var log []struct{ Type, Status, Message string }
	s.Decode(&log, append([]string{"show-status-log", "-n", "100"}, args...)...)
	var text strings.Builder
	for _, entry := range log {
		text.WriteString(strings.TrimSuffix(entry.Type+" "+entry.Status+": "+entry.Message, ": ") + "\n")
	}
	return text.String()
}

func TestTheShowCommandsDescribeAModelAndItsPast(t *testing.T) {
	s := newSite(t, shipped)
	s.on("a", "install", "status-set maintenance one; status-set waiting two; status-set active three; application-version-set 1.2; open-port 80")
	s.on("a", "out-relation-created", "relation-set word=hello")
	s.deploy("a", "--constraints", "mem=1G")
	s.deploy("b", "--to", "0")
	s.Run("integrate", "a:out", "b:in")
	s.Run("wait")

	harness.Contains(t, s.Run("show-unit", "a/0", "--format", "json"), `{"a/0":{"workload-version":"1.2","machine":"0","opened-ports":["80/tcp"],`, `"leader":true`)
	harness.Contains(t, s.Run("show-unit", "b/0", "--endpoint", "in", "--related-unit", "a/0", "--format", "json"),
		`"endpoint":"in","related-endpoint":"out","application-data":{},"related-units":{"a/0":{"in-scope":true,`, `"word":"hello"}}}}]`)
	harness.Contains(t, s.Run("show-application", "a"), "charm: probe", "mem: 1024", "principal: true")
	harness.Contains(t, s.Run("show-model", "--format", "json"), `{"m":{"name":"admin/m","short-name":"m",`, `"controller-name":"c"`, `"current":"available"`)
	harness.Contains(t, s.Run("show-machine", "0"), "model: m", "current: started")
	harness.Contains(t, s.Run("machines"), "0        started")
	harness.Contains(t, s.Run("status", "--format", "json"), `"version":"1.2"`)
	for _, args := range [][]string{{"show-unit", "a/0", "a/9"}, {"show-application", "z"}, {"show-machine", "9"}, {"show-model", "z"}, {"show-status-log", "a/9"}} {
		s.Refused("not found", args...)
	}
	s.Refused("use machine or juju-machine", "show-status-log", "0", "--type", "workload")
	s.Refused("only one of", "show-status-log", "0", "-n", "1", "--days", "1")

	const workload = "workload waiting: waiting for machine\nworkload maintenance: installing charm software\n" +
		"workload maintenance: one\nworkload waiting: two\nworkload active: three\n"
	harness.Equal(t, "the workload's log", s.statusLog("a/0", "--type", "workload"), workload)
	harness.Contains(t, s.statusLog("a/0"), "juju-unit executing: running install hook\nworkload maintenance: one\n")
	harness.Equal(t, "the agent's last", s.statusLog("a/0", "--type", "juju-unit", "-n", "1"), "juju-unit idle\n")
	harness.Contains(t, s.statusLog("0"), "machine running\n", "juju-machine started\n")

	s.restartDaemon(s.home, syscall.SIGTERM)
	s.awaitController()
	s.Run("wait")
	harness.Contains(t, s.statusLog("a/0", "--type", "workload"), workload)
	s.Run("remove-unit", "a/0", "--no-prompt")
	s.Run("wait")
	harness.Contains(t, s.statusLog("a/0"), "running stop hook", "workload terminated\n")
}
