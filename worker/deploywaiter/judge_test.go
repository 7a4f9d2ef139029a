package deploywaiter

import (
	"strings"
	"testing"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/provider"
	"github.com/reeve-project/reeve/state"
)

func TestJudge(t *testing.T) {
	const timeout = 30 * time.Minute
	var (
		installing = provider.Instance{Phase: provider.Deploying, Message: "Installing OS"}
		rebooting  = provider.Instance{Phase: provider.Deploying, Message: "Rebooting"}
		failed     = provider.Instance{Phase: provider.Failed, Message: "no disk"}
		down       = errors.New("503")
	)
	for _, tc := range []struct {
		name    string
		machine state.Machine
		heard   provider.Instance
		unheard error
		after   time.Duration
		want    string
	}{
		{name: "the same message is no news", heard: installing, after: timeout - 1},
		{name: "another is", heard: rebooting, want: "news"},
		{name: "a failed poll ends nothing", heard: failed, unheard: down, after: timeout - 1},
		{name: "a node that has deployed is never late", after: 2 * timeout, want: "news"},
		{name: "a timeout names the node, its status and the setting", heard: rebooting, after: timeout,
			want: `news after 30m0s, node n (id) has not finished deploying; its last status was "Rebooting"; raise provisioning-timeout if the hardware needs longer`},
		{name: "the deadline holds while polls fail", unheard: down, after: timeout,
			want: `after 30m0s, node n (id) has not finished deploying; its last status was "Installing OS (no news since: 503)"; raise provisioning-timeout if the hardware needs longer`},
		{name: "it is said once", machine: state.Machine{GaveUp: true}, heard: installing, after: timeout},
		{name: "a failure frees the machine", machine: state.Machine{Placement: "zone=a", FailedOn: []string{"a"}}, heard: failed, want: "node n (id) did not deploy: no disk"},
		{name: "unless the node was named", machine: state.Machine{Placement: "n"}, heard: failed, want: "node n (id) did not deploy: no disk final"},
		{name: "or is the third", machine: state.Machine{FailedOn: []string{"a", "b"}}, heard: failed, want: "node n (id) did not deploy: no disk final"},
	} {
		m := tc.machine
		m.Began, m.Instance = time.Unix(0, 0), state.Instance{InstanceID: "id", InstanceName: "n", Progress: installing.Message}
		v := judge(m, tc.heard, tc.unheard, timeout, m.Began.Add(tc.after))
		got := v.failure + v.overdue
		if v.news != nil {
			got = "news " + got
		}
		if v.final {
			got += " final"
		}
		if got = strings.TrimSpace(got); got != tc.want {
			t.Errorf("%s: got %q", tc.name, got)
		}
	}
}
