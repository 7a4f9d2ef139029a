package cli

import "github.com/spf13/cobra"

func (a *app) refreshCommands() []*cobra.Command { return nil }
