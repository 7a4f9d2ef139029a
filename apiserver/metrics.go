package apiserver

import (
	"context"
	"net/http"
	"time"

	"github.com/juju/errors"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/reeve-project/reeve/internal/disk"
	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/hook"
	"github.com/reeve-project/reeve/internal/metrics"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/rpc"
	"github.com/reeve-project/reeve/state"
)

// countCall is for defer.
func (s *server) countCall(req rpc.Request, began time.Time, err *error) {
	name, outcome := "unknown", "failed"
	if m, ok := s.methods[methodKey{req.Facade, req.Version, req.Method}]; ok {
		name = m.fullName
	}
	switch {
	case *err == nil:
		outcome = "ok"
	case errors.Is(*err, fault.TryAgain):
		outcome = "try-again"
	case errors.Is(*err, context.Canceled):
		outcome = "cancelled"
	case params.NewError(*err).Code != "":
		outcome = "refused"
	}
	metrics.APICalls.WithLabelValues(name, outcome).Inc()
	metrics.APIDuration.WithLabelValues(name).Observe(time.Since(began).Seconds())
}

func countHook(result hook.Result, took time.Duration) {
	if took <= 0 || result.Skip || !result.Hook.Kind.IsCharms() {
		return
	}
	outcome := "failed"
	if result.Outcome == hook.Done {
		outcome = "ok"
	}
	metrics.HookDuration.WithLabelValues(string(result.Hook.Kind), outcome).Observe(took.Seconds())
}

func (s *server) serveMetrics(w http.ResponseWriter, r *http.Request) error {
	gauges := prometheus.NewRegistry()
	if err := gauges.Register(prometheus.CollectorFunc(s.readGauges)); err != nil {
		return err
	}
	promhttp.HandlerFor(prometheus.Gatherers{prometheus.DefaultGatherer, gauges}, promhttp.HandlerOpts{}).ServeHTTP(w, r)
	return nil
}

func (s *server) readGauges(out chan<- prometheus.Metric) {
	set := func(gauge *prometheus.Desc, value int, labels ...string) {
		out <- prometheus.MustNewConstMetric(gauge, prometheus.GaugeValue, float64(value), labels...)
	}
	if space, err := disk.Of(s.SpoolDir); err == nil {
		set(metrics.DiskFree, int(space.Free))
	}
	controller, active := s.activeScope()
	if set(metrics.Active, oneIf(active)); !active {
		return
	}
	for _, entry := range controller.Snapshot().Models() {
		model, ok := s.Sources.Models.Get(entry.UUID)
		if !ok || entry.Gone() { // One that has gone may share its name with a new one.
			continue
		}
		snapshot, name := model.Snapshot(), entry.Label()
		connected, lost := countAgents(snapshot, model.Agents)
		set(metrics.AgentsConnected, connected, name)
		set(metrics.AgentsLost, lost, name)
		set(metrics.Suspended, oneIf(snapshot.CloudStatus().Value != ""), name)
		for status, n := range countWorkloads(snapshot, model.Agents) {
			set(metrics.Units, n, name, status)
		}
	}
}

func oneIf(holds bool) int {
	if holds {
		return 1
	}
	return 0
}

func countAgents(model state.Model, agents state.Agents) (connected, lost int) {
	for id := range model.MachineIDs() {
		if agents.Connected(id) {
			connected++
		} else if machine, _ := model.Machine(id); model.MachineAgentStatus(machine, agents).Value == "down" {
			lost++
		}
	}
	return connected, lost
}

func countWorkloads(model state.Model, agents state.Agents) map[string]int {
	counts := map[string]int{}
	for name := range model.UnitNames() {
		unit, _ := model.Unit(name)
		counts[model.WorkloadStatus(unit, agents).Value]++
	}
	return counts
}
