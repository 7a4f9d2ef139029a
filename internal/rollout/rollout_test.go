package rollout

import (
	"reflect"
	"strconv"
	"testing"
)

func TestNext(t *testing.T) {
	held, leader, done := Unit{Held: true}, Unit{Held: true, Leader: true}, Unit{}
	became := func(was, status string) Unit { return Unit{Was: was, Status: status, Message: "m"} }
	release := func(names ...string) Step { return Step{Release: names} }
	for _, tc := range []struct {
		name     string
		units    []Unit
		stirring bool
		want     Step
	}{
		{"a batch at a time", []Unit{leader, held, held, held}, false, release("1", "2")},
		{"the leader shares no batch", []Unit{leader, done, held}, false, release("2")},
		{"the leader goes last", []Unit{leader, became("active", "active")}, false, release("0")},
		{"the lead may have moved to a unit that is done", []Unit{held, {Leader: true}, held}, false, release("0", "2")},
		{"it ends once the last batch has passed", []Unit{done, became("blocked", "waiting")}, true, Step{Finish: true}},
		{"or when no unit is left", nil, false, Step{Finish: true}},
		{"setting no status is no worse", []Unit{became("active", "unknown"), held}, false, release("1")},
		{"a busy batch is not judged", []Unit{{Was: "active", Status: "maintenance", Busy: "b"}, held}, false, Step{Wait: "0: b"}},
		{"a failure pauses at once", []Unit{{Was: "active", Busy: "b"}, became("active", Failed)}, true, Step{Pause: "1: m"}},
		{"unless it was accepted", []Unit{became(Failed, Failed), held}, false, release("1")},
		{"a worse status pauses", []Unit{became("unknown", "blocked"), held}, false, Step{Pause: `0 was unknown, and is now blocked ("m")`}},
		{"once others have had their say", []Unit{became("active", "waiting")}, true, Step{Wait: "0 is waiting, and related hooks have yet to run"}},
		{"only units at rest are released", []Unit{held, {Held: true, Busy: "b"}}, false, Step{Wait: "1: b"}},
		{"any lost agent holds it up", []Unit{held, {Lost: true}}, false, Step{Wait: "1: its agent is not connected"}},
	} {
		for i := range tc.units {
			tc.units[i].Name = strconv.Itoa(i)
		}
		if got := Next(View{Units: tc.units, BatchSize: 2, Stirring: tc.stirring}); !reflect.DeepEqual(got, tc.want) {
			t.Errorf("%s: got %+v, want %+v", tc.name, got, tc.want)
		}
	}
}
