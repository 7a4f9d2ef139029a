package state

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/charm"
	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/harvest"
	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/secret"
)

// Machine is a place for units.
type Machine struct {
	ID string `json:"id"`
	Lifecycle
	Since time.Time  `json:"since"`
	Base  charm.Base `json:"base"`
	// IsController marks the machine that runs the controller, and no agent.
	IsController bool `json:"is-controller,omitempty"`

	// Token names the ledger entry of the machine's instance, or of the attempt
	// under way to start one.
	Token string `json:"token,omitempty"`
	// Began is when that attempt did.
	Began time.Time `json:"began,omitzero"`
	Instance
	// Attempts counts the starts that failed, and Trouble is the latest one's
	// error. GaveUp means that no more starts will be tried.
	Attempts int    `json:"attempts,omitempty"`
	Trouble  string `json:"trouble,omitempty"`
	GaveUp   bool   `json:"gave-up,omitempty"`

	// NonceHash lets the agent of this one attempt enrol. KeyHash replaces it.
	NonceHash string `json:"nonce-hash,omitempty"`
	KeyHash   string `json:"key-hash,omitempty"`
	// The agent reports these as it connects.
	Hostname string `json:"hostname,omitempty"`
	Boot     string `json:"boot,omitempty"`
}

// Instance is what the cloud said of a machine's instance.
type Instance struct {
	InstanceID string `json:"instance-id,omitempty"`
	Address    string `json:"address,omitempty"`
	Hardware   string `json:"hardware,omitempty"`
}

func (m Machine) key() string { return string(Machines) + m.ID }

func (m Machine) indexes() []string {
	switch {
	case m.unstarted():
		return []string{fmt.Sprintf("%s%10s", UnstartedMachines, m.ID)}
	case m.awaited():
		return []string{awaitedMachines + m.ID}
	}
	return nil
}

const awaitedMachines = "awaited/"

func (m Machine) awaited() bool {
	return m.Life == Alive && m.InstanceID != "" && !m.Enrolled() && !m.GaveUp && !m.IsController
}

func (m Machine) unstarted() bool { return m.Life == Alive && m.Token == "" && !m.GaveUp }

// Enrolled reports whether an agent has ever run on the machine.
func (m Machine) Enrolled() bool { return m.KeyHash != "" }

// NeedsAgent is false of a machine that is not there, or whose instance is kept.
func (m Model) NeedsAgent(machine Machine) bool {
	r, ok := m.ResourceOf(machine)
	return ok && r.State != harvest.Kept
}

// Machine looks a machine up.
func (m Model) Machine(id string) (Machine, error) { return find(m.s, Machine{ID: id}, "machine", id) }

// Machines lists the machines by number.
func (m Model) Machines() []Machine {
	return slices.SortedFunc(scan[Machine](m.s, string(Machines), ""), func(a, b Machine) int { return names.Compare(a.ID, b.ID) })
}

// AddMachine adds a machine, by default with the model's base, and returns its number.
func (tx ModelTx) AddMachine(base charm.Base) (string, error) {
	if err := tx.mustLive(); err != nil {
		return "", err
	}
	if base == (charm.Base{}) {
		base = tx.defaultBase()
	}
	m := tx.newMachine(base)
	tx.t.put(m)
	return m.ID, nil
}

func (tx ModelTx) newMachine(base charm.Base) Machine {
	return Machine{ID: strconv.Itoa(tx.t.next("machine", 0)), Lifecycle: Lifecycle{Life: Alive}, Since: tx.t.now, Base: base}
}

func (tx ModelTx) addControllerMachine(host Host) {
	base, _ := charm.ParseBase(host.Base) // A host need not say what it runs.
	m := tx.newMachine(base)
	m.IsController, m.Token, m.Instance = true, host.Token, host.Instance
	tx.t.put(m)
	tx.t.put(tx.newResource(m))
}

// Enrol stores the key that a new machine's agent made for itself. The nonce
// from its user data works for that one key, and only for the attempt that is
// current: an instance that was given up on can never enrol.
func (tx ModelTx) Enrol(id, nonce, key string) error {
	m, err := tx.Machine(id)
	switch {
	case err != nil:
		return errors.Unauthorized
	case secret.Matches(m.KeyHash, key):
		return nil
	case !secret.Matches(m.NonceHash, nonce) || len(key) < len(secret.New()):
		return errors.Unauthorized
	case m.InstanceID == "":
		// Until the start is recorded, a crash would abandon this instance.
		return fault.New(fault.TryAgain, "the start of machine %s is not recorded yet", id)
	}
	m.NonceHash, m.KeyHash, m.Since = "", secret.Hash(key), tx.t.now
	m.Trouble, m.GaveUp = "", false // Late is better than never.
	tx.t.put(m)
	return nil
}

// Greet records what a machine's agent says as it connects.
func (tx ModelTx) Greet(id, hostname, boot string) error {
	m, err := tx.Machine(id)
	if hostname, boot = clip(hostname, 255), clip(boot, 255); err == nil && (m.Hostname != hostname || m.Boot != boot) {
		m.Hostname, m.Boot = hostname, boot
		tx.t.put(m)
	}
	return err
}
