//go:build interop

package interop

import (
	"strings"
	"testing"

	"github.com/reeve-project/reeve/test/harness"
)

func TestOps(t *testing.T) {
	for version, variable := range map[string]string{"2.20": "INTEROP_OPS2", "3": "INTEROP_OPS3"} {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, upstream[variable], version+".")
			s.deploy()
			s.writeAndRead()
			s.actions()
			s.reconfigure()
			s.upgradeAndReboot()
			s.remove()
		})
	}
}

func (s site) deploy() {
	charm := s.pack("principal", "first")
	s.Run("deploy", charm, "web", "--resource", s.payload("one"))
	s.settle("deploy", charm, "db", "--resource", s.payload("one"))
	s.Run("add-unit", "db") // Only now, so that db/0 leads.
	s.Run("integrate", "db:server", "web:client")
	s.Run("deploy", s.pack("subordinate", "first"))
	s.settle("integrate", "sidecar", "web")

	s.saw("setup events", "db/0 data_storage_attached data there=True", "db/0 install", "db/0 ring_relation_created db -",
		"db/0 leader_elected", "db/0 config_changed", "db/0 start")
	s.saw("a follower's events", "db/1 install", "db/1 leader_settings_changed", "db/1 start", "db/1 ring_relation_joined db db/0")
	s.saw("a deferred event", "db/0 install", "db/0 install resumed", "db/0 ring_relation_created db -")
	s.saw("joining events", "web/0 client_relation_created db -", "web/0 client_relation_joined db db/1", "web/0 client_relation_changed db db/1 -")
	s.saw("a subordinate's events", "sidecar/0 install", "sidecar/0 host_relation_joined web web/0")
	s.shows("a collected status", "status db/0 --format json", `"current":"active","message":"ready"`)
	s.group("subordinate", "sidecar/0")
}

func (s site) writeAndRead() {
	s.clearTrace()
	s.group("leader", "db/0")
	s.group("follower", "db/1")
	s.group("remote", "web/0")
	s.saw("a unit's bag changes", "web/0 client_relation_changed db db/0 from-db/0")
	s.saw("an application's bag changes", "web/0 client_relation_changed db - from-db")
	s.saw("a peer's bag changes", "db/1 ring_relation_changed db db/0 from-db/0")
	s.saw("the leader hears of its peers' bag", "db/0 ring_relation_changed db - from-db")
	s.saw("requested storage", "db/0 data_storage_attached data there=True", "db/0 data_storage_attached data there=True")
	s.shows("what the operator sees", "status db/0 --format json", `"version":"-1.2 beta"`, `"8080/tcp"`, `"53/udp"`,
		`"application-status":{"current":"blocked","message":"no"`, `"workload-status":{"current":"blocked","message":"no"`)
	s.Await("the end of a long line", "debug-log", "--replay", "--no-tail", "--include", "db/0")
	s.shows("the log", "debug-log --replay --no-tail --include db/0", "--said at DEBUG", "--said at INFO")
	s.shows("the log's levels", "debug-log --replay --no-tail --level WARNING", "--said at WARNING", "--said at ERROR", "--said at CRITICAL")
	s.await("db/0 secret_expired")
	s.Run("wait")
	s.saw("a secret expires", "db/0 secret_expired brief 1")
}

func (s site) actions() {
	done, failed := s.act("web/0", "echo", "file.name=a b"), s.act("web/0", "echo", "fail=true")
	count(s.T, "an action's parameters, results and log", func(t *testing.T) {
		harness.Equal(t, "the status", done.Status, "completed")
		harness.Equal(t, "the id", done.Results.ID, done.ID)
		harness.Equal(t, "the parameters", done.Results.Got.Params, `{"fail": false, "file": {"name": "a b"}, "level": 7}`)
		harness.Equal(t, "the text", done.Results.Got.Text, "a=b\n-c")
		harness.Contains(t, strings.Join(done.Log, "\n"), "half way")
	})
	count(s.T, "an action fails", func(t *testing.T) {
		harness.Equal(t, "the end", failed.Status+" "+failed.Message, "failed as asked")
	})
}

func (s site) reconfigure() {
	login := strings.TrimSpace(s.Run("add-secret", "login", "token=first"))
	s.Run("grant-secret", "login", "db")
	s.Run("trust", "db")
	s.settle("config", "db", "text=010", "count=9007199254740993", "ratio=1e-9", "flag=true", "unset=é", "login="+login)
	s.group("later", "db/0")
	s.saw("a charm's secret changes", "web/0 secret_changed their-app")
	s.group("reader", "web/0")
	s.settle("update-secret", "login", "token=second")
	s.saw("a user's secret changes", "db/0 secret_changed login")
	s.group("owner", "db/0")
	s.group("peer", "db/1")
	s.saw("a revision falls out of use", "db/0 secret_remove renamed 1")

	s.Run("model-config", "update-status-hook-interval=1s")
	s.await("web/0 update_status")
	s.settle("model-config", "update-status-hook-interval=1h")
	s.saw("update-status", "web/0 update_status")
}

func (s site) upgradeAndReboot() {
	s.settle("refresh", "web", "--path", s.pack("principal", "second"))
	s.saw("a new charm", "web/0 upgrade_charm second one", "web/0 config_changed")
	s.settle("attach-resource", "web", s.payload("two"))
	s.saw("a new resource", "web/0 upgrade_charm second two", "web/0 config_changed")

	s.clearTrace()
	s.settle("config", "web", "reboot=later")
	s.saw("a reboot after the hook", "web/0 outlived reboot later", "web/0 config_changed", "web/0 start")
	s.clearTrace()
	s.settle("config", "web", "reboot=now")
	trace := s.Read(s.Path("trace"))
	count(s.T, "a reboot ends the hook", func(t *testing.T) { harness.Equal(t, "it went on", strings.Contains(trace, "outlived"), false) })
	s.saw("the hook runs again", "web/0 start", "web/0 config_changed")
}

func (s site) remove() {
	s.clearTrace()
	s.settle("remove-unit", "db/0", "--no-prompt")
	s.saw("teardown events", "db/0 data_storage_detaching data there=True", "db/0 server_relation_departed web web/0 departing=db/0",
		"db/0 server_relation_broken web - active=False listed=0", "db/0 stop", "db/0 remove")
	s.saw("a remote unit departs", "web/0 client_relation_departed db db/0 departing=db/0")
	s.saw("a new leader", "db/1 leader_elected")
	s.group("successor", "db/1")
	s.settle("remove-relation", "db", "web")
	s.saw("a relation is removed", "web/0 client_relation_departed db db/1 departing=db/1", "web/0 client_relation_broken db - active=False listed=0")
	s.Run("destroy-controller", "c", "--destroy-all-models", "--no-prompt")
	s.saw("a subordinate goes", "sidecar/0 stop", "sidecar/0 remove")
}
