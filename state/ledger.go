package state

import (
	"context"
	"iter"
	"slices"
	"strconv"
	"time"

	"github.com/reeve-project/reeve/internal/harvest"
	"github.com/reeve-project/reeve/internal/secret"
)

// Resource is a ledger entry: Reeve's proof that something in the cloud is its
// own, and what has been decided about it. An entry is written before the cloud
// is called, and the instance carries its token. A cloud may use an id again,
// so only token and id together name an instance.
type Resource struct {
	Model      string `json:"model"`
	ModelName  string `json:"model-name"`
	Machine    string `json:"machine"`
	Token      string `json:"token"`
	InstanceID string `json:"instance-id,omitempty"`
	// Found is set if a survey made the entry, and not a start.
	Found        bool `json:"found,omitempty"`
	IsController bool `json:"is-controller,omitempty"`
	// Existing is as in harvest.Case. The cloud is never called about such an entry.
	Existing bool `json:"existing,omitempty"`
	// HostToken, for a container, names the entry of its host.
	HostToken string `json:"host-token,omitempty"`
	// Reserving means that the cloud may have been asked for the container's
	// addresses, Reservation is the id that it gave, and Freed that it has them back.
	Reserving   bool   `json:"reserving,omitempty"`
	Reservation string `json:"reservation,omitempty"`
	Freed       bool   `json:"freed,omitempty"`

	State  harvest.State `json:"state"`
	Reason string        `json:"reason,omitempty"`
	// These two are as in harvest.Case.
	KeepAsked bool `json:"keep-asked,omitempty"`
	Released  bool `json:"released,omitempty"`
	// Mode is the model's last, once the model has gone.
	Mode harvest.Mode `json:"mode,omitempty"`

	// Open means that the end of its start is not recorded.
	Open bool `json:"open,omitempty"`
	// SweepUntil is how long a start that yielded no id may yet land.
	SweepUntil time.Time `json:"sweep-until,omitzero"`

	// Marking means that the end of a call to mark it is not recorded, so Marks
	// may be out of date.
	Marking bool `json:"marking,omitempty"`

	// These are what the cloud last said. Trouble is its error.
	Marks   harvest.Marks `json:"marks,omitzero"`
	Missing bool          `json:"missing,omitempty"`
	Trouble string        `json:"trouble,omitempty"`

	// These let the agent of a removed machine be told so.
	KeyHash   string `json:"key-hash,omitempty"`
	NonceHash string `json:"nonce-hash,omitempty"`
	// HostKeys, one to a line, let it be adopted safely.
	HostKeys string `json:"host-keys,omitempty"`
}

// Key is unique to the entry.
func (r Resource) Key() string { return r.key() }

func (r Resource) key() string {
	key := resourcesOf(r.Model) + r.Token
	if r.Found {
		key += "@" + r.InstanceID
	}
	return key
}

func (r Resource) indexes() (keys []string) {
	if r.IsContainer() {
		keys = append(keys, hostedBy(r.Model, r.HostToken)+r.key())
	} else if r.InstanceID != "" && r.State == harvest.InUse && !r.Missing {
		keys = append(keys, usersOf(r.InstanceID)+r.key())
	}
	if r.KeyHash != "" || r.NonceHash != "" {
		keys = append(keys, retiredAs(r.Model, r.Machine)+r.key())
	}
	return keys
}

func usersOf(instance string) string         { return "in-use/" + strconv.Quote(instance) + "/" }
func retiredAs(model, machine string) string { return "retired/" + model + "/" + machine + ":/" }

func resourcesOf(model string) string { return string(Resources) + model + "/" }

// Ledger is a scope's entries. A model's are handed to the controller's scope
// when the model goes, and are looked after there by the same rules.
type Ledger struct{ s *snapshot }

// LedgerTx is a change to a ledger. It reads its own writes.
type LedgerTx struct {
	Ledger
	t *txn
}

func editLedger(t *txn) LedgerTx { return LedgerTx{Ledger{t.snapshot}, t} }

// Books is a scope of either kind, as the keeper of a ledger.
type Books interface {
	Ledger() Ledger
	ChangeLedger(context.Context, func(LedgerTx) error) error
	RehearseLedger(context.Context, func(LedgerTx)) error
	Watch(...Topic) *Watcher
}

// Ledger returns the scope's ledger as last stored.
func (s *Scope[S, T]) Ledger() Ledger { return Ledger{s.current.Load()} }

// ChangeLedger is Change for the ledger alone. It does nothing to one that is closed.
func (s *Scope[S, T]) ChangeLedger(ctx context.Context, f func(LedgerTx) error) error {
	return s.change(ctx, func(t *txn) error {
		if tx := editLedger(t); !tx.Closed() {
			return f(tx)
		}
		return nil
	})
}

// Ledger returns the model's ledger.
func (m Model) Ledger() Ledger { return Ledger(m) }

// EditLedger returns the part of the change that concerns the ledger.
func (tx ModelTx) EditLedger() LedgerTx { return editLedger(tx.t) }

// model returns the record of the ledger's model, unless it is the controller's ledger.
func (l Ledger) model() (ModelInfo, bool) { return get[ModelInfo](l.s, ModelInfo{}.key()) }

// Controller returns the UUID of the controller whose instances these are.
func (l Ledger) Controller() string {
	if info, ok := l.model(); ok {
		return info.Controller
	}
	return Controller(l).Info().UUID
}

// Closed reports whether the entries have been, or are about to be, handed over.
func (l Ledger) Closed() bool {
	info, _ := l.model()
	return info.Life == Dead
}

// covers reports whether a model's instances are this ledger's to look after.
func (l Ledger) covers(model string) bool {
	if info, ok := l.model(); ok {
		return model == info.UUID
	}
	entry, err := Controller(l).Model(model)
	return model != "" && (err != nil || entry.Life == Dead)
}

// Needs reports whether something that was made for a start, or with no token for
// a whole model, must stay although no instance is using it.
func (l Ledger) Needs(model, token string) bool {
	busy := func(r Resource) bool { return r.Open || r.State == harvest.InUse }
	if !l.covers(model) {
		return true
	} else if token != "" {
		r, _ := l.Resource(Resource{Model: model, Token: token})
		return busy(r)
	}
	info, _ := l.model()
	return info.Life == Alive || slices.ContainsFunc(list[Resource](l.s, resourcesOf(model)), busy)
}

// Resources lists the entries.
func (l Ledger) Resources() []Resource { return list[Resource](l.s, string(Resources)) }

// All yields them.
func (l Ledger) All() iter.Seq[Resource] { return scan[Resource](l.s, string(Resources), "") }

// Resource returns an entry as it is now, if it is still there.
func (l Ledger) Resource(r Resource) (Resource, bool) { return get[Resource](l.s, r.key()) }

// entryOf returns the entry of a live instance.
func (l Ledger) entryOf(id string, tags harvest.Tags) (Resource, bool) {
	for _, found := range []bool{false, true} {
		if r, ok := l.Resource(Resource{Model: tags.Model, Token: tags.Token, InstanceID: id, Found: found}); ok && r.InstanceID == id {
			return r, true
		}
	}
	return Resource{}, false
}

// ResourceOf returns the entry of a machine's instance, or of its start.
func (m Model) ResourceOf(machine Machine) (Resource, bool) {
	return m.Ledger().Resource(Resource{Model: m.Info().UUID, Token: machine.Token})
}

// Retired reports whether the ledger records the removal of a machine whose
// agent had enrolled.
func (l Ledger) Retired(model, machine string) bool {
	for r := range scan[Resource](l.s, retiredAs(model, machine), "") {
		if r.KeyHash != "" {
			return true
		}
	}
	return false
}

// Dismissed reports whether the ledger records the removal of the machine whose
// agent has that key, or that nonce.
func (l Ledger) Dismissed(model, machine, key, nonce string) bool {
	for r := range scan[Resource](l.s, retiredAs(model, machine), "") {
		if secret.Matches(r.KeyHash, key) || secret.Matches(r.NonceHash, nonce) {
			return true
		}
	}
	return false
}
