package cli

import "github.com/spf13/cobra"

func (a *app) constraintCommands() []*cobra.Command { return nil }
