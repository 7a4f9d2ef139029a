package upgrader

import (
	"strconv"
	"strings"
	"testing"

	"github.com/reeve-project/reeve/internal/builds"
	"github.com/reeve-project/reeve/state"
)

func TestTheCourseOfAnUpgrade(t *testing.T) {
	older, newer := builds.Build{Version: "1", SHA256: "a"}, builds.Build{Version: "2", SHA256: "b"}
	forward := state.Upgrade{Current: older, Order: builds.Order{ID: "o", Build: newer}}
	back := state.Upgrade{Current: older, Order: builds.Order{ID: "o-back", Build: older}}
	for _, tc := range []struct {
		name string
		state.Upgrade
		// Machine 0 is the active one.
		members string
		want    step
	}{
		{"a lone controller goes at once", forward, "up", step{order, "0", ""}},
		{"standbys come first", forward, "up, up, up", step{order, "1", ""}},
		{"one at a time", forward, "up, up ordered, up", step{}},
		{"one that is restarting is waited for", forward, "up, ordered, up", step{}},
		{"the next follows a proof", forward, "up, up answered, up", step{order, "2", ""}},
		{"none is risked while another is down", forward, "up, answered, up", step{}},
		{"the active one is last", forward, "up, up answered, up answered", step{order, "0", ""}},
		{"a successor carries on", forward, "up answered, up ordered, up", step{}},
		{"it ends when all have answered", forward, "up answered, up answered, answered", step{finish, "", ""}},
		{"a failure turns it back", forward, "up, up answered, up answered failed", step{turnBack, "", "machine 2 could not run Reeve 2 (b): failed"}},
		{"an old failure does not", forward, "up, up failed", step{order, "1", ""}},
		{"going back passes over one that is down", back, "up, down, up", step{order, "2", ""}},
		{"but does not end without it", back, "up answered, down, up answered", step{}},
		{"a failure to go back is reported", back, "up answered, up answered failed", step{finish, "", "machine 1 could not run Reeve 1 (a): failed"}},
	} {
		var members []member
		for i, words := range strings.Split(tc.members, ",") {
			has := func(word string) bool { return strings.Contains(words, word) }
			m := member{id: strconv.Itoa(i), active: i == 0, up: has("up"), ordered: has("ordered") || has("answered"), answered: has("answered")}
			if has("failed") {
				m.failure = "failed"
			}
			members = append(members, m)
		}
		if got := next(tc.Upgrade, members); got != tc.want {
			t.Errorf("%s: got %+v, want %+v", tc.name, got, tc.want)
		}
	}
}
