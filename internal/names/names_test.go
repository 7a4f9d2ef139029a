package names_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/names"
)

func TestValidNames(t *testing.T) {
	long := strings.Repeat("a", names.MaxLength)
	for _, tc := range []struct {
		kind      string
		is        func(string) bool
		good, bad []string
	}{
		{"model", names.IsModel, []string{"a", "1", "a-1", long}, []string{"", "-a", "aBa", "a/a", "a a", "é", long + "a"}},
		{"application", names.IsApplication, []string{"db", "k8s", "a-1b", long}, []string{"", "1a", "a-1", "a-", "a--b", "a_b", long + "a"}},
		{"unit", names.IsUnit, []string{"db/0", "a-b/10"}, []string{"db", "db/", "/0", "db/01", "db/0/1", "db/leader"}},
		{"machine", names.IsMachine, []string{"0", "12", "0/lxd/10"}, []string{"", "-1", "+1", "01", "0/kvm/0", "0/lxd/", "0/lxd/01", "0/lxd/0/lxd/0", "99999999999999999999"}},
	} {
		for _, name := range slices.Concat(tc.good, tc.bad) {
			if want := slices.Contains(tc.good, name); tc.is(name) != want {
				t.Errorf("%s %q: want %v", tc.kind, name, want)
			}
		}
	}
}

func TestTagsStandForNames(t *testing.T) {
	for _, tc := range []struct {
		kind names.Kind
		// name is empty for a tag that is refused.
		tag, name string
	}{
		{names.Unit, "unit-my-db-10", "my-db/10"},
		{names.Application, "application-my-db", "my-db"},
		{names.Machine, "machine-0-lxd-1", "0/lxd/1"},
		{names.Unit, "unit-db", ""},
		{names.Unit, "unit-db/0", ""},
		{names.User, "user-", ""},
		{names.User, "machine-0", ""},
	} {
		name, err := tc.kind.Parse(tc.tag)
		if name != tc.name || errors.Is(err, errors.NotValid) != (tc.name == "") || err == nil && tc.kind.Tag(name) != tc.tag {
			t.Errorf("%s: got %q, %v", tc.tag, name, err)
		}
	}
}

func TestNumbersSortByValue(t *testing.T) {
	if sorted := []string{"2", "10", "db/2", "db/10", "web/1"}; !slices.IsSortedFunc(sorted, names.Compare) || names.Compare("db/10", "db/2") <= 0 {
		t.Errorf("%q is not in order", sorted)
	}
}
