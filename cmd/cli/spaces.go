package cli

import (
	"context"
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/reeve-project/reeve/cmd/cli/display"
	"github.com/reeve-project/reeve/internal/network"
	"github.com/reeve-project/reeve/internal/params"
)

// space is one of a cloud's, with its subnets in order.
type space struct {
	name  string
	cidrs []netip.Prefix
}

// listSpaces asks the cloud. The default space always exists, and comes first.
func (a *app) listSpaces(ctx context.Context, ref string) ([]space, error) {
	reply, err := callModel(ctx, a, ref, params.ListSubnets, params.None{})
	if err != nil {
		return nil, err
	}
	slices.SortFunc(reply.Subnets, func(a, b network.Subnet) int { return a.CIDR.Compare(b.CIDR) })
	cidrs := map[string][]netip.Prefix{}
	for _, subnet := range reply.Subnets {
		cidrs[subnet.Space] = append(cidrs[subnet.Space], subnet.CIDR)
	}
	spaces := []space{{network.DefaultSpace, cidrs[network.DefaultSpace]}}
	delete(cidrs, network.DefaultSpace)
	for _, name := range slices.Sorted(maps.Keys(cidrs)) {
		spaces = append(spaces, space{name, cidrs[name]})
	}
	return spaces, nil
}

// subnetEntry is a subnet as Juju prints it.
type subnetEntry struct {
	Type   string   `json:"type" yaml:"type"`
	Status string   `json:"status" yaml:"status"`
	Space  string   `json:"space,omitempty" yaml:"space,omitempty"`
	Zones  []string `json:"zones" yaml:"zones"`
}

func describeSubnets(cidrs []netip.Prefix, space string) map[string]subnetEntry {
	entries := map[string]subnetEntry{}
	for _, cidr := range cidrs {
		entry := subnetEntry{Type: "ipv6", Status: "in-use", Space: space, Zones: []string{}}
		if cidr.Addr().Is4() {
			entry.Type = "ipv4"
		}
		entries[cidr.String()] = entry
	}
	return entries
}

func (a *app) spacesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "spaces",
		Aliases: []string{"list-spaces"},
		Short:   "List the cloud's spaces and their subnets",
		Example: "  reeve spaces --short",
		Args:    between(0, 0),
	}
	ref, out := modelFlag(cmd), a.outputFlags(cmd, formatTabular, formatJSON, formatYAML)
	short := cmd.Flags().Bool("short", false, "list only the names")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		spaces, err := a.listSpaces(cmd.Context(), *ref)
		if err != nil {
			return err
		}
		type entry struct {
			ID      string                 `json:"id" yaml:"id"`
			Name    string                 `json:"name" yaml:"name"`
			Subnets map[string]subnetEntry `json:"subnets" yaml:"subnets"`
		}
		var entries []any
		table := display.NewTable("Space", "Subnets")
		for i, s := range spaces {
			if *short {
				entries = append(entries, s.name)
				table.Row(s.name, "")
				continue
			}
			entries = append(entries, entry{strconv.Itoa(i), s.name, describeSubnets(s.cidrs, "")})
			var cidrs []string
			for _, cidr := range s.cidrs {
				cidrs = append(cidrs, cidr.String())
			}
			table.Row(s.name, strings.Join(cidrs, ", "))
		}
		return out.write(map[string]any{"spaces": entries}, func() string { return table.Render(out.color()) })
	}
	return cmd
}

func (a *app) subnetsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "subnets",
		Aliases: []string{"list-subnets"},
		Short:   "List the cloud's subnets",
		Example: "  reeve subnets --space public",
		Args:    between(0, 0),
	}
	ref, out := modelFlag(cmd), a.outputFlags(cmd, formatYAML, formatJSON)
	only := cmd.Flags().String("space", "", "list only those in this `space`")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		spaces, err := a.listSpaces(cmd.Context(), *ref)
		if err != nil {
			return err
		}
		spaces = slices.DeleteFunc(spaces, func(s space) bool { return *only != "" && s.name != *only })
		if len(spaces) == 0 {
			return refusef(errors.NotFound, "space %.60q not found; `reeve spaces` lists them", *only)
		}
		entries := map[string]subnetEntry{}
		for _, s := range spaces {
			maps.Copy(entries, describeSubnets(s.cidrs, s.name))
		}
		return out.write(map[string]any{"subnets": entries}, nil)
	}
	return cmd
}

func (a *app) reloadSpacesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "reload-spaces",
		Short:   "Check that the cloud's spaces can be read",
		Long:    "Check that the cloud's spaces can be read. Reeve asks the cloud whenever it needs them, so there is\nnothing to reload.",
		Example: "  reeve reload-spaces",
		Args:    between(0, 0),
	}
	ref := modelFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		spaces, err := a.listSpaces(cmd.Context(), *ref)
		if err == nil {
			a.infof("The cloud has %s.", count(len(spaces), "space"))
		}
		return err
	}
	return cmd
}
