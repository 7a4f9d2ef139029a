package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/reeve-project/reeve/cmd/cli/display"
	"github.com/reeve-project/reeve/internal/backup"
	"github.com/reeve-project/reeve/internal/fault"
)

func (a *app) createBackupCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "create-backup",
		Short: "Save all that a controller knows in one file",
		Long: "Save all that a controller knows in one file, from which `reeve restore` builds another.\n" +
			"The controller goes on working. The file holds all its secrets, so encrypt it or keep it safe.",
		Example: "  reeve create-backup --filename prod.backup --passphrase-file ~/.backup-passphrase",
		Args:    between(0, 0),
	}
	name, ref := controllerFlag(cmd), cmd.Flags().StringP("model", "m", "", "any `model`, to name its controller")
	path := cmd.Flags().String("filename", "", "the `file` to write (default reeve-backup-CONTROLLER-TIME.backup)")
	encrypt := cmd.Flags().Bool("encrypt", false, "ask for a passphrase, and encrypt the file with it")
	passphraseFile := cmd.Flags().String("passphrase-file", "", "encrypt it with the first line of this `file`")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		ctx := cmd.Context()
		controllerName, _, err := splitModelOn(*name, *ref)
		if err != nil {
			return err
		}
		c, err := a.controller(controllerName)
		if err != nil {
			return err
		}
		defer c.api.Close()
		if *path == "" {
			*path = "reeve-backup-" + c.Name + "-" + time.Now().UTC().Format("20060102-150405") + ".backup"
		}
		if err := backup.CheckFree(*path); err != nil {
			return err
		}
		var passphrase string
		if *encrypt || cmd.Flags().Changed("passphrase-file") {
			if passphrase, err = a.readPassphrase(ctx, *passphraseFile, true); err != nil {
				return err
			}
		}
		err = c.api.FetchBackup(ctx, func(body io.Reader) error {
			_, err := backup.Save(*path, passphrase, body)
			if errors.Is(err, backup.ErrDamaged) {
				err = errors.New("the download broke off; run the command again")
			}
			return errors.Annotatef(err, "cannot write %s", *path)
		})
		if err != nil {
			return err
		}
		if passphrase == "" {
			a.warnf("the backup is not encrypted, and holds all the controller's secrets; keep it safe, or use --encrypt")
		}
		_, err = fmt.Fprintln(a.stdout, *path)
		return err
	}
	return cmd
}

// readPassphrase takes the first line of a file or, given none, asks. A new one that is
// typed is asked for twice.
func (a *app) readPassphrase(ctx context.Context, path string, isNew bool) (passphrase string, err error) {
	if path != "" {
		file, err := os.Open(path)
		if err != nil {
			return "", errors.Errorf("cannot read the passphrase in %s: %v", path, fault.Root(err))
		}
		defer file.Close()
		passphrase = readLine(file)
	} else if passphrase, err = a.askLine(ctx, "The backup's passphrase: ", true); err != nil {
		return "", err
	} else if isNew && passphrase != "" && display.IsTerminal(a.stdin) {
		if again, err := a.askLine(ctx, "The same again: ", true); err != nil {
			return "", err
		} else if again != passphrase {
			return "", errors.New("the two passphrases differ; run the command again")
		}
	}
	if passphrase == "" {
		return "", errors.New("no passphrase was given; type one, or name a file that has it with --passphrase-file")
	}
	return passphrase, nil
}
