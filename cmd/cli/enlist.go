package cli

import (
	"context"

	"github.com/spf13/cobra"
)

func (a *app) adoptMachineCommand() *cobra.Command { return &cobra.Command{Use: "adopt-machine"} }

// enlistHost is add-machine for ssh:[USER@]HOST.
func (a *app) enlistHost(ctx context.Context, ref, host, privateKeyPath, publicKeyPath string) error {
	return unsupportedf("placement is not supported")
}
