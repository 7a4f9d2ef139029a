package state

import (
	"context"
	"slices"

	"github.com/reeve-project/reeve/internal/constraints"
	"github.com/reeve-project/reeve/internal/modelconfig"
	"github.com/reeve-project/reeve/worker"
)

// Model is a snapshot of a model's scope.
type Model struct{ s *snapshot }

// ModelTx is a change to a model's scope. It reads its own writes.
type ModelTx struct {
	Model
	t *txn
}

func (tx ModelTx) inner() *txn { return tx.t }

func editModel(t *txn) ModelTx { return ModelTx{Model{t.snapshot}, t} }

// Try keeps f's edits only if f succeeds, so one item of a bulk call can fail.
func (tx ModelTx) Try(f func(ModelTx) error) error {
	return tx.t.try(func(t *txn) error { return f(editModel(t)) })
}

// ModelInfo is a model's own record.
type ModelInfo struct {
	UUID  string `json:"uuid"`
	Name  string `json:"name"`
	Owner string `json:"owner"`
	// Controller is its controller's UUID.
	Controller string `json:"controller"`
	Lifecycle
	Config      modelconfig.Config `json:"config,omitempty"`
	Constraints constraints.Value  `json:"constraints,omitempty"`
}

func (ModelInfo) key() string { return string(TheModel) }

// Label names the model for people: "admin/shop".
func (m ModelInfo) Label() string { return m.Owner + "/" + m.Name }

// OpenModel loads a model's scope, making it if it is new, and returns it with
// its writer.
func OpenModel(ctx context.Context, lease *Lease, entry ModelEntry) (worker.Worker, *ModelScope, error) {
	read := func(s *snapshot) Model { return Model{s} }
	return openScope(ctx, lease, entry.UUID, read, editModel, func(tx ModelTx) error {
		if tx.Info().UUID == "" {
			tx.t.put(ModelInfo{
				UUID: entry.UUID, Name: entry.Name, Owner: entry.Owner, Controller: entry.Controller,
				Lifecycle: Lifecycle{Life: Alive}, Config: entry.Config, Constraints: entry.Constraints,
			})
			if entry.Host != nil {
				tx.addControllerMachine(*entry.Host)
			}
		}
		return nil
	})
}

// Info returns the model's own record.
func (m Model) Info() ModelInfo {
	info, _ := get[ModelInfo](m.s, ModelInfo{}.key())
	return info
}

// Configure sets some of the model's settings, and resets others.
func (tx ModelTx) Configure(set map[string]string, unset ...string) (err error) {
	info := tx.Info()
	old := info.Config
	if info.Config, err = info.Config.With(set, unset...); err != nil {
		return err
	}
	tx.t.put(info)
	if info.Config.HarvestMode() != old.HarvestMode() {
		tx.EditLedger().WantSurvey()
	}
	if info.Config.FirewallMode() != old.FirewallMode() || !slices.Equal(info.Config.SSHAllow(), old.SSHAllow()) {
		tx.wantFirewall()
	}
	return nil
}

func (m Model) mustLive() error { return m.Info().mustLive("model", m.Info().Name) }
