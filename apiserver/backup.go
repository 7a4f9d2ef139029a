package apiserver

import (
	"cmp"
	"net/http"
	"time"

	"github.com/reeve-project/reeve/internal/backup"
	"github.com/reeve-project/reeve/internal/version"
	"github.com/reeve-project/reeve/state"
)

func (s *server) serveBackup(w http.ResponseWriter, r *http.Request) error {
	ctx, conf := r.Context(), s.Controller
	capture, err := persist(ctx, func() (state.Capture, error) {
		controller, err := s.controller(ctx)
		if err != nil {
			return state.Capture{}, err
		}
		return state.NewCapture(ctx, controller, func(uuid string) (*state.ModelScope, error) {
			model, err := s.model(ctx, uuid)
			return model.ModelScope, err
		})
	})
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	out, err := backup.NewWriter(w, capture.Describe(backup.Manifest{
		Release: version.Reeve, Taken: time.Now().UTC(), UUID: conf.UUID, Incarnation: conf.Incarnation, CA: conf.CA, SealKey: conf.SealKey,
		APIPort: conf.APIPort, CloudName: conf.Cloud.Name, CloudType: conf.Cloud.Type, ModelUUID: conf.Seed.ModelUUID,
	}))
	if err != nil {
		return err
	}
	// The reader stops at a failure, so the error that follows it is for the audit log alone.
	err = capture.Write(ctx, out)
	return cmp.Or(err, out.End(err))
}
