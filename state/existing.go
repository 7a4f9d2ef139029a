package state

import (
	"strings"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/charm"
	"github.com/reeve-project/reeve/internal/fault"
)

// ManualPrefix begins the instance id of a host that is not the cloud's.
const ManualPrefix = "manual:"

// Enlistment is a host that exists already: a kept instance, or any other.
type Enlistment struct {
	Instance
	Base             charm.Base
	Token, NonceHash string
}

// Enlist adds a machine for a host, and returns its number. Its ledger entry only
// serves to tell its agent, one day, to go.
func (tx ModelTx) Enlist(e Enlistment) (string, error) {
	if r, ok := tx.Ledger().UserOf(e.InstanceID); ok {
		return "", r.InUseError()
	}
	m, err := tx.addMachine(e.Base, nil, "")
	if err != nil {
		return "", err
	}
	m.Instance, m.Token, m.NonceHash, m.Began = e.Instance, e.Token, e.NonceHash, tx.t.now
	r := tx.newResource(m)
	r.Existing = true
	tx.t.put(m)
	tx.t.put(r)
	return m.ID, nil
}

// Enlisted returns the number of the machine that awaits a nonce, if any does.
func (m Model) Enlisted(nonceHash string) string {
	machine, _ := get[Machine](m.s, awaitingNonce+nonceHash)
	return machine.ID
}

// InCloud reports whether the machine has an instance of its cloud's.
func (m Machine) InCloud() bool {
	return m.InstanceID != "" && m.Host() == "" && !strings.HasPrefix(m.InstanceID, ManualPrefix)
}

// UserOf returns the entry of the machine that is using an instance.
func (l Ledger) UserOf(id string) (Resource, bool) {
	for r := range scan[Resource](l.s, usersOf(id), "") {
		return r, true
	}
	return Resource{}, false
}

// InUseError refuses something because a machine has the entry's instance.
func (r Resource) InUseError() error {
	return fault.New(errors.AlreadyExists, "%s is in use as machine %s of model %s; run `reeve remove-machine %[2]s -m %[3]s` first", r.InstanceID, r.Machine, r.ModelName)
}
