package apiserver

import (
	"cmp"
	"context"
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"net/url"
	"time"

	"github.com/reeve-project/reeve/internal/cluster"
	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/secret"
)

// driftWait is how long a controller that knows of no active one holds a client before
// it serves what it can. A client that has tried another address meanwhile goes there.
const driftWait = 2 * time.Second

// A standby says in these for whom it asks, so that logins are limited and audited by
// the client's address, and not its own.
const (
	forHeader   = "Reeve-For"
	proofHeader = "Reeve-Proof"
)

// director serves a request here, or sees it to the active controller.
type director struct {
	*server
	here router
	// onward leads to the other controllers.
	onward http.RoundTripper
}

func (s *server) newDirector(here router) (http.Handler, error) {
	tlsConfig, err := s.Controller.CA.PeerTLS()
	onward := &http.Transport{TLSClientConfig: tlsConfig, TLSHandshakeTimeout: loginTimeout, DisableKeepAlives: true, DisableCompression: true}
	return director{s, here, onward}, err
}

// proof shows another controller that a request comes from, or through, this one.
func (s *server) proof() string { return secret.Hash("proxy " + s.Controller.SealKey) }

// fromFellow is false of a request that another controller only passes on.
func (s *server) fromFellow(r *http.Request) bool {
	return s.proven(r) && r.Header.Get(forHeader) == ""
}

func (s *server) proven(r *http.Request) bool {
	return secret.Matches(secret.Hash(s.proof()), r.Header.Get(proofHeader))
}

func (d director) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if _, pattern := d.here.Handler(r); d.here.own[pattern] {
		d.here.ServeHTTP(w, r)
		return
	}
	p, direct := d.Cluster.Now(), r.Header.Get(params.DirectHeader) != ""
	if p.Adrift() && !direct {
		patience, cancel := context.WithTimeout(r.Context(), driftWait)
		p, _ = d.Cluster.Await(patience, func(p cluster.Picture) bool { return !p.Adrift() })
		cancel()
	}
	// Whoever is connected when the active controller changes has to dial again.
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	defer context.AfterFunc(p.Reign, cancel)()
	r = r.WithContext(context.WithValue(ctx, reignKey{}, p.Reign))

	switch active, standby := p.Superior(); {
	case standby && direct:
		w.Header().Set(params.ActiveHeader, active.HostPort(d.Controller.APIPort))
		writeError(w, fault.New(fault.TryAgain, "machine %s is a standby; machine %s is the active controller", p.Self, active.Machine))
	case standby:
		d.proxy(active).ServeHTTP(w, r)
	case p.Adrift() && direct:
		writeError(w, fault.New(fault.TryAgain, "machine %s knows of no active controller; try again shortly", p.Self))
	default:
		if v, ok := ctx.Value(visitorKey{}).(*visitor); ok && d.proven(r) {
			v.address = r.Header.Get(forHeader)
		}
		d.here.ServeHTTP(w, r)
	}
}

type reignKey struct{}

// reignOf returns the context that ends when the active controller is no longer the one
// that a request found.
func reignOf(request context.Context) context.Context {
	if reign, ok := request.Value(reignKey{}).(context.Context); ok {
		return reign
	}
	return context.Background()
}

func (d director) proxy(active cluster.Member) http.Handler {
	return &httputil.ReverseProxy{
		Transport: d.onward,
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(&url.URL{Scheme: "https", Host: active.HostPort(d.Controller.APIPort)})
			// Two that each take the other for the active one must not pass it to and fro.
			r.Out.Header.Set(params.DirectHeader, "1")
			r.Out.Header.Set(forHeader, cmp.Or(addressOf(r.In.Context()), "unknown"))
			r.Out.Header.Set(proofHeader, d.proof())
		},
		ModifyResponse: func(response *http.Response) error {
			if response.StatusCode < http.StatusBadRequest {
				welcome(response.Request.Context()) // It is in the other's lobby now.
			}
			return nil
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			writeError(w, fault.New(fault.TryAgain, "the active controller, machine %s, does not answer (%v); try again shortly", active.Machine, fault.Root(err)))
		},
		ErrorLog: log.New(io.Discard, "", 0),
	}
}
