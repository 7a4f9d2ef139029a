package bootstrap

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/reeve-project/reeve/internal/cloud"
	"github.com/reeve-project/reeve/internal/modelconfig"
	"github.com/reeve-project/reeve/internal/remote/remotetest"
	"github.com/reeve-project/reeve/internal/sshkey"
	"github.com/reeve-project/reeve/worker"
)

type settings = map[string]string

func TestBootstrapsOwnSettingsStayOutOfTheModel(t *testing.T) {
	c, err := ParseConfig(Place{}, settings{"api-port": "17070", "bootstrap-timeout": "90", "test-mode": "yes"}, settings{"mode": ""})
	check(t, err)
	if c.apiPort != 17070 || c.timeout != 90*time.Second || len(c.Model) != 1 || c.Model["test-mode"] != "true" || len(c.ModelDefaults) != 1 {
		t.Errorf("got %+v", c)
	}
}

func TestBadSettingsAreRefused(t *testing.T) {
	for _, tc := range []struct {
		config, defaults settings
		want             string
	}{
		{settings{"admin-secret": "hunter2"}, nil, "admin-secret is not supported"},
		{nil, settings{"ca-private-key": "hunter2"}, "ca-private-key is not supported"},
		{settings{"api-port": "65536"}, nil, "a port from 1 to 65535"},
		{settings{"bootstrap-timeout": "soon"}, nil, "a number of seconds"},
		{nil, settings{"api-port": "1"}, "give it with --config"},
		{settings{"test-mode": "maybe"}, nil, "true or false"},
		{nil, settings{"name": "x"}, "cannot set name"},
	} {
		_, err := ParseConfig(Place{}, tc.config, tc.defaults)
		if err == nil || !strings.Contains(err.Error(), tc.want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%+v: got %v", tc, err)
		}
	}
}

func TestTheTimeoutAndPortFollowTheCloud(t *testing.T) {
	for _, tc := range []struct {
		cloudType         string
		ofCloud, ofConfig settings
		timeout           time.Duration
		port              int
	}{
		{cloud.Local, nil, nil, 20 * time.Minute, 0},
		{cloud.OpenStack, nil, nil, 20 * time.Minute, 17070},
		{cloud.MAAS, nil, nil, 30 * time.Minute, 17070},
		{cloud.MAAS, settings{"bootstrap-timeout": "3600", "api-port": "443"}, nil, time.Hour, 443},
		{cloud.MAAS, settings{"bootstrap-timeout": "3600"}, settings{"bootstrap-timeout": "45m", "bootstrap-retry-delay": "5"}, 45 * time.Minute, 17070},
	} {
		c, err := ParseConfig(Place{Site: cloud.Site{Type: tc.cloudType}, Settings: tc.ofCloud}, tc.ofConfig, nil)
		if err != nil || c.timeout != tc.timeout || c.apiPort != tc.port || len(c.settings()) != 0 {
			t.Errorf("%+v: got %+v, %v", tc, c, err)
		}
	}
}

func TestLaterModelsUseTheCloudAsTheControllerDid(t *testing.T) {
	c, err := ParseConfig(
		Place{Settings: settings{"network": "cloud's", "apt-mirror": "http://cloud.example", "default-base": "debian@12"}},
		settings{"network": "config's", "external-network": "config's", "test-mode": "true"},
		settings{"external-network": "default's", "default-base": "debian@13"})
	check(t, err)
	want := settings{"network": "config's", "external-network": "default's", "apt-mirror": "http://cloud.example", "default-base": "debian@13"}
	if !maps.Equal(c.ModelDefaults, want) || c.settings().Get("external-network") != "config's" {
		t.Errorf("got %+v", c)
	}
}

func TestTheClientsKeyIsAlwaysAuthorized(t *testing.T) {
	key := func(comment string) string { return sshkey.Bare(remotetest.NewKey(t).PublicKey()) + " " + comment }
	home, own := t.TempDir(), key("client")
	t.Setenv("HOME", home)
	check(t, os.Mkdir(filepath.Join(home, ".ssh"), 0o700))
	for name, text := range map[string]string{"id_ed25519.pub": key("home"), "id_bad.pub": "no key", "other.pub": key("other")} {
		check(t, os.WriteFile(filepath.Join(home, ".ssh", name), []byte(text), 0o600))
	}
	comments := func(c modelconfig.Config) (all string) {
		for _, key := range c.AuthorizedKeys() {
			all += key.Comment + " "
		}
		return strings.TrimSpace(all)
	}
	for _, tc := range []struct {
		config, defaults       settings
		ofController, ofOthers string
	}{
		{nil, nil, "client home", "client home"},
		{settings{"authorized-keys": key("given")}, nil, "client given", "client home"},
		{nil, settings{"authorized-keys": key("given") + "\n" + own}, "client given", "client given"},
		{nil, settings{"authorized-keys": ""}, "client", "client"},
	} {
		c, err := ParseConfig(Place{}, tc.config, tc.defaults)
		check(t, err)
		c, err = c.admitting(own)
		check(t, err)
		if first, others := comments(c.settings()), comments(c.ModelDefaults); first != tc.ofController || others != tc.ofOthers {
			t.Errorf("%+v: got %q and %q", tc, first, others)
		}
	}
}

func TestAStartIsHopelessOnlyIfMongodKeepsFailingOrNothingAnswers(t *testing.T) {
	now := time.Unix(1000, 0)
	s := startup{heard: now}
	failure := func(second int64) worker.Report {
		return worker.Report{Workers: map[string]worker.Report{"mongod": {LastError: "disk full", LastErrorAt: time.Unix(second, 0)}}}
	}
	for _, report := range []worker.Report{{}, failure(1), failure(1), failure(1), failure(2), failure(2)} {
		now = now.Add(maxSilence)
		s.observe(report, now)
		check(t, s.hopeless(now))
	}
	if err := s.hopeless(now.Add(maxSilence + 1)); err == nil {
		t.Error("silence goes unnoticed")
	}
	s.observe(failure(3), now)
	if err := s.hopeless(now); err == nil || !strings.HasSuffix(err.Error(), "disk full") {
		t.Errorf("got %v", err)
	}
}
