// Package jujulib points Canonical's JavaScript client at a controller. It needs node,
// and `npm ci` in this folder.
package jujulib

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/reeve-project/reeve/test/facades"
	"github.com/reeve-project/reeve/test/harness"
)

var (
	binary string
	// missing says why the test cannot run, if it cannot.
	missing string
)

func TestMain(m *testing.M) {
	if _, err := exec.LookPath("node"); err != nil {
		missing = "node is not installed"
	} else if _, err := os.Stat("node_modules/@canonical/jujulib"); err != nil {
		missing = "jujulib is not installed; run `npm ci` in test/jujulib"
	}
	if missing != "" {
		os.Exit(m.Run())
	}
	harness.Main(func(built string) error {
		binary = built
		m.Run()
		return nil
	})
}

func TestJujulibLogsInReadsStatusAndFollowsWatchers(t *testing.T) {
	if missing != "" && os.Getenv("REEVE_NEED_JUJULIB") != "" {
		t.Fatal(missing)
	} else if missing != "" {
		t.Skip(missing)
	}
	c := harness.New(t, binary)
	c.Run("bootstrap", "local", "c")
	c.Run("add-model", "m")
	c.Run("deploy", "../../examples/kv")

	controller := c.Controller()
	settings, err := json.Marshal(map[string]string{
		"address": controller.Endpoints[0], "ca": controller.CACert, "username": controller.User, "password": controller.Password,
	})
	c.Check(err)
	ctx, cancel := context.WithTimeout(t.Context(), c.Patience)
	defer cancel()
	node := exec.CommandContext(ctx, "node", "client.mjs")
	node.Stdin = bytes.NewReader(settings)
	if out, err := node.CombinedOutput(); err != nil || string(out) != "done\n" {
		t.Fatalf("node client.mjs: %v\n%s", err, out)
	}
	if _, err := facades.Find(); err == nil {
		harness.Contains(t, strings.Join(c.CheckedReplies(), " "), "Admin.Login", "Client.FullStatus", "AllWatcher.Next")
	}
}
