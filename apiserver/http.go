package apiserver

import (
	"encoding/json"
	"net/http"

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

func (s *server) newMux(table []route) (http.Handler, error) {
	mux := http.NewServeMux()
	for _, rt := range table {
		if err := rt.validate(rt.pattern); err != nil {
			return nil, err
		}
		mux.HandleFunc(rt.pattern, func(w http.ResponseWriter, r *http.Request) {
			err := s.authorize(r, rt.access)
			if err == nil {
				err = rt.serve(s, w, r)
			}
			if e := params.NewError(err); e != nil {
				writeJSON(w, statusOf(err), params.CharmUpload{Error: e.Message, ErrorCode: e.Code})
			}
		})
	}
	return mux, nil
}

// authorize admits no agent: those do everything over their RPC connection.
func (s *server) authorize(r *http.Request, a access) error {
	if a.who == anyone {
		return nil
	}
	tag, password, _ := r.BasicAuth()
	if a.who == newMachine {
		return s.authenticateNewMachine(r.Context(), r.PathValue("uuid"), tag, password)
	}
	id, err := persist(r.Context(), func() (identity, error) {
		return s.authenticateUser(r.Context(), r.PathValue("uuid"), tag, password)
	})
	if err == nil && !a.admits(id) {
		return errDenied()
	}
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

func writeJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // Only a caller who has gone can fail this.
}
