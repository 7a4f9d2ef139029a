package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/reeve-project/reeve/cmd/cli/display"
	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/harvest"
	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/rpc"
)

func (a *app) cloudResourcesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "cloud-resources",
		Short: "List what a model has in the cloud",
		Long: `List what a model has in the cloud, by holding the controller's ledger against the cloud itself.
Each resource is starting, in-use, kept, unknown (in no machine's record) or missing (gone from the cloud).
Kept resources stay listed after their model has gone.`,
		Example: "  reeve cloud-resources\n  reeve cloud-resources --all-models --format json",
		Args:    between(0, 0),
	}
	ref, controllerName := modelFlag(cmd), controllerFlag(cmd)
	out := a.outputFlags(cmd, formatTabular, formatJSON, formatYAML)
	allModels := cmd.Flags().Bool("all-models", false, "list those of every model, even one that has gone")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		name, model, err := splitModelOn(*controllerName, *ref)
		if err != nil {
			return err
		}
		var c *controller
		switch {
		case *allModels && model != "":
			return usagef("use either --model or --all-models")
		case *allModels:
			c, err = a.controller(name)
		default:
			c, model, err = a.chooseModel(joinModel(name, model))
		}
		if err != nil {
			return err
		}
		defer c.api.Close()
		listed, err := c.resourcesOf(cmd.Context(), model)
		if err != nil {
			return err
		}
		a.warnIfUnchecked(listed.Unchecked)
		if len(listed.Resources) == 0 && out.format == formatTabular {
			a.infof("There are no cloud resources.")
		}
		return out.write(orEmpty(listed.Resources), func() string { return resourcesTable(listed.Resources).Render(out.color()) })
	}
	return cmd
}

// resourcesOf lists those of a model, which may have gone, or given none of all.
func (c *controller) resourcesOf(ctx context.Context, model string) (params.CloudResources, error) {
	if model == "" {
		return rpc.Call(ctx, c.api, params.ListCloudResources, params.CloudResourcesArgs{})
	}
	m, err := c.findModel(ctx, model)
	if err == nil {
		return rpc.Call(ctx, c.api, params.ListCloudResources, params.CloudResourcesArgs{ModelTag: names.Model.Tag(m.UUID)})
	} else if !errors.Is(err, fault.ModelNotFound) {
		return params.CloudResources{}, err
	}
	notFound := err
	listed, err := c.resourcesOf(ctx, "")
	listed.Resources = slices.DeleteFunc(listed.Resources, func(r params.CloudResource) bool { return r.Model != c.qualify(model) })
	if err == nil && len(listed.Resources) == 0 {
		return listed, notFound
	}
	return listed, err
}

func resourcesTable(resources []params.CloudResource) *display.Table {
	t := display.NewTable("Model", "Kind", "ID", "Machine", "State", "Notes")
	for _, r := range resources {
		state := display.Cell{Text: r.State, Color: display.Yellow}
		switch r.State {
		case "in-use", "kept":
			state.Color = display.Green
		case "missing":
			state.Color = display.Red
		}
		if r.Doomed {
			r.Note = strings.TrimSuffix("still to be destroyed; "+r.Note, "; ")
		}
		t.Row(r.Model, r.Kind, r.ID, r.Machine, state, r.Note)
	}
	return t
}

func (a *app) removeCloudResourceCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "remove-cloud-resource ID",
		Short:   "Destroy one kept or unknown cloud resource",
		Long:    "Destroy one kept or unknown cloud resource, and wait until it is gone.\n`reeve cloud-resources --all-models` lists them.\nA container on an enlisted host that has been removed is out of reach, and is only taken off that list.",
		Example: "  reeve remove-cloud-resource local-3f9a1c --dry-run",
		Args:    between(1, 1),
	}
	controllerName := controllerFlag(cmd)
	preview := a.previewFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, id := cmd.Context(), args[0]
		if id == "" {
			return usagef("give the id of the resource to destroy")
		}
		c, err := a.controller(*controllerName)
		if err != nil {
			return err
		}
		defer c.api.Close()
		planOf := func(ctx context.Context) (params.Plan, error) {
			return rpc.Call(ctx, c.api, params.RemoveCloudResource, params.RemoveCloudResourceArgs{ID: id, DryRun: true})
		}
		if preview.dryRun {
			return a.dryRun(ctx, preview.out, planOf)
		}
		if !preview.noPrompt {
			plan, err := planOf(ctx)
			if err != nil {
				return err
			}
			a.showPlan(plan)
			warning := fmt.Sprintf("This destroys %s, with all the data on it.", id)
			if onlyForgets(plan) {
				warning = fmt.Sprintf("Reeve cannot destroy %s. This only stops listing it.", id)
			}
			if err := a.confirm(ctx, warning); err != nil {
				return err
			}
		}
		done, err := rpc.Call(ctx, c.api, params.RemoveCloudResource, params.RemoveCloudResourceArgs{ID: id})
		switch {
		case err != nil:
			return err
		case onlyForgets(done):
			a.infof("Resource %s is no longer listed. If it still exists, delete it on its host.", id)
		default:
			a.infof("Resource %s is gone.", id)
		}
		return nil
	}
	return cmd
}

// onlyForgets reports whether the resource that was named for removal is out of reach.
func onlyForgets(plan params.Plan) bool {
	return len(plan.Items) > 0 && plan.Items[0].Fate == string(harvest.Leave)
}
