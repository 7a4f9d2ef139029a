package chaos

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reeve-project/reeve/internal/api"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/rpc"
	"github.com/reeve-project/reeve/test/chaos/history"
	"github.com/reeve-project/reeve/test/harness"
	"github.com/reeve-project/reeve/worker/leadership"
)

func (c *cluster) awaitSuccessor(old *host) {
	c.T.Helper()
	c.Eventually("another controller is active", func() bool {
		active, _, _ := c.roles()
		return active != nil && active != old
	})
}

// dialOnly has the client forget the other controllers, until it next logs in.
func (c *cluster) dialOnly(h *host) {
	path := c.Path("client", "controllers.yaml")
	text := c.Read(path)
	for _, other := range c.controllers {
		text = strings.ReplaceAll(text, other.address+":", h.address+":")
	}
	c.Check(os.WriteFile(path, []byte(text), 0o600))
}

// attach logs in to model "m" on one controller, and never on another.
func (c *cluster) attach(h *host) *api.Conn {
	var shown struct {
		C struct {
			Details struct {
				Endpoints []string `json:"api-endpoints"`
				CACert    string   `json:"ca-cert"`
			}
			Models  map[string]struct{ UUID string }
			Account struct{ Password string }
		}
	}
	c.Decode(&shown, "show-controller", "--show-password")
	conn, err := api.Dial(c.T.Context(), api.Info{
		Addresses: slices.DeleteFunc(shown.C.Details.Endpoints, func(a string) bool { return !strings.HasPrefix(a, h.address+":") }),
		CACert:    shown.C.Details.CACert, ModelUUID: shown.C.Models["m"].UUID, Tag: "user-admin", Password: shown.C.Account.Password, Direct: true,
	}, nil)
	c.Check(err)
	c.T.Cleanup(conn.Close)
	return conn
}

func TestAControllerThatHasLostTheLeaseStoresPromisesAndDestroysNothing(t *testing.T) {
	needChaos(t)
	t.Parallel()
	c := newCluster(t, shipped)
	c.deployRegister()
	// A controller that went by its old records would take a new machine for a stray.
	c.Run("model-config", "provisioner-harvest-mode=all")
	c.Run("wait")
	leader, _ := c.leader()
	register := c.deployed("m", "register", 3)

	strikes := []func(*host) func(){func(h *host) func() { return c.freeze(h, daemonProcess) }}
	if isolated {
		// Its agents and its clients can still reach it.
		strikes = append(strikes, func(h *host) func() { return c.cut(between(h, c.controllers...)...) })
	}
	for i, strike := range strikes {
		old, _, _ := c.roles()
		conn := c.attach(old)
		end := strike(old)
		c.awaitSuccessor(old)
		late := make(chan error)
		go func() {
			_, err := rpc.Call(context.Background(), conn, params.SetConfigs, params.SetConfigsArgs{
				Args: []params.SetConfig{{Application: "register", Config: map[string]string{"text": "late"}}},
			})
			late <- err
		}()
		c.change(register.thing("config"), fmt.Sprint("new", i), "", "config", "register", fmt.Sprint("text=new", i))
		c.insist("", "add-machine")
		c.Eventually("the new machine has an instance", func() bool { return len(c.instances()) == 7+i })
		c.awaitLeaderWrite()
		end()
		if err := <-late; !api.IsOutage(err) {
			t.Errorf("a change that was sent to the old controller: got %v, want no answer", err)
		}
		c.awaitControllers()
	}
	c.object(c.judge())
	now, _ := c.leader()
	harness.Equal(t, "the leader", now, leader)
}

func TestNoLeaderChangesWhenAControllerSilentlyDropsAllTraffic(t *testing.T) {
	needPartitions(t)
	t.Parallel()
	c := newCluster(t, shipped)
	c.deployRegister()
	c.deployed("m", "register", 3)
	active, _, _ := c.roles()
	heal := c.cut(around(active)...)
	c.awaitSuccessor(active)
	// Only now could the successor depose a leader that it had not heard from.
	pause(t.Context(), leadership.PromiseLength+5*time.Second)
	c.awaitLeaderWrite()
	heal()
	c.object(c.judge())
	elections := slices.DeleteFunc(c.runs(), func(r *history.Run) bool { return r.Hook != "leader-elected" })
	harness.Equal(t, "elections", len(elections), 1)
}

func TestThePrimaryStepsDownDuringAddModel(t *testing.T) {
	needChaos(t)
	t.Parallel()
	c := newCluster(t, shipped)
	const rounds, each = 4, 5
	var primary *host
	for round := range rounds {
		c.Eventually("there is a primary again, and two to follow it", func() bool {
			var sound []*host
			if _, primary, sound = c.roles(); primary == nil {
				return false
			}
			// The roles may be from before the step down. And the same member may be elected again.
			view, _ := primary.db.View(t.Context())
			return view.Primary && len(sound) == 3
		})
		var waits []func() harness.Result
		for i := range each {
			_, wait := c.Start("add-model", fmt.Sprint("m", round*each+i), "--no-switch")
			waits = append(waits, wait)
		}
		// The first has just been answered, and the others are on their way.
		for i, wait := range waits {
			if r := wait(); r.Code != 0 {
				t.Errorf("add-model: %s", r.Stderr)
			}
			if i == 0 {
				c.Check(c.stepDown(primary))
			}
		}
	}
	var listed struct{ Models []any }
	c.Decode(&listed, "models")
	harness.Equal(t, "models", len(listed.Models), 2+rounds*each)
}
