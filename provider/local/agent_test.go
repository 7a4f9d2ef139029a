package local

import (
	"strings"
	"syscall"
	"testing"
)

func TestAKeptInstanceGetsANewAgentAndItsWorkloadRunsOn(t *testing.T) {
	c := newCloud(t)
	id := start(t, c, uninstaller)
	tr := treeOf(t, c, id)
	workload := listed(t, c, id, "workload", 1)
	const second = "echo $$ >second; " + idle
	if err := c.InstallAgent(t.Context(), id, []byte(second)); err == nil || !c.HasAgent(id) {
		t.Fatalf("an agent was replaced: %v", err)
	}
	check(t, tr.daemon.Signal(syscall.SIGUSR2))
	waitFor(t, "the init to take note", func() bool { return strings.Contains(read(c.LogPath(id)), noDaemon) })

	check(t, c.InstallAgent(t.Context(), id, []byte(second)))
	wantAlive(t, tr.init, workload[0], listed(t, c, id, "second", 1)[0])
}
