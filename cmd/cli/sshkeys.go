package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reeve-project/reeve/cmd/cli/display"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/rpc"
	"github.com/reeve-project/reeve/internal/sshkey"
)

// keysOwner is whom Juju's calls name. The keys are the whole model's.
const keysOwner = "admin"

func (a *app) addSSHKeyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "add-ssh-key KEY...",
		Short:   "Let public SSH keys log in to all of a model's machines",
		Example: `  reeve add-ssh-key "$(cat ~/.ssh/id_ed25519.pub)"`,
		Args:    between(1, unlimited),
	}
	ref := modelFlag(cmd)
	cmd.SetFlagErrorFunc(keyFlagError)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		var lines []string
		for i, arg := range args {
			keys, _ := sshkey.ParseAll(arg)
			if len(keys) == 0 {
				return usagef("argument %d is not an SSH public key; give the key's text in quotes, as in `%s`", i+1, strings.TrimSpace(cmd.Example))
			}
			for _, key := range keys {
				lines = append(lines, key.Line)
			}
		}
		return bulkError(callModel(cmd.Context(), a, *ref, params.AddKeys, params.ChangeKeysArgs{User: keysOwner, Keys: lines}))
	}
	return cmd
}

func (a *app) removeSSHKeyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "remove-ssh-key KEY...",
		Short:   "Remove SSH keys from all of a model's machines",
		Long:    "Remove SSH keys from all of a model's machines. Name each by its fingerprint, its comment or its whole text.",
		Example: "  reeve remove-ssh-key me@laptop",
		Args:    between(1, unlimited),
	}
	ref := modelFlag(cmd)
	cmd.SetFlagErrorFunc(keyFlagError)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return bulkError(callModel(cmd.Context(), a, *ref, params.DeleteKeys, params.ChangeKeysArgs{User: keysOwner, Keys: args}))
	}
	return cmd
}

// keyFlagError does not quote a private key, whose dashes make it look like a flag.
func keyFlagError(cmd *cobra.Command, err error) error {
	if strings.Contains(err.Error(), "PRIVATE KEY") {
		return usagef("that is a private key; give the public one, from the file whose name ends in .pub")
	}
	return flagError(cmd, err)
}

func (a *app) sshKeysCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "ssh-keys",
		Aliases: []string{"list-ssh-keys"},
		Short:   "List the SSH keys that may log in to a model's machines",
		Example: "  reeve ssh-keys --full",
		Args:    between(0, 0),
	}
	ref, out := modelFlag(cmd), a.outputFlags(cmd, formatTabular, formatJSON, formatYAML)
	full := cmd.Flags().Bool("full", false, "show whole keys, not their fingerprints")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return a.inModel(cmd.Context(), *ref, func(ctx context.Context, m *model) error {
			keys, err := listKeys(ctx, m, *full)
			if err != nil {
				return err
			}
			if len(keys) == 0 && out.format == formatTabular {
				a.infof("Model %q has no SSH keys; add one with `reeve add-ssh-key`.", m.name)
			}
			return out.write(keys, func() (text string) {
				for _, key := range keys {
					text += display.Line(key) + "\n"
				}
				return text
			})
		})
	}
	return cmd
}

func listKeys(ctx context.Context, m *model, full bool) ([]string, error) {
	owner := params.Entities{Entities: []params.Entity{{Tag: keysOwner}}}
	reply, err := rpc.Call(ctx, m.api, params.ListKeys, params.ListKeysArgs{Entities: owner, Full: full})
	switch _, err := sole(reply.Results, err); {
	case err != nil:
		return nil, err
	case reply.Results[0].Error != nil:
		return nil, reply.Results[0].Error
	case reply.Results[0].Result == nil:
		return []string{}, nil
	}
	return append([]string{}, *reply.Results[0].Result...), nil
}
