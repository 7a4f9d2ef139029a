package state

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/charm"
	"github.com/reeve-project/reeve/internal/constraints"
	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/harvest"
	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/network"
	"github.com/reeve-project/reeve/internal/secret"
)

// Machine is a place for units.
type Machine struct {
	ID string `json:"id"`
	Lifecycle
	Since time.Time  `json:"since"`
	Base  charm.Base `json:"base"`
	// These two are what the cloud is asked for.
	Constraints constraints.Value `json:"constraints,omitempty"`
	Placement   string            `json:"placement,omitempty"`
	// IsController marks a machine that runs a controller, and no units.
	IsController bool `json:"is-controller,omitempty"`

	// Token names the ledger entry of the machine's instance, or of the attempt
	// under way to start one.
	Token string `json:"token,omitempty"`
	// Began is when that attempt did or, once its instance is deployed, when that was.
	Began time.Time `json:"began,omitzero"`
	Instance
	// Attempts counts the starts that failed, and Trouble is the latest one's
	// error. GaveUp means that no more starts will be tried.
	Attempts int    `json:"attempts,omitempty"`
	Trouble  string `json:"trouble,omitempty"`
	GaveUp   bool   `json:"gave-up,omitempty"`
	// FailedOn holds the ids of the instances that did not deploy.
	FailedOn []string `json:"failed-on,omitempty"`

	// NonceHash lets the agent of this one attempt enrol. KeyHash replaces it.
	NonceHash string `json:"nonce-hash,omitempty"`
	KeyHash   string `json:"key-hash,omitempty"`
	// The agent reports these as it connects.
	Hostname string   `json:"hostname,omitempty"`
	Boot     string   `json:"boot,omitempty"`
	HostKeys []string `json:"host-keys,omitempty"`

	Build MachineBuild `json:"build,omitzero"`
}

// Instance is what the cloud said of a machine's instance.
type Instance struct {
	InstanceID string `json:"instance-id,omitempty"`
	Address    string `json:"address,omitempty"`
	Hardware   string `json:"hardware,omitempty"`
	// These are as in provider.Instance. Zone is the intended one during a start.
	InstanceName  string         `json:"instance-name,omitempty"`
	PublicAddress string         `json:"public-address,omitempty"`
	Links         []network.Link `json:"links,omitempty"`
	Zone          string         `json:"zone,omitempty"`
	// Deploying means that the cloud is still installing it, and Progress how far it is.
	Deploying bool   `json:"deploying,omitempty"`
	Progress  string `json:"progress,omitempty"`
}

// Addresses lists the instance's, with the one for outsiders first.
func (i Instance) Addresses() []string {
	all := []string{i.PublicAddress, i.Address}
	for _, link := range i.Links {
		if address := link.Address.Addr().String(); !slices.Contains(all, address) {
			all = append(all, address)
		}
	}
	return slices.DeleteFunc(all, func(address string) bool { return address == "" })
}

func (m Machine) key() string { return string(Machines) + m.ID }

func (m Machine) indexes() []string {
	switch {
	case m.Life == Dying && m.Enrolled() && !m.ForceAt.IsZero() && !m.IsController:
		return []string{string(ForcedMachines) + m.ID}
	case m.unstarted():
		return []string{fmt.Sprintf("%s%10s", UnstartedMachines, m.ID)}
	case m.deploying():
		return []string{string(DeployingMachines) + m.ID}
	case m.awaited():
		return []string{awaitedMachines + m.ID, awaitingNonce + cmp.Or(m.NonceHash, m.ID)}
	}
	return nil
}

const awaitedMachines, awaitingNonce = "awaited/", "awaiting-nonce/"

func (m Machine) awaited() bool {
	return m.Life == Alive && m.InstanceID != "" && !m.Deploying && !m.Enrolled() && !m.GaveUp && !m.Joined()
}

func (m Machine) unstarted() bool { return m.Life == Alive && m.Token == "" && !m.GaveUp }

// Enrolled reports whether an agent has ever run on the machine.
func (m Machine) Enrolled() bool { return m.KeyHash != "" }

// OutsideAddress is the one for users.
func (i Instance) OutsideAddress() string { return cmp.Or(i.PublicAddress, i.Address) }

// NeedsAgent is false of a machine that is not there, or whose instance is kept.
func (m Model) NeedsAgent(machine Machine) bool {
	r, ok := m.ResourceOf(machine)
	return ok && r.State != harvest.Kept
}

// Machine looks a machine up.
func (m Model) Machine(id string) (Machine, error) { return find(m.s, Machine{ID: id}, "machine", id) }

// Machines lists the machines by number, each followed by its containers.
func (m Model) Machines() []Machine {
	// The records are large, so it is their ids that are sorted.
	ids := slices.SortedFunc(m.MachineIDs(), names.Compare)
	machines := make([]Machine, len(ids))
	for i, id := range ids {
		machines[i], _ = get[Machine](m.s, string(Machines)+id)
	}
	return machines
}

// MachineIDs yields those of all the machines, each host's before its containers'.
func (m Model) MachineIDs() iter.Seq[string] { return m.s.names(string(Machines)) }

// NewMachine asks for a machine. Its base and constraints default to the model's.
type NewMachine struct {
	Base        charm.Base
	Constraints constraints.Value
	// Placement is a directive for the cloud or, for a container, "lxd" or "lxd:3".
	Placement string
}

// AddMachine adds a machine, and returns its id.
func (tx ModelTx) AddMachine(n NewMachine) (string, error) {
	m, err := tx.addMachine(cmp.Or(n.Base, tx.defaultBase()), n.Constraints.Over(tx.Info().Constraints), n.Placement)
	return m.ID, err
}

func (tx ModelTx) addMachine(base charm.Base, wanted constraints.Value, placement string) (Machine, error) {
	if err := tx.mustLive(); err != nil {
		return Machine{}, err
	}
	if host, ok := names.NewContainer(placement); ok {
		return tx.addContainer(base, wanted, host)
	}
	m := tx.newMachine(base)
	if m.Placement = placement; len(wanted) > 0 {
		m.Constraints = wanted
	}
	tx.t.put(m)
	return m, nil
}

func (tx ModelTx) newMachine(base charm.Base) Machine {
	return Machine{ID: strconv.Itoa(tx.t.next("machine", 0)), Lifecycle: Lifecycle{Life: Alive}, Since: tx.t.now, Base: base}
}

func (tx ModelTx) addControllerMachine(host Host) {
	base, _ := charm.ParseBase(host.Base) // A host need not say what it runs.
	m := tx.newMachine(base)
	m.IsController, m.Token, m.Instance = true, host.Token, host.Instance
	m.Constraints, m.HostKeys = host.Constraints, host.HostKeys
	tx.t.put(m)
	tx.t.put(tx.newResource(m))
	tx.t.put(Member{Machine: m.ID, Up: true, Active: true, Copy: Primary, Votes: true})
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
	case m.InstanceID == "" || m.Deploying:
		// Until the start is recorded, a crash would abandon this instance, and no
		// hook could be told its address.
		return fault.New(fault.TryAgain, "the start of machine %s is not recorded yet", id)
	}
	m.NonceHash, m.KeyHash, m.Since = "", secret.Hash(key), tx.t.now
	m.Trouble, m.GaveUp = "", false // Late is better than never.
	tx.t.put(m)
	return nil
}

// Greet records what a machine's agent says as it connects.
func (tx ModelTx) Greet(id, hostname, boot string, hostKeys ...string) error {
	m, err := tx.Machine(id)
	hostname, boot = clip(hostname, 255), clip(boot, 255)
	if err == nil && (m.Hostname != hostname || m.Boot != boot || !slices.Equal(m.HostKeys, hostKeys)) {
		m.Hostname, m.Boot, m.HostKeys = hostname, boot, hostKeys
		tx.t.put(m)
	}
	return err
}
