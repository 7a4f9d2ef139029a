package bootstrap

import (
	"strings"
	"testing"
	"time"

	"github.com/reeve-project/reeve/worker"
)

type settings = map[string]string

func TestBootstrapsOwnSettingsStayOutOfTheModel(t *testing.T) {
	c, err := ParseConfig(settings{"api-port": "17070", "bootstrap-timeout": "90", "test-mode": "yes"}, settings{"mode": ""})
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
		{settings{"bootstrap-timeout": "5m"}, nil, "a number of seconds"},
		{nil, settings{"api-port": "1"}, "give it with --config"},
		{settings{"test-mode": "maybe"}, nil, "true or false"},
		{nil, settings{"name": "x"}, "cannot set name"},
	} {
		_, err := ParseConfig(tc.config, tc.defaults)
		if err == nil || !strings.Contains(err.Error(), tc.want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%+v: got %v", tc, err)
		}
	}
}

func TestEveryHostHasAValidBase(t *testing.T) {
	for release, want := range map[string]string{
		"NAME=\"Debian GNU/Linux\"\nVERSION_ID=\"12\"\nID=debian\n": "debian@12",
		"ID=debian\nVERSION_CODENAME=sid":                           "debian@sid",
		"ID='opensuse-leap'\nVERSION_ID='15.6'\n":                   "opensuse-leap@15.6",
		"ID=arch\n": "arch@rolling",
		"":          "genericlinux@unknown",
	} {
		if got := parseOSRelease(release).String(); got != want {
			t.Errorf("%q: got %s, want %s", release, got, want)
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
