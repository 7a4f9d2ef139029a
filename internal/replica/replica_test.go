package replica_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/reeve-project/reeve/internal/hook"
	"github.com/reeve-project/reeve/internal/replica"
)

func TestAnUpdateLeavesARunningHooksReplicaAlone(t *testing.T) {
	first := replica.Update{
		Units:     map[string]*replica.Unit{"web/0": {}, "web/1": {}},
		Relations: map[int]*replica.Relation{1: {}, 2: {}},
		Bags:      map[int][]hook.Bag{1: {{Owner: "db/0", Version: 1}, {Owner: "db/1", Version: 1}}, 2: {{Owner: "logs"}}},
	}
	before := replica.Replica{}.With(first)
	after := before.With(replica.Update{
		Units:     map[string]*replica.Unit{"web/0": {Seq: 1}, "web/1": nil},
		Relations: map[int]*replica.Relation{2: nil},
		Bags:      map[int][]hook.Bag{1: {{Owner: "db/1", Version: 2}}},
	})
	want := replica.Replica{
		Units:     map[string]replica.Unit{"web/0": {Seq: 1}},
		Relations: map[int]replica.Relation{1: {}},
		Bags:      map[int]map[string]hook.Bag{1: {"db/0": {Owner: "db/0", Version: 1}, "db/1": {Owner: "db/1", Version: 2}}},
	}
	if diff := cmp.Diff(want, after); diff != "" {
		t.Errorf("the new replica (-want +got):\n%s", diff)
	}
	if diff := cmp.Diff(replica.Replica{}.With(first), before); diff != "" {
		t.Errorf("the old replica changed:\n%s", diff)
	}
}
