package e2e

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/reeve-project/reeve/internal/charmstore/storetest"
	"github.com/reeve-project/reeve/test/harness"
)

func TestCharmStore(t *testing.T) {
	s := newSite(t, shipped)
	harness.Contains(t, s.Run("model-config", "charmhub-url"), "http://127.0.0.1:1")

	folder := &storetest.Store{Dir: s.Path("store")}
	s.Check(folder.AddCharm(s.release("a", "status-set active"), "", 1))
	s.Check(folder.AddResource("probe", "data", "one", "", 1))
	serve := s.Command("charm-store", "serve", folder.Dir, "--address", "127.0.0.1:0")
	out, err := os.Create(s.Path("url"))
	s.Check(err)
	defer out.Close()
	serve.Stdout = out
	s.Check(serve.Start())
	s.Eventually("the store gives its URL", func() bool { return strings.HasSuffix(s.Read(out.Name()), "\n") })
	s.Run("model-config", "charmhub-url="+strings.TrimSpace(s.Read(out.Name())))
	harness.Contains(t, s.Run("info", "probe"), "latest/stable")

	s.on("app", "config-changed", `note has $(ls -d is-*) $(cat "$(resource-get data)")`)
	s.Refused("use --force", "deploy", "probe", "app")
	s.Run("deploy", "ch:probe", "app", "--force")
	s.Run("wait")
	harness.Equal(t, "the first release", s.count("app/0", "has is-a one"), 1)
	harness.Contains(t, s.Try("refresh", "app").Stderr, "already up to date")

	s.Check(folder.AddCharm(s.release("b", "status-set active"), "edge", 2))
	s.Check(folder.AddResource("probe", "data", "two", "edge", 2))
	s.Run("model-config", "allow-store-charms=true")
	s.Run("refresh", "app", "--channel", "edge", "--rolling")
	s.Run("wait")
	harness.Equal(t, "the second release", s.count("app/0", "has is-b two"), 1)
	harness.Contains(t, s.Run("status", "--format", "json"), `"charm-origin":"charmhub"`, `"charm-rev":2`, `"charm-channel":"latest/edge"`)
	harness.Contains(t, s.Run("resources", "app"), "store, revision 2")
	harness.Equal(t, "an older resource", s.during("app/0", "attach-resource", "app", "data=1"), []string{"upgrade-charm", "config-changed", "has is-b one"})

	s.Run("refresh", "app", "--path", s.release("c", ""))
	s.Refused("runs a local charm", "refresh", "app")
	s.Run("refresh", "app", "--switch", "probe")
	s.Check(serve.Process.Signal(syscall.SIGINT))
	s.Check(serve.Wait())
	s.Refused("cannot reach the charm store", "refresh", "app")
	s.Run("add-unit", "app", "--to", "0")
	s.Run("wait")
	harness.Equal(t, "a unit added with the store down", s.count("app/1", "has is-a one"), 1)
}
