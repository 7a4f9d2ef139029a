package e2e

import (
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/reeve-project/reeve/internal/api"
	"github.com/reeve-project/reeve/test/harness"
)

// addMonitor makes the user that docs/monitoring.md describes.
func (s *site) addMonitor() api.Info {
	s.T.Helper()
	s.Run("add-user", "prometheus")
	harness.Equal(s.T, "setting its password", s.Answer("scrape-me", "change-user-password", "prometheus", "--no-prompt").Code, 0)
	s.Run("grant", "prometheus", "read", "controller")
	info := s.Controller().APIInfo("")
	info.Tag, info.Password = "user-prometheus", "scrape-me"
	return info
}

// get returns the status and the body of a route's answer.
func (s *site) get(info api.Info, path string) string {
	s.T.Helper()
	transport, err := info.Transport()
	s.Check(err)
	request, err := http.NewRequestWithContext(s.T.Context(), http.MethodGet, "https://controller"+path, nil)
	s.Check(err)
	request.SetBasicAuth(info.Tag, info.Password)
	request.Close = true
	response, err := transport.RoundTrip(request)
	s.Check(err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	s.Check(err)
	return response.Status + "\n" + string(body)
}

func TestMetricsCountWhatHappensAndAreAllDocumented(t *testing.T) {
	s := newSite(t, instrumented)
	monitor := s.addMonitor()
	s.deploy("a", "-n", "2")
	s.Run("wait")
	s.Refused("not found", "config", "nothing")
	s.sabotage("fail", "m/relation-status")
	defer s.breakCloud()()
	s.Run("add-machine")
	s.Await("attempt", "status")

	var scraped string
	s.Eventually("the restart is counted", func() bool {
		scraped = s.get(monitor, "/metrics")
		return strings.Contains(scraped, `reeve_worker_restarts_total{worker="relation-status"} 1`)
	})
	harness.Contains(t, scraped, `reeve_api_calls_total{call="Application.Deploy",outcome="ok"} 1`, `reeve_api_calls_total{call="Application.Get",outcome="refused"} 1`,
		`reeve_agents_connected{model="admin/m"} 2`, `reeve_units{model="admin/m",status="unknown"} 2`, `reeve_leadership_changes_total{cause="vacant"} 1`,
		`reeve_cloud_calls_total{call="Start",outcome="ok"} 2`, `reeve_cloud_calls_total{call="Start",outcome="transient"}`,
		`reeve_hook_duration_seconds_count{hook="install",outcome="ok"} 2`, "reeve_controller_active 1", "go_goroutines")

	namesIn := func(text string) (names []string) {
		for _, name := range regexp.MustCompile(`\breeve_[a-z_]+`).FindAllString(text, -1) {
			names = append(names, regexp.MustCompile(`_(bucket|sum|count)$`).ReplaceAllString(name, ""))
		}
		return slices.Compact(slices.Sorted(slices.Values(names)))
	}
	page := s.Read("../../docs/monitoring.md")
	harness.Equal(t, "the names on the page", namesIn(page), namesIn(scraped))
	harness.Equal(t, "those with the alert rules'", namesIn(page+s.Read("../../examples/alerts.yaml")), namesIn(scraped))
	harness.Contains(t, s.get(s.Controller().APIInfo(""), "/debug/pprof/goroutine?debug=1"), "200 OK", "goroutine profile")
}
