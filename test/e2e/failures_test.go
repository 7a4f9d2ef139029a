package e2e

import (
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/reeve-project/reeve/test/harness"
)

// Only secret-rotate is left out, since the shortest rotation is an hour. Package
// hook fails that one too, and package uniter checks the back-off.
func TestEachKindOfHookFailsInTurn(t *testing.T) {
	s := newSite(t, shipped)
	s.Run("model-config", "automatically-retry-hooks=false")
	charm := func(summary string) string {
		return s.writeCharm(map[string]string{
			"metadata.yaml": probeMetadata + "storage: {data: {type: filesystem}}\nsummary: " + summary, "config.yaml": probeConfig,
			"dispatch": strings.Replace(probeDispatch, "SITE", s.Dir, 1) + `! mkdir "$site/failed-$JUJU_HOOK_NAME" 2>/dev/null`,
		})
	}
	// fails resolves each hook that fails, until as many have as are named.
	fails := func(want ...string) {
		t.Helper()
		var got []string
		for range want {
			var name string
			var unit harness.Unit
			s.Eventually("a hook has failed", func() bool {
				for name, unit = range s.Status().Applications["a"].Units {
					if unit.Workload.Current == "error" {
						return true
					}
				}
				return false
			})
			harness.Equal(t, "the agent of a unit in error", unit.Agent.Current, "idle")
			got = append(got, strings.Trim(strings.TrimPrefix(unit.Workload.Message, "hook failed: "), `"`))
			s.Run("resolved", name)
		}
		harness.Equal(t, "the hooks that failed", slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want)))
	}
	s.Run("add-machine")
	s.deploy("b", "-n", "2", "--to", "0,0")
	s.Run("deploy", charm("first"), "a", "--to", "0")
	fails("data-storage-attached", "install", "ring-relation-created", "leader-elected", "config-changed", "start")
	s.Run("add-unit", "a", "--to", "0")
	fails("leader-settings-changed", "ring-relation-joined", "ring-relation-changed")
	s.Run("remove-unit", "a/1", "--destroy-storage", "--no-prompt")
	fails("data-storage-detaching", "ring-relation-departed", "stop", "remove")
	s.Run("wait")

	s.on("a", "upgrade-charm", `secret-add --label own value=1 >"$site/uri"`)
	s.Run("refresh", "a", "--path", charm("second"))
	fails("upgrade-charm")
	s.on("a", "config-changed", `secret-get --label own; secret-set "$(cat "$site/uri")" value="$(config-get text)"`)
	s.on("a", "secret-changed", `secret-get --label own --refresh`)
	s.Run("config", "a", "text=2")
	fails("secret-changed", "secret-remove")
	s.Run("wait")
	s.on("a", "config-changed", `secret-set "$(cat "$site/uri")" --expire 1s`)
	s.Run("config", "a", "text=3")
	fails("secret-expired")
	s.Run("model-config", "update-status-hook-interval=1s")
	fails("update-status")
	s.Run("model-config", "--reset", "update-status-hook-interval")

	s.Run("integrate", "a:out", "b:in")
	s.Run("integrate", "a:in", "b:out")
	fails("out-relation-created", "out-relation-joined", "out-relation-changed", "in-relation-created", "in-relation-joined", "in-relation-changed")
	s.Run("wait")
	// With two relations, each joined unit departs and then each relation breaks, once.
	from := len(s.trace("a/0"))
	s.Run("remove-application", "a", "--destroy-storage", "--no-prompt")
	fails("out-relation-departed", "out-relation-broken", "in-relation-departed", "in-relation-broken")
	s.Run("wait")
	harness.Equal(t, "the last hooks, less their retries", slices.Compact(s.trace("a/0")[from:]), []string{
		"data-storage-detaching", "out-relation-departed b/0", "out-relation-departed b/1", "out-relation-broken",
		"in-relation-departed b/0", "in-relation-departed b/1", "in-relation-broken", "stop", "remove",
	})
	for _, unit := range []string{"b/0", "b/1"} {
		trace := s.trace(unit)
		for _, endpoint := range []string{"in", "out"} {
			departed, broken := endpoint+"-relation-departed a/0", endpoint+"-relation-broken"
			if s.count(unit, departed) != 1 || s.count(unit, broken) != 1 || slices.Index(trace, departed) > slices.Index(trace, broken) {
				t.Errorf("%s ran %q", unit, trace)
			}
		}
	}
}

func TestAQueuedLeaderElectedIsSkippedOnceLeadershipHasMoved(t *testing.T) {
	s := newSite(t, shipped)
	s.Run("model-config", "leadership-grace=2s")
	s.on("a/0", "install", "gate install")
	s.deploy("a")
	s.awaitTrace("a/0", "at gate install")
	s.Eventually("a/0 leads", func() bool { return s.Status().Leaders()["a"] == "a/0" })
	agent := s.pid(s.machineDir("a/0"), "daemon")
	s.signal(agent, syscall.SIGSTOP)
	s.Run("add-unit", "a")
	s.awaitTrace("a/1", "leader-elected")

	s.signal(agent, syscall.SIGCONT)
	s.open("install")
	s.Run("wait")
	harness.Equal(t, "the first hooks of a/0", s.trace("a/0")[:5], []string{"install", "at gate install", "ring-relation-created", "leader-settings-changed", "config-changed"})
	harness.Equal(t, "its uniter's last error", s.Report("0").Workers["uniters"].Workers["a/0"].LastError, "")
}
