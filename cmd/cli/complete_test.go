package cli

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/reeve-project/reeve/internal/params"
)

func TestNamesComplete(t *testing.T) {
	s := newServer(t)
	reply(s, params.ListNames, params.Names{Applications: []string{"db", "web"}, Units: []string{"db/0", "db/1"}, Machines: []string{"0", "10"}})
	for line, want := range map[string]string{
		"config d":              "db",
		"config db d":           "",
		"relate db w":           "web",
		"remove-unit db/0 d":    "db/1",
		"status d":              "db db/0 db/1",
		"deploy ./x --to 1":     "10",
		"debug-log --include w": "web",
		"status -m w":           "web",
		"status -m demo:w":      "demo:web",
		"switch d":              "demo",
		"bootstrap local":       "local localhost",
		"help crash":            "crashdump",
	} {
		got, _, _ := strings.Cut(succeeds(t, "__completeNoDesc "+line), ":4\n")
		same(t, line+": "+want, line+": "+strings.Join(strings.Fields(got), " "))
	}
}

func TestEachCommandThatTakesANameCompletesIt(t *testing.T) {
	root := Commands()
	new(app).teachCompletion(root)
	takesName := regexp.MustCompile(`\b(APP|APPLICATION|UNIT|MACHINE|MODEL)\b`)
	for _, cmd := range root.Commands() {
		// Those of deploy and exec are new, or are flags' values.
		if takesName.MatchString(cmd.Use) && cmd.ValidArgsFunction == nil && !slices.Contains([]string{"deploy", "exec"}, cmd.Name()) {
			t.Errorf("%s completes no name", cmd.Use)
		}
	}
	for _, row := range completions {
		for name := range strings.FieldsSeq(row.commands) {
			if cmd, _, _ := root.Find([]string{name}); cmd.Name() != name {
				t.Errorf("there is no command %s", name)
			}
		}
	}
}
