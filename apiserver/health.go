package apiserver

import (
	"net/http"
	"net/http/pprof"
)

// serveProfile gives Go's own profiles, as `go tool pprof` reads them. None holds any
// of the process's data.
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
