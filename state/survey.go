package state

import (
	"github.com/reeve-project/reeve/internal/harvest"
)

// Survey is how a ledger stands with the cloud's list of instances.
type Survey struct {
	// Due means that something has happened which calls for a new list.
	Due bool `json:"due,omitempty"`
	// Trouble is why the list cannot be had, or what it showed cannot be tidied.
	Trouble string `json:"trouble,omitempty"`
	// Rejected means that the cloud rejects the credential. All other cloud work
	// waits until it has given a list again.
	Rejected bool `json:"rejected,omitempty"`
	// Superseded means that the last list showed a successor. Only another list ends that.
	Superseded bool `json:"superseded,omitempty"`
}

func (Survey) key() string { return string(TheSurvey) }

// Survey returns how the ledger stands.
func (l Ledger) Survey() Survey {
	s, _ := get[Survey](l.s, Survey{}.key())
	return s
}

// WantSurvey calls for a new list. It stores the record even if that is unchanged:
// its new revision shows that a list which was asked for earlier will not do.
func (tx LedgerTx) WantSurvey() {
	s := tx.Survey()
	s.Due = true
	tx.t.put(s)
}

// SurveyFailed records why a survey was not finished.
func (tx LedgerTx) SurveyFailed(cause string) { tx.surveyFailed(cause, false) }

// CredentialRejected records that the cloud has said so, in any call.
func (tx LedgerTx) CredentialRejected(cause string) {
	tx.surveyFailed("waiting for a valid credential: "+cause, true)
}

func (tx LedgerTx) surveyFailed(cause string, rejected bool) {
	if !tx.Survey().Superseded {
		tx.setSurvey(Survey{Due: true, Trouble: clip(cause, maxMessageSize), Rejected: rejected})
	}
}

func (tx LedgerTx) setSurvey(s Survey) {
	if s != tx.Survey() {
		tx.t.put(s)
	}
}

// Reconcile holds the ledger against a list of the controller's instances.
// asked is the ledger as it was before the cloud was asked for the list, which
// therefore says nothing of an entry that has changed since.
func (tx LedgerTx) Reconcile(asked Ledger, listing harvest.Listing) {
	unchanged := func(r record) bool { return tx.s.revOf(r.key()) == asked.s.revOf(r.key()) }
	fresh := unchanged(Survey{})
	for id, tags := range listing {
		_, known := tx.entryOf(id, tags)
		if _, was := asked.entryOf(id, tags); !known && !was && tags.Controller == tx.Controller() && tx.covers(tags.Model) {
			tx.discover(id, tags)
		}
	}
	for _, r := range tx.Resources() {
		tags, listed := listing[r.InstanceID]
		switch {
		case r.Open || r.Existing || !unchanged(r):
		case r.IsContainer(): // Only its host can list it, but its time may have run out.
			tx.update(r)
		case r.InstanceID == "":
			if !tx.t.now.Before(r.SweepUntil) {
				tx.forget(r)
			}
		case listed && tx.Verdict(r, tags).Fate != harvest.Foreign:
			tx.Seen(r, tags.Marks)
		case r.State != harvest.Doomed: // A doomed one is looked up by its id.
			tx.Gone(r)
		}
	}
	tx.setSurvey(Survey{Due: tx.Survey().Due && !fresh})
}

// discover makes an entry for an instance that has none.
func (tx LedgerTx) discover(id string, tags harvest.Tags) {
	r := Resource{Model: tags.Model, ModelName: tags.ModelName, Machine: tags.Machine, Token: tags.Token, State: harvest.Unknown}
	if info, ok := tx.model(); ok {
		r.ModelName = info.Label()
	}
	if start, ok := tx.Resource(r); start.Open {
		return // Its start is about to say what it made.
	} else if ok && start.InstanceID == "" && !start.IsContainer() {
		// It has landed late, and shares the fate of its start.
		r = start
	} else if !tags.IsController && tx.predatesRestore(tags.Machine) {
		r.State, r.Reason = harvest.Kept, newerThanBackup
	}
	r.InstanceID, r.Found, r.IsController, r.Marks = id, true, tags.IsController, tags.Marks
	tx.update(r.judged(tx.Verdict(r, tags)))
}
