package cli

import (
	"github.com/reeve-project/reeve/internal/params"
	"github.com/spf13/cobra"
)

func (a *app) storageCommands() []*cobra.Command { return nil }

// parseStorage reads the values of --storage.
func parseStorage(texts []string) (map[string]params.StorageDirective, error) { return nil, nil }
