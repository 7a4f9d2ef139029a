package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/network"
	"github.com/reeve-project/reeve/internal/params"
)

func (a *app) networkCommands() []*cobra.Command {
	return []*cobra.Command{a.exposeCommand(), a.unexposeCommand(), a.spacesCommand(), a.subnetsCommand(), a.reloadSpacesCommand()}
}

func (a *app) exposeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "expose APP",
		Short: "Open the cloud's firewall for the ports that an application's units have opened",
		Long: `Open the cloud's firewall for the ports that an application's units have opened, to anyone unless
--to-cidrs or --to-spaces is given. It replaces what was said before of the same endpoints.
Without --endpoints, it speaks for each endpoint that has no setting of its own.`,
		Example: "  reeve expose web\n  reeve expose db --endpoints sql --to-cidrs 10.0.0.0/8,192.0.2.7/32",
		Args:    between(1, 1),
	}
	ref := modelFlag(cmd)
	endpoints := cmd.Flags().StringSlice("endpoints", nil, "expose only the ports of these `endpoints`")
	cidrs := cmd.Flags().StringSlice("to-cidrs", nil, "admit only these `networks`")
	spaces := cmd.Flags().StringSlice("to-spaces", nil, "admit only the subnets of these `spaces`")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := checkNames(names.IsApplication, anApplication, args...); err != nil {
			return err
		}
		if err := tidyLists(cmd, map[string]*[]string{"endpoints": endpoints, "to-cidrs": cidrs, "to-spaces": spaces}); err != nil {
			return err
		}
		if _, err := network.ParseCIDRs(*cidrs...); err != nil {
			return usagef("%v", err)
		}
		if len(*endpoints) == 0 {
			*endpoints = []string{network.AllEndpoints}
		}
		request := params.ExposeArgs{Application: args[0], ExposedEndpoints: map[string]params.Exposure{}}
		for _, endpoint := range *endpoints {
			request.ExposedEndpoints[endpoint] = params.Exposure{ToCIDRs: *cidrs, ToSpaces: *spaces}
		}
		_, err := callModel(cmd.Context(), a, *ref, params.Expose, request)
		return err
	}
	return cmd
}

func (a *app) unexposeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "unexpose APP",
		Short:   "Close the cloud's firewall for an application",
		Example: "  reeve unexpose web\n  reeve unexpose db --endpoints sql",
		Args:    between(1, 1),
	}
	ref := modelFlag(cmd)
	endpoints := cmd.Flags().StringSlice("endpoints", nil, "undo only what expose --endpoints said of these `endpoints`")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := checkNames(names.IsApplication, anApplication, args...); err != nil {
			return err
		}
		if err := tidyLists(cmd, map[string]*[]string{"endpoints": endpoints}); err != nil {
			return err
		}
		_, err := callModel(cmd.Context(), a, *ref, params.Unexpose, params.UnexposeArgs{Application: args[0], ExposedEndpoints: *endpoints})
		return err
	}
	return cmd
}

// tidyLists drops the blanks from list flags. One that was given must name
// something: a script's unset variable would otherwise mean "everything".
func tidyLists(cmd *cobra.Command, lists map[string]*[]string) error {
	for flag, list := range lists {
		var items []string
		for _, item := range *list {
			if item = strings.TrimSpace(item); item != "" {
				items = append(items, item)
			}
		}
		if *list = items; len(items) == 0 && cmd.Flags().Changed(flag) {
			return usagef("--%s is empty; name at least one, or leave it out", flag)
		}
	}
	return nil
}

// parseBindings reads "[SPACE] [ENDPOINT=SPACE...]".
func parseBindings(texts []string) (map[string]string, error) {
	bindings := map[string]string{}
	for word := range strings.FieldsSeq(strings.Join(texts, " ")) {
		endpoint, space, named := strings.Cut(word, "=")
		if !named {
			endpoint, space = network.AllEndpoints, word
		}
		_, twice := bindings[endpoint]
		switch {
		case named && (endpoint == "" || space == "" || strings.Contains(space, "=")):
			return nil, usagef(`cannot use --bind %.60q; write "[SPACE] [ENDPOINT=SPACE...]", with spaces between the parts`, word)
		case twice && named:
			return nil, usagef("--bind names endpoint %.60q twice; give it one space", endpoint)
		case twice:
			return nil, usagef("--bind names two default spaces; give one, and ENDPOINT=SPACE for the exceptions")
		}
		bindings[endpoint] = space
	}
	return bindings, nil
}
