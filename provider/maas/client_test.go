package maas_test

import (
	"context"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/reeve-project/reeve/internal/cloud"
	"github.com/reeve-project/reeve/provider"
	"github.com/reeve-project/reeve/provider/maas"
	"github.com/reeve-project/reeve/provider/maas/maastest"
)

func zonesAt(t *testing.T, site cloud.Site) error {
	t.Helper()
	c, err := maas.New(site, maastest.Credential(maastest.Key))
	if err == nil {
		_, err = c.Zones(t.Context())
	}
	return err
}

func serve(t *testing.T, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func TestTheEndpointMayBeTypedInManyWays(t *testing.T) {
	sim := maastest.New(nodes(0))
	plain, proxied := serve(t, sim), serve(t, http.StripPrefix("/dc/maas", sim))
	for _, path := range []string{"", "/", "/MAAS", "/MAAS//", "/maas", "/MAAS/api", "/MAAS/api/2.0", "/MAAS/api/2.0/", "/api/2.0/", "/MAAS/api/1.0", "/MAAS/r/machines?x=1#y", "/MAAS "} {
		if err := zonesAt(t, maastest.Site(plain+path)); err != nil {
			t.Errorf("%q: %v", path, err)
		}
	}
	if err := zonesAt(t, maastest.Site(proxied+"/dc/maas/MAAS/")); err != nil {
		t.Errorf("behind a prefix: %v", err)
	}
}

func TestNewRefusesWhatCannotWork(t *testing.T) {
	for _, endpoint := range []string{"", "maas.invalid:5240", "ftp://maas.invalid", "http://", "http://me:hunter2@maas.invalid"} {
		_, err := maas.New(maastest.Site(endpoint), maastest.Credential(maastest.Key))
		wantError(t, err, provider.ErrPermanent, "http://maas.example:5240/MAAS")
	}
	for _, key := range []string{"", "hunter2", "hunter2::x", maastest.Key + ":x"} {
		_, err := maas.New(maastest.Site(maastest.Endpoint), maastest.Credential(key))
		wantError(t, err, provider.ErrCredential, "whole API key")
	}
}

func TestAWrongServerIsNamedForWhatItIs(t *testing.T) {
	elsewhere := maastest.New(nodes(0))
	target := serve(t, elsewhere)
	old := func(other http.Handler) http.Handler {
		mux := http.NewServeMux()
		mux.Handle("/", other)
		mux.HandleFunc("/MAAS/api/1.0/version/", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"capabilities": []}`) })
		return mux
	}
	for _, tc := range []struct {
		handler http.Handler
		word    string
	}{
		{old(http.NotFoundHandler()), "only API 1.0"},
		{old(http.RedirectHandler("/MAAS/accounts/login/", http.StatusFound)), "only API 1.0"},
		{http.NotFoundHandler(), "no MAAS API at"},
		{http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>Welcome") }), "no MAAS API at"},
		{http.RedirectHandler(target+"/MAAS/api/2.0/users/", http.StatusMovedPermanently), "redirects to " + target},
	} {
		wantError(t, zonesAt(t, maastest.Site(serve(t, tc.handler))), provider.ErrPermanent, tc.word)
	}
	if calls := elsewhere.Calls(maastest.Any); calls > 0 {
		t.Errorf("a redirect was followed %d times", calls)
	}
	wantError(t, zonesAt(t, maastest.Site(strings.Replace(target, "http", "https", 1))), provider.ErrPermanent, "does not speak TLS")
}

func TestAPrivateCA(t *testing.T) {
	server := httptest.NewUnstartedServer(maastest.New(nodes(0)))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	site := maastest.Site(server.URL)
	wantError(t, zonesAt(t, site), provider.ErrPermanent, "cannot trust", "ca-certificates")
	site.CACertificates = []string{string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))}
	if err := zonesAt(t, site); err != nil {
		t.Error(err)
	}
}

// The simulator refuses a nonce that it has seen, so each success after a
// failure also shows a new signature.
func TestRetries(t *testing.T) {
	for _, tc := range []struct {
		name  string
		fault maastest.Fault
		calls int
		took  time.Duration
		class error
		word  string
	}{
		{name: "a cut connection", fault: maastest.Fault{Times: 1}, calls: 2, took: time.Second / 2},
		{name: "a conflict in the database", fault: maastest.Fault{Status: 409, RetryAfter: 5, Times: 2}, calls: 3, took: 10 * time.Second},
		{name: "an endless Retry-After", fault: maastest.Fault{Status: 503, RetryAfter: 9999, Times: 1}, calls: 2, took: time.Minute},
		{name: "a request that arrived twice", fault: maastest.Fault{Status: 401, Body: "Nonce already used", Times: 1}, calls: 2, took: time.Second / 2},
		{name: "a lasting 502", fault: maastest.Fault{Status: 502, Body: "<html>"}, calls: 5, took: 7500 * time.Millisecond, word: "502 (Bad Gateway)"},
		{name: "a plain 409", fault: maastest.Fault{Status: 409}, calls: 1, word: "409"},
		{name: "a 403", fault: maastest.Fault{Status: 403}, calls: 1, class: provider.ErrPermanent, word: "may do in MAAS"},
		{name: "a slow clock", fault: maastest.Fault{Status: 401, Body: "Authorization Error: Expired timestamp"}, calls: 1, class: provider.ErrCredential, word: "clock"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			simulate(t, nodes(0), func(r *rig) {
				r.sim.Inject("zones", tc.fault)
				began := time.Now()
				if _, err := r.cloud.Zones(r.ctx); tc.word == "" {
					r.must(err)
				} else {
					wantError(r, err, tc.class, tc.word)
				}
				r.wantCalls("zones", tc.calls)
				if took := time.Since(began); took != tc.took {
					r.Errorf("took %v, want %v", took, tc.took)
				}
			})
		})
	}
}

func TestARetryEndsWithItsContext(t *testing.T) {
	simulate(t, nodes(0), func(r *rig) {
		r.sim.Inject("zones", maastest.Fault{Status: 503, RetryAfter: 10})
		ctx, cancel := context.WithTimeout(r.ctx, time.Second)
		defer cancel()
		_, err := r.cloud.Zones(ctx)
		wantError(r, err, nil, "503", "deadline exceeded")
		r.wantCalls("zones", 1)
	})
}

func TestLostRepliesOverRealConnections(t *testing.T) {
	sim := maastest.New(nodes(2))
	c, err := maas.New(maastest.Site(serve(t, sim)), maastest.Credential(maastest.Key))
	if err != nil {
		t.Fatal(err)
	}
	for _, op := range []string{"boot-resources", maastest.Allocate, maastest.Deploy} {
		sim.Inject(op, maastest.LostReply())
	}
	r := &rig{T: t, ctx: t.Context(), sim: sim, cloud: c}
	r.wantTaken(r.start(r.spec()).ID)
	r.wantCalls(maastest.Allocate, 1)
	r.wantCalls(maastest.Deploy, 1)
}
