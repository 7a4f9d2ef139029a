package e2e

import (
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/reeve-project/reeve/test/harness"
)

// release is a probe charm with a resource and a file named after its version.
// Its dispatch runs extra after all else.
func (s *site) release(version, extra string) string {
	return s.writeCharm(map[string]string{
		"metadata.yaml": "name: probe\npeers: {ring-" + version + ": {interface: ring}}\nresources: {data: {filename: data.bin}}\n",
		"config.yaml":   probeConfig + "  only-" + version + ": {type: string}\n",
		"dispatch":      strings.Replace(probeDispatch, "SITE", s.Dir, 1) + extra + "\n",
		"is-" + version: "",
	})
}

func TestRefresh(t *testing.T) {
	s := newSite(t, shipped)
	refreshWithResources(s)
	refreshInBatches(s)
}

func refreshWithResources(s *site) {
	file := func(content string) string {
		s.Check(os.WriteFile(s.Path("data"), []byte(content), 0o600))
		return "data=" + s.Path("data")
	}
	const look = `note has $(ls -d is-* state) $(wc -c <"$(resource-get data)")`
	s.on("app", "install", "touch state")
	s.on("app", "config-changed", look)
	s.Run("deploy", s.release("a", `[ $JUJU_HOOK_NAME != install ]`), "app", "--resource", file(strings.Repeat("x", 1200_000)), "--config", "only-a=x")
	harness.Contains(s.T, s.Try("wait").Stderr, `hook failed: "install"`)

	harness.Contains(s.T, s.Try("refresh", "app", "--path", s.release("b", "")).Stderr, "dropped: only-a")
	s.Run("wait")
	harness.Equal(s.T, "after the rescue", s.count("app/0", "has is-b state 1200000"), 1)

	harness.Equal(s.T, "a new file", s.during("app/0", "attach-resource", "app", file("new")), []string{"upgrade-charm", "config-changed", "has is-b state 3"})
	harness.Equal(s.T, "the same file", len(s.during("app/0", "attach-resource", "app", file("new"))), 0)
	harness.Contains(s.T, s.Run("resources", "app/0", "--format", "json"), `"size":3`, `"path":"data.bin"`)
	s.Refused("it has data", "attach-resource", "app", "other="+s.Path("data"))
	s.Refused("not \"other\"", "refresh", "app", "--path", s.writeCharm(map[string]string{"metadata.yaml": "name: other"}))
}

func refreshInBatches(s *site) {
	s.on("db", "install", `resource-get data 2>&1 | while read line; do note "$line"; done`)
	s.on("db", "upgrade-charm", `note upgraded $(ls -d is-*) $(config-get text)`)
	s.Run("deploy", s.release("a", "status-set active"), "db", "-n", "3", "--to", "0,0,0")
	s.Run("wait")
	harness.Contains(s.T, strings.Join(s.trace("db/0"), "\n"), `resource "db/data" not found`)
	leader := s.Status().Leaders()["db"]
	order := append(slices.DeleteFunc([]string{"db/0", "db/1", "db/2"}, func(u string) bool { return u == leader }), leader)
	upgraded := func(to string) (units []string) {
		for line := range strings.Lines(s.Read(s.Path("trace"))) {
			if unit, ok := strings.CutSuffix(line, " upgraded "+to+"\n"); ok {
				units = append(units, unit)
			}
		}
		return units
	}

	s.Run("refresh", "db", "--rolling", "--config", "text=new", "--path", s.release("b", `[ $JUJU_HOOK_NAME != config-changed ]`))
	harness.Contains(s.T, s.Await("is paused", "status"), "rolling refresh at 1 of 3 units")
	harness.Contains(s.T, s.Try("why", "db").Stdout, "--resume", "--rollback")
	s.Run("refresh", "db", "--rollback")
	s.Run("wait", "db", "--status", "active")
	harness.Equal(s.T, "the bad charm's units", upgraded("is-b new"), order[:1])
	harness.Equal(s.T, "those rolled back", upgraded("is-a plain"), order[:1])

	s.on(order[1], "upgrade-charm", "gate second")
	s.Run("refresh", "db", "--rolling", "--path", s.release("c", `[ $JUJU_UNIT_NAME != `+order[0]+` ] || status-set blocked unsure`))
	harness.Contains(s.T, s.Try("wait").Stderr, order[0]+` was active, and is now blocked ("unsure")`)
	s.Run("refresh", "db", "--resume")
	s.awaitTrace(order[1], "at gate second")
	s.restartDaemon(s.home, syscall.SIGKILL)
	s.open("second")
	s.awaitController()
	s.Run("wait")
	harness.Equal(s.T, "the order", upgraded("is-c plain"), order)
}
