package cli

import "github.com/spf13/cobra"

func (a *app) userCommands() []*cobra.Command { return nil }
