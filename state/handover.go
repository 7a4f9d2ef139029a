package state

import "time"

// A model goes in three steps, each of which can be repeated: its scope closes,
// the controller's takes over its ledger and lists it as dead, and it is purged.

// cloudGrace is how long past its deadline a forced removal waits for a cloud
// that has neither answered nor failed.
const cloudGrace = 5 * time.Second

// Emptied reports whether a dying model may close. If only time stands in the
// way, it says until when.
func (m Model) Emptied(now time.Time) (emptied bool, until time.Time) {
	info, ledger := m.Info(), m.Ledger()
	if info.Life == Alive || m.s.has("application/") {
		return false, until
	}
	for machine := range scan[Machine](m.s, string(Machines), "") {
		if !machine.Joined() {
			return false, until
		}
	}
	forced, survey := !info.ForceAt.IsZero(), ledger.Survey()
	waiting := survey.Due && (!forced || survey.Trouble == "")
	for _, r := range ledger.Unfinished() {
		waiting = waiting || !forced || r.Trouble == "" && !survey.Rejected
	}
	if limit := info.ForceAt.Add(cloudGrace); waiting && forced && now.Before(limit) {
		return false, limit
	}
	return !waiting || forced, until
}

// Close ends all changes to the ledger of a model that has been emptied.
func (tx ModelTx) Close() {
	if emptied, _ := tx.Emptied(tx.t.now); emptied && tx.Info().Life == Dying {
		info := tx.Info()
		info.Life = Dead
		tx.t.put(info)
	}
}

// ModelClosed takes over what is left in a closed model's ledger, and lists the
// model as dead.
func (tx ControllerTx) ModelClosed(model Model) {
	entry, err := tx.Model(model.Info().UUID)
	if err != nil || entry.Life != Dying || !model.Ledger().Closed() {
		return
	}
	entry.Life = Dead
	tx.t.put(entry)
	for _, r := range model.Ledger().Resources() {
		r.Mode = model.Info().Config.HarvestMode()
		tx.t.put(r)
	}
	if model.Ledger().Survey().Due {
		editLedger(tx.t).WantSurvey()
	}
}
