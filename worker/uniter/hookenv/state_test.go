package hookenv

import (
	"context"
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/reeve-project/reeve/internal/hook"
	"github.com/reeve-project/reeve/internal/modelconfig"
	"github.com/reeve-project/reeve/internal/network"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/rpc"
)

// tally notes the name of every call, and has set answers to some.
type tally struct {
	Controller
	answers map[string]any
	called  []string
}

func (c *tally) Call(ctx context.Context, req rpc.Request) (json.RawMessage, error) {
	c.called = append(c.called, req.Method)
	if answer, ok := c.answers[req.Method]; ok {
		return json.Marshal(answer)
	}
	return c.Controller.Call(ctx, req)
}

func tallied(leader string) (*Context, *tally) {
	c, _ := newContext(changed, leader)
	goal := params.Goal{Status: "active", Since: time.Date(2026, 1, 2, 4, 4, 5, 6, time.FixedZone("", 3600))}
	calls := &tally{Controller: c.Controller, answers: map[string]any{
		params.GetUnitState.Name: hook.State{"old": "1", "kept": "2"},
		params.GetGoalState.Name: params.GoalState{Units: map[string]params.Goal{"web/0": goal}, Relations: map[string]map[string]params.Goal{"db": {"pg": goal}}},
		params.GetCloudSpec.Name: params.CloudSpec{
			Type: "maas", Name: "rack", Credential: &params.CloudSpecCredential{AuthType: "oauth1", Attributes: map[string]string{"maas-oauth": "a:b:c"}},
		},
	}}
	c.Controller, c.ModelUUID = calls, "id"
	return c, calls
}

func TestStateIsFetchedOnceAndItsChangesBuffered(t *testing.T) {
	const large = `x=$(head -c 65536 /dev/zero | tr '\0' x); `
	for _, tc := range []struct{ script, want, changes string }{
		{`state-get; state-get old; state-get no; state-get no --format=json`, "kept: \"2\"\nold: \"1\"\n1\n\"\"", `null`},
		{`state-get --strict no`, "ERROR \"no\" not found\nexit 1", `null`},
		{`state-set a=b=c empty= kept=2; state-delete old; state-delete no; state-get - --format=json; state-get --strict empty`,
			`{"a":"b=c","empty":"","kept":"2"}`, `{"a":"b=c","empty":"","old":null}`},
		{`printf '"#k/[x]": |\n  {a: 1}\nb: file\n' | state-set --file - b=arg`, ``, `{"#k/[x]":"{a: 1}\n","b":"arg"}`},
		{`state-set a=1 old=3; state-delete a; state-set old=1`, ``, `null`},
		{large + `state-set a=1 b=${x}x`, "ERROR the value of \"b\" has 65537 bytes, past the limit of 64 KiB; store less\nexit 1", `null`},
		{`state-set $(printf %0257d 0)=1`, `ERROR the key "` + strings.Repeat("0", 40) + "\" has 257 bytes, past the limit of 256; shorten it\nexit 1", `null`},
		{large + `for i in $(seq 32); do echo "k$i: $x"; done | state-set --file -`,
			"ERROR the unit's state would hold 2097248 bytes, past the limit of 2 MiB; store less\nexit 1", `null`},
	} {
		c, calls := tallied("web/1")
		got := shell(t, c, tc.script)
		changes, _ := json.Marshal(c.Effects().State)
		if diff := cmp.Diff([]string{tc.want, tc.changes, "GetUnitState"}, append([]string{got, string(changes)}, calls.called...)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", tc.script, diff)
		}
	}
}

func TestToolsThatReachPastTheUnit(t *testing.T) {
	const goal = `{"since":"2026-01-02 03:04:05Z","status":"active"}`
	for _, tc := range []row{
		{`goal-state --format=json`, `{"relations":{"db":{"pg":` + goal + `}},"units":{"web/0":` + goal + `}}`},
		{`goal-state | tail -4`, "units:\n  web/0:\n    since: 2026-01-02 03:04:05Z\n    status: active"},
		{`credential-get --format=json`, `{"type":"maas","name":"rack","credential":{"auth-type":"oauth1","attrs":{"maas-oauth":"a:b:c"}}}`},
		{`credential-get`, "type: maas\nname: rack\ncredential:\n  auth-type: oauth1\n  attrs:\n    maas-oauth: a:b:c"},
		{`relation-model-get; relation-model-get -r ring:4 --format=json`, "uuid: id\n" + `{"uuid":"id"}`},
		{`relation-model-get -r 9`, "ERROR invalid value \"9\" for option -r: relation not found\nexit 2"},
		{`application-version-set`, "ERROR wrong number of arguments; use application-version-set version\nexit 2"},
		{`juju-reboot 2>&1 | cut -d, -f1`, "ERROR cannot reboot: this agent was started by hand"},
		{`network-get db --egress-subnets; relation-get -r 4 egress-subnets web/0`, "10.0.0.0/8\n::/0\n10.0.0.0/8,::/0"},
		{`relation-get - pg/99`, "ERROR unit pg/99 has no settings in relation 3\nexit 1"},
		{`relation-get - pg/8`, "ERROR unit pg/8 has no settings in relation 3\nexit 1"},
	} {
		c, _ := tallied("web/1")
		app := c.Replica.Applications["web"]
		app.Bindings = network.Bindings{"db": network.DefaultSpace}
		c.Replica.Applications["web"] = app
		c.Replica.Machine.ModelConfig = modelconfig.Config{"egress-subnets": "10.1.0.0/8, ::/0"}
		c.Replica.Bags[3]["pg/8"] = hook.Bag{Container: "web/1", Settings: hook.Settings{"for": "another"}}
		if diff := cmp.Diff(tc.want, shell(t, c, tc.script)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", tc.script, diff)
		}
	}
}

func TestATaskCannotReboot(t *testing.T) {
	c, _ := tallied("web/1")
	c.Task, c.Reboot = &Task{}, func(bool) { t.Error("it asked for a reboot") }
	if got := shell(t, c, "juju-reboot --now"); !strings.Contains(got, "not supported when running an action") {
		t.Errorf("got %q", got)
	}
}

func TestReadingConfigAndRelationDataMakesNoCall(t *testing.T) {
	const reads = `set -e; config-get; config-get s; leader-get; unit-get private-address; relation-ids db; relation-list; relation-model-get
		relation-get; relation-get - pg/7; relation-get --app; relation-get - web/0; relation-get -r 4 --app - web; relation-get -r 4 - web/0
		relation-get - pg/99 || true; `
	for _, tc := range []struct{ name, leader, script, want, calls string }{
		{"a follower", "web/1", `relation-get --app app web || echo refused`, "refused", ""},
		{"the leader", "web/0", `relation-get --app app web`, "web", ""},
		{"but a fellow unit's bag is fetched, once", "web/1", `relation-get - web/1; relation-get from web/1`, "controller", "ReadBag"},
	} {
		c, calls := tallied(tc.leader)
		if out := shell(t, c, reads+tc.script); !strings.HasSuffix(out, "\n"+tc.want) || strings.Join(calls.called, " ") != tc.calls {
			t.Errorf("%s: called %q, and printed:\n%s", tc.name, calls.called, out)
		}
	}
}
