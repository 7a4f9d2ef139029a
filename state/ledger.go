package state

import (
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
)

// ResourceState is what has been decided about a cloud resource.
type ResourceState string

// The states of a resource.
const (
	// Starting means that the cloud may have been asked for it.
	Starting ResourceState = "starting"
	InUse    ResourceState = "in-use"
	// Doomed is final, so a stale controller can only finish what was decided.
	Doomed ResourceState = "doomed"
)

// Resource is a ledger entry: Reeve's proof that something in the cloud is its
// own. It is written before the cloud is called, and the resource carries its
// token.
type Resource struct {
	Token   string        `json:"token"`
	Model   string        `json:"model"`
	Machine string        `json:"machine"`
	State   ResourceState `json:"state"`
	// InstanceID is empty until the cloud has named the resource.
	InstanceID string `json:"instance-id,omitempty"`
	// DoomedAt is when it was doomed.
	DoomedAt time.Time `json:"doomed-at,omitzero"`
}

func (r Resource) key() string { return string(Ledger) + r.Token }

// Resource looks an entry up by its token.
func (m Model) Resource(token string) (Resource, bool) {
	return get[Resource](m.s, Resource{Token: token}.key())
}

// Resources lists the model's ledger.
func (m Model) Resources() []Resource { return list[Resource](m.s, string(Ledger)) }

// Resources lists the entries that models have handed over.
func (c Controller) Resources() []Resource { return list[Resource](c.s, string(Ledger)) }

// BeginStart records the intent to start a machine's instance.
func (tx ModelTx) BeginStart(id, token, nonceHash string) error {
	m, err := tx.Machine(id)
	if err != nil {
		return err
	}
	if m.Life != Alive || m.Token != "" {
		return fault.New(errors.NotFound, "machine %s needs no instance", id)
	}
	m.Token, m.NonceHash = token, nonceHash
	tx.t.put(m)
	tx.t.put(Resource{Token: token, Model: tx.Info().UUID, Machine: id, State: Starting})
	return nil
}

// FinishStart records the instance that an attempt yielded.
func (tx ModelTx) FinishStart(token string, instance Instance) error {
	r, m, err := tx.attempt(token)
	if err != nil {
		return err
	}
	r.State, r.InstanceID = InUse, instance.InstanceID
	m.Instance, m.Trouble, m.Since = instance, "", tx.t.now
	tx.t.put(r)
	tx.t.put(m)
	return nil
}

// AbandonStart dooms whatever an attempt has made or may yet make. cause is
// empty if the attempt was only cut short, which does not count as a failure.
func (tx ModelTx) AbandonStart(token, cause string, giveUp bool) error {
	r, m, err := tx.attempt(token)
	if err != nil {
		return err
	}
	tx.doom(r)
	m.Token, m.NonceHash = "", ""
	if cause != "" {
		m.Attempts, m.Trouble, m.GaveUp, m.Since = m.Attempts+1, clip(cause, maxMessageSize), giveUp, tx.t.now
	}
	tx.t.put(m)
	return nil
}

func (m Model) attempt(token string) (Resource, Machine, error) {
	r, _ := m.Resource(token)
	if r.State != Starting {
		return r, Machine{}, fault.New(errors.NotFound, "no start is under way with token %s", token)
	}
	machine, err := m.Machine(r.Machine)
	return r, machine, err
}

func (tx ModelTx) doom(r Resource) {
	r.State, r.DoomedAt = Doomed, tx.t.now
	tx.t.put(r)
}

// NoteTrouble shows in a machine's status why its instance is still there.
func (tx ModelTx) NoteTrouble(token, cause string) {
	r, _ := tx.Resource(token)
	if m, _ := tx.Machine(r.Machine); m.Token == token && m.Trouble != clip(cause, maxMessageSize) {
		m.Trouble = clip(cause, maxMessageSize)
		tx.t.put(m)
	}
}

// Forget drops a doomed entry whose resource has gone, or has been handed
// over. With it goes the dead machine that was waiting for that.
func (tx ModelTx) Forget(token string) {
	r, _ := tx.Resource(token)
	if r.State != Doomed {
		return
	}
	tx.t.remove(r.key())
	if m, err := tx.Machine(r.Machine); err == nil && m.Token == token {
		tx.t.remove(m.key())
	}
}

// Adopt takes over a model's doomed entry, so that it outlives the model.
func (tx ControllerTx) Adopt(r Resource) { tx.t.put(r) }

// Forget drops an entry that was handed over.
func (tx ControllerTx) Forget(token string) { tx.t.remove(Resource{Token: token}.key()) }
