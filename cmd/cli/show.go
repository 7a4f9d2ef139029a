package cli

import "github.com/spf13/cobra"

func (a *app) showCommands() []*cobra.Command { return nil }
