package state

import (
	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/harvest"
)

// Release dooms the kept or unknown instance that the operator has named, and
// returns its entry. The error is errors.NotFound if the ledger has none. A container
// that nothing of Reeve's can ever reach again is only forgotten.
func (tx LedgerTx) Release(id string) (Resource, error) {
	var chosen Resource
	for r := range scan[Resource](tx.s, string(Resources), "") {
		// Of the entries that have had the id, the one that has it now.
		if r.InstanceID != id || r.Existing {
			continue
		}
		if chosen.InstanceID == "" || chosen.IsContainer() && !r.IsContainer() || chosen.Missing && (!r.Missing || chosen.State == harvest.InUse) {
			chosen = r
		}
	}
	host, _ := tx.HostOf(chosen)
	stranded := chosen.IsContainer() && host.State == harvest.Kept && !chosen.Missing
	switch {
	case chosen.InstanceID == "":
		return chosen, errors.NotFound
	case chosen.IsController && (!chosen.Found || !tx.predatesRestore(chosen.Machine)):
		return chosen, fault.New(errors.NotValid, "cannot remove %s: it runs a controller; use `reeve destroy-controller`", id)
	case chosen.State == harvest.InUse:
		return chosen, fault.New(errors.NotValid, "cannot remove %s: it is in use; run `reeve remove-machine %s -m %s`", id, chosen.Machine, chosen.ModelName)
	case stranded && host.Existing:
		tx.forget(chosen)
		chosen.State, chosen.Reason = harvest.Unknown, "Reeve has no agent on its host, "+host.InstanceID+", any more; delete it there"
		return chosen, nil
	case stranded:
		return chosen, fault.New(errors.NotValid, "cannot remove %s: Reeve has no agent on its host any more; delete it there, or remove the host, %s", id, host.InstanceID)
	}
	chosen.Released, chosen.Trouble = true, ""
	chosen = tx.discard(chosen)
	tx.update(chosen)
	return chosen, nil
}
