package clouds

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"sync"
	"testing"

	"github.com/reeve-project/reeve/provider/maas/maastest"
	"github.com/reeve-project/reeve/test/harness"
)

const strangersKey = "THEIR_CONSUMER:THEIR_TOKEN:THEIR_SECRET"

// region is a simulated MAAS on loopback, whose requests to allocate can be seen
// and held back.
type region struct {
	*maastest.Server
	url string

	mu    sync.Mutex
	asked []url.Values
	// held has, for each node that is not to be allocated yet, the last request for it.
	held map[string]*http.Request
}

// newRegion returns one with a single node.
func newRegion(t *testing.T) *region {
	r := &region{held: map[string]*http.Request{}, Server: maastest.New(maastest.Config{
		Nodes: []maastest.Node{{}}, Users: []maastest.User{{Name: "stranger", Key: strangersKey}},
	})}
	server := httptest.NewServer(r)
	t.Cleanup(server.Close)
	r.url = server.URL + "/MAAS"
	return r
}

func (r *region) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	if req.URL.Query().Get("op") == maastest.Allocate && r.holds(req) {
		w.WriteHeader(http.StatusServiceUnavailable)
		return
	}
	r.Server.ServeHTTP(w, req)
}

func (r *region) holds(req *http.Request) bool {
	body, _ := io.ReadAll(req.Body)
	req.Body = io.NopCloser(bytes.NewReader(body))
	copied := req.Clone(context.Background())
	copied.Body = io.NopCloser(bytes.NewReader(body))
	id := copied.FormValue("system_id")

	r.mu.Lock()
	defer r.mu.Unlock()
	r.asked = append(r.asked, copied.PostForm)
	_, held := r.held[id]
	if held {
		r.held[id] = req.Clone(context.Background())
	}
	return held
}

// hold fails the requests that name a node. The function has the last one land after all.
func (r *region) hold(id string) (land func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.held[id] = nil
	return func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.Server.ServeHTTP(httptest.NewRecorder(), r.held[id])
	}
}

func (r *region) lastAsked() url.Values {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.asked[len(r.asked)-1]
}

func (r *region) addNodes(n int, like maastest.Node) {
	for range n {
		r.AddNode(like)
	}
}

// maasSite has no free node until a test adds one.
type maasSite struct {
	site
	maas *region
}

func onMAAS(t *testing.T) maasSite {
	t.Parallel()
	r := newRegion(t)
	return maasSite{newSite(t, maastest.Site(r.url), maastest.Credential(maastest.Key), nil), r}
}

// scenario runs a subtest in a model of its own, and sees its nodes freed with it.
func (s maasSite) scenario(name string, test func(t *testing.T, s maasSite)) {
	s.T.Run(name, func(t *testing.T) {
		s.site = s.in(t)
		defer s.maas.Heal()
		test(t, s)
		s.Run("destroy-model", s.model(), "--no-prompt")
		harness.Equal(t, "nodes taken at the end", s.maas.Taken(), []string{s.home.ID})
	})
}

// addMachine adds one on a new node, and returns the node's id at once.
func (s maasSite) addMachine(like maastest.Node) string {
	n := s.maas.AddNode(like)
	s.Run("add-machine", n.Hostname)
	return n.ID
}

// awaitDeployed waits until the controller has seen a machine's installation end.
func (s maasSite) awaitDeployed(machine string) harness.Machine {
	s.T.Helper()
	return s.awaitMachine(machine, "runs", func(m harness.Machine) bool { return m.Instance.Current == "running" })
}
