package hookenv

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"io"
	"net"
	"reflect"
	"strings"
	"testing"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/hooktool/toolserver"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/rpc"
	"github.com/reeve-project/reeve/worker"
)

// agreeable answers with an empty result where the test's controller has none.
type agreeable struct{ *controller }

func (a agreeable) Call(ctx context.Context, req rpc.Request) (json.RawMessage, error) {
	if req.Method == params.FindResource.Name {
		return nil, errors.NotFound // Or the agent would write a file.
	}
	if reply, err := a.controller.Call(ctx, req); reply != nil || err != nil {
		return reply, err
	}
	return json.RawMessage("{}"), nil
}

// callTool plays a tool's process, for which every file holds input and none is
// written. It returns the exit code, then standard error.
func callTool(t *testing.T, address string, words []string, input string) []byte {
	conn, err := net.Dial("unix", address)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	for kind, payload := byte('A'), "id\x00"+strings.Join(words, "\x00"); ; kind, payload = 'D', input {
		_, _ = conn.Write(append(binary.BigEndian.AppendUint32([]byte{kind}, uint32(len(payload))), payload...)) // The read will fail too.
		var head [5]byte
		if _, err := io.ReadFull(conn, head[:]); err != nil {
			t.Fatalf("%q got no answer: %v", words, err)
		}
		reply := make([]byte, binary.BigEndian.Uint32(head[1:]))
		if _, err := io.ReadFull(conn, reply); err != nil {
			t.Fatal(err)
		}
		if head[0] == 'X' {
			return reply
		}
	}
}

// Whatever its arguments, a tool answers, and one that fails buffers nothing. Each line of
// script is a call.
func FuzzTools(f *testing.F) {
	for _, script := range []string{
		"relation-set -r db:3 --app --file - a=1\nrelation-get -r 3 - web/0 --format json\nrelation-list --app\nrelation-ids db\nrelation-model-get -r 3",
		"open-port 80-90/tcp --endpoints db\nclose-port 85\nopened-ports --endpoints\nopen-port icmp\nnetwork-get db --bind-address -r 3\nunit-get private-address",
		"secret-add key=a b64#base64=YQ== cert#file=f --label l --rotate daily --expire 1h\nsecret-get --label l none\nsecret-get --label l --peek key\nsecret-info-get --label l\nsecret-ids",
		"secret-set secret:9m4e2mr0ui3e8a215n4g --file f\nsecret-grant 9m4e2mr0ui3e8a215n4g -r 3 --unit pg/2\nsecret-revoke x --app pg\nsecret-remove x --revision 1",
		"state-set a=1 --file -\nstate-get a --strict\nstate-delete a\nstorage-add data=2\nstorage-get -s data/0 location\nstorage-list\ngoal-state",
		"action-set a.b=1 a=2\naction-get a.b\naction-log x\naction-fail\njuju-reboot --now\ncredential-get\napplication-version-set 1\nresource-get x",
		"config-get -a --format yaml\nstatus-set --application blocked m\nstatus-get --include-data\nleader-set a=\nleader-get a\nis-leader -h\njuju-log -l x y",
	} {
		f.Add(script, "key: 1", true, true)
		f.Add(script, `{"a": [`, false, false)
	}
	f.Fuzz(func(t *testing.T, script, input string, leads, inTask bool) {
		c, controller := newContext(changed, map[bool]string{true: "web/0", false: "web/1"}[leads])
		if c.Controller = (agreeable{controller}); inTask {
			c.Task = &Task{Params: json.RawMessage(`{"a": {"b": 1}}`)}
		} else {
			c.Reboot = func(bool) {}
		}
		// A tool that would wait for the model, or for a reboot, gives up at once.
		over, cancel := context.WithCancel(t.Context())
		cancel()
		server, address, err := toolserver.Serve("id", func(_ context.Context, call toolserver.Call) error { return c.Handle(over, call) })
		if err != nil {
			t.Fatal(err)
		}
		buffered := func() (all any) {
			data, err := json.Marshal(c.Effects())
			if err != nil || json.Unmarshal(data, &all) != nil {
				t.Fatalf("the hook's effects cannot be sent: %v", err)
			}
			return all
		}
		for line := range strings.SplitSeq(script, "\n") {
			before := buffered()
			exit := callTool(t, address, strings.Split(line, " "), input)
			// A secret that lacks the key has still been read, and reading is what tracks it.
			failed := exit[0] != 0 && !strings.HasPrefix(string(exit[1:]), "ERROR the secret has no key")
			if after := buffered(); failed && !reflect.DeepEqual(before, after) {
				t.Errorf("%q failed with %q, but changed %v to %v", line, exit[1:], before, after)
			}
		}
		if err := worker.Stop(server); err != nil {
			t.Error(err)
		}
	})
}
