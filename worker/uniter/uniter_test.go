package uniter

import (
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/reeve-project/reeve/internal/hook"
	"github.com/reeve-project/reeve/internal/modelconfig"
	"github.com/reeve-project/reeve/internal/network"
	"github.com/reeve-project/reeve/internal/replica"
	"github.com/reeve-project/reeve/internal/version"
)

func TestEnvironment(t *testing.T) {
	t.Setenv("PATH", "/bin")
	t.Setenv("OPERATOR_DISPATCH", "1")
	u := &uniter{machine: &machine{Config: Config{Dir: "/a", Machine: "2", ModelUUID: "id"}}, unit: "web/0", dir: "/a/u"}
	db := hook.Relation{ID: 3, Endpoint: "db", RemoteApp: "pg"}
	for _, tc := range []struct {
		hook       hook.Hook
		config     modelconfig.Config
		has, lacks string
	}{
		{
			hook.Hook{Kind: hook.Install}, nil,
			"PATH=/a/tools:/bin CHARM_DIR=/a/u/charm JUJU_CHARM_DIR=/a/u/charm JUJU_UNIT_NAME=web/0 JUJU_MACHINE_ID=2 JUJU_MODEL_NAME=m JUJU_MODEL_UUID=id " +
				"JUJU_HOOK_NAME=install JUJU_DISPATCH_PATH=hooks/install JUJU_CONTEXT_ID=c JUJU_AGENT_SOCKET_ADDRESS=@s JUJU_AGENT_SOCKET_NETWORK=unix " +
				"JUJU_PRINCIPAL_UNIT= JUJU_AVAILABILITY_ZONE= JUJU_CHARM_HTTP_PROXY= LANG=C.UTF-8 JUJU_VERSION=" + version.Juju,
			"HOME= OPERATOR_DISPATCH= JUJU_RELATION JUJU_REMOTE JUJU_DEPARTING http_proxy= no_proxy=",
		},
		{
			hook.Hook{Kind: hook.RelationBroken, Relation: db}, modelconfig.Config{"juju-http-proxy": "p"},
			"JUJU_HOOK_NAME=db-relation-broken JUJU_RELATION=db JUJU_RELATION_ID=db:3 JUJU_REMOTE_APP=pg JUJU_REMOTE_UNIT= JUJU_CHARM_HTTP_PROXY=p",
			"JUJU_DEPARTING http_proxy=",
		},
		{
			hook.Hook{Kind: hook.RelationDeparted, Relation: db, RemoteUnit: "pg/1", Departing: "web/0"}, modelconfig.Config{"https-proxy": "p", "no-proxy": "n"},
			"JUJU_REMOTE_UNIT=pg/1 JUJU_DEPARTING_UNIT=web/0 https_proxy=p HTTPS_PROXY=p no_proxy=n", "http_proxy=",
		},
	} {
		env := "\n" + strings.Join(u.environment(tc.hook, replica.Replica{Machine: replica.Machine{ModelName: "m", ModelConfig: tc.config}}, "c", "@s"), "\n") + "\n"
		for variable := range strings.FieldsSeq(tc.has) {
			if !strings.Contains(env, "\n"+variable+"\n") {
				t.Errorf("%s lacks %s", tc.hook.Name(), variable)
			}
		}
		for prefix := range strings.FieldsSeq(tc.lacks) {
			if strings.Contains(env, "\n"+prefix) {
				t.Errorf("%s has %s", tc.hook.Name(), prefix)
			}
		}
	}
}

func TestJournalTornAtAnyByte(t *testing.T) {
	j, run := journalIn(t.TempDir()), hook.Run{Seq: 4, Hook: hook.Hook{Kind: hook.Start}}
	done := hook.Result{Run: run, Outcome: hook.Done, Effects: hook.Effects{Writes: []hook.Write{{Relation: 1, Changes: hook.Settings{"a": "\n"}}}}}
	done.Ports = &network.OpenPorts{network.TCP(80): {network.AllEndpoints}, {Protocol: "icmp"}: {"a", "b"}}
	if entry, err := j.last(); entry.Result.Seq != 0 || err != nil {
		t.Fatalf("no journal gave %v, %v", entry, err)
	}
	for _, err := range []error{j.end(hook.Result{Run: hook.Run{Seq: 3}}), j.begin(run, "id"), j.end(done)} {
		if err != nil {
			t.Fatal(err)
		}
	}
	data, _ := os.ReadFile(string(j))
	for size := len(data); size >= 0; size-- {
		_ = os.Truncate(string(j), int64(size))
		var want journalEntry
		if size >= len(data)-1 {
			want.Result = done
		} else if size >= strings.IndexByte(string(data), '\n') {
			want.Context, want.Result = "id", hook.Result{Run: run, Outcome: hook.Failed}
		}
		if got, err := j.last(); got.Context != want.Context || !cmp.Equal(got.Result, want.Result) || err != nil {
			t.Fatalf("with %d bytes: got %+v, %v", size, got, err)
		}
	}
}

func TestNewerJournalIsRefused(t *testing.T) {
	j := journalIn(t.TempDir())
	_ = os.WriteFile(string(j), []byte(`{"format":2,"result":"new"}`+"\n"), 0o600)
	if _, err := j.last(); err == nil || !strings.Contains(err.Error(), "newer") {
		t.Errorf("got %v", err)
	}
}
