package chaos

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reeve-project/reeve/test/chaos/history"
	"github.com/reeve-project/reeve/test/harness"
)

// An edit replaces some of a source file, for one build.
type edit struct{ file, old, new string }

var (
	// A controller can be paused for any time between its look at the lease and its
	// commit, but no fault can be aimed that well. One that never sees its lease run
	// out is the same to the database, every time.
	blindToTheLease = edit{"state/lease.go", "if time.Now().Before(*l.expires.Load()) {", "if true {"}
	noFence         = edit{"state/store.go", `"_id": s.prefix, "epoch": s.epoch, "rev": s.rev}`, `"_id": s.prefix}`}
)

// This runs with the ordinary tests, so that the one below does not go stale unseen.
func TestTheEditsStillApply(t *testing.T) {
	for _, e := range []edit{blindToTheLease, noFence} {
		if source, err := os.ReadFile(filepath.Join("../..", e.file)); strings.Count(string(source), e.old) != 1 {
			t.Errorf("%s no longer has %s once (%v); bring this test up to date", e.file, e.old, err)
		}
	}
}

func TestTheChecksFailWithoutTheFenceAndPassWithIt(t *testing.T) {
	needChaos(t)
	t.Parallel()
	t.Run("with", func(t *testing.T) {
		harness.Equal(t, "objections", lateCommit(t, blindToTheLease), nil)
	})
	t.Run("without", func(t *testing.T) {
		objections := strings.Join(lateCommit(t, blindToTheLease, noFence), "\n")
		t.Log(objections)
		harness.Contains(t, objections, `"late" was acknowledged, and then "first" was seen`)
	})
}

// lateCommit has a controller that has been replaced make a change, and returns what the
// campaign's check makes of that.
func lateCommit(t *testing.T, edits ...edit) []string {
	c := newCluster(t, buildWith(t, edits))
	c.Run("deploy", witness, "app")
	c.set("config of m:app", "first")
	// Both must be idle. If their writes collided, the successor would load the model anew.
	c.Run("wait")
	old, _, _ := c.roles()
	thaw := c.freeze(old, daemonProcess)
	c.awaitSuccessor(old)
	c.Run("wait")
	c.lookAtConfig("m", "app")
	thaw()

	c.dialOnly(old)
	answered := make(chan struct{})
	go func() {
		defer close(answered)
		c.change("config of m:app", "late", "", "config", "-m", "m", "app", "text=late")
	}()
	c.Eventually("the change is acknowledged, or fenced out", func() bool {
		select {
		case <-answered:
			return true
		default:
			return strings.Contains(c.Read(c.cloud.LogPath(filepath.Base(old.dir))), "a newer writer has taken over")
		}
	})
	// It comes back as a standby, and passes on what it is asked.
	old.kill(daemonProcess)
	<-answered
	c.lookAtConfig("m", "app")
	return history.Changes(c.events)
}

func buildWith(t *testing.T, edits []edit) string {
	dir, replaced := t.TempDir(), map[string]string{}
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	for _, e := range edits {
		path, err := filepath.Abs(filepath.Join("../..", e.file))
		check(err)
		source, err := os.ReadFile(path)
		check(err)
		replaced[path] = filepath.Join(dir, filepath.Base(path))
		check(os.WriteFile(replaced[path], []byte(strings.Replace(string(source), e.old, e.new, 1)), 0o600))
	}
	overlay, err := json.Marshal(map[string]any{"Replace": replaced})
	check(err)
	check(os.WriteFile(filepath.Join(dir, "overlay.json"), overlay, 0o600))
	binary, err := build(dir, "-overlay", filepath.Join(dir, "overlay.json"))
	check(err)
	return binary
}
