package state

import (
	"fmt"
	"slices"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/harvest"
)

const (
	// maxAttempts is how many starts may fail before a machine is left in error.
	maxAttempts = 10
	// lateLanding is how long a start whose outcome is unknown is looked for.
	lateLanding = 24 * time.Hour
)

// Unstarted lists the machines that need a start, oldest first.
func (m Model) Unstarted() []Machine { return list[Machine](m.s, string(UnstartedMachines)) }

// Awaited lists the machines that have an instance, whose agent has yet to enrol.
func (m Model) Awaited() []Machine { return list[Machine](m.s, awaitedMachines) }

// BeginStart records the intent to start a machine's instance, and returns the
// tags that it must carry.
func (tx ModelTx) BeginStart(id, token, nonceHash string) (harvest.Tags, error) {
	m, err := tx.Machine(id)
	if err != nil || !m.unstarted() {
		return harvest.Tags{}, fault.New(errors.NotFound, "machine %s needs no instance", id)
	}
	m.Token, m.NonceHash, m.Began = token, nonceHash, tx.t.now
	r := tx.newResource(m)
	r.State, r.Open = harvest.Starting, true
	if m.Host() != "" {
		host, _ := tx.Machine(m.Host())
		if r.HostToken = host.Token; host.InstanceID == "" {
			return harvest.Tags{}, fault.New(errors.NotFound, "machine %s has no host to start on", id)
		}
	}
	tx.t.put(m)
	tx.t.put(r)
	return tx.Ledger().tags(r), nil
}

func (m Model) newResource(machine Machine) Resource {
	info := m.Info()
	return Resource{
		Model: info.UUID, ModelName: info.Label(), Machine: machine.ID, Token: machine.Token, InstanceID: machine.InstanceID,
		IsController: machine.IsController, State: harvest.InUse, Marks: harvest.Marks{Mode: info.Config.HarvestMode()},
	}
}

// FinishStart records the instance that a start yielded. If its machine was
// removed meanwhile, the instance meets the fate that was decided then.
func (tx LedgerTx) FinishStart(tags harvest.Tags, instance Instance) {
	r, m, ok := tx.endStart(tags)
	if !ok {
		return
	}
	r.InstanceID = instance.InstanceID
	if r.State == harvest.Starting {
		r.State = harvest.InUse
		m.Instance, m.Since = instance, tx.t.now
		// Why the last instance failed is worth showing until this one runs.
		if !m.Deploying || len(m.FailedOn) == 0 {
			m.Trouble = ""
		}
		tx.t.put(m)
	}
	tx.update(r)
}

// Failure is how a start ended that yielded no instance.
type Failure struct {
	// Cause is empty if the start was cut short on purpose.
	Cause string
	// Refused means that the cloud answered, so nothing more will land.
	Refused bool
	// Blameless means that it does not count as one of the machine's attempts.
	Blameless bool
	// Final means that no more starts are to be tried.
	Final bool
	// FailedOn is the id of an instance that the next start should avoid.
	FailedOn string
}

// AbandonStart decides the fate of whatever a start has made or may yet make,
// and frees its machine for another.
func (tx LedgerTx) AbandonStart(tags harvest.Tags, f Failure) {
	r, m, ok := tx.endStart(tags)
	if !ok {
		return
	}
	if r.State == harvest.Starting {
		m.dropInstance()
		if f.Cause != "" {
			m.Trouble, m.Since = clip(f.Cause, maxMessageSize), tx.t.now
			if !f.Blameless {
				m.Attempts++
			}
			if f.FailedOn != "" {
				m.FailedOn = append(slices.Clip(m.FailedOn), f.FailedOn)
			}
			m.GaveUp = f.Final || m.Attempts >= maxAttempts
		}
		tx.t.put(m)
	}
	if !f.Refused {
		r.SweepUntil = tx.t.now.Add(lateLanding)
	}
	if tx.update(tx.discard(r)); !r.IsContainer() {
		tx.WantSurvey()
	}
}

func (m *Machine) dropInstance() { m.Token, m.NonceHash, m.Instance = "", "", Instance{} }

func (tx LedgerTx) endStart(tags harvest.Tags) (Resource, Machine, bool) {
	r, _ := tx.Resource(Resource{Model: tags.Model, Token: tags.Token})
	m, _ := get[Machine](tx.s, Machine{ID: r.Machine}.key())
	wasOpen := r.Open
	r.Open = false
	return r, m, wasOpen
}

// GiveUp fails a machine whose agent has not enrolled in time. Its instance
// stays, since only that can show what went wrong.
func (tx LedgerTx) GiveUp(id, token string) {
	info, _ := tx.model()
	if m, _ := get[Machine](tx.s, Machine{ID: id}.key()); m.awaited() && m.Token == token {
		m.GaveUp, m.Since = true, tx.t.now
		m.Trouble = fmt.Sprintf("the agent on instance %s has not connected within %v (provisioning-timeout)", m.InstanceID, info.Config.ProvisioningTimeout())
		tx.t.put(m)
	}
}

// discardInstance returns the entry of a machine's instance, once the machine
// has no use for it.
func (m Model) discardInstance(machine Machine, r Resource) Resource {
	if machine.GaveUp && r.State == harvest.InUse {
		r.State = harvest.Starting // Its start has failed after all.
	}
	return m.Ledger().discard(r)
}

// RetryProvisioning gives a machine whose starts have failed a fresh set of
// attempts, the first of them at once.
func (tx ModelTx) RetryProvisioning(id string) error {
	m, err := tx.Machine(id)
	if err != nil {
		return err
	}
	if !m.StartFailed() {
		return fault.New(errors.NotValid, "machine %s has no failed start to retry; see what it waits for with `reeve why %[1]s`", id)
	}
	if r, ok := tx.ResourceOf(m); r.Existing {
		return fault.New(errors.NotValid, "machine %s is a host that Reeve did not start; remove the machine, and add the host again", id)
	} else if ok && m.GaveUp {
		tx.EditLedger().update(tx.discardInstance(m, r))
		m.dropInstance()
	}
	m.Attempts, m.FailedOn, m.Trouble, m.GaveUp, m.Since = 0, nil, "", false, tx.t.now
	tx.t.put(m)
	return nil
}

// StartFailed reports whether the machine has no instance because a start failed.
func (m Machine) StartFailed() bool {
	return m.Life == Alive && m.Trouble != "" && (m.GaveUp || !m.Deploying)
}
