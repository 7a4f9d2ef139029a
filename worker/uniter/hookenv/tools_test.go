package hookenv

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/juju/loggo"

	"github.com/reeve-project/reeve/internal/charm"
	"github.com/reeve-project/reeve/internal/hook"
	"github.com/reeve-project/reeve/internal/hooktool"
	"github.com/reeve-project/reeve/internal/hooktool/toolserver"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/replica"
	"github.com/reeve-project/reeve/internal/rpc"
	"github.com/reeve-project/reeve/worker"
)

// The test binary is also every tool.
func TestMain(m *testing.M) {
	if name := filepath.Base(os.Args[0]); hooktool.IsTool(name) {
		os.Exit(hooktool.Main(name, os.Args[1:]))
	}
	m.Run()
}

// controller answers from a replica, and records all else that it is asked.
type controller struct {
	mu      sync.Mutex
	replica replica.Replica
	calls   []string
	claims  int
	// delay is how long the next claim takes.
	delay time.Duration
}

func (c *controller) Await(ctx context.Context, ready func(replica.Replica) bool) (replica.Replica, error) {
	if !ready(c.replica) {
		<-ctx.Done()
		return c.replica, ctx.Err()
	}
	return c.replica, nil
}

func (c *controller) Call(_ context.Context, req rpc.Request) (json.RawMessage, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch req.Method {
	case params.ClaimPromise.Name:
		c.claims++
		time.Sleep(c.delay)
		c.delay = 0
		return json.Marshal(params.Promise{Term: c.replica.Leaders["web"].TermOf("web/0"), Lasts: guarantee + 5*time.Second})
	case params.ReadBag.Name:
		return json.Marshal(hook.Bag{Settings: hook.Settings{"from": "controller"}})
	case params.GetUnitStatus.Name:
		return json.Marshal(params.UnitStatuses{Statuses: map[string]params.WorkloadStatus{
			"web": {Status: "blocked", Message: "a"}, "web/0": {Status: "active", Message: "u"},
		}})
	}
	c.calls = append(c.calls, req.Method+" "+string(req.Params))
	return nil, nil
}

// Write implements loggo.Writer.
func (c *controller) Write(e loggo.Entry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.calls = append(c.calls, e.Level.String()+" "+e.Message)
}

func (c *controller) elect(unit string, term int64) {
	c.replica.Leaders = map[string]replica.Leadership{"web": {Holder: unit, Term: term, Settings: hook.Settings{"token": "t"}}}
}

var (
	db      = hook.Relation{ID: 3, Endpoint: "db", RemoteApp: "pg"}
	oldDB   = hook.Relation{ID: 5, Endpoint: "db", RemoteApp: "old"}
	peers   = hook.Relation{ID: 4, Endpoint: "ring", RemoteApp: "web", Peer: true}
	changed = hook.Hook{Kind: hook.RelationChanged, Relation: db, RemoteUnit: "pg/2", Version: 1}
)

// newContext returns that of a hook of web/0.
func newContext(h hook.Hook, leader string) (*Context, *controller) {
	bag := func(key, value string) hook.Bag { return hook.Bag{Settings: hook.Settings{key: value}} }
	c := &controller{replica: replica.Replica{
		Machine: replica.Machine{Address: "127.0.0.9"},
		Applications: map[string]replica.Application{"web": {
			Options: map[string]charm.Option{"s": {Type: "string"}, "n": {Type: "int"}, "f": {Type: "float"}, "b": {Type: "boolean"}, "none": {Type: "string"}},
			Config:  map[string]string{"s": "yes", "n": "9007199254740993", "f": "1.5", "b": "true"},
		}},
		Relations: map[int]replica.Relation{3: {}, 4: {}, 5: {Dying: true}},
		Bags: map[int]map[string]hook.Bag{
			3: {"web/0": bag("own", "1"), "web": bag("app", "web"), "pg": bag("app", "pg"), "pg/2": bag("host", "h"), "pg/7": bag("left", "yes")},
			4: {"web": bag("shared", "s")},
		},
	}}
	c.elect(leader, 7)
	logs := loggo.NewContext(loggo.TRACE)
	_ = logs.AddWriter("test", c)
	return New(Config{
		Unit: "web/0", Hook: h, Replica: c.replica, Controller: c, Promise: &Promise{}, Logger: logs.GetLogger("unit"),
		Progress: hook.Progress{Relations: map[int]hook.RelationProgress{
			3: {Relation: db, Members: map[string]int64{"pg/2": 1, "pg/10": 1}}, 4: {Relation: peers}, 5: {Relation: oldDB},
		}},
	}), c
}

// shell runs a script as c's hook, and returns its output. Standard error is
// included, and an exit code other than 0 ends it.
func shell(t *testing.T, c *Context, script string) string {
	t.Helper()
	dir := t.TempDir()
	binary, _ := os.Executable()
	for _, name := range hooktool.Names() {
		if strings.Contains(script, name) {
			_ = os.Symlink(binary, filepath.Join(dir, name))
		}
	}
	server, address, err := toolserver.Serve("id", c.Handle)
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), "/bin/sh", "-c", script)
	cmd.Dir = dir
	cmd.Env = []string{"PATH=" + dir + ":/usr/bin:/bin", hooktool.ContextEnv + "=id", hooktool.SocketEnv + "=" + address, "GORACE=atexit_sleep_ms=0"}
	out, err := cmd.CombinedOutput()
	if err := worker.Stop(server); err != nil {
		t.Error(err)
	}
	if err != nil {
		out = fmt.Appendf(out, "exit %d", cmd.ProcessState.ExitCode())
	}
	return strings.TrimSuffix(string(out), "\n")
}

type row struct{ script, want string }

func TestTools(t *testing.T) {
	const status = `SetStatus {"unit":"web/0",`
	for _, group := range []struct {
		name, leader string
		hook         hook.Hook
		rows         []row
	}{
		{"a follower in a relation hook", "web/1", changed, []row{
			{`config-get --format=json`, `{"b":true,"f":1.5,"n":9007199254740993,"s":"yes"}`},
			{`config-get -a`, "b: true\nf: 1.5\n\"n\": 9007199254740993\nnone: null\ns: \"yes\""},
			{`config-get s; config-get b; config-get n; config-get none; config-get nope --format json`, "yes\nTrue\n9007199254740993\nnull"},
			{`config-get s -o out --format yaml; echo file; cat out`, "file\n\"yes\""},
			{`config-get -a s`, "ERROR cannot use --all together with a key\nexit 2"},
			{`config-get --format xml`, "ERROR invalid value \"xml\" for option --format: use smart, json or yaml\nexit 2"},
			{`config-get --nope`, "ERROR unknown flag: --nope\nexit 2"},
			{`config-get -o no/such s`, "ERROR open no/such: no such file or directory\nexit 1"},
			{`unit-get --help | head -1`, "Usage: unit-get [options] private-address|public-address"},
			{`unit-get private-address; unit-get --format=json public-address`, "127.0.0.9\n\"127.0.0.9\""},
			{`unit-get x`, "ERROR unknown setting \"x\"; use private-address or public-address\nexit 2"},
			{`add-metric`, "ERROR the hook tool add-metric is not supported\nexit 1"},
			{`is-leader; is-leader --format=json`, "False\nfalse"},
			{`is-leader x`, "ERROR wrong number of arguments; use is-leader\nexit 2"},
			{`leader-get; leader-get token; leader-get - --format=json; leader-get x`, "token: t\nt\n{\"token\":\"t\"}"},
			{`leader-set a=1`, "ERROR cannot write leadership settings: this unit is not the leader\nexit 1"},
			{`juju-log a b; juju-log --log-level warning -- -x %s; juju-log -l odd c; juju-log --debug d`, "|INFO db:3: a b|WARNING db:3: -x %s|INFO db:3: c|DEBUG db:3: d"},
			{`status-set --application=False active ""`, `|` + status + `"status":"active","message":""}`},
			{`status-set blocked -- "-no db"`, `|` + status + `"status":"blocked","message":"-no db"}`},
			{`status-set error`, "ERROR invalid status \"error\"; use maintenance, blocked, waiting or active\nexit 2"},
			{`status-set --application=True active`, "ERROR cannot set the application's status: this unit is not the leader\nexit 1"},
			{`status-get; status-get --include-data --application=False --format=json`, "active\n" + `{"message":"u","status":"active","status-data":{}}`},
			{`status-get --application`, "ERROR cannot read the application's status: this unit is not the leader\nexit 1"},
			{`relation-ids; relation-ids ring --format=json; relation-ids x --format=json; relation-ids x`, "db:3\n[\"ring:4\"]\n[]"},
			{`relation-list; relation-list -r 4 --format=json; relation-list --app -r x:3 --format=json`, "pg/2\npg/10\n[]\n\"pg\""},
			{`relation-list -r 9`, "ERROR invalid value \"9\" for option -r: relation not found\nexit 2"},
			{`relation-list -r db`, "ERROR invalid value \"db\" for option -r: invalid relation id\nexit 2"},
			{`relation-get -r 3 - pg/2 --format=json; relation-get --format=json -r db:3 - pg/2`, "{\"host\":\"h\"}\n{\"host\":\"h\"}"},
			{`relation-get host; relation-get x --format=json; relation-get --app app; relation-get --app app pg/2`, "h\nnull\npg\npg"},
			{`relation-get left pg/7; relation-get from web/1; relation-get -r 4 --app shared web`, "yes\ncontroller\ns"},
			{`relation-get -r 5 --app --format=json; relation-get -r 4 egress-subnets web/0`, "{}\n127.0.0.9/32"},
			{`relation-get --app - web`, "ERROR permission denied: only the leader can read its application's bag\nexit 1"},
			{`relation-get - other/0`, "ERROR permission denied: \"other/0\" is not in relation db:3\nexit 1"},
			{`relation-set --app a=1`, "ERROR cannot write relation settings: this unit is not the leader\nexit 1"},
			{`relation-set a`, "ERROR expected \"key=value\", got \"a\"\nexit 2"},
			{`relation-set a=$(printf '\377')`, "ERROR the value of \"a\" is not UTF-8 text; encode it, with base64 for example\nexit 2"},
			{`relation-set a=b=c own= --format=json; relation-get - web/0`, "a: b=c|3 0 map[a:b=c own:]"},
			{`printf 'a: 010\nb: no\nown: null\n' | relation-set -r 3 --file - b=arg`, "|3 0 map[a:010 b:arg own:]"},
			{`printf %s '{"a": "\ud83d\ude00"}' | relation-set -r db:3 --file -`, "|3 0 map[a:😀]"},
			{`echo 'a: 1' > f; relation-set --file f; relation-set --file - </dev/null`, "|3 0 map[a:1]"},
			{`echo '"": 1' | relation-set --file -`, "ERROR cannot read settings from \"-\": a key is empty; give each a name\nexit 1"},
			{`relation-set --file nope`, "ERROR open nope: no such file or directory\nexit 1"},
			{`relation-get | relation-set -r 4 --file -`, "|4 0 map[host:h]"},
			{`(printf 'a: '; head -c 1048576 /dev/zero | tr '\0' x) | relation-set --file -`, "ERROR the settings would hold 1048581 bytes, past the limit of 1 MiB; store less\nexit 1"},
		}},
		{"the leader outside a relation hook", "web/0", hook.Hook{Kind: hook.Start}, []row{
			{`is-leader; is-leader --format=json`, "True\ntrue"},
			{`leader-set a=1 token=; leader-get`, `a: "1"|SetLeaderSettings {"unit":"web/0","term":7,"changes":{"a":"1","token":""}}`},
			{`status-set --application=True active ""`, `|` + status + `"term":7,"status":"active","message":""}`},
			{`status-set --application=True active -- ""`, `|` + status + `"term":7,"status":"active","message":""}`},
			{`status-get --include-data --application=True --format=json`,
				`{"application-status":{"message":"a","status":"blocked","status-data":{},"units":{"web/0":{"message":"u","status":"active","status-data":{}}}}}`},
			{`relation-set -r 3 --app a=1; relation-set -r 3 b=2; relation-get -r 3 --app - web`, "a: \"1\"\napp: web|3 7 map[a:1]|3 0 map[b:2]"},
			{`relation-get -r 3 app`, "pg"},
			{`relation-get`, "ERROR no relation id specified; use -r outside a relation hook\nexit 2"},
			{`relation-ids`, "ERROR no endpoint specified; name one outside a relation hook\nexit 2"},
		}},
		{"joined", "", hook.Hook{Kind: hook.RelationJoined, Relation: db, RemoteUnit: "pg/3"}, []row{{`relation-list`, "pg/2\npg/3\npg/10"}}},
		{"departed", "", hook.Hook{Kind: hook.RelationDeparted, Relation: db, RemoteUnit: "pg/2"}, []row{{`relation-list; relation-get host`, "pg/10\nh"}}},
		{"broken", "", hook.Hook{Kind: hook.RelationBroken, Relation: db}, []row{{`relation-ids; relation-list -r 3; relation-list -r 3 --app`, "pg"}}},
	} {
		for _, tc := range group.rows {
			// What reached the controller, and then what was buffered, follows the output.
			c, controller := newContext(group.hook, group.leader)
			got := append([]string{shell(t, c, tc.script)}, controller.calls...)
			for _, w := range c.Writes() {
				got = append(got, fmt.Sprint(w.Relation, w.Term, w.Changes))
			}
			if diff := cmp.Diff(tc.want, strings.Join(got, "|")); diff != "" {
				t.Errorf("%s: %s (-want +got):\n%s", group.name, tc.script, diff)
			}
		}
	}
}
