package state

import (
	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/hook"
)

// ErrRefused marks what a hook asked for and cannot have. The hook then fails.
const ErrRefused = errors.ConstError("refused")

// applyEffects stores all that a hook or a task has buffered.
func (tx ModelTx) applyEffects(unit Unit, e hook.Effects) (err error) {
	defer func() { err = errors.WithType(err, ErrRefused) }()
	for _, write := range e.Writes {
		if err := tx.writeBag(unit, write); err != nil {
			return err
		}
	}
	if e.Ports != nil {
		if err := tx.changePorts(unit.Name, *e.Ports); err != nil {
			return err
		}
	}
	if err := tx.changeUnitState(unit.Name, e.State); err != nil {
		return err
	}
	if err := tx.changeSecrets(unit.Name, e.Secrets); err != nil {
		return err
	}
	return tx.addAskedStorage(unit.Name, e.Storage)
}
