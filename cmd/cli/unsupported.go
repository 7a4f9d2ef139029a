package cli

import (
	"strings"

	"github.com/juju/errors"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/spelling"
)

// missingCommands are Juju's commands that Reeve lacks.
const missingCommands = `
	add-k8s add-secret-backend add-space attach-storage bind consume
	controller-config create-storage-pool debug-code debug-hook debug-hooks detach-storage
	documentation download-backup
	find find-offers firewall-rules
	help-tool import-filesystem import-ssh-key migrate model-default model-defaults model-secret-backend
	move-to-space offer offers payloads remove-k8s remove-offer remove-saas remove-secret-backend remove-space
	remove-storage-pool rename-space resume-relation scale-application secret-backends
	set-application-base set-credential set-firewall-rule show-credential show-credentials show-offer
	show-secret-backend show-space suspend-relation sync-agent-binary update-k8s update-public-clouds
	update-secret-backend update-storage-pool upgrade-machine wait-for`

// missingFlags lists, by command, Juju's flags that Reeve lacks.
var missingFlags = [...]struct{ command, flags string }{
	{"", "debug logging-config show-log verbose"},
	{"add-cloud", "credential target-controller"},
	{"add-machine", "disks series"},
	{"add-model", "target-controller"},
	{"add-unit", "attach-storage"},
	{"bootstrap", `agent-version auto-upgrade bootstrap-series build-agent clouds controller-charm-channel
		controller-charm-path db-snap db-snap-asserts metadata-source regions storage-pool`},
	{"config", "color no-color"},
	{"controllers", "managed"},
	{"debug-log", "exclude-labels firehose include-labels retry retry-delay"},
	{"deploy", "attach-storage device series"},
	{"exec", "operator"},
	{"integrate", "via"},
	{"model-config", "color ignore-read-only-fields no-color"},
	{"models", "exact-time"},
	{"refresh", "bind"},
	{"remove-cloud", "target-controller"},
	{"remove-unit", "num-units"},
	{"scp", "container proxy remote"},
	{"show-cloud", "include-config"},
	{"ssh", "container proxy remote"},
	{"status", "retry-count retry-delay"},
	{"subnets", "zone"},
	{"update-cloud", "target-controller"},
}

func unsupportedf(format string, args ...any) error {
	return fault.New(errors.NotSupported, format, args...)
}

func unknownCommand(root *cobra.Command, name string) error {
	if listed(missingCommands, strings.TrimPrefix(name, "list-")) {
		return unsupportedf("Juju's %s command is not supported; `reeve help` lists what is", name)
	}
	if similar := root.SuggestionsFor(name); len(similar) > 0 && name != "" {
		return usagef("unknown command %.60q; did you mean %s?", name, strings.Join(similar, " or "))
	}
	return usagef("unknown command %.60q; `reeve help` lists them", name)
}

// flagError explains a flag that could not be parsed.
func flagError(cmd *cobra.Command, err error) error {
	help := "reeve help" + strings.TrimPrefix(cmd.CommandPath(), "reeve")
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
		name := unknown.GetSpecifiedName()
		for _, row := range missingFlags {
			if (row.command == "" || row.command == cmd.Name()) && listed(row.flags, name) {
				return unsupportedf("--%s is not supported; `%s` lists what is", name, help)
			}
		}
		var known []string
		cmd.Flags().VisitAll(func(f *pflag.Flag) { known = append(known, "--"+f.Name) })
		if nearest := spelling.Nearest("--"+name, known); nearest != "" && len(name) > 2 {
			return usagef("%v; %s", err, spelling.Offer(nearest))
		}
	}
	if invalid, ok := errors.AsType[*pflag.InvalidValueError](err); ok {
		return usagef("--%s takes %s, not %.60q", invalid.GetFlag().Name, valuesOf(invalid.GetFlag()), invalid.GetValue())
	}
	return usagef("%v; see `%s`", err, help)
}

func valuesOf(flag *pflag.Flag) string {
	switch kind := flag.Value.Type(); kind {
	case "bool":
		return "true or false"
	case "duration":
		return "a duration such as 30s or 5m"
	case "int":
		return "a whole number"
	case "uint":
		return "a whole number, 0 or more"
	}
	return "a comma-separated list"
}

// acceptFlag adds a hidden switch of Juju's that asks for what happens anyway.
func acceptFlag(flags *pflag.FlagSet, name, shorthand string) {
	flags.BoolP(name, shorthand, false, "")
	flags.Lookup(name).Hidden = true
}
