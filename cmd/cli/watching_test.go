package cli

import (
	"path"
	"slices"
	"testing"
	"time"

	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/worker"
)

func TestDebugLogFollowsOnlyOnATerminalOrWhenAsked(t *testing.T) {
	for _, tc := range []struct {
		selection logSelection
		terminal  bool
		want      string
	}{
		{logSelection{lines: 10}, true, "backlog=10"},
		{logSelection{lines: 10}, false, "backlog=10&noTail=true"},
		{logSelection{tail: true}, false, "backlog=0"},
		{logSelection{replay: true, noTail: true, level: "warn"}, true, "level=WARNING&noTail=true&replay=true"},
		{logSelection{hasLimit: true, limit: 5}, true, "backlog=5&noTail=true"},
		{logSelection{hasLimit: true}, true, "noTail=true&replay=true"},
		{logSelection{hasLimit: true, limit: 5, replay: true}, true, "maxLines=5&noTail=true&replay=true"},
		{logSelection{exclude: []string{"0", "db/1"}, includeModule: []string{"a&b"}}, true, "backlog=0&excludeEntity=machine-0&excludeEntity=unit-db-1&includeModule=a%26b"},
	} {
		query, err := tc.selection.query(tc.terminal)
		check(t, err)
		same(t, tc.want, query.Encode())
	}
}

func TestALogFilterMatchesWhatItNames(t *testing.T) {
	all := []string{"machine-0", "machine-10", "unit-db-0", "unit-db-12", "unit-db-proxy-0", "unit-machine-learning-0"}
	for entity, want := range map[string][]string{
		"0":                {"machine-0"},
		"machine-10":       {"machine-10"},
		"machine-*":        {"machine-0", "machine-10"},
		"machine-learning": {"unit-machine-learning-0"},
		"db":               {"unit-db-0", "unit-db-12"},
		"db/*":             {"unit-db-0", "unit-db-12"},
		"db/12":            {"unit-db-12"},
		"unit-db-0":        {"unit-db-0"},
		"db*":              {"unit-db-0", "unit-db-12", "unit-db-proxy-0"},
	} {
		same(t, want, slices.DeleteFunc(slices.Clone(all), func(tag string) bool {
			return !slices.ContainsFunc(entityTags(entity), func(pattern string) bool {
				ok, _ := path.Match(pattern, tag)
				return ok
			})
		}))
	}
}

func TestALogMessageCannotForgeALine(t *testing.T) {
	record := params.LogRecord{
		Entity: "unit-db-0", Time: time.Date(2026, 3, 4, 12, 0, 1, 5e6, time.UTC), Level: "INFO", Module: "juju-log",
		Location: "a.go:1", Message: "one\x1b[H\nmachine-0: two\n",
	}
	same(t, "unit-db-0: 12:00:01 INFO juju-log one\\x1b[H\n  machine-0: two\n", logStyle{utc: true}.format(record))
	record.Message = "one"
	same(t, "unit-db-0: 2026-03-04 12:00:01.005 INFO juju-log a.go:1 one\n", logStyle{utc: true, date: true, ms: true, location: true}.format(record))
}

func TestTheEngineReportNestsWorkers(t *testing.T) {
	now := time.Unix(1000, 0)
	report := worker.Report{Workers: map[string]worker.Report{
		"models": {State: "started", StartCount: 1, StartedAt: now.Add(-time.Minute), Workers: map[string]worker.Report{
			"web": {State: "stopped", MissingInputs: []string{"state"}},
		}},
		"mongod": {State: "stopped", StartCount: 3, NextRetry: now.Add(2 * time.Second), LastError: "killed", LastErrorAt: now.Add(-time.Second)},
	}}
	same(t, `Worker  State    Restarts  Up for  Notes        Last error
models  started  0         1m0s                 -
  web   stopped  0                 needs state  -
mongod  stopped  2                 retry in 2s  1s ago: killed
`, workersTable(report, now).Render(false))
}

func TestASummaryCountsWhatItLeavesOut(t *testing.T) {
	activity := params.Activity{Total: 30, Busy: []params.Busy{{Entity: "unit db/0", Reason: "running"}, {Entity: "machine 1", Reason: "pending"}}}
	same(t, "unit db/0: running; and 29 more", summarize(activity, 1))
	same(t, "unit db/0: running; machine 1: pending; and 28 more", summarize(activity, 5))
}
