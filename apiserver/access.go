package apiserver

import (
	"context"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/secret"
	"github.com/reeve-project/reeve/state"
)

func errBadLogin() error { return fault.New(errors.Unauthorized, params.BadLogin) }
func errDenied() error   { return fault.New(errors.Unauthorized, params.Denied) }

// principal says who may make a call. The zero value is nobody.
type principal int

const (
	anyone principal = iota + 1
	// loggedIn is a user or an agent.
	loggedIn
	anyUser
	// modelCreator has add-model on the cloud.
	modelCreator
	superuser
	// monitor can read the controller's own model, as every superuser can. They are known with no database.
	monitor
	modelReader
	modelWriter
	modelAdmin
	machineAgent
	// newMachine is one that has its nonce, and no agent yet.
	newMachine
	// fellow is another controller.
	fellow
)

// object says what a call acts on. The zero value is nothing.
type object int

const (
	onConnection object = iota + 1
	onController
	// onThisController is the one that was dialled, active or not, and needs no database.
	onThisController
	// onNamedModels is those in the arguments, on a connection to the controller.
	onNamedModels
	// onModel is the model in the connection's path.
	onModel
	onOwnMachine
	// onOwnUnit is the unit in the arguments, which must be on the caller's machine.
	onOwnUnit
)

type access struct {
	who principal
	on  object
}

func (a access) validate(name string) error {
	if a.who == 0 || a.on == 0 {
		return errors.Errorf("%s has no access rule", name)
	}
	return nil
}

// inScope reports whether a's object can be reached from id's connection.
func (a access) inScope(id identity) bool {
	return a.on == onConnection || (a.on == onController || a.on == onNamedModels) == (id.model == "")
}

// level is the access to a model that p stands for.
func (p principal) level() state.Access {
	switch p {
	case modelReader:
		return state.Read
	case modelWriter:
		return state.Write
	}
	return state.Admin
}

// admits reports whether id is a's principal. The models that a call names are
// checked apart.
func (a access) admits(id identity) bool {
	switch a.who {
	case anyone:
		return true
	case loggedIn:
		return id.known()
	case anyUser:
		return id.user.Name != ""
	case modelCreator:
		return id.user.Superuser || id.user.AddsModel
	case superuser:
		return id.user.Superuser
	case monitor:
		return id.monitors
	case modelReader, modelWriter, modelAdmin:
		return a.on == onNamedModels && id.user.Name != "" || id.mayOn(id.model, a.who.level())
	case machineAgent:
		return id.machine != ""
	}
	return false
}

// authenticateMachine checks an agent's key, enrolling it if the machine is new.
func (s *server) authenticateMachine(ctx context.Context, modelUUID, machine, key, nonce string) (identity, error) {
	id := identity{model: modelUUID, machine: machine}
	model, err := s.model(ctx, modelUUID)
	if errors.Is(err, fault.ModelNotFound) {
		controller, err := s.controller(ctx)
		if err != nil {
			return id, err
		}
		return id, turnAway(controller.Ledger(), id, key, nonce)
	} else if err != nil {
		return id, err
	}
	snapshot := model.Snapshot()
	m, _ := snapshot.Machine(machine)
	switch {
	case !snapshot.NeedsAgent(m):
		return id, turnAway(snapshot.Ledger(), id, key, nonce)
	case secret.Matches(m.KeyHash, key):
		return id, nil
	case !secret.Matches(m.NonceHash, nonce):
		return id, errBadLogin()
	}
	err = model.Change(ctx, func(tx state.ModelTx) error { return tx.Enrol(machine, nonce, key) })
	if errors.Is(err, errors.Unauthorized) {
		err = errBadLogin()
	}
	return id, err
}

// authenticateNewMachine checks the nonce in a machine's user data.
func (s *server) authenticateNewMachine(ctx context.Context, modelUUID, tag, nonce string) error {
	id, _ := names.Machine.Parse(tag)
	model, err := s.model(ctx, modelUUID)
	if errors.Is(err, fault.TryAgain) {
		return err
	} else if err == nil {
		if machine, _ := model.Snapshot().Machine(id); secret.Matches(machine.NonceHash, nonce) {
			return nil
		}
	}
	return errBadLogin()
}

// turnAway dismisses an agent only if its removal is on record. Any other goes
// on trying: the fault may be the controller's.
func turnAway(ledger state.Ledger, id identity, key, nonce string) error {
	if ledger.Dismissed(id.model, id.machine, key, nonce) {
		return errDismissed(id.machine)
	}
	return errBadLogin()
}

// checkInService turns away an agent whose machine has gone since it logged in.
// It is told at once: by its next login, the controller may have gone too.
func (c *call) checkInService(model state.Model) error {
	switch machine, _ := model.Machine(c.id.machine); {
	case model.NeedsAgent(machine):
		return nil
	case model.Ledger().Retired(c.id.model, c.id.machine):
		return errDismissed(c.id.machine)
	}
	return errDenied()
}

func errDismissed(machine string) error {
	return fault.New(fault.Dismissed, "machine %s has been removed", machine)
}
