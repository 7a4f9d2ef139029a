package state_test

import (
	"strings"
	"testing"

	"github.com/reeve-project/reeve/state"
	"github.com/reeve-project/reeve/state/statetest"
)

func TestTheRemedyForALostAgentForcesOnlyWhatIsBeingRemoved(t *testing.T) {
	t.Parallel()
	c := statetest.NewController(t)
	for _, tc := range []struct {
		name    string
		removal func(tx) error
		want    string
	}{
		{"nothing", func(tx) error { return nil }, "for good with `reeve remove-machine 0 --force"},
		{"relation", func(tx tx) error { return tx.DestroyRelation(1, state.Force{}) }, "run `reeve remove-relation 1 --force"},
		{"other-side", func(tx tx) error { return tx.DestroyApplication("db", state.Force{}) }, "run `reeve remove-relation 1 --force"},
		{"unit", func(tx tx) error { return tx.DestroyUnit("web/0", state.Force{}) }, "run `reeve remove-unit web/0 --force"},
		{"machine", func(tx tx) error { return tx.DestroyMachine("0", patiently) }, "run `reeve remove-machine 0 --force"},
		{"model", func(tx tx) error {
			tx.Destroy(state.ModelEntry{Lifecycle: state.Lifecycle{Life: state.Dying}})
			return nil
		}, "run `reeve destroy-model admin/model --force"},
	} {
		m := related(t, c, tc.name)
		m.Change(tc.removal)
		why, err := m.Snapshot().Why(agents{away: "0"}, "0")
		if err != nil || !strings.Contains(why.Remedy, tc.want) {
			t.Errorf("%s: got %q, %v; want %q", tc.name, why.Remedy, err, tc.want)
		}
	}
}
