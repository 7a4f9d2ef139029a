package members

import (
	"strconv"
	"strings"
	"testing"

	"github.com/reeve-project/reeve/state"
)

// parse reads members as words: their copy's state, and any of active, down, votes and leaving.
func parse(text string) (members []member) {
	for i, words := range strings.Split(text, ", ") {
		has := func(word string) bool { return strings.Contains(words, word) }
		m := member{Member: state.Member{Machine: strconv.Itoa(i), Up: !has("down"), Active: has("active"), Votes: has("votes")}, leaving: has("leaving")}
		m.Copy = state.CopyState(strings.TrimPrefix(strings.Fields(words)[0], "new"))
		members = append(members, m)
	}
	return members
}

func TestNext(t *testing.T) {
	const first, sound = "primary votes active", "secondary votes"
	for _, tc := range []struct {
		name, members string
		want          action
		machine       string
	}{
		{"a lone controller needs nothing", first, nothing, ""},
		{"a new member is added", first + ", new", add, "1"},
		{"it gets no vote while it syncs", first + ", syncing", nothing, ""},
		{"nor does it hold up another", first + ", unreachable, secondary", giveVote, "2"},
		{"a member that fails keeps its place", first + ", " + sound + ", unreachable votes down", nothing, ""},
		{"the active one first hands over", first + " leaving, " + sound + ", " + sound, resign, "0"},
		{"but not to one that is out of touch", first + " leaving, secondary votes down", nothing, ""},
		{"nor to one that is leaving too", first + " leaving, secondary votes leaving", nothing, ""},
		{"the primary then steps down", "primary votes leaving, secondary votes active, " + sound, stepDown, "0"},
		{"the vote goes before the member", first + ", secondary votes leaving, " + sound, takeVote, "1"},
		{"the member goes before the machine", first + ", secondary leaving, " + sound, remove, "1"},
		{"the machine goes last", first + ", new leaving, " + sound, release, "1"},
		{"a dead one needs nothing of its machine", first + ", unreachable votes down leaving, " + sound, takeVote, "1"},
		{"a dead one goes before its successor comes", first + ", new, unreachable votes down leaving, " + sound, takeVote, "2"},
		{"a removal waits if the quorum has since become thin", first + ", secondary votes leaving, unreachable votes down", nothing, ""},
		{"with another's database there is no vote to take", "external votes active, external votes leaving", release, "1"},
	} {
		if got := next(parse(tc.members)); got.action != tc.want || got.Machine != tc.machine {
			t.Errorf("%s: got action %d for machine %q, want %d for %q", tc.name, got.action, got.Machine, tc.want, tc.machine)
		}
	}
}
