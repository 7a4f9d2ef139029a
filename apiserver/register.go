package apiserver

import (
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"net/http"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/invitation"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/state"
)

// invitationKey is derived, so that the database alone does not give it away.
func (s *server) invitationKey(user state.User) []byte {
	if user.Invitation == "" {
		return nil
	}
	sum, _ := s.box().Sum("invitation", []byte(user.Name+" "+user.Invitation)) // Without a sum there is no key.
	key, _ := hex.DecodeString(sum)
	return key
}

// serveRegistration lets the holder of a token choose a password.
func (s *server) serveRegistration(w http.ResponseWriter, r *http.Request) error {
	var envelope invitation.Envelope
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(loginTimeout)) // A closed connection fails the read.
	if json.NewDecoder(http.MaxBytesReader(w, r.Body, maxLoginFrame)).Decode(&envelope) != nil {
		return fault.New(errors.BadRequest, "that is not a registration; use `reeve register`")
	}
	ctx := r.Context()
	controller, err := persist(ctx, func() (*state.ControllerScope, error) { return s.controller(ctx) })
	if err != nil {
		return err
	}
	name, _ := parseUser(envelope.UserTag)
	id := identity{view: controller.Snapshot()}
	id.user, _ = id.view.User(name)
	key := s.invitationKey(id.user)
	chosen, ok := invitation.Open[invitation.Request](key, envelope)
	if !ok {
		return state.ErrNotInvited()
	}
	_, err = s.audited(ctx, request{id: id, name: r.Pattern}, nil, func() (any, error) {
		hash, err := s.passwords.Hash(ctx, chosen.Password)
		if err != nil {
			return nil, err
		}
		once := rand.Text()
		return persist(ctx, func() (none params.None, _ error) {
			controller, err := s.controller(ctx)
			if err != nil {
				return none, err
			}
			return state.Once(ctx, controller, once, func(tx state.ControllerTx) (params.None, error) {
				return none, tx.Register(name, id.user.Invitation, hash)
			})
		})
	})
	if err == nil {
		writeJSON(w, http.StatusOK, invitation.Seal(key, invitation.Welcome{CACert: s.Controller.CA.Cert, ControllerUUID: s.Controller.UUID}))
	}
	return err
}
