package chaos

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/reeve-project/reeve/test/chaos/history"
)

var (
	seeds  = flag.String("seeds", "1,2,3", "the campaign's seeds, with commas between")
	faults = flag.Int("faults", 170, "how many faults each seed has")
)

func TestCampaign(t *testing.T) {
	needChaos(t)
	for text := range strings.SplitSeq(*seeds, ",") {
		seed, err := strconv.ParseUint(text, 10, 64)
		if err != nil {
			t.Fatalf("a seed is a whole number, and %q is not", text)
		}
		t.Run("seed="+text, func(t *testing.T) {
			t.Parallel()
			campaign(t, seed)
		})
	}
}

func campaign(t *testing.T, seed uint64) {
	c := newCluster(t, shipped)
	c.deployRegister()
	n := newNemesis(c, seed)
	defer func() {
		if t.Failed() {
			t.Logf("To try again: make chaos SEED=%d. The faults were:\n%s", seed, strings.Join(n.struck, "\n"))
		}
	}()

	ctx, stop := context.WithCancel(t.Context())
	var operators sync.WaitGroup
	register := c.deployed("m", "register", 3)
	for i, tend := range []func(operator){operator.tendApplications, operator.tendModels, func(o operator) { o.tendRegister(register) }} {
		operators.Go(func() { tend(operator{c, rand.New(rand.NewPCG(seed, uint64(i+1))), ctx}) })
	}
	began := time.Now()
	n.run(*faults)
	stop()
	ended := time.Now()
	operators.Wait()

	c.object(c.judge())
	t.Logf("%d faults in %v, and settled %v later: %s", len(n.struck), ended.Sub(began).Round(time.Second), time.Since(ended).Round(time.Second), c.summary())
	for _, name := range slices.Sorted(maps.Keys(n.counts)) {
		t.Logf("%4d %s", n.counts[name], name)
	}
}

func (c *cluster) object(objections []string) {
	c.T.Helper()
	for _, objection := range objections {
		c.T.Error(objection)
	}
}

// judge waits for all to settle, looks at everything, and applies every check.
func (c *cluster) judge() []string {
	c.awaitControllers()
	var listed struct {
		Models []struct {
			Name string `json:"short-name"`
		}
	}
	c.Decode(&listed, "models")
	machines, left := map[string]string{}, map[string]history.Knowledge{}
	looked := len(c.events)
	c.set("model controller", "there")
	c.set("model m", "there")
	for _, model := range listed.Models {
		c.saw("model "+model.Name, "there")
		c.awaitSettled(model.Name)
		st, _ := c.status(model.Name)
		for id, m := range st.Machines {
			machines[model.Name+":"+id] = m.InstanceID
		}
		c.lookAtApplications(model.Name, st, left)
	}
	c.sawNothingElse(looked)

	// A start that was abandoned may land late, and goes at the next survey of the cloud.
	for began := time.Now(); history.Instances(machines, c.instances()) != nil && time.Since(began) < c.Patience; {
		pause(c.T.Context(), c.Poll)
	}
	c.awaitLeaderWrite()
	runs := c.runs()
	told, hooks := history.Hooks(runs)
	return slices.Concat(history.Changes(c.events), history.LeaderWrites(runs), history.Promises(runs), hooks,
		history.Settled(told, left), history.Instances(machines, c.instances()))
}

// awaitSettled outlasts a hook that failed as its agent was killed, which is retried unasked.
func (c *cluster) awaitSettled(model string) {
	for began := time.Now(); ; pause(c.T.Context(), time.Second) {
		r := c.Try("wait", "-m", model, "--timeout", "1m")
		if c.note("wait -m %s: %q", model, r.Stderr); r.Code == 0 {
			return
		} else if time.Since(began) > c.Patience {
			c.T.Fatalf("model %s has not settled: %s%s", model, r.Stderr, c.Try("why", "-m", model).Stdout)
		}
	}
}

// awaitLeaderWrite waits until a leader has read, and so vouched for, every earlier write.
func (c *cluster) awaitLeaderWrite() {
	since := c.uptime()
	c.Eventually("a leader writes", func() bool {
		return slices.ContainsFunc(c.runs(), func(r *history.Run) bool { return r.Notes["ask"].At > since && r.Notes["wrote"].At > 0 })
	})
}

// lookAtApplications also adds to left what each unit should know.
func (c *cluster) lookAtApplications(model string, st status, left map[string]history.Knowledge) {
	for name, app := range st.Applications {
		a := application{model: model, name: name}
		c.saw(a.thing("units"), list(slices.Collect(maps.Keys(app.Units))))
		var providers, related []string
		for endpoint, relations := range app.Relations {
			for _, r := range relations {
				related = slices.AppendSeq(related, maps.Keys(st.Applications[r.Application].Units))
				if endpoint == "in" {
					providers = append(providers, r.Application)
				}
			}
		}
		c.saw(a.thing("relations"), list(providers))
		config := c.lookAtConfig(model, name)
		for unit := range app.Units {
			others := slices.DeleteFunc(slices.Clone(related), func(other string) bool { return other == unit })
			left[model+":"+unit] = history.Knowledge{Config: config, Related: others}
		}
	}
}

// sawNothingElse records the absence of each thing that the events from an index on do not mention.
func (c *cluster) sawNothingElse(from int) {
	for _, e := range c.events[:from] {
		if e.Verb == history.Set && !slices.ContainsFunc(c.events[from:], func(later history.Event) bool { return later.Thing == e.Thing }) {
			c.saw(e.Thing, "")
		}
	}
}

// summary says how much the checks had to go on.
func (c *cluster) summary() string {
	diary, runs := c.diary.String(), c.runs()
	var writes, handovers int
	var leader string
	instances := map[string]bool{}
	for _, r := range runs {
		instances[r.Instance] = true
		if _, ok := r.Notes["wrote"]; ok {
			if writes++; leader != "" && leader != r.Unit {
				handovers++
			}
			leader = r.Unit
		}
	}
	var term int64
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, view := range c.views {
		term = max(term, view.Term)
	}
	return fmt.Sprintf("%d commands (%d succeeded), %d hooks on %d instances, %d leader writes, %d changes of leader, %d terms of the controller lease",
		strings.Count(diary, " < "), strings.Count(diary, ": exit 0"), len(runs), len(instances), writes, handovers, term)
}
