package maastest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	apiRoot = "/MAAS/api/2.0/"
	// maxURL and maxBody are the limits of the proxy in front of MAAS.
	maxURL, maxBody = 8 << 10, 10 << 20
)

type request struct {
	method, collection, id, op string
	query, form                url.Values
	user                       User
	// noPower is the reply to give if the request needs to work the power.
	noPower *reply
	due     time.Time
}

// reply has a body that is text if it is a string, and otherwise JSON. A status
// of 0 cuts the connection.
type reply struct {
	status               int
	body                 any
	retryAfter, location string
}

type object = map[string]any

func ok(body any) reply { return reply{status: http.StatusOK, body: body} }

func refuse(status int, format string, args ...any) reply {
	return reply{status: status, body: fmt.Sprintf(format, args...)}
}

// complaints are a 400's, by parameter.
type complaints map[string][]string

func (c complaints) add(key, format string, args ...any) {
	c[key] = append(c[key], fmt.Sprintf(format, args...))
}

func (c complaints) reply() reply { return reply{status: http.StatusBadRequest, body: c} }

// ServeHTTP implements http.Handler.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !s.serve(r).write(w) {
		panic(http.ErrAbortHandler)
	}
}

// Transport reaches the simulator without sockets, whatever the URL's host.
func (s *Server) Transport() http.RoundTripper { return transport{s} }

type transport struct{ s *Server }

func (t transport) RoundTrip(r *http.Request) (*http.Response, error) {
	if r = r.Clone(r.Context()); r.Body == nil {
		r.Body = http.NoBody
	}
	defer r.Body.Close()
	if err := r.Context().Err(); err != nil {
		return nil, err
	}
	w := httptest.NewRecorder()
	if answered := t.s.serve(r).write(w); !answered || r.Context().Err() != nil {
		return nil, cmp.Or(r.Context().Err(), io.ErrUnexpectedEOF)
	}
	response := w.Result()
	response.Request = r
	return response, nil
}

func (a reply) write(w http.ResponseWriter) bool {
	if a.status == 0 {
		return false
	}
	for key, value := range map[string]string{"Retry-After": a.retryAfter, "Location": a.location} {
		if value != "" {
			w.Header().Set(key, value)
		}
	}
	if text, isText := a.body.(string); isText {
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		w.WriteHeader(a.status)
		fmt.Fprint(w, text)
		return true
	}
	w.Header().Set("Content-Type", "application/json; charset=utf-8")
	w.WriteHeader(a.status)
	return json.NewEncoder(w).Encode(a.body) == nil
}

func (s *Server) serve(h *http.Request) reply {
	path, inAPI := strings.CutPrefix(h.URL.Path, apiRoot)
	switch {
	case len(h.URL.RequestURI()) > maxURL:
		return refuse(http.StatusRequestURITooLong, "<html>URI too long</html>")
	case h.ContentLength > maxBody:
		return refuse(http.StatusRequestEntityTooLarge, "<html>Request too large</html>")
	case !strings.HasPrefix(h.URL.Path, "/MAAS/"):
		return refuse(http.StatusNotFound, "<html>Not found</html>")
	case strings.HasPrefix(h.URL.Path, "/MAAS/api/1.0/"):
		return refuse(http.StatusGone, "Use API 2.0.")
	case !inAPI:
		return reply{status: http.StatusFound, body: "", location: "/MAAS/?next=" + url.QueryEscape(h.URL.Path)}
	case !strings.HasSuffix(path, "/"):
		return refuse(http.StatusNotFound, "No API endpoint at %s.", h.URL.Path)
	case h.Header.Get("Content-Type") == "application/json":
		return refuse(http.StatusInternalServerError, "A JSON body is not understood.")
	}
	_ = h.ParseMultipartForm(maxBody) // It reads a URL-encoded body too, and then complains.
	r := &request{method: h.Method, query: h.URL.Query(), form: h.PostForm}
	r.collection, r.id, _ = strings.Cut(strings.TrimSuffix(path, "/"), "/")
	r.op = r.query.Get("op")
	r.query.Del("op")

	s.mu.Lock()
	defer s.mu.Unlock()
	s.advance()
	op := cmp.Or(r.op, r.collection)
	if op == "devices" {
		op = r.method + " " + op
	}
	s.calls[op]++
	s.calls[Any]++
	header := h.Header.Get("Authorization")
	if r.collection == "machines" && header == "" {
		return r.unknown()
	}
	var problem string
	if r.user, problem = s.authenticate(header); problem != "" && r.collection != "version" {
		return refuse(http.StatusUnauthorized, "Authorization Error: %s", problem)
	}
	if f := s.nextFault(op); f != nil {
		return s.suffer(r, f)
	}
	return s.route(r)
}

func (s *Server) authenticate(header string) (user User, problem string) {
	list, isOAuth := strings.CutPrefix(header, "OAuth ")
	given := map[string]string{}
	for pair := range strings.SplitSeq(list, ",") {
		key, value, _ := strings.Cut(strings.TrimSpace(pair), "=")
		given[strings.TrimPrefix(key, "oauth_")], _ = url.PathUnescape(strings.Trim(value, `"`))
	}
	tokens := given["consumer_key"] + ":" + given["token"] + ":"
	i := slices.IndexFunc(s.cfg.Users, func(u User) bool { return strings.HasPrefix(u.Key, tokens) })
	if !isOAuth || i < 0 || given["signature_method"] != "PLAINTEXT" || given["nonce"] == "" {
		return User{}, "no such key"
	}
	user = s.cfg.Users[i]
	signature := "&" + strings.TrimPrefix(user.Key, tokens)
	sent, _ := strconv.ParseInt(given["timestamp"], 10, 64)
	switch {
	case time.Now().Unix()-sent > 300:
		return User{}, "Expired timestamp"
	case s.nonces[given["nonce"]]:
		return User{}, "Nonce already used"
	case given["signature"] != signature:
		return User{}, "the signature should be " + signature // The real one gives it away too.
	}
	s.nonces[given["nonce"]] = true
	return user, ""
}

func (r *request) unknown() reply {
	return refuse(http.StatusBadRequest, "No operation %q for %s.", r.op, r.method)
}

func (s *Server) route(r *request) reply {
	if r.collection == "machines" && r.id != "" {
		return s.routeNode(r)
	}
	if (r.collection == "devices" || r.collection == "nodes") && r.id != "" {
		return s.routeDevice(r)
	}
	switch strings.TrimSpace(r.method + " " + r.collection + " " + r.op) {
	case "GET version":
		return ok(object{"version": "3.3.11", "subversion": "", "capabilities": []string{"networks-management", "authenticate-api"}})
	case "GET users whoami":
		return ok(object{"username": r.user.Name, "is_superuser": r.user.Admin})
	case "GET zones":
		return ok(each(slices.Sorted(slices.Values(s.cfg.Zones)), func(_ int, name string) any { return object{"name": name} }))
	case "GET boot-resources":
		return ok(each(s.cfg.Images, func(i int, image Image) any {
			return object{"id": i + 1, "name": image.Name, "architecture": image.Architecture}
		}))
	case "GET subnets":
		return ok(each(s.subnets, func(i int, _ subnet) any { return s.renderSubnet(i) }))
	case "GET spaces":
		return ok(s.renderSpaces())
	case "GET events query":
		return s.queryEvents(r)
	case "GET machines":
		return s.list(r)
	case "GET devices":
		return s.listDevices(r)
	case "POST devices":
		return s.createDevice(r)
	case "POST machines allocate":
		return s.allocate(r)
	case "POST machines release":
		return s.releaseMany(r)
	}
	return r.unknown()
}
