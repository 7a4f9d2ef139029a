package statetest_test

import (
	"slices"
	"testing"

	"github.com/reeve-project/reeve/state/statetest"
)

func TestMain(m *testing.M) { statetest.Main(m) }

func TestAProvisionedUnitRunsItsHooksToRest(t *testing.T) {
	m := statetest.New(t)
	m.Deploy("db", 1)
	m.Provision()
	m.Elect("db/0")
	want := []string{"db/0 install", "db/0 leader-elected", "db/0 config-changed", "db/0 start"}
	if got := m.RunHooks(); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
