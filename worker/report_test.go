package worker_test

import (
	"context"
	"encoding/json"
	"testing"
	"testing/synctest"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/reeve-project/reeve/worker"
)

func TestReportHasTheSameKeysInJSONAndYAML(t *testing.T) {
	at := time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC)
	report := worker.Report{
		State: "stopped", Inputs: []string{"a", "b"}, MissingInputs: []string{"b"},
		StartCount: 2, StartedAt: at, NextRetry: at, LastError: "boom", LastErrorAt: at,
		Details: map[string]string{"k": "v"}, Workers: map[string]worker.Report{"empty": {}},
	}
	const want = `{"details":{"k":"v"},"inputs":["a","b"],"last-error":"boom","last-error-at":"2030-01-02T03:04:05Z",` +
		`"missing-inputs":["b"],"next-retry":"2030-01-02T03:04:05Z","start-count":2,` +
		`"started-at":"2030-01-02T03:04:05Z","state":"stopped","workers":{"empty":{}}}`

	for name, marshal := range map[string]func(any) ([]byte, error){"JSON": json.Marshal, "YAML": yaml.Marshal} {
		data, err := marshal(report)
		if err != nil {
			t.Fatal(err)
		}
		var tree map[string]any
		if err := yaml.Unmarshal(data, &tree); err != nil { // JSON is YAML too.
			t.Fatal(err)
		}
		got, err := json.Marshal(tree)
		if err != nil {
			t.Fatal(err)
		}
		equal(t, name, string(got), want)
	}
}

func TestBadReporterCostsOnlyItsOwnDetailsHoweverDeep(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		outer, _ := newRunner(t)
		inner, _ := newRunner(t)
		startEach(outer, "inner", func(int) worker.Worker { return inner })
		for key, report := range map[string]func(context.Context) worker.Report{
			"stuck":  func(context.Context) worker.Report { <-t.Context().Done(); return worker.Report{} },
			"panics": func(context.Context) worker.Report { panic("oops") },
			"good": func(context.Context) worker.Report {
				return worker.Report{State: "ignored", Details: map[string]string{"k": "v"}}
			},
		} {
			startEach(inner, key, func(int) worker.Worker { return worker.WithReport(steady(0), report) })
		}

		began := time.Now()
		started := func(key, value string) worker.Report {
			return worker.Report{State: "started", StartCount: 1, StartedAt: began, Details: map[string]string{key: value}}
		}
		equal(t, "report", outer.Report(t.Context()).Workers["inner"].Workers, map[string]worker.Report{
			"stuck":  started("report-error", "the worker did not answer in time"),
			"panics": started("report-error", "panic: oops"),
			"good":   started("k", "v"),
		})
		if took := time.Since(began); took > time.Second {
			t.Errorf("the report took %v", took)
		}
	})
}
