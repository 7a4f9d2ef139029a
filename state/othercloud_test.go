package state_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/state"
	"github.com/reeve-project/reeve/state/statetest"
)

func TestOtherCloudsAreBoundedInNumberAndSize(t *testing.T) {
	t.Parallel()
	c := statetest.NewController(t)
	cloud := func(n, size int) state.OtherCloud {
		return state.OtherCloud{Name: "c" + strconv.Itoa(n), Definition: []byte(`"` + strings.Repeat("x", size-2) + `"`)}
	}
	check(t, c.Scope.Change(t.Context(), func(tx state.ControllerTx) error {
		isKind(t, tx.AddOtherCloud(cloud(0, 64<<10+1)), errors.QuotaLimitExceeded)
		for n := range 32 {
			if err := tx.AddOtherCloud(cloud(n, 2)); err != nil {
				return err
			}
		}
		isKind(t, tx.AddOtherCloud(cloud(32, 2)), errors.QuotaLimitExceeded)
		isKind(t, tx.UpdateOtherCloud(cloud(0, 64<<10+1)), errors.QuotaLimitExceeded)
		equal(t, "adding one again, at the limit", tx.AddOtherCloud(cloud(0, 2)), nil)
		equal(t, "one of the largest size", tx.UpdateOtherCloud(cloud(0, 64<<10)), nil)
		equal(t, "a removal", tx.RemoveOtherCloud("c1"), nil)
		return tx.AddOtherCloud(cloud(32, 2))
	}))
	equal(t, "clouds", len(c.Scope.Snapshot().OtherClouds()), 32)
}
