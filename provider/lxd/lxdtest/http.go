package lxdtest

import (
	"encoding/json"
	"fmt"
	"net/http"
)

// A handler runs under the lock. It returns a refusal, an operation, or metadata.
type handler func(*http.Request) any

type refusal struct {
	status int
	text   string
}

// operation has ended by the time that it is reported, with err if it failed.
type operation struct {
	err      string
	metadata object
}

// versioned is metadata with an ETag.
type versioned struct {
	metadata any
	etag     string
}

// Refuse answers as LXD does.
func Refuse(w http.ResponseWriter, status int, text string) {
	write(w, status, object{"type": "error", "error_code": status, "error": text})
}

func write(w http.ResponseWriter, status int, envelope object) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(envelope) // The client may have gone.
}

// taking gives a handler the request's body.
func taking[T any](handle func(*http.Request, T) any) handler {
	return func(r *http.Request) any {
		var body T
		if err := json.NewDecoder(r.Body).Decode(&body); err != nil {
			return refusal{http.StatusBadRequest, err.Error()}
		}
		return handle(r, body)
	}
}

func (f *Fake) route() {
	f.mux = http.NewServeMux()
	for pattern, handle := range map[string]handler{
		"/":                                 func(*http.Request) any { return refusal{http.StatusNotFound, "not found"} },
		"GET /1.0":                          f.describeServer,
		"PATCH /1.0":                        taking(f.configure),
		"GET /1.0/certificates":             f.listCertificates,
		"POST /1.0/certificates":            taking(f.addCertificate),
		"DELETE /1.0/certificates/{name}":   f.removeCertificate,
		"GET /1.0/images/{name}":            f.describeImage,
		"GET /1.0/images/aliases/{name...}": f.describeAlias,
		"GET /1.0/instances":                f.listInstances,
		"POST /1.0/instances":               taking(f.create),
		"GET /1.0/instances/{name}":         f.on(f.describe),
		"PATCH /1.0/instances/{name}":       f.on(f.patch),
		"DELETE /1.0/instances/{name}":      f.on(f.remove),
		"GET /1.0/instances/{name}/state":   f.on(f.state),
		"PUT /1.0/instances/{name}/state":   f.on(f.setState),
		"POST /1.0/networks":                taking(f.addNetwork),
		"GET /1.0/networks/{name}":          f.describeNetwork,
		"GET /1.0/networks/{name}/state":    f.describeNetwork,
		"GET /1.0/operations/{name}/wait":   f.wait,
		"GET /1.0/profiles/default":         func(*http.Request) any { return object{"devices": f.profile} },
		"PUT /1.0/profiles/default":         taking(f.setProfile),
		"GET /1.0/storage-pools":            f.listPools,
		"POST /1.0/storage-pools":           taking(f.addPool),
	} {
		f.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			f.mu.Lock()
			defer f.mu.Unlock()
			if f.trusts(r) || pattern == "GET /1.0" || pattern == "POST /1.0/certificates" {
				f.reply(w, handle(r))
			} else {
				Refuse(w, http.StatusForbidden, "not authorized")
			}
		})
	}
}

func (f *Fake) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	f.mu.Lock()
	intercept := f.intercept
	f.mu.Unlock()
	if intercept == nil || !intercept(w, r) {
		f.mux.ServeHTTP(w, r)
	}
}

func (f *Fake) reply(w http.ResponseWriter, result any) {
	switch result := result.(type) {
	case refusal:
		Refuse(w, result.status, result.text)
	case operation:
		f.serial++
		id := fmt.Sprint(f.serial)
		f.results[id] = result.err
		write(w, http.StatusAccepted, object{"type": "async", "operation": "/1.0/operations/" + id, "metadata": object{"metadata": result.metadata}})
	case versioned:
		w.Header().Set("ETag", result.etag)
		f.reply(w, result.metadata)
	default:
		write(w, http.StatusOK, object{"type": "sync", "metadata": result})
	}
}

func (f *Fake) wait(r *http.Request) any {
	switch err, ok := f.results[r.PathValue("name")]; {
	case !ok:
		return refusal{http.StatusNotFound, "Operation not found"}
	case err != "":
		return object{"status_code": http.StatusBadRequest, "err": err}
	}
	return object{"status_code": http.StatusOK}
}
