package e2e

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

// promise is how long is-leader says that a unit will go on leading.
const promise = 30 * time.Second

func TestARelationIsJoinedWhoeverLeads(t *testing.T) {
	s := newSite(t, instrumented)
	s.run("add-machine", "-n", "4")

	// scenario relates three units to one that is held back, so that only the
	// three can have made the relation joined.
	scenario := func(app string, prepare, afterwards func()) {
		peer := app + "-peer"
		s.on(peer, "in-relation-created", "gate "+peer)
		s.deploy(app, "-n", "3", "--to", "0,1,2")
		s.deploy(peer, "--to", "3")
		prepare()
		s.run("integrate", app+":out", peer)
		afterwards()
		s.open(peer)
		s.run("wait")

		st := s.status()
		equal(t, app+" is joined", s.joined(app+":out"), true)
		for name, unit := range st.Applications[app].Units {
			for _, hook := range []string{"out-relation-created", "out-relation-joined " + peer + "/0"} {
				equal(t, name+" ran "+hook, s.count(name, hook), 1)
			}
			uniter := s.report(unit.Machine).Workers["uniters"].Workers[name]
			equal(t, name+"'s uniter: starts, last error", []any{uniter.StartCount, uniter.LastError}, []any{1, ""})
		}
	}
	settle := func() { s.run("wait") }
	awaitJoined := func(app string) { s.eventually(app+" is joined", func() bool { return s.joined(app + ":out") }) }

	scenario("plain", settle, func() { awaitJoined("plain") })

	scenario("last", func() {
		settle()
		s.on(s.status().leaders()["last"], "out-relation-created", "gate leader")
	}, func() {
		awaitJoined("last")
		s.open("leader")
	})

	s.sabotage("hold", "m/lease-manager")
	scenario("none", func() {}, func() {
		awaitJoined("none")
		equal(t, "the leader", s.status().leaders()["none"], "")
		s.sabotage("release", "m/lease-manager")
	})

	var first string
	scenario("moving", func() {
		settle()
		first = s.status().leaders()["moving"]
		for i := range 3 {
			if unit := fmt.Sprint("moving/", i); unit != first {
				s.on(unit, "out-relation-created", "gate moved")
			}
		}
		s.on(first, "config-changed", "gate removed")
		s.run("config", "moving", "count=1")
		s.awaitTrace(first, "at gate removed")
	}, func() {
		s.run("remove-unit", first, "--no-prompt")
		s.open("removed")
		s.eventually("leadership has moved", func() bool { return !slices.Contains([]string{"", first}, s.status().leaders()["moving"]) })
		equal(t, "joined before any unit is in it", s.joined("moving:out"), false)
		s.open("moved")
		awaitJoined("moving")
	})
}

func TestARemovedLeaderIsReplacedAsItsLastHookEnds(t *testing.T) {
	s := newSite(t, shipped)
	s.on("a", "remove", `note "leads: $(is-leader)"; gate last`)
	s.deploy("a", "-n", "3")
	// An application of the same name in another model has nothing to do with it.
	s.run("add-model", "other", "--no-switch")
	s.run("deploy", "-m", "other", s.writeCharm(map[string]string{"metadata.yaml": "name: a"}))
	s.run("wait")
	leader := s.status().leaders()["a"]

	promised := time.Now()
	s.run("remove-unit", leader, "--no-prompt")
	s.awaitTrace(leader, "at gate last")
	equal(t, "it leads in its last hook", s.count(leader, "leads: True"), 1)
	equal(t, "the leader meanwhile", s.status().leaders()["a"], leader)
	s.open("last")
	s.run("wait")
	if time.Since(promised) >= promise {
		t.Error("the election waited for the promise to run out")
	}
	next := s.status().leaders()["a"]
	equal(t, "leader-elected hooks of "+next, s.count(next, "leader-elected"), 1)
	s.run("wait", "-m", "other")
	equal(t, "the other model's leader", s.status("-m", "other").leaders()["a"], "a/0")
}

func TestAnUnreachableLeaderIsReplacedAndItsLateWriteRefused(t *testing.T) {
	s := newSite(t, shipped)
	s.run("model-config", "automatically-retry-hooks=false")
	s.deploy("a", "-n", "2")
	s.run("wait")
	leader := s.status().leaders()["a"]
	successor := map[string]string{"a/0": "a/1", "a/1": "a/0"}[leader]
	agent := s.pid(s.machineDir(leader), "daemon")

	s.on(leader, "config-changed", `ring=$(relation-ids ring)
note "leads: $(is-leader)"
relation-set -r $ring --app late=app
relation-set -r $ring late=unit
gate thawed
leader-set late=setting || note "leader-set refused"`)
	promised := time.Now()
	s.run("config", "a", "count=1")
	s.awaitTrace(leader, "at gate thawed")
	s.signal(agent, syscall.SIGSTOP)

	s.awaitTrace(successor, "leader-elected")
	if since := time.Since(promised); since < promise {
		t.Errorf("the leader was replaced %v after it was promised %v", since, promise)
	}
	equal(t, "the silent agent", s.status().unit(leader).Agent.Current, "lost")

	s.signal(agent, syscall.SIGCONT)
	s.open("thawed")
	s.eventually("the late hook has failed", func() bool { return s.status().unit(leader).Workload.Current == "error" })
	equal(t, "notes", []int{s.count(leader, "leads: True"), s.count(leader, "leader-set refused")}, []int{1, 1})
	s.eventually("the log says why", func() bool { return strings.Contains(s.run("debug-log", "--replay"), "is not the leader") })

	s.on(leader, "config-changed", "")
	s.on(successor, "config-changed", `ring=$(relation-ids ring)
note "stored: [$(relation-get -r $ring --app late a)$(relation-get -r $ring late `+leader+`)$(leader-get late)]"`)
	s.run("resolved", leader)
	s.run("config", "a", "count=2")
	s.run("wait")
	equal(t, "none of its writes is stored", s.count(successor, "stored: []"), 1)
	equal(t, "the leader", s.status().leaders()["a"], successor)
}

func TestTimeInWhichTheControllerWasDeafIsNotSilence(t *testing.T) {
	s := newSite(t, instrumented)
	s.deploy("a", "-n", "2")
	s.run("wait")
	s.run("model-config", "leadership-grace=3s")
	leaders := s.status().leaders()
	agent := s.pid(s.machineDir(leaders["a"]), "daemon")

	// The leader holds no promise, and is the last to come back.
	s.sabotage("hold", "api-server")
	s.signal(agent, syscall.SIGSTOP)
	outage(4 * time.Second)
	s.sabotage("release", "api-server")
	s.awaitController()
	s.signal(agent, syscall.SIGCONT)
	s.run("wait")
	equal(t, "leaders", s.status().leaders(), leaders)

	// Silence that the controller could have heard does count.
	s.signal(agent, syscall.SIGSTOP)
	s.eventually("the silent leader is replaced", func() bool { return s.status().leaders()["a"] != leaders["a"] })
}
