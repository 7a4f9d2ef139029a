package cli

import "github.com/spf13/cobra"

func (a *app) secretCommands() []*cobra.Command { return nil }
