package history

import (
	"fmt"
	"strings"
	"testing"
)

// trace writes runs as "TIME UNIT HOOK[:REMOTE] NOTE[=TEXT]...". Each unit has an instance of
// its own, a word @AGENT names another process of its agent, and counts are added.
func trace(t *testing.T, lines ...string) []*Run {
	var text strings.Builder
	counts := map[string]int{}
	for i, line := range lines {
		words := strings.Fields(line)
		at, unit, agent, relation := words[0], words[1], "1", "-"
		hook, remote, _ := strings.Cut(words[2], ":")
		if strings.Contains(hook, "-relation-") {
			relation = "db:0"
		}
		notes := append([]string{fmt.Sprint("count=", counts[unit])}, words[3:]...)
		if last := notes[len(notes)-1]; last[0] == '@' {
			agent = last
		}
		fmt.Fprintln(&text, at, i, "begin", unit, unit, agent, hook, relation, remote+"-")
		for _, note := range append(notes, "end") {
			fmt.Fprintln(&text, at, i, strings.Replace(note, "=", " ", 1))
		}
		counts[unit]++
	}
	runs, err := Parse(text.String())
	if err != nil {
		t.Fatal(err)
	}
	return runs
}

func TestEachCheckObjectsToABadHistoryAndOnlyToThat(t *testing.T) {
	hooks := func(lines ...string) []string {
		_, objections := Hooks(trace(t, append([]string{"1 a/0 install", "2 a/0 config-changed", "3 a/0 start"}, lines...)...))
		return objections
	}
	settled := func(config string) []string {
		told, _ := Hooks(trace(t, "1 a/0 install", "2 a/0 config-changed config=x", "3 a/0 start"))
		return Settled(told, map[string]Knowledge{"a/0": {Config: config}})
	}
	const created, joined = "4 a/0 db-relation-created", "5 a/0 db-relation-joined:b/0"
	for _, tc := range []struct {
		name string
		got  []string
		want string
	}{
		{"a change that is seen", Changes([]Event{{Set, "x", "1", 0}, {Saw, "x", "1", 0}}), ""},
		{"one that is lost", Changes([]Event{{Set, "x", "1", 0}, {Saw, "x", "", 0}}), "was acknowledged"},
		{"one made twice", Changes([]Event{{Numbered, "x", "0", 0}, {Numbered, "x", "2", 0}}), "number 1 was due"},
		{"one sent twice", Changes([]Event{{Numbered, "x", "0", 0}, {Numbered, "x", "2", 1}}), ""},
		{"one that is refused", Changes([]Event{{Refused, "x", "no", 0}}), "was refused"},

		{"an instance each", Instances(map[string]string{"0": "i"}, []string{"i"}), ""},
		{"one too many", Instances(map[string]string{"0": "i"}, []string{"i", "j"}), "j is leaked"},
		{"one too few", Instances(map[string]string{"0": "i"}, nil), "i was destroyed"},

		{"a promise waited out", Promises(trace(t, "1 a/0 h ask leads", "31 a/1 h ask leads")), ""},
		{"one that is not", Promises(trace(t, "1 a/0 h ask leads", "30 a/1 h ask leads")), "two leaders for 1s"},
		{"one ended by the last hook", Promises(trace(t, "1 a/0 h ask leads", "2 a/0 remove", "3 a/1 h ask leads")), ""},

		{"a write that is read", LeaderWrites(trace(t, "1 a/0 h ask read write=x wrote", "2 a/1 h ask read=x")), ""},
		{"one that is not", LeaderWrites(trace(t, "1 a/0 h ask read write=x wrote", "2 a/1 h ask read")), "not linearizable"},
		{"one in doubt", LeaderWrites(trace(t, "1 a/0 h ask read write=x", "2 a/1 h ask read", "3 a/1 h ask read=x")), ""},

		{"a relation's hooks in order", hooks(created, joined, "6 a/0 db-relation-changed:b/0"), ""},
		{"out of order", hooks(created, joined, "6 a/0 db-relation-departed:b/0"), "between joined and changed"},
		{"install again", hooks("4 a/0 install"), "ran twice"},
		{"writes that are dropped", hooks("4 a/0 h count=2"), "though its agent lived on"},
		{"with their agent", hooks("4 a/0 start count=2 @2"), ""},
		{"writes that are stored twice", hooks("4 a/0 h count=4"), "went from 2 to 4"},

		{"a unit that knows its setting", settled("x"), ""},
		{"one that has missed a change", settled("y"), "last read the setting"},
	} {
		if got := strings.Join(tc.got, "; "); !strings.Contains(got, tc.want) || tc.want == "" && got != "" {
			t.Errorf("%s: got %q, want %q", tc.name, got, tc.want)
		}
	}
}
