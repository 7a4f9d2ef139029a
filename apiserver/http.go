package apiserver

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/params"
)

// route is one HTTP route. An error from serve, which must then have written
// nothing, becomes the answer.
type route struct {
	pattern string
	access
	serve func(*server, http.ResponseWriter, *http.Request) error
}

// router serves the routes.
type router struct {
	*http.ServeMux
	// own has the patterns of those that a standby does not pass on.
	own map[string]bool
}

func (s *server) newMux(table []route) (router, error) {
	mux := router{http.NewServeMux(), map[string]bool{}}
	for _, rt := range table {
		if err := rt.validate(rt.pattern); err != nil {
			return mux, err
		}
		mux.own[rt.pattern] = rt.on == onThisController
		mux.HandleFunc(rt.pattern, func(w http.ResponseWriter, r *http.Request) {
			err := s.serveRoute(rt, w, r)
			if errors.Is(err, context.Canceled) {
				// Another controller has taken over, or this one is stopping.
				err = fault.New(fault.TryAgain, "the controller cut the request short; try again")
			}
			if err != nil {
				writeError(w, err)
			}
		})
	}
	return mux, nil
}

// serveRoute admits no agent: those do everything over their RPC connection.
func (s *server) serveRoute(rt route, w http.ResponseWriter, r *http.Request) error {
	if rt.who == anyone || rt.who == fellow && s.fromFellow(r) {
		return rt.serve(s, w, r)
	} else if rt.who == fellow {
		return errDenied()
	}
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	tag, password, _ := r.BasicAuth()
	uuid := r.PathValue("uuid")
	if rt.who == newMachine {
		if err := s.authenticateNewMachine(ctx, uuid, tag, password); err != nil {
			return err
		}
		welcome(ctx)
		return rt.serve(s, w, r)
	}
	id, err := persist(ctx, func() (identity, error) {
		id, err := s.authenticateUser(ctx, uuid, tag, password)
		if err != nil {
			return id, err
		}
		return id, s.attend(ctx, id, cancel)
	})
	if err == nil && (rt.who == monitor || rt.on == onThisController) {
		id = s.lastKnown(id)
	} else if err == nil {
		id, err = s.renew(ctx, id)
	}
	if err != nil {
		return err
	}
	welcome(ctx)
	// An upload whose user is cut off would otherwise be read to its end.
	defer context.AfterFunc(ctx, func() { hangUp(ctx) })()
	asked := request{access: rt.access, effect: rt.effect(), id: id, models: []string{uuid}, name: fmt.Sprintf("%s %.300s", r.Method, strings.TrimPrefix(r.URL.Path, "/model/"+uuid))}
	_, err = s.perform(ctx, asked, func() (any, error) {
		r := r.WithContext(context.WithValue(ctx, callerKey{}, id))
		if asked.changes {
			if err := s.checkRoom(r.ContentLength); err != nil {
				return nil, err
			}
			r.Body = &meteredBody{ReadCloser: r.Body, server: s}
		}
		return nil, rt.serve(s, w, r)
	})
	return err
}

func statusOf(err error) int {
	switch {
	case errors.Is(err, errors.Unauthorized):
		return http.StatusUnauthorized
	case errors.Is(err, fault.ModelNotFound):
		return http.StatusNotFound
	case errors.Is(err, fault.TryAgain):
		return http.StatusServiceUnavailable
	case errors.Is(err, errors.QuotaLimitExceeded):
		return http.StatusRequestEntityTooLarge
	case params.NewError(err).Code != "":
		return http.StatusBadRequest
	}
	return http.StatusInternalServerError
}

func writeError(w http.ResponseWriter, err error) {
	e := params.NewError(err)
	w.Header().Set("Connection", "close") // The request's body may never end.
	writeJSON(w, statusOf(err), params.CharmUpload{Error: e.Message, ErrorCode: e.Code})
}

func writeJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // Only a caller who has gone can fail this.
}
