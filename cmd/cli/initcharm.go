package cli

import (
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/newcharm"
)

func (a *app) initCharmCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "init-charm NAME",
		Short:   "Write a small working charm to start from",
		Long:    "Write a small working charm, with an option, an action and a relation, into a new folder.\nNAME may be a path, whose last part names the charm.",
		Example: "  reeve init-charm hello\n  reeve deploy ./hello",
		Args:    between(1, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			dir := filepath.Clean(args[0])
			if err := checkNames(names.IsApplication, anApplication, filepath.Base(dir)); err != nil {
				return err
			} else if err := newcharm.Write(dir); err != nil {
				return err
			}
			if filepath.IsLocal(dir) {
				dir = "./" + dir
			}
			a.infof("Wrote %s. Deploy it with `reeve deploy %[1]s`; its hooks are in %[1]s/dispatch.", dir)
			return nil
		},
	}
}
