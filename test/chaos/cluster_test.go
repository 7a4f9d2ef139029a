package chaos

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/reeve-project/reeve/provider/local"
	"github.com/reeve-project/reeve/test/chaos/history"
	"github.com/reeve-project/reeve/test/dbprobe"
	"github.com/reeve-project/reeve/test/harness"
)

const witness = "./testdata/witness"

// cluster is three controllers with a model "m", and the record of what was done to them.
type cluster struct {
	*harness.Client
	cloud *local.Cloud
	// machines are the three in "m" that have the application "register".
	controllers, machines []*host

	mu     sync.Mutex
	views  map[*host]dbprobe.View
	events []history.Event
	diary  strings.Builder
}

func newCluster(t *testing.T, binary string) *cluster {
	c := &cluster{Client: harness.New(t, binary), views: map[*host]dbprobe.View{}}
	c.cloud, c.Poll, c.Patience = local.New(c.Path("client"), binary), 250*time.Millisecond, 4*time.Minute
	t.Cleanup(c.keepLogs)
	c.Run("bootstrap", "local", "c")
	c.Run("enable-ha")
	c.Run("add-model", "m")
	c.Run("wait", "-m", "controller")
	c.controllers = c.hosts("controller")
	var watchers sync.WaitGroup
	t.Cleanup(watchers.Wait)
	for _, h := range c.controllers {
		var err error
		h.db, err = dbprobe.Open(filepath.Join(h.dir, "controller"))
		c.Check(err)
		watchers.Go(func() { c.watch(h) })
	}
	c.awaitControllers()
	return c
}

// hosts returns a model's, each rebooted under a group of its own.
func (c *cluster) hosts(model string) (hosts []*host) {
	machines := c.Status("-m", model).Machines
	for _, id := range slices.Sorted(maps.Keys(machines)) {
		m := machines[id]
		h := &host{name: model + ":" + id, dir: c.cloud.Dir(m.InstanceID), machine: id, address: m.Addresses[0]}
		if hosts = append(hosts, h); isolated {
			var err error
			h.group, err = newGroup()
			c.Check(err)
			c.powerOff(h)()
		}
	}
	return hosts
}

// deployRegister adds the application whose units ask every few seconds whether they
// lead, and whose leader then reads and writes a setting.
func (c *cluster) deployRegister() {
	c.Run("model-config", "update-status-hook-interval=3s")
	c.Run("add-machine", "-n", "3")
	c.Run("wait")
	c.machines = c.hosts("m")
	c.Run("deploy", witness, "register", "-n", "3", "--to", "0,1,2")
	c.Run("wait")
}

func (c *cluster) awaitControllers() {
	c.T.Helper()
	c.Eventually("all three controllers are healthy", func() bool {
		active, primary, sound := c.roles()
		return active != nil && primary != nil && len(sound) == 3 &&
			strings.Count(c.Try("show-controller", "--format", "json").Stdout, `"healthy"`) == 3
	})
}

// watch follows a controller's copy of the database until the test ends.
func (c *cluster) watch(h *host) {
	defer h.db.Close()
	for pause(c.T.Context(), 500*time.Millisecond) {
		ctx, cancel := context.WithTimeout(c.T.Context(), 2*time.Second)
		view, _ := h.db.View(ctx) // One that does not answer has no role.
		cancel()
		c.mu.Lock()
		c.views[h] = view
		c.mu.Unlock()
	}
}

// roles returns the controllers that last had the lease and the primary, either of
// which may be nil, and those whose copies of the database answer.
func (c *cluster) roles() (active, primary *host, sound []*host) {
	c.mu.Lock()
	defer c.mu.Unlock()
	var latest dbprobe.View
	for h, view := range c.views {
		if view.Primary || view.Secondary {
			sound = append(sound, h)
		}
		if view.Primary {
			primary = h
		}
		if view.Term > latest.Term {
			latest = view
		}
	}
	return hostOf(c.controllers, latest.Holder), primary, sound
}

func hostOf(hosts []*host, machine string) *host {
	if i := slices.IndexFunc(hosts, func(h *host) bool { return h.machine == machine }); i >= 0 {
		return hosts[i]
	}
	return nil
}

// instances lists the ids of those in the cloud.
func (c *cluster) instances() (ids []string) {
	entries, _ := os.ReadDir(c.Path("client", "local"))
	for _, entry := range entries {
		ids = append(ids, entry.Name())
	}
	return ids
}

// runs returns the hooks so far.
func (c *cluster) runs() []*history.Run {
	runs, err := history.Parse(c.Read(c.Path("trace")))
	if err != nil {
		c.T.Error(err)
	}
	return runs
}

// leader returns the unit that was last told that it leads, and its host.
func (c *cluster) leader() (string, *host) {
	for _, r := range slices.Backward(c.runs()) {
		if _, ok := r.Notes["leads"]; ok {
			i := slices.IndexFunc(c.machines, func(h *host) bool { return filepath.Base(h.dir) == r.Instance })
			return strings.TrimPrefix(r.Unit, "m:"), c.machines[i]
		}
	}
	return "", nil
}

// uptime reads the trace's clock.
func (c *cluster) uptime() time.Duration {
	seconds, _, _ := strings.Cut(c.Read("/proc/uptime"), " ")
	d, _ := time.ParseDuration(seconds + "s")
	return d
}

// note adds a line to the diary, with the time by the logs' clock and by the trace's.
func (c *cluster) note(format string, args ...any) {
	c.mu.Lock()
	defer c.mu.Unlock()
	fmt.Fprintf(&c.diary, "%s %.2f %s\n", time.Now().UTC().Format("15:04:05.000"), c.uptime().Seconds(), fmt.Sprintf(format, args...))
}

// keepLogs saves those of a test that has failed.
func (c *cluster) keepLogs() {
	if !c.T.Failed() {
		return
	}
	dir, err := os.MkdirTemp("", "reeve-chaos-")
	c.Check(err)
	files := map[string]string{"diary": c.diary.String(), "trace": c.Read(c.Path("trace"))}
	for _, id := range c.instances() {
		files[id+".log"] = c.Read(c.cloud.LogPath(id))
		files[id+".mongod.log"] = c.Read(filepath.Join(c.cloud.Dir(id), "controller/db/mongod.log"))
	}
	for _, h := range slices.Concat(c.controllers, c.machines) {
		files["hosts"] += fmt.Sprintln(h.name, filepath.Base(h.dir), h.address)
	}
	for name, text := range files {
		if text != "" {
			c.Check(os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
		}
	}
	c.T.Logf("The logs, the hooks' trace and a diary of faults and commands are in %s", dir)
}
