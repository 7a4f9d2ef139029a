package state

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/reeve-project/reeve/internal/harvest"
)

// Against says where the ledger and the cloud's list disagree. Its arguments are those
// of Reconcile, but it changes nothing.
func (l Ledger) Against(asked Ledger, listing harvest.Listing) (flaws []Flaw) {
	stray := func(id, model string) {
		flaws = append(flaws, Flaw{
			"instance " + id, fmt.Sprintf("it is tagged for model %s, and no machine has it", model),
			"see `reeve cloud-resources`; take it with `reeve adopt-machine`, or destroy it with `reeve remove-cloud-resource`",
		})
	}
	for _, id := range slices.Sorted(maps.Keys(listing)) {
		tags := listing[id]
		_, known := l.entryOf(id, tags)
		_, was := asked.entryOf(id, tags)
		start, _ := l.Resource(Resource{Model: tags.Model, Token: tags.Token})
		if !known && !was && !start.Open && !tags.Kept && l.covers(tags.Model) {
			stray(id, cmp.Or(tags.ModelName, tags.Model))
		}
	}
	for _, r := range l.Resources() {
		tags, listed := listing[r.InstanceID]
		switch subject := "instance " + cmp.Or(r.InstanceID, "of machine "+r.Machine); {
		case r.Open || r.Existing || l.s.revOf(r.key()) != asked.s.revOf(r.key()):
		case r.Trouble != "":
			flaws = append(flaws, Flaw{subject, r.Trouble, "mend what the cloud says; Reeve keeps trying"})
		case r.IsContainer():
		case r.State == harvest.Unknown && listed:
			stray(r.InstanceID, r.ModelName)
		case r.State == harvest.InUse && (!listed || tags.Token != r.Token):
			flaws = append(flaws, Flaw{
				subject, fmt.Sprintf("machine %s of model %s has it, and the cloud does not", r.Machine, r.ModelName),
				fmt.Sprintf("if it has gone for good, run `reeve remove-machine %s --force -m %s`", r.Machine, r.ModelName),
			})
		}
	}
	if s := l.Survey(); s.Trouble != "" {
		subject := "the controller"
		if info, ok := l.model(); ok {
			subject = "model " + info.Label()
		}
		flaws = append(flaws, Flaw{subject, s.Trouble, "mend the cloud, or replace the credential with `reeve update-credential`; Reeve keeps trying"})
	}
	return flaws
}
