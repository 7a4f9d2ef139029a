package apiserver

import (
	"net/http"
	"net/http/pprof"
)

// health is all that a stranger learns of a controller.
type health struct {
	Status string `json:"status"`
}

// serveHealth shows that the process answers. Restarting it would mend nothing else.
func (s *server) serveHealth(w http.ResponseWriter, _ *http.Request) error {
	writeJSON(w, http.StatusOK, health{"up"})
	return nil
}

// serveReadiness says whether a client who dials this controller will be served.
func (s *server) serveReadiness(w http.ResponseWriter, _ *http.Request) error {
	if _, standby := s.Cluster.Now().Superior(); standby {
		writeJSON(w, http.StatusOK, health{"standby"})
	} else if _, active := s.activeScope(); active {
		writeJSON(w, http.StatusOK, health{"active"})
	} else {
		writeJSON(w, http.StatusServiceUnavailable, health{"unavailable"})
	}
	return nil
}

// serveProfile gives Go's own profiles, as `go tool pprof` reads them.
func (s *server) serveProfile(w http.ResponseWriter, r *http.Request) error {
	switch name := r.PathValue("name"); name {
	case "profile":
		pprof.Profile(w, r)
	case "trace":
		pprof.Trace(w, r)
	default:
		pprof.Handler(name).ServeHTTP(w, r)
	}
	return nil
}
