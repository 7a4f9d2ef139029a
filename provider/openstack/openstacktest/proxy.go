package openstacktest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/google/uuid"
)

// Kind is a way for a call to go wrong.
type Kind int

// The kinds.
const (
	// Pass is no fault.
	Pass Kind = iota
	// Fail answers with an error. The cloud hears nothing.
	Fail
	// LoseReply lets the cloud act, and then drops the connection.
	LoseReply
	// Hang says nothing until the caller gives up, or the plan is changed. The cloud
	// hears nothing.
	Hang
	// Hold answers 504, and keeps the call for [Proxy.Deliver].
	Hold
)

// Fault is what becomes of one call.
type Fault struct {
	Kind Kind
	// Status and Body are for Fail. The default is an empty 503.
	Status int
	Body   string
}

// Plan chooses each call's fault. A call is named as in "POST /servers" or
// "PUT /ports/ID". A plan is asked about one call at a time.
type Plan func(call string) Fault

// Always is a plan for every call of one name, or with "" for all calls.
func Always(name string, fault Fault) Plan {
	return func(call string) Fault {
		if name == "" || call == name {
			return fault
		}
		return Fault{}
	}
}

// Once is like Always, for the first such call only.
func Once(name string, fault Fault) Plan {
	return func(call string) Fault {
		chosen := Always(name, fault)(call)
		if chosen.Kind != Pass {
			fault = Fault{}
		}
		return chosen
	}
}

// Unauthorized is a plan that answers as if the credential had been revoked.
func Unauthorized(string) Fault {
	return Fault{Kind: Fail, Status: http.StatusUnauthorized, Body: `{"error": {"code": 401, "title": "Unauthorized", "message": "` + unauthorized + `"}}`}
}

// callName leaves out all up to the API's version, and puts ID for each id.
func callName(r *http.Request) string {
	parts := strings.Split(r.URL.Path, "/")
	parts = parts[1+slices.IndexFunc(parts, func(part string) bool { return slices.Contains([]string{"v2", "v2.0", "v2.1", "v3"}, part) }):]
	for i, part := range parts {
		if uuid.Validate(part) == nil {
			parts[i] = "ID"
		}
	}
	return r.Method + " /" + strings.Join(parts, "/")
}

// Proxy stands on loopback before all of a cloud's services. It rewrites the
// catalog and the links between pages, so that no call goes round it.
type Proxy struct {
	// Account leads through the proxy.
	Account

	t        testing.TB
	url      string
	upstream *http.Transport

	mu       sync.Mutex
	origins  []string // Each is served under its index.
	plan     Plan
	replaced chan struct{} // closed when plan is
	pageSize int
	calls    []string
	held     []*http.Request
}

// NewProxy returns one that passes every call, until the test ends.
func NewProxy(t testing.TB, account Account) *Proxy {
	t.Helper()
	upstream, err := account.Site.Transport()
	if err != nil {
		t.Fatal(err)
	}
	p := &Proxy{Account: account, t: t, upstream: upstream, replaced: make(chan struct{})}
	server := httptest.NewServer(http.HandlerFunc(p.serve))
	t.Cleanup(func() {
		p.SetPlan(nil)
		server.Close()
		upstream.CloseIdleConnections()
	})
	p.url = server.URL
	p.learn(account.Site.Endpoint)
	p.Site.Endpoint = string(p.rewrite([]byte(account.Site.Endpoint)))
	return p
}

// SetPlan replaces the plan, and drops the calls that hang. Nil passes all calls.
func (p *Proxy) SetPlan(plan Plan) {
	p.mu.Lock()
	defer p.mu.Unlock()
	close(p.replaced)
	p.plan, p.replaced = plan, make(chan struct{})
}

// SetPageSize has the cloud give its lists in pages, as its operator can.
func (p *Proxy) SetPageSize(n int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.pageSize = n
}

// Calls returns the names of all calls so far, faulty or not.
func (p *Proxy) Calls() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.calls)
}

// Deliver sends the calls that are held, and returns the statuses of their answers.
func (p *Proxy) Deliver() (statuses []int) {
	p.t.Helper()
	p.mu.Lock()
	held := p.held
	p.held = nil
	p.mu.Unlock()
	for _, req := range held {
		status, _, _, err := p.forward(req)
		if err != nil {
			p.t.Errorf("cannot deliver %s: %v", callName(req), err)
		}
		statuses = append(statuses, status)
	}
	return statuses
}

func (p *Proxy) serve(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	req, fault, replaced, err := p.admit(r, body)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	switch fault.Kind {
	case Fail:
		if json.Valid([]byte(fault.Body)) {
			w.Header().Set("Content-Type", "application/json")
		}
		w.WriteHeader(cmp.Or(fault.Status, http.StatusServiceUnavailable))
		fmt.Fprint(w, fault.Body)
	case Hold:
		w.WriteHeader(http.StatusGatewayTimeout)
	case Hang:
		select {
		case <-r.Context().Done():
		case <-replaced:
		}
		panic(http.ErrAbortHandler)
	default:
		status, header, body, err := p.forward(req)
		if err != nil || fault.Kind == LoseReply {
			panic(http.ErrAbortHandler)
		}
		maps.Copy(w.Header(), header)
		w.Header().Del("Content-Length")
		w.WriteHeader(status)
		_, _ = w.Write(body)
	}
}

// admit records a call, and returns the request for the cloud and its fate.
func (p *Proxy) admit(r *http.Request, body []byte) (*http.Request, Fault, <-chan struct{}, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	index, path, _ := strings.Cut(strings.TrimPrefix(r.URL.EscapedPath(), "/"), "/")
	i, err := strconv.ParseUint(index, 10, 8)
	if err != nil || int(i) >= len(p.origins) {
		return nil, Fault{}, nil, fmt.Errorf("no service is at %s", r.URL.Path)
	}
	name, query := callName(r), r.URL.Query()
	if p.pageSize > 0 && r.Method == http.MethodGet && (strings.HasSuffix(name, "s") || strings.HasSuffix(name, "/detail")) {
		query.Set("limit", strconv.Itoa(p.pageSize))
	}
	// A cloud goes on with a call that its caller has given up on.
	req, err := http.NewRequestWithContext(context.Background(), r.Method, p.origins[i]+"/"+path, bytes.NewReader(body))
	if err != nil {
		return nil, Fault{}, nil, err
	}
	req.URL.RawQuery, req.Header = query.Encode(), r.Header.Clone()
	req.Header.Del("Accept-Encoding")

	var fault Fault
	if p.calls = append(p.calls, name); p.plan != nil {
		fault = p.plan(name)
	}
	if fault.Kind == Hold {
		p.held = append(p.held, req)
	}
	return req, fault, p.replaced, nil
}

func (p *Proxy) forward(req *http.Request) (status int, _ http.Header, body []byte, _ error) {
	resp, err := p.upstream.RoundTrip(req)
	if err != nil {
		return 0, nil, nil, err
	}
	defer resp.Body.Close()
	body, err = io.ReadAll(resp.Body)

	var login Object
	if callName(req) == "POST /auth/tokens" && json.Unmarshal(body, &login) == nil {
		for _, service := range login.Object("token").Objects("catalog") {
			for _, endpoint := range service.Objects("endpoints") {
				p.learn(endpoint.Text("url"))
			}
		}
	}
	return resp.StatusCode, resp.Header, p.rewrite(body), err
}

func (p *Proxy) learn(endpoint string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if u, err := url.Parse(endpoint); err == nil && !slices.Contains(p.origins, u.Scheme+"://"+u.Host) {
		p.origins = append(p.origins, u.Scheme+"://"+u.Host)
	}
}

func (p *Proxy) rewrite(body []byte) []byte {
	p.mu.Lock()
	defer p.mu.Unlock()
	var pairs []string
	for i, origin := range p.origins {
		pairs = append(pairs, origin, fmt.Sprint(p.url, "/", i))
	}
	return []byte(strings.NewReplacer(pairs...).Replace(string(body)))
}
