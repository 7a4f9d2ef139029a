package cli

import "github.com/spf13/cobra"

func (a *app) networkCommands() []*cobra.Command { return nil }
