package cli

import (
	"cmp"
	"context"
	"path"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reeve-project/reeve/cmd/cli/display"
	"github.com/reeve-project/reeve/internal/clientstore"
)

func (a *app) controllersCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "controllers",
		Aliases: []string{"list-controllers"},
		Short:   "List the controllers that this client knows",
		Example: "  reeve controllers --refresh",
		Args:    between(0, 0),
	}
	out := a.outputFlags(cmd, formatTabular, formatJSON, formatYAML)
	refresh := cmd.Flags().Bool("refresh", false, "ask each controller for its models first")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		store, err := clientstore.Open()
		if err != nil {
			return err
		}
		all, current, err := store.Controllers()
		if err != nil {
			return err
		}
		if *refresh {
			for i := range all {
				if err := a.refresh(cmd.Context(), &all[i]); cmd.Context().Err() != nil {
					return err
				} else if err != nil {
					a.warnf("cannot refresh controller %q: %s", all[i].Name, a.explain(err))
				}
			}
		}
		if len(all) == 0 && out.format == formatTabular {
			a.infof("There is no controller yet; start one with `reeve bootstrap local`.")
		}
		return out.write(controllersDocument(all, current), func() string { return controllersTable(all, current).Render(out.color()) })
	}
	return cmd
}

func (a *app) refresh(ctx context.Context, record *clientstore.Controller) error {
	c, err := a.controller(record.Name)
	if err != nil {
		return err
	}
	defer c.api.Close()
	_, err = c.listModels(ctx)
	*record = c.Controller
	return err
}

func controllersTable(all []clientstore.Controller, current string) *display.Table {
	t := display.NewTable("Controller", "Model", "User", "Access", "Cloud/Region", "Models", "Endpoint", "Version", "Notes")
	for _, c := range all {
		var notes string
		switch c.Stage {
		case clientstore.Starting:
			notes = "bootstrap has not finished"
		case clientstore.Emptied:
			notes = "its destruction has not finished"
		}
		t.Row(starred(c.Name, c.Name == current), cmp.Or(strings.TrimPrefix(c.CurrentModel, c.User+"/"), "-"), c.User, c.Access,
			path.Join(c.Cloud, c.Region), len(c.Models), first(c.Endpoints), c.AgentVersion, notes)
	}
	return t
}

// starred marks the current one of a list.
func starred(name string, current bool) display.Cell {
	if current {
		return display.Cell{Text: name + "*", Color: display.Green}
	}
	return display.Cell{Text: name}
}

func controllersDocument(all []clientstore.Controller, current string) any {
	type entry struct {
		CurrentModel string   `json:"current-model,omitempty" yaml:"current-model,omitempty"`
		User         string   `json:"user,omitempty" yaml:"user,omitempty"`
		Access       string   `json:"access,omitempty" yaml:"access,omitempty"`
		RecentServer string   `json:"recent-server,omitempty" yaml:"recent-server,omitempty"`
		UUID         string   `json:"uuid" yaml:"uuid"`
		Endpoints    []string `json:"api-endpoints" yaml:"api-endpoints,flow"`
		CACert       string   `json:"ca-cert" yaml:"ca-cert"`
		Cloud        string   `json:"cloud" yaml:"cloud"`
		Region       string   `json:"region,omitempty" yaml:"region,omitempty"`
		AgentVersion string   `json:"agent-version,omitempty" yaml:"agent-version,omitempty"`
		ModelCount   int      `json:"model-count" yaml:"model-count"`
	}
	entries := map[string]entry{}
	for _, c := range all {
		entries[c.Name] = entry{
			CurrentModel: strings.TrimPrefix(c.CurrentModel, c.User+"/"), User: c.User, Access: c.Access,
			RecentServer: first(c.Endpoints), UUID: c.UUID, Endpoints: c.Endpoints, CACert: c.CACert,
			Cloud: c.Cloud, Region: c.Region, AgentVersion: c.AgentVersion, ModelCount: len(c.Models),
		}
	}
	return map[string]any{"controllers": entries, "current-controller": current}
}
