package state

import "github.com/reeve-project/reeve/internal/harvest"

// A machine is Deploying from when its cloud has named an instance until the cloud
// has installed it. Each change here is dropped unless seen, the machine as it was
// before the cloud was asked, is still at that same attempt.

// Deploying lists those machines.
func (m Model) Deploying() []Machine { return list[Machine](m.s, string(DeployingMachines)) }

func (m Machine) deploying() bool { return m.Life != Dead && m.Deploying }

func (tx ModelTx) stillDeploying(seen Machine) (Machine, bool) {
	m, _ := tx.Machine(seen.ID)
	return m, m.deploying() && m.Token == seen.Token
}

// NoteDeployment records what the cloud says of an instance that has not failed.
// Once it runs, its agent gets an allowance of its own, even if it was late.
func (tx ModelTx) NoteDeployment(seen Machine, instance Instance) {
	m, ok := tx.stillDeploying(seen)
	if !ok {
		return
	}
	m.Instance, m.Since = instance, tx.t.now
	if m.Progress = clip(m.Progress, maxMessageSize); !m.Deploying {
		m.Began, m.Progress, m.Trouble, m.GaveUp = tx.t.now, "", "", false
	}
	tx.t.put(m)
}

// FailDeployment dooms an instance that will never run, and frees its machine for
// another unless final is set.
func (tx ModelTx) FailDeployment(seen Machine, cause string, final bool) {
	m, ok := tx.stillDeploying(seen)
	if !ok {
		return
	}
	r, _ := tx.ResourceOf(m)
	if r.State == harvest.InUse {
		r.State = harvest.Starting
	}
	tx.EditLedger().update(tx.Ledger().discard(r))
	m.FailedOn = append(m.FailedOn[:len(m.FailedOn):len(m.FailedOn)], m.InstanceID)
	m.dropInstance()
	m.Attempts++
	m.Trouble, m.GaveUp, m.Since = clip(cause, maxMessageSize), final, tx.t.now
	tx.t.put(m)
}

// ExpireDeployment fails a machine whose deadline has passed. Its instance goes on
// deploying, and may yet save it.
func (tx ModelTx) ExpireDeployment(seen Machine, cause string) {
	if m, ok := tx.stillDeploying(seen); ok && !m.GaveUp {
		m.Trouble, m.GaveUp, m.Since = clip(cause, maxMessageSize), true, tx.t.now
		tx.t.put(m)
	}
}
