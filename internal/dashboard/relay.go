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
	key, ticket string
	spent       atomic.Bool
}

// NewRelay returns one that reaches the controller by transport. logIn is applied to
// each request that has the relay's key.
func NewRelay(transport http.RoundTripper, logIn func(*http.Request)) *Relay {
	r := &Relay{ServeMux: http.NewServeMux(), key: rand.Text(), ticket: rand.Text()}
	proxy := &httputil.ReverseProxy{
		Transport: transport,
		Rewrite: func(p *httputil.ProxyRequest) {
			p.Out.URL.Scheme, p.Out.URL.Host = "https", "controller"
			if secret.Matches(secret.Hash("Bearer "+r.key), p.In.Header.Get("Authorization")) {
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
		to := r.Path()
		if r.spent.Swap(true) {
			to = Path
		}
		http.Redirect(w, req, to, http.StatusFound)
	})
	return r
}

// Path opens the page, logged in.
func (r *Relay) Path() string { return Path + "#key=" + r.key }

// PathOnce does so only the first time. It is for a browser's arguments, which other users can read.
func (r *Relay) PathOnce() string { return "/open/" + r.ticket }
