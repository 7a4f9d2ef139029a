package e2e

import (
	"encoding/base64"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/reeve-project/reeve/test/harness"
)

// leakyHook puts a secret in every place that a charm can reach, and then fails over one.
const leakyHook = `#!/bin/sh
set -x
case $JUJU_DISPATCH_PATH in
actions/*)
    action-log PLANTED-action-log; action-set result=PLANTED-action-result; action-get; action-fail PLANTED-action-failure
    juju-log PLANTED-action-juju-log; exit ;;
hooks/start)
    id=$(secret-add --label mine content=PLANTED-charm-secret)
    leader-set token=PLANTED-leader-setting
    state-set key=PLANTED-unit-state
    relation-set -r "$(relation-ids ring)" key=PLANTED-relation-data
    application-version-set PLANTED-version
    status-set --application blocked "PLANTED-application-status" ;;
esac
env; config-get; echo PLANTED-stderr >&2
juju-log -l ERROR "the password is $(config-get plain), or $(echo PLANTED-encoded | base64)"
status-set blocked "log in with $(config-get plain)"
[ "$(config-get plain)" != PLANTED-fails ]
`

func TestACrashdumpHasAllItsPartsAndNoSecret(t *testing.T) {
	s := newSite(t, instrumented)
	s.Run("model-config", "logging-config=<root>=TRACE", "juju-http-proxy=http://bob:PLANTED-proxy@127.0.0.1:1",
		"charmhub-url=http://127.0.0.1:1", "cloudinit-userdata=postruncmd: [PLANTED-userdata]")
	s.Run("deploy", s.writeCharm(map[string]string{
		"metadata.yaml": "name: leaky\npeers: {ring: {interface: ring}}", "config.yaml": "options: {plain: {type: string}}",
		"actions.yaml": "tell: {params: {word: {type: string}}}", "dispatch": leakyHook,
	}), "--config", "plain=PLANTED-option")
	s.Run("add-secret", "users", "content=PLANTED-user-secret")
	s.Run("wait")
	s.Try("run", "leaky/0", "tell", "word=PLANTED-action-parameter")
	s.Run("exec", "--unit", "leaky/0", "echo PLANTED-command")
	s.Try("exec", "--machine", "0", "echo PLANTED-machine-command; false")
	s.Try("deploy", "not-in-the-store", "--force")
	s.Run("config", "leaky", "plain=PLANTED-fails")
	s.Await("hook failed", "status")
	s.Run("add-machine")
	s.Await("started", "status", "1")
	s.powerOff(s.instanceDir(s.Status().Machine("1").InstanceID))
	s.Await("down", "status", "1")

	token := regexp.MustCompile(`register (\S+)`).FindStringSubmatch(s.Try("add-user", "bob").Stdout + s.Try("add-user", "eve").Stderr)[1]
	secrets := append(s.keys(), "PLANTED", base64.StdEncoding.EncodeToString([]byte("PLANTED-encoded"))[:16], token, s.Controller().Password)
	s.Answer("PLANTED-user-password", "change-user-password", "--no-prompt")
	harness.Equal(t, "the new password", s.Controller().Password, "PLANTED-user-password")
	s.Await("PLANTED-fails", "debug-log", "--replay", "--no-tail")

	check := func(dump string, parts ...string) {
		t.Helper()
		harness.Contains(t, dump, parts...)
		for line := range strings.Lines(dump) {
			for _, secret := range secrets {
				if strings.Contains(line, secret) {
					t.Errorf("%q is in: %s", secret, line)
				}
			}
		}
	}
	check(s.Crashdump(), "== controller/engine-report.json", "== controller/ledger.json", "== controller/doctor.json", "== models/admin/m/why.json",
		"== models/admin/m/machine-0/goroutines.txt", "worker/uniter/cycle.", "apiserver.(*server).serve", `hook failed: \"config-changed\"`,
		"leaky/0 is now the leader", "models/admin/m/machine-1: the agent of machine 1 is not connected")
	harness.Contains(t, s.Crashdump("--include-charm-text", "-m", "m"), "log in with PLANTED-fails", "PLANTED-stderr")
	s.Refused("did you mean controller?", "crashdump", "-m", "contoller", "-o", s.Path("none"))
	s.Refused("exists", "crashdump", "-o", s.Path("client", "accounts.yaml"))

	t.Log("It is needed most when the database is down.")
	s.sabotage("hold", "database")
	check(s.Crashdump(), "== controller/goroutines.txt", "== controller/unstored.log", `worker "database" failed`, "== missing.txt")
}

// keys returns the daemons' own secrets: keys, nonces and the database's password.
func (s *site) keys() (keys []string) {
	var gather func(name string, value any)
	gather = func(name string, value any) {
		switch value := value.(type) {
		case map[string]any:
			for name, value := range value {
				gather(name, value)
			}
		case string:
			if lines := strings.Split(value, "\n"); regexp.MustCompile(`key|password|nonce`).MatchString(name) && value != "" {
				keys = append(keys, lines[min(1, len(lines)-1)])
			}
		}
	}
	paths, _ := filepath.Glob(s.Path("client", "local", "*", "*", "*"))
	for _, path := range paths {
		var conf any
		if data, _ := os.ReadFile(path); json.Unmarshal(data, &conf) == nil {
			gather("", conf)
		} else if strings.HasSuffix(path, "key") {
			gather("key", strings.TrimSpace(string(data)))
		}
	}
	if len(keys) < 6 {
		s.T.Fatalf("found only %d of the daemons' keys", len(keys))
	}
	return keys
}
