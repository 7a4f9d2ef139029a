package modelconfig

import (
	"maps"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/juju/errors"
)

func TestSettingsAreCheckedAndStoredInOneForm(t *testing.T) {
	for _, tc := range []struct {
		name, value, stored string
		kind                error
	}{
		{"automatically-retry-hooks", "False", "false", nil},
		{"num-provision-workers", "07", "7", nil},
		{"default-base", "ubuntu@24.04/stable", "ubuntu@24.04", nil},
		{"a-key-of-the-users", "anything", "anything", nil},
		{"automatically-retry-hooks", "maybe", "", errors.NotValid},
		{"num-provision-workers", "0", "", errors.NotValid},
		{"default-base", "nonsense", "", errors.NotValid},
		{"leadership-grace", "10ms", "", errors.NotValid},
		{"logging-config", "<root>=LOUD", "", errors.NotValid},
		{"http-proxy", "a\x00b", "", errors.NotValid},
		{"http-proxy", strings.Repeat("x", maxValueSize+1), "", errors.NotValid},
		{"uuid", "x", "", errors.NotValid},
		{"", "x", "", errors.NotValid},
		{"image-stream", "daily", "", errors.NotSupported},
		{"provisioning-timeout", "1800", "1800", nil},
		{"provisioning-timeout", "0", "", errors.NotValid},
		{"firewall-mode", "off", "", errors.NotValid},
		{"ssh-allow", "", "", nil},
		{"ssh-allow", "10.0.0.0/8, 10.1.2.3", "", errors.NotValid},
		{"resource-tags", "team=db cost=", "team=db cost=", nil},
		{"resource-tags", "Reeve-kept=true", "", errors.NotValid},
		{"resource-tags", "a/b=c", "", errors.NotValid},
		{"base-images", "ubuntu@24.04=Noble Server, debian@12=d", "ubuntu@24.04=Noble Server, debian@12=d", nil},
		{"base-images", "ubuntu@24.04=a debian@12=b", "", errors.NotValid},
		{"authorized-keys", "not a key", "", errors.NotValid},
		{"cloudinit-userdata", "packages: [jq]", "packages: [jq]", nil},
		{"cloudinit-userdata", "packages: jq", "", errors.NotValid},
		{"cloudinit-userdata", "runcmd: [ls]", "", errors.NotValid},
	} {
		c, err := Config{}.With(map[string]string{tc.name: tc.value})
		if !errors.Is(err, tc.kind) || c[tc.name] != tc.stored {
			t.Errorf("%s=%.20q: got %q, %v", tc.name, tc.value, c[tc.name], err)
		}
	}
}

func TestEveryDefaultCanBeSet(t *testing.T) {
	for _, k := range keys {
		def := Config{}.Get(k.name)
		if got, err := check(k.name, def); err != nil || got != def {
			t.Errorf("%s: got %q, %v", k.name, got, err)
		}
	}
}

func TestAResetRestoresTheDefaultInACopy(t *testing.T) {
	before := Config{"leadership-grace": "3s", "mine": "x"}
	after, err := before.With(nil, "leadership-grace", "mine", "http-proxy")
	if err != nil || len(after) != 0 || after.LeadershipGrace() != 10*time.Second || before.LeadershipGrace() != 3*time.Second {
		t.Errorf("got %v from %v, %v", after, before, err)
	}
	if _, err := after.With(nil, "mine"); !errors.Is(err, errors.NotFound) {
		t.Errorf("resetting an unknown key: got %v", err)
	}
}

func TestTheNumberOfKeysIsCapped(t *testing.T) {
	many := map[string]string{}
	for i := range maxKeys + 1 {
		many[strconv.Itoa(i)] = ""
	}
	if _, err := (Config{}).With(many); !errors.Is(err, errors.QuotaLimitExceeded) {
		t.Errorf("got %v", err)
	}
}

func TestClientsGetTypedValuesAndAgentsOnlyTheirOwn(t *testing.T) {
	c := Config{"automatically-retry-hooks": "false", "num-provision-workers": "3", "mine": "x"}
	if v := c.Values(); v["automatically-retry-hooks"] != false || v["num-provision-workers"] != 3 || v["mine"] != "x" || v["leadership-grace"] != "10s" {
		t.Errorf("values: %v", v)
	}
	if got := c.ForAgents(); !maps.Equal(got, Config{"automatically-retry-hooks": "false"}) || got.RetryHooks() {
		t.Errorf("for agents: %v", got)
	}
}
