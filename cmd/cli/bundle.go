package cli

import "github.com/spf13/cobra"

func (a *app) bundleCommands() []*cobra.Command { return nil }

// withBundles lets the deploy command take a bundle in place of a charm.
func (a *app) withBundles(deploy *cobra.Command) *cobra.Command { return deploy }
