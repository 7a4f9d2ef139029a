package dashboard

import (
	"crypto/rand"
	"encoding/json"
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"sync/atomic"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/secret"
)

// Relay serves a controller's page on the operator's own machine, so that the browser
// needs neither the controller's CA nor the password. It passes on nothing but the page's routes.
type Relay struct {
	*http.ServeMux
	model, key string
	// ticket gets ticketKey. If it is used twice, one of the two was a thief, and the key is void.
	ticket, ticketKey string
	ticketUses        atomic.Int64
}

// NewRelay returns one that reaches the controller by transport, and opens on a model if
// one is given. logIn is applied to each request that has a key of the relay's.
func NewRelay(transport http.RoundTripper, modelUUID string, logIn func(*http.Request)) *Relay {
	r := &Relay{ServeMux: http.NewServeMux(), model: modelUUID, key: rand.Text(), ticket: rand.Text(), ticketKey: rand.Text()}
	proxy := &httputil.ReverseProxy{
		Transport: transport,
		Rewrite: func(p *httputil.ProxyRequest) {
			p.Out.URL.Scheme, p.Out.URL.Host = "https", "controller"
			has := func(key string) bool {
				return secret.Matches(secret.Hash("Bearer "+key), p.In.Header.Get("Authorization"))
			}
			if has(r.key) || has(r.ticketKey) && r.ticketUses.Load() == 1 {
				logIn(p.Out)
			}
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			w.WriteHeader(http.StatusBadGateway)
			_ = json.NewEncoder(w).Encode(map[string]string{"error": "cannot reach the controller: " + fault.Root(err).Error()})
		},
		ErrorLog: log.New(io.Discard, "", 0),
	}
	for _, route := range []string{FilesRoute, ModelRoute, WhyRoute} {
		r.Handle(route, proxy)
	}
	r.Handle("GET /{$}", http.RedirectHandler(Path, http.StatusFound))
	r.HandleFunc("GET "+r.PathOnce(), func(w http.ResponseWriter, req *http.Request) {
		r.ticketUses.Add(1)
		http.Redirect(w, req, r.pathWith(r.ticketKey), http.StatusFound)
	})
	return r
}

// Path opens the page, logged in.
func (r *Relay) Path() string { return r.pathWith(r.key) }

func (r *Relay) pathWith(key string) string {
	if r.model != "" {
		return Path + "#/model/" + r.model + "?key=" + key
	}
	return Path + "#/?key=" + key
}

// PathOnce does so only the first time. It is for a browser's arguments, which other users can read.
func (r *Relay) PathOnce() string { return "/open/" + r.ticket }
