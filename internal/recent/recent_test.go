package recent

import (
	"slices"
	"testing"
)

func TestAFollowerThatFallsBehindCostsNothingAndHarmsNobody(t *testing.T) {
	var k Keys
	add := func(keys ...string) { k.Add(slices.Values(keys)) }
	wake := make(chan struct{}, 1)
	quick, dead := k.Follow(wake), k.Follow(make(chan struct{}, 1))
	add("unheard")
	for _, f := range []*Follower{quick, dead} {
		if keys, complete := f.Take(); complete || keys != nil {
			t.Fatalf("a new follower got %q, complete=%v", keys, complete)
		}
	}
	for range limit {
		add("a", "b")
		<-wake
		if keys, complete := quick.Take(); !complete || !slices.Equal(keys, []string{"a", "b"}) {
			t.Fatalf("the quick follower got %q, complete=%v", keys, complete)
		}
		if len(k.keys) > limit {
			t.Fatalf("%d keys are held", len(k.keys))
		}
	}
	if len(k.keys) != 0 {
		t.Errorf("%d keys are held for a follower that has lost its place", len(k.keys))
	}
	if _, complete := dead.Take(); complete {
		t.Error("the follower that fell behind was not told")
	}
	add("c")
	if keys, complete := dead.Take(); !complete || !slices.Equal(keys, []string{"c"}) {
		t.Errorf("once back, it got %q, complete=%v", keys, complete)
	}
	quick.Close()
	if len(k.keys) != 0 {
		t.Errorf("%q is held for a follower that has gone", k.keys)
	}
}
