package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/rpc"
	"github.com/reeve-project/reeve/internal/vault"
)

func (a *app) secretCommands() []*cobra.Command {
	return []*cobra.Command{
		a.addSecretCommand(), a.updateSecretCommand(), a.removeSecretCommand(), a.grantSecretCommand(), a.revokeSecretCommand(),
		a.secretsCommand(), a.showSecretCommand(),
	}
}

const contentHelp = `

Give content as KEY=VALUE, KEY#base64=VALUE or KEY#file=PATH, or with --file. Other
users of this host can see a command's arguments, so prefer a file for real secrets.`

// secretRef tells a URI from a name. The controller takes a bare id as either.
func secretRef(arg string) params.SecretRef {
	if strings.HasPrefix(arg, vault.Scheme) {
		return params.SecretRef{URI: arg}
	}
	return params.SecretRef{Label: arg}
}

// secretFirst checks the arguments of a command whose first one names a secret.
func secretFirst(least, most int) cobra.PositionalArgs {
	return cobra.MatchAll(between(least, most), func(cmd *cobra.Command, args []string) error {
		if args[0] == "" || strings.Contains(args[0], "=") {
			return usagef("name the secret first; usage: reeve %s", cmd.Use)
		}
		return nil
	})
}

// secretFlags gives cmd --file and --info, and returns what reads them with the content.
func (a *app) secretFlags(cmd *cobra.Command) func(pairs []string) (params.SecretFields, error) {
	file := cmd.Flags().String("file", "", "read content from a YAML or JSON `file`, or - for stdin")
	info := cmd.Flags().String("info", "", "the secret's `description`")
	return func(pairs []string) (f params.SecretFields, _ error) {
		content, err := vault.Read(*file, pairs, a.readFile)
		if errors.Is(err, errors.NotValid) {
			err = errors.WithType(err, errUsage)
		}
		if f.Content.Data = content.Base64(); cmd.Flags().Changed("info") {
			f.Description = info
		}
		return f, err
	}
}

func (a *app) addSecretCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "add-secret NAME [KEY=VALUE...]",
		Short:   "Add a secret that applications can be granted",
		Long:    "Add a secret that applications can be granted, and print its URI." + contentHelp,
		Example: "  reeve add-secret api-token --file token.yaml\n  reeve add-secret tls cert#file=cert.pem key#file=key.pem",
		Args:    secretFirst(1, unlimited),
	}
	ref, read := modelFlag(cmd), a.secretFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		fields, err := read(args[1:])
		if err != nil {
			return err
		}
		if fields.Label = args[0]; len(fields.Content.Data) == 0 {
			return usagef("a secret needs content; give KEY=VALUE pairs, or a --file that has some")
		}
		reply, err := callModel(cmd.Context(), a, *ref, params.CreateSecrets, oneSecret(params.CreateSecretArg{SecretFields: fields}))
		switch _, err := sole(reply.Results, err); {
		case err != nil:
			return err
		case reply.Results[0].Error != nil:
			return reply.Results[0].Error
		}
		_, err = fmt.Fprintln(a.stdout, reply.Results[0].Result)
		return err
	}
	return cmd
}

func oneSecret[T any](arg T) params.SecretArgs[T] { return params.SecretArgs[T]{Args: []T{arg}} }

func (a *app) updateSecretCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "update-secret NAME|URI [KEY=VALUE...]",
		Short:   "Change a secret's content, name or description",
		Long:    "Change a secret's content, name or description. New content replaces all the\nkeys, as a new revision." + contentHelp,
		Example: "  reeve update-secret api-token --file token.yaml --auto-prune",
		Args:    secretFirst(1, unlimited),
	}
	ref, read := modelFlag(cmd), a.secretFlags(cmd)
	name := cmd.Flags().String("name", "", "the secret's new `name`")
	prune := cmd.Flags().Bool("auto-prune", false, "from now on, remove old revisions that no unit tracks")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		fields, err := read(args[1:])
		if err != nil {
			return err
		}
		fields.Label = *name
		secret := secretRef(args[0])
		arg := params.UpdateSecretArg{SecretFields: fields, URI: secret.URI, ExistingLabel: secret.Label}
		if cmd.Flags().Changed("auto-prune") {
			arg.AutoPrune = prune
		}
		if len(arg.Content.Data) == 0 && arg.Label == "" && arg.Description == nil && arg.AutoPrune == nil {
			return usagef("nothing to change; give content, --name, --info or --auto-prune")
		}
		return bulkError(callModel(cmd.Context(), a, *ref, params.UpdateSecrets, oneSecret(arg)))
	}
	return cmd
}

// checkRevision keeps a --revision of 0 from being taken for none.
func checkRevision(cmd *cobra.Command, revision int) error {
	if cmd.Flags().Changed("revision") && revision < 1 {
		return usagef("--revision takes a number from 1 up; `reeve show-secret --revisions` lists them")
	}
	return nil
}

func (a *app) removeSecretCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "remove-secret NAME|URI", Short: "Remove a secret, or one of its revisions", Args: secretFirst(1, 1),
		Example: "  reeve remove-secret db-password\n  reeve remove-secret db-password --revision 1",
	}
	ref, revision := modelFlag(cmd), cmd.Flags().Int("revision", 0, "remove only the revision with this `number`")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := checkRevision(cmd, *revision); err != nil {
			return err
		}
		arg := params.RemoveSecretArg{SecretRef: secretRef(args[0])}
		if *revision > 0 {
			arg.Revisions = []int{*revision}
		}
		return bulkError(callModel(cmd.Context(), a, *ref, params.RemoveSecrets, oneSecret(arg)))
	}
	return cmd
}

func (a *app) grantSecretCommand() *cobra.Command {
	return a.accessCommand("grant-secret", "Let applications read a secret", func(ctx context.Context, m *model, args params.GrantSecretArgs) error {
		return bulkError(rpc.Call(ctx, m.api, params.GrantSecret, args))
	})
}

func (a *app) revokeSecretCommand() *cobra.Command {
	return a.accessCommand("revoke-secret", "Stop applications from reading a secret", func(ctx context.Context, m *model, args params.GrantSecretArgs) error {
		before, err := findSecrets(ctx, m, params.ListSecretsArgs{Filter: params.SecretFilter{SecretRef: args.SecretRef}})
		if err == nil {
			err = bulkError(rpc.Call(ctx, m.api, params.RevokeSecret, args))
		}
		if err != nil {
			return err
		}
		// The controller lets a mistyped name pass, and the real grant would stay unnoticed.
		for _, application := range args.Applications {
			if !slices.ContainsFunc(before[0].Access, func(g params.SecretAccess) bool { return g.TargetTag == vault.Tag(application) }) {
				a.warnf("%s had no grant; `reeve show-secret %s` lists those that there are", application, before[0].URI)
			}
		}
		return nil
	})
}

func (a *app) accessCommand(name, short string, change func(context.Context, *model, params.GrantSecretArgs) error) *cobra.Command {
	cmd := &cobra.Command{
		Use: name + " NAME|URI APPLICATION[,APPLICATION...]", Short: short, Args: secretFirst(2, 2),
		Example: "  reeve " + name + " db-password db,web",
	}
	ref := modelFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		applications := strings.Split(args[1], ",")
		if err := checkNames(names.IsApplication, anApplication, applications...); err != nil {
			return err
		}
		return a.inModel(cmd.Context(), *ref, func(ctx context.Context, m *model) error {
			return change(ctx, m, params.GrantSecretArgs{SecretRef: secretRef(args[0]), Applications: applications})
		})
	}
	return cmd
}
