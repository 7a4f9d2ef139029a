package e2e

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/reeve-project/reeve/test/harness"
)

// promise is how long is-leader says that a unit will go on leading.
const promise = 30 * time.Second

func TestARelationIsJoinedWhoeverLeads(t *testing.T) {
	s := newSite(t, instrumented)
	s.Run("add-machine", "-n", "4")

	// scenario relates three units to one that is held back, so that only the
	// three can have made the relation joined.
	scenario := func(app string, prepare, afterwards func()) {
		peer := app + "-peer"
		s.on(peer, "in-relation-created", "gate "+peer)
		s.deploy(app, "-n", "3", "--to", "0,1,2")
		s.deploy(peer, "--to", "3")
		prepare()
		s.Run("integrate", app+":out", peer)
		afterwards()
		s.open(peer)
		s.Run("wait")

		st := s.Status()
		harness.Equal(t, app+" is joined", s.joined(app+":out"), true)
		for name, unit := range st.Applications[app].Units {
			for _, hook := range []string{"out-relation-created", "out-relation-joined " + peer + "/0"} {
				harness.Equal(t, name+" ran "+hook, s.count(name, hook), 1)
			}
			uniter := s.Report(unit.Machine).Workers["uniters"].Workers[name]
			harness.Equal(t, name+"'s uniter: starts, last error", []any{uniter.StartCount, uniter.LastError}, []any{1, ""})
		}
	}
	settle := func() { s.Run("wait") }
	awaitJoined := func(app string) { s.Eventually(app+" is joined", func() bool { return s.joined(app + ":out") }) }

	scenario("plain", settle, func() { awaitJoined("plain") })

	scenario("last", func() {
		settle()
		s.on(s.Status().Leaders()["last"], "out-relation-created", "gate leader")
	}, func() {
		awaitJoined("last")
		s.open("leader")
	})

	s.sabotage("hold", "m/lease-manager")
	scenario("none", func() {}, func() {
		awaitJoined("none")
		harness.Equal(t, "the leader", s.Status().Leaders()["none"], "")
		s.sabotage("release", "m/lease-manager")
	})

	var first string
	scenario("moving", func() {
		settle()
		first = s.Status().Leaders()["moving"]
		for i := range 3 {
			if unit := fmt.Sprint("moving/", i); unit != first {
				s.on(unit, "out-relation-created", "gate moved")
			}
		}
		s.on(first, "config-changed", "gate removed")
		s.Run("config", "moving", "count=1")
		s.awaitTrace(first, "at gate removed")
	}, func() {
		s.Run("remove-unit", first, "--no-prompt")
		s.open("removed")
		s.Eventually("leadership has moved", func() bool { return !slices.Contains([]string{"", first}, s.Status().Leaders()["moving"]) })
		harness.Equal(t, "joined before any unit is in it", s.joined("moving:out"), false)
		s.open("moved")
		awaitJoined("moving")
	})
}

func TestARemovedLeaderIsReplacedAsItsLastHookEnds(t *testing.T) {
	s := newSite(t, shipped)
	s.on("a", "remove", `note "leads: $(is-leader)"; gate last`)
	s.deploy("a", "-n", "3")
	// An application of the same name in another model has nothing to do with it.
	s.Run("add-model", "other", "--no-switch")
	s.Run("deploy", "-m", "other", s.writeCharm(map[string]string{"metadata.yaml": "name: a"}))
	s.Run("wait")
	leader := s.Status().Leaders()["a"]

	promised := time.Now()
	s.Run("remove-unit", leader, "--no-prompt")
	s.awaitTrace(leader, "at gate last")
	harness.Equal(t, "it leads in its last hook", s.count(leader, "leads: True"), 1)
	harness.Equal(t, "the leader meanwhile", s.Status().Leaders()["a"], leader)
	s.open("last")
	s.Run("wait")
	if time.Since(promised) >= promise {
		t.Error("the election waited for the promise to run out")
	}
	next := s.Status().Leaders()["a"]
	harness.Equal(t, "leader-elected hooks of "+next, s.count(next, "leader-elected"), 1)
	s.Run("wait", "-m", "other")
	harness.Equal(t, "the other model's leader", s.Status("-m", "other").Leaders()["a"], "a/0")
}

func TestAnUnreachableLeaderIsReplacedAndItsLateWriteRefused(t *testing.T) {
	s := newSite(t, shipped)
	s.Run("model-config", "automatically-retry-hooks=false")
	s.deploy("a", "-n", "2")
	s.Run("wait")
	leader := s.Status().Leaders()["a"]
	successor := map[string]string{"a/0": "a/1", "a/1": "a/0"}[leader]
	agent := s.pid(s.machineDir(leader), "daemon")

	s.on(leader, "config-changed", `ring=$(relation-ids ring)
note "leads: $(is-leader)"
relation-set -r $ring --app late=app
relation-set -r $ring late=unit
gate thawed
leader-set late=setting || note "leader-set refused"`)
	promised := time.Now()
	s.Run("config", "a", "count=1")
	s.awaitTrace(leader, "at gate thawed")
	s.signal(agent, syscall.SIGSTOP)

	s.awaitTrace(successor, "leader-elected")
	if since := time.Since(promised); since < promise {
		t.Errorf("the leader was replaced %v after it was promised %v", since, promise)
	}
	harness.Equal(t, "the silent agent", s.Status().Unit(leader).Agent.Current, "lost")

	s.signal(agent, syscall.SIGCONT)
	s.open("thawed")
	s.Eventually("the late hook has failed", func() bool { return s.Status().Unit(leader).Workload.Current == "error" })
	harness.Equal(t, "notes", []int{s.count(leader, "leads: True"), s.count(leader, "leader-set refused")}, []int{1, 1})
	s.Eventually("the log says why", func() bool { return strings.Contains(s.Run("debug-log", "--replay"), "is not the leader") })

	s.on(leader, "config-changed", "")
	s.on(successor, "config-changed", `ring=$(relation-ids ring)
note "stored: [$(relation-get -r $ring --app late a)$(relation-get -r $ring late `+leader+`)$(leader-get late)]"`)
	s.Run("resolved", leader)
	s.Run("config", "a", "count=2")
	s.Run("wait")
	harness.Equal(t, "none of its writes is stored", s.count(successor, "stored: []"), 1)
	harness.Equal(t, "the leader", s.Status().Leaders()["a"], successor)
}

func TestTimeInWhichTheControllerWasDeafIsNotSilence(t *testing.T) {
	s := newSite(t, instrumented)
	s.deploy("a", "-n", "2")
	s.Run("wait")
	s.Run("model-config", "leadership-grace=3s")
	leaders := s.Status().Leaders()
	agent := s.pid(s.machineDir(leaders["a"]), "daemon")

	// The leader holds no promise, and is the last to come back.
	s.sabotage("hold", "api-server")
	s.signal(agent, syscall.SIGSTOP)
	outage(4 * time.Second)
	s.sabotage("release", "api-server")
	s.awaitController()
	s.signal(agent, syscall.SIGCONT)
	s.Run("wait")
	harness.Equal(t, "leaders", s.Status().Leaders(), leaders)

	// Silence that the controller could have heard does count.
	s.signal(agent, syscall.SIGSTOP)
	s.Eventually("the silent leader is replaced", func() bool { return s.Status().Leaders()["a"] != leaders["a"] })
}
