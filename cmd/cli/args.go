package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

const unlimited = -1

// between checks how many arguments a command has.
func between(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return usagef("too few arguments; usage: reeve %s", cmd.Use)
		case len(args) > most && most != unlimited:
			return usagef("too many arguments; usage: reeve %s", cmd.Use)
		}
		return nil
	}
}

// checkNames refuses the first name that valid does not accept.
func checkNames(valid func(string) bool, what string, given ...string) error {
	for _, name := range given {
		if !valid(name) {
			return usagef("%.80q is not %s", name, what)
		}
	}
	return nil
}

// What checkNames expects.
const (
	anApplication = "a valid application name; use lower-case words joined by hyphens, starting with a letter, and no word of digits alone"
	aModel        = "a valid model name; use up to 63 lower-case letters, digits and hyphens"
	aUnit         = "a unit's name; write it as in db/0"
	aMachine      = "a machine's number; `reeve status` lists them"
)

// flagAlias gives a flag a second name.
func flagAlias(alias, name string) func(*pflag.FlagSet, string) pflag.NormalizedName {
	return func(_ *pflag.FlagSet, given string) pflag.NormalizedName {
		if given == alias {
			given = name
		}
		return pflag.NormalizedName(given)
	}
}

func listed(list, word string) bool { return slices.Contains(strings.Fields(list), word) }
