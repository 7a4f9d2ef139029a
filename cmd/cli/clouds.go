package cli

import "github.com/spf13/cobra"

func (a *app) cloudCommands() []*cobra.Command { return nil }
