package hookenv

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/reeve-project/reeve/internal/hook"
)

func TestActionTools(t *testing.T) {
	const big = "$(printf %0100000d 0)"
	for _, tc := range []struct{ script, output, results, failure, calls string }{
		{script: "action-get --format=json", output: `{"big":9007199254740993,"to":{"host":"h","on":true}}`},
		{script: "action-get big; action-get to.on; action-get to.host.x --format json; action-get to", output: "9007199254740993\nTrue\nnull\nhost: h\n\"on\": true"},
		{script: "action-set a=1 a.b=x=y c=; action-set a.d=2", results: `{"a":{"b":"x=y","d":"2"},"c":""}`},
		{script: "action-set a=1 B=2", output: "must start and end with lowercase alphanumeric, and contain only lowercase alphanumeric, hyphens and periods\nexit 2"},
		{script: "action-set stdout=x", output: "ERROR cannot set reserved action key \"stdout\"\nexit 2"},
		{script: "action-set a=1; action-set $(seq -f k%g=" + big + " 11)", output: "limit of 1 MiB; write them to a file, and set its path\nexit 1", results: `{"a":"1"}`},
		{script: "action-fail -- '-not so'; echo on", output: "on", failure: "-not so"},
		{script: "action-fail", failure: "the action failed, and gave no reason"},
		{script: "action-log a b; action-log -- -c", calls: `LogTask {"id":7,"number":0,"message":"a b"}|LogTask {"id":7,"number":1,"message":"-c"}`},
	} {
		c, controller := newContext(hook.Hook{}, "web/0")
		c.Task = &Task{ID: 7, Params: json.RawMessage(`{"big":9007199254740993,"to":{"host":"h","on":true}}`)}
		output := shell(t, c, tc.script)
		results, failure := c.Task.Results()
		var encoded []byte
		if results != nil {
			encoded, _ = json.Marshal(results)
		}
		if !strings.HasSuffix(output, tc.output) || tc.output == "" && output != "" || string(encoded) != tc.results || failure != tc.failure || strings.Join(controller.calls, "|") != tc.calls {
			t.Errorf("%s: printed %q, set %.100s, failed with %q and called %q", tc.script, output, encoded, failure, controller.calls)
		}
	}
}

func TestActionToolsAreRefusedInAHook(t *testing.T) {
	c, _ := newContext(changed, "web/0")
	for _, script := range []string{"action-get", "action-set a=1", "action-fail", "action-log a"} {
		if got := shell(t, c, script); got != "ERROR not running an action\nexit 1" {
			t.Errorf("%s: got %q", script, got)
		}
	}
}
