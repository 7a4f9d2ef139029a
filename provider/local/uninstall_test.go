package local

import (
	"strings"
	"syscall"
	"testing"
)

// uninstaller starts a workload, and uninstalls itself on SIGUSR2.
const uninstaller = `trap 'rm -r "$2"; exit' USR2; sleep 600 & echo $! >workload; wait`

const noDaemon = "the instance runs on without a daemon"

func TestAnInstanceRunsOnOnceItsAgentHasUninstalled(t *testing.T) {
	for _, e := range endings() {
		t.Run("until "+e.name, func(t *testing.T) {
			c := newCloud(t)
			id := start(t, c, uninstaller)
			tr := treeOf(t, c, id)
			tr.litter = listed(t, c, id, "workload", 1)
			check(t, c.Mark(t.Context(), id, kept))
			check(t, tr.daemon.Signal(syscall.SIGUSR2))
			waitFor(t, "the init to take note", func() bool { return strings.Contains(read(c.LogPath(id)), "reeve-init: ") })

			wantAlive(t, tr.init, tr.monitor, tr.litter[0])
			wantNoDaemon(t, c, id)
			e.end(t, c, id, tr)
			wantEnded(t, tr.all()...)
		})
	}
}

func TestAnInstanceWhoseAgentHasUninstalledBootsWithNoDaemon(t *testing.T) {
	c := newCloud(t)
	// It uninstalls on its way down, so only the next boot can notice.
	id := start(t, c, strings.Replace(uninstaller, "USR2", "TERM", 1))
	tr := treeOf(t, c, id)
	listed(t, c, id, "workload", 1)
	check(t, tr.init.Signal(syscall.SIGTERM))
	tr.awaitEnd(t)

	boot(t, c, id)
	waitFor(t, "the log to say so", func() bool { return strings.Contains(read(c.LogPath(id)), noDaemon) })
	wantNoDaemon(t, c, id)
	if started, err := c.Boot(t.Context(), id); started || err != nil {
		t.Errorf("a second Boot = %v, %v", started, err)
	}
}

func wantNoDaemon(t *testing.T, c *Cloud, id string) {
	t.Helper()
	log := read(c.LogPath(id))
	if !c.Running(id) || read(c.Dir(id), "daemon.pid") != "" || strings.Contains(log, "restarting") || strings.Count(log, noDaemon) != 1 {
		t.Errorf("running %v, daemon %q, log: %s", c.Running(id), read(c.Dir(id), "daemon.pid"), log)
	}
}
