package openstacktest

import (
	"cmp"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"
)

// Fake is an OpenStack in memory, seeded as the lab is: zones az1 and az2, flavors
// m1.small, m1.medium and m1.large, images debian-12 and no-boot, networks private
// and public, and stock quotas. Its servers run nothing, and have addresses on
// loopback.
//
// It has no clock. A server that is being built or deleted takes one step after
// each call, so that a caller sees every state that it passes through.
type Fake struct {
	Account

	url, project, user string

	mu    sync.Mutex
	calls []string
	// things holds each collection, oldest first, by its path: "network/ports".
	things  map[string][]Object
	servers []*Server
	quotas  map[string]int
	// serial numbers addresses and times.
	serial int

	password       string
	tokens         map[string]bool
	projectDeleted bool
	fullZones      map[string]bool
	frozen         bool
}

// NewFake returns one that serves HTTP on loopback until the test ends.
func NewFake(t testing.TB) *Fake { return newFake(t, (*httptest.Server).Start) }

// NewTLSFake returns one whose Site has the certificate of its private CA.
func NewTLSFake(t testing.TB) *Fake { return newFake(t, (*httptest.Server).StartTLS) }

func newFake(t testing.TB, start func(*httptest.Server)) *Fake {
	f := &Fake{
		project: newHexID(), user: newHexID(), password: "s3cret-of-the-fake",
		things: map[string][]Object{}, tokens: map[string]bool{}, fullZones: map[string]bool{},
		quotas: map[string]int{"instances": 10, "cores": 20, "security_group": 10, "security_group_rule": 100, "floatingip": 50},
	}
	mux := http.NewServeMux()
	route := func(pattern string, h handler) { mux.Handle(pattern, f.serve(h)) }
	f.routeKeystone(route)
	f.routeNova(route)
	f.routeNeutron(route)
	f.routeGlance(route)
	f.seed()

	server := httptest.NewUnstartedServer(mux)
	server.Config.ErrorLog = log.New(io.Discard, "", 0) // Tests break off handshakes on purpose.
	start(server)
	t.Cleanup(server.Close)
	f.url = server.URL
	f.Account = newAccount(f.url+"/identity/v3", "RegionOne", "reeve", f.password, "reeve")
	if cert := server.Certificate(); cert != nil {
		f.Site.CACertificates = []string{string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert.Raw}))}
	}
	return f
}

func newHexID() string { return strings.ReplaceAll(uuid.NewString(), "-", "") }

func (f *Fake) seed() {
	for i, name := range []string{"m1.small", "m1.medium", "m1.large"} {
		f.add(flavors, Object{"name": name, "vcpus": 1 << i, "ram": 2048 << i, "disk": 20 << i})
	}
	f.AddImage(Object{"name": "debian-12", "architecture": "x86_64", "os_distro": "debian", "os_version": "12"})
	f.AddImage(Object{"name": "no-boot", "architecture": "x86_64", "lab_boot": "skip"})
	f.createSubnet(Object{"network_id": f.createNetwork(Object{"name": "private"})["id"], "cidr": "127.77.0.0/16"})
	public := f.createNetwork(Object{"name": "public", "router:external": true})
	f.createSubnet(Object{"network_id": public["id"], "cidr": "127.78.0.0/16"})
	public["project_id"] = newHexID()
	f.createGroup(Object{"name": "default"})
}

// locked takes the lock, and returns what releases it.
func (f *Fake) locked() func() {
	f.mu.Lock()
	return f.mu.Unlock
}

// Calls returns the names, as in a [Plan], of all calls so far.
func (f *Fake) Calls() []string {
	defer f.locked()()
	return slices.Clone(f.calls)
}

// SetQuota limits instances, cores, security_group, security_group_rule or floatingip.
func (f *Fake) SetQuota(resource string, limit int) {
	defer f.locked()()
	f.quotas[resource] = limit
}

// request is a call, with its body.
type request struct {
	*http.Request
	body Object
	// answer is the header of the response.
	answer http.Header
}

type handler func(request) (status int, body Object)

func (f *Fake) serve(h handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		req := request{Request: r, answer: w.Header()}
		_ = json.NewDecoder(r.Body).Decode(&req.body) // Most calls have none.
		defer f.locked()()
		defer f.finish(f.unfinished())
		name := callName(r)
		f.calls = append(f.calls, name)

		status, body := refuseLogin()
		if name == "POST /auth/tokens" || f.tokens[r.Header.Get("X-Auth-Token")] {
			status, body = h(req)
		}
		w.Header().Set("Content-Type", "application/json")
		if w.WriteHeader(status); body != nil {
			_ = json.NewEncoder(w).Encode(body)
		}
	}
}

// next returns a number that it has not returned before.
func (f *Fake) next() int {
	f.serial++
	return f.serial
}

func (f *Fake) add(collection string, thing Object) Object {
	thing["id"] = uuid.NewString()
	thing["created_at"] = time.Unix(1.7e9+int64(f.next()), 0).UTC().Format(time.RFC3339)
	if strings.HasPrefix(collection, "network/") {
		thing["project_id"], thing["revision_number"], thing["description"] = f.project, 1, thing.Text("description")
	}
	f.things[collection] = append(f.things[collection], thing)
	return thing
}

func (f *Fake) where(collection, key, value string) []Object {
	return slices.DeleteFunc(slices.Clone(f.things[collection]), func(thing Object) bool { return thing.Text(key) != value })
}

// find returns nil if there is no such thing.
func (f *Fake) find(collection, id string) Object {
	if found := f.where(collection, "id", id); len(found) > 0 {
		return found[0]
	}
	return nil
}

func (f *Fake) remove(collection, key, value string) {
	f.things[collection] = slices.DeleteFunc(f.things[collection], func(thing Object) bool { return thing.Text(key) == value })
}

// filter keeps what matches each field in a request's query.
func filter(r request, things []Object) []Object {
	return slices.DeleteFunc(slices.Clone(things), func(thing Object) bool {
		for key, values := range r.URL.Query() {
			if key != "limit" && key != "marker" && !slices.Contains(values, fmt.Sprint(thing[key])) {
				return true
			}
		}
		return false
	})
}

// page cuts a list down to the page asked for, and returns the query for the next.
// A full page has one even if it is the last. An unknown marker means the first.
func page(r request, things []Object) (_ []Object, next string) {
	query := r.URL.Query()
	things = things[1+slices.IndexFunc(things, func(thing Object) bool { return thing["id"] == query.Get("marker") }):]
	limit, _ := strconv.Atoi(query.Get("limit"))
	if limit = cmp.Or(limit, 1000); len(things) < limit {
		return append([]Object{}, things...), ""
	}
	query.Set("marker", things[limit-1].Text("id"))
	return things[:limit], "?" + query.Encode()
}

// linkedPage is a page as Nova and Neutron give it.
func (f *Fake) linkedPage(r request, things []Object) (int, Object) {
	things, next := page(r, things)
	key := keyOf(r.URL.Path)
	body := Object{key: things}
	if next != "" {
		body[key+"_links"] = []Object{{"rel": "next", "href": f.url + r.URL.Path + next}}
	}
	return http.StatusOK, body
}
