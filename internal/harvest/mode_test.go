package harvest

import (
	"maps"
	"testing"
)

func TestOnlyFourModesAreValid(t *testing.T) {
	for mode, want := range map[Mode]bool{"destroyed": true, "all": true, "unknown": true, "none": true, "": false, "All": false} {
		if mode.Valid() != want {
			t.Errorf("%q: valid is %v", mode, !want)
		}
	}
}

func TestCautiousDestroysJustWhatBothWould(t *testing.T) {
	modes := append(columns[:], "", "novel")
	for _, a := range modes {
		for _, b := range modes {
			both := Cautious(a, b)
			if both != Cautious(b, a) || a.Valid() && b.Valid() && !both.Valid() {
				t.Errorf("%q and %q give %q, and in reverse %q", a, b, both, Cautious(b, a))
			}
			for _, c := range []Case{ours(InUse, unwanted), ours(Unknown)} {
				destroys := func(mode Mode) bool {
					c.Mode = mode
					return Decide(c).Fate == Destroy
				}
				if destroys(both) != (destroys(a) && destroys(b)) {
					t.Errorf("%q and %q give %q, which is wrong for an instance that is %s", a, b, both, c.State)
				}
			}
		}
	}
}

func TestMarkedModes(t *testing.T) {
	for _, tc := range []struct {
		name  string
		marks []Mode
		want  Mode
	}{
		{"they agree", []Mode{ModeDestroyed, ModeDestroyed}, ModeDestroyed},
		{"a change to none was cut short", []Mode{ModeAll, ModeNone, ModeAll}, ModeNone},
		{"a change to all was cut short", []Mode{ModeUnknown, ModeAll}, ModeUnknown},
		{"they have nothing in common", []Mode{ModeUnknown, ModeDestroyed, ModeAll}, ModeNone},
		{"a newer release's mode is respected", []Mode{"novel", ModeDestroyed}, ModeNone},
		{"an unmarked instance has no say", []Mode{"", ModeAll}, ModeAll},
		{"none is marked", []Mode{""}, ""},
	} {
		listing := Listing{"neighbour": {Model: "other", Marks: Marks{Mode: ModeAll}}}
		for i, mode := range tc.marks {
			listing[string(rune('a'+i))] = Tags{Model: "m", Marks: Marks{Mode: mode}}
		}
		want := map[string]Mode{"other": ModeAll}
		if tc.want != "" {
			want["m"] = tc.want
		}
		if got := MarkedModes(listing); !maps.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", tc.name, got, want)
		}
	}
}

func TestWithoutLedger(t *testing.T) {
	tags := func(marks Marks) Tags { return Tags{Controller: "c", Model: "m", Token: "t", Marks: marks} }
	// The instance's own mark is the boldest, and the columns are its model's mode.
	marked := Marks{Mode: ModeAll}
	for _, tc := range []struct {
		name string
		tags Tags
		want fates
	}{
		{"a machine's instance", tags(marked), fates{Destroy, Destroy, Keep, Keep}},
		{"a stray", tags(Marks{Mode: ModeAll, Stray: true}), fates{Leave, Destroy, Destroy, Leave}},
		{"a kept one", tags(Marks{Mode: ModeAll, Kept: true}), always(Keep)},
		{"a kept stray", tags(Marks{Mode: ModeAll, Kept: true, Stray: true}), always(Keep)},
		{"one with no mark", tags(Marks{}), always(Leave)},
		{"a stray with no mode", tags(Marks{Stray: true}), always(Leave)},
		{"the controller's own, unmarked", Tags{Controller: "c", Model: "m", IsController: true}, always(Destroy)},
		{"another controller's", Tags{Controller: "x", Model: "m", Marks: marked}, always(Foreign)},
		{"one with no model", Tags{Controller: "c", Marks: marked}, always(Foreign)},
		{"an untagged one", Tags{}, always(Foreign)},
	} {
		for i, mode := range columns {
			if got := Decide(WithoutLedger("c", tc.tags, mode)); got.Fate != tc.want[i] {
				t.Errorf("%s, mode %s: got %+v, want %s", tc.name, mode, got, tc.want[i])
			}
		}
	}
}
