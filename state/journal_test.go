package state_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/reeve-project/reeve/state"
	"github.com/reeve-project/reeve/state/statetest"
)

// Batches of every size, steps of folding and crashes come in any order.
func TestTheJournalLosesAndRevivesNothing(t *testing.T) {
	t.Parallel()
	for seed := range uint64(3) {
		r, m := rand.New(rand.NewPCG(seed, 0)), statetest.New(t)
		store, err := state.OpenBareStore(t.Context(), m.Scope.Lease(), "bare")
		check(t, err)
		want, paged := map[string]int{}, false
		for step := range 60 {
			switch n := []int{1, 5, 40, 700}[r.IntN(4)]; r.IntN(5) {
			case 0, 1:
				check(t, store.Fold(t.Context()))
			case 2:
				store, err = state.OpenBareStore(t.Context(), m.Scope.Lease(), "bare")
				check(t, err)
				if diff := cmp.Diff(want, store.Loaded); diff != "" {
					t.Fatalf("seed %d, step %d:\n%s", seed, step, diff)
				}
			default:
				writes := map[string]int{}
				for range n {
					name, value := fmt.Sprint(r.IntN(900)), r.IntN(3)*(step+1)
					if writes[name], want[name] = value, value; value == 0 {
						delete(want, name)
					}
				}
				check(t, store.Write(t.Context(), writes))
				paged = paged || store.Pages() > 0
			}
		}
		for store.Pages() > 0 {
			check(t, store.Fold(t.Context()))
		}
		store, err = state.OpenBareStore(t.Context(), m.Scope.Lease(), "bare")
		check(t, err)
		equal(t, "once folded", store.Loaded, want)
		equal(t, "pages once folded", store.Pages(), 0)
		equal(t, "the journal was used", paged, true)
	}
}

func TestAWriterThatWasReplacedCannotFold(t *testing.T) {
	t.Parallel()
	lease, writes := statetest.New(t).Scope.Lease(), map[string]int{}
	for i := range 100 {
		writes[fmt.Sprint(i)] = 1
	}
	old, err := state.OpenBareStore(t.Context(), lease, "bare")
	check(t, err)
	check(t, old.Write(t.Context(), writes))
	successor, err := state.OpenBareStore(t.Context(), lease, "bare")
	check(t, err)
	check(t, successor.Fold(t.Context()))
	check(t, successor.Write(t.Context(), map[string]int{"7": 2}))

	equal(t, "refused", old.Fold(t.Context()) != nil, true)
	last, err := state.OpenBareStore(t.Context(), lease, "bare")
	check(t, err)
	equal(t, "the successor's write", last.Loaded["7"], 2)
}
