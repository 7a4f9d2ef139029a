package harvest

import (
	"iter"
	"strings"
	"testing"
)

// fates has one for each of columns.
type fates [4]Fate

var columns = [4]Mode{ModeDestroyed, ModeAll, ModeUnknown, ModeNone}

func always(f Fate) fates { return fates{f, f, f, f} }

// ours returns the case of an instance whose tags agree with the ledger.
func ours(state State, changes ...func(*Case)) Case {
	c := Case{Controller: "c", Model: "m", Token: "t", State: state, Live: &Tags{Controller: "c", Model: "m", Token: "t"}}
	for _, change := range changes {
		change(&c)
	}
	return c
}

func unwanted(c *Case)     { c.Unwanted = true }
func keepAsked(c *Case)    { c.KeepAsked = true }
func released(c *Case)     { c.Released = true }
func markedKept(c *Case)   { c.Live.Kept = true }
func isController(c *Case) { c.Live.IsController = true }

func TestDecide(t *testing.T) {
	for _, tc := range []struct {
		name   string
		c      Case
		want   fates
		reason string
	}{
		// The table in the manual.
		{"its machine is removed", ours(InUse, unwanted), fates{Destroy, Destroy, Keep, Keep}, "machine is removed"},
		{"it is in no record", ours(Unknown), fates{Leave, Destroy, Destroy, Leave}, "in no record"},
		{"it is recorded as kept", ours(Kept), always(Keep), "marked kept"},
		{"its start was abandoned", ours(Starting, unwanted), always(Destroy), "abandoned"},
		{"it is another model's", ours(InUse, unwanted, func(c *Case) { c.Live.Model = "x" }), always(Foreign), "another's"},
		{"it is another controller's", ours(InUse, unwanted, func(c *Case) { c.Live.Controller = "x" }), always(Foreign), "another's"},
		{"it is untagged", ours(InUse, unwanted, func(c *Case) { c.Live = &Tags{} }), always(Foreign), "another's"},
		{"its id has been reused for another machine", ours(Doomed, func(c *Case) { c.Live.Token = "x" }), always(Foreign), "another's"},
		{"empty tags do not match an empty record", Case{State: Doomed, Live: &Tags{}}, always(Foreign), "another's"},

		{"it is in use", ours(InUse), always(Leave), "in use"},
		{"it is still starting", ours(Starting), always(Leave), "in use"},
		{"--keep-instance beats the mode", ours(InUse, unwanted, keepAsked), always(Keep), "--keep-instance"},
		{"--keep-instance beats an abandoned start", ours(Starting, unwanted, keepAsked), always(Keep), "--keep-instance"},
		{"--keep-instance waits for the removal", ours(InUse, keepAsked), always(Leave), "in use"},
		{"--keep-instance is too late for the doomed", ours(Doomed, unwanted, keepAsked), always(Destroy), "under way"},
		{"a change of mode is too late for the doomed", ours(Doomed), always(Destroy), "under way"},
		{"the end of its model does not make a stray a machine", ours(Unknown, unwanted), fates{Leave, Destroy, Destroy, Leave}, "in no record"},

		{"the kept mark beats a removal", ours(InUse, unwanted, markedKept), always(Keep), "marked kept"},
		{"the kept mark outlives the record", ours(Unknown, markedKept), always(Keep), "marked kept"},
		{"the kept mark beats an abandoned start", ours(Starting, unwanted, markedKept), always(Keep), "marked kept"},
		{"the kept mark beats a stale doom", ours(Doomed, markedKept), always(Keep), "marked kept"},
		{"the operator may end a kept instance", ours(Kept, markedKept, released), always(Destroy), "named"},
		{"the operator may end a stray", ours(Unknown, released), always(Destroy), "named"},

		{"the controller's own instance goes in any mode", ours(InUse, unwanted, isController), always(Destroy), "runs the controller"},
		{"a controller is never harvested as a stray", ours(Unknown, isController), always(Leave), "in no record"},
		{"the ledger's mode beats the marked one", ours(InUse, unwanted, func(c *Case) { c.Live.Mode = ModeAll }), fates{Destroy, Destroy, Keep, Keep}, "machine is removed"},
		{"a plan can be made without the cloud", ours(InUse, unwanted, func(c *Case) { c.Live = nil }), fates{Destroy, Destroy, Keep, Keep}, "machine is removed"},
	} {
		for i, mode := range columns {
			tc.c.Mode = mode
			if got := Decide(tc.c); got.Fate != tc.want[i] || !strings.Contains(got.Reason, tc.reason) {
				t.Errorf("%s, mode %s: got %+v, want %s because of %q", tc.name, mode, got, tc.want[i], tc.reason)
			}
		}
	}
}

// everyCase yields each combination, with states and modes that do not exist.
func everyCase() iter.Seq[Case] {
	flags := []func(*Case){unwanted, keepAsked, released, markedKept, isController, func(c *Case) { c.Live.Stray = true }}
	return func(yield func(Case) bool) {
		for _, state := range []State{Starting, InUse, Unknown, Doomed, Kept, "", "novel"} {
			for _, mode := range append(columns[:], "", "novel") {
				for set := range 1 << len(flags) {
					c := ours(state)
					c.Mode = mode
					for i, flag := range flags {
						if set>>i&1 == 1 {
							flag(&c)
						}
					}
					if !yield(c) {
						return
					}
				}
			}
		}
	}
}

func TestNothingOverridesAnothersTags(t *testing.T) {
	for c := range everyCase() {
		for _, tag := range []*string{&c.Live.Controller, &c.Live.Model, &c.Live.Token} {
			own := *tag
			for _, *tag = range []string{"other", ""} {
				if got := Decide(c); got.Fate != Foreign {
					t.Fatalf("%+v with tags %+v: got %+v", c, *c.Live, got)
				}
			}
			*tag = own
		}
	}
}

func TestWhatOnlyTheOperatorCanOverride(t *testing.T) {
	for c := range everyCase() {
		if c.Released {
			continue
		}
		fate := Decide(c).Fate
		machine := c.State == InUse || c.State == Starting
		for rule, broken := range map[string]bool{
			"kept stays kept":                  (c.State == Kept || c.Live.Kept) && fate != Keep,
			"a wanted instance stays":          machine && !c.Unwanted && fate == Destroy,
			"--keep-instance is honoured":      machine && c.KeepAsked && fate == Destroy,
			"a strange state destroys nothing": (c.State == "" || c.State == "novel") && fate == Destroy,
			"a strange mode harvests no stray": !c.Mode.Valid() && c.State == Unknown && fate == Destroy,
			"a strange mode ends no workload":  !c.Mode.Valid() && c.State == InUse && !c.Live.IsController && fate == Destroy,
			"a missing mode only leaves":       c.Mode == "" && c.State != Kept && !c.Live.Kept && !c.KeepAsked && fate == Keep,
		} {
			if broken {
				t.Fatalf("%s, but %+v with tags %+v gives %s", rule, c, *c.Live, fate)
			}
		}
	}
}
