package cli

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/reeve-project/reeve/cmd/cli/display"
	"github.com/reeve-project/reeve/internal/charm"
	"github.com/reeve-project/reeve/internal/charmhub"
	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/rpc"
)

func (a *app) deployCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "deploy CHARM [APP]",
		Short: "Deploy a charm, from the store or a path, as a new application",
		Long: `Deploy a charm as a new application, named after the charm unless APP is given. CHARM is a name in the
model's store, or the path of a charm's folder or .charm file, such as ./db.
It returns once the controller has accepted it; ` + "`reeve wait`" + ` waits for the rest.`,
		Example: "  reeve deploy ./db -n 3\n  reeve deploy ./web.charm blog --config title=Notes --to 0\n" +
			"  reeve deploy ./db --constraints mem=8G --bind 'internal sql=public'\n  reeve deploy postgresql --channel 14/stable",
		Args: between(1, 2),
	}
	ref, units := modelFlag(cmd), unitFlags(cmd)
	baseText, constraintTexts := baseFlag(cmd), constraintsFlag(cmd)
	bind := cmd.Flags().StringArray("bind", nil, "the `spaces` of its endpoints, as \"[SPACE] [ENDPOINT=SPACE...]\"; may repeat")
	config := cmd.Flags().StringArray("config", nil, "a `setting`, as KEY=VALUE or a YAML file; may repeat")
	force := cmd.Flags().Bool("force", false, "allow a base that the charm does not list, and a store's charm on the local cloud")
	trust := cmd.Flags().Bool("trust", false, "let its hooks read the model's cloud credential")
	storageTexts := cmd.Flags().StringArray("storage", nil, "a `store` of each unit, as NAME=[POOL,][COUNT,][SIZE]; may repeat")
	resourceTexts := resourceFlag(cmd)
	releaseFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		placement, err := a.placement(units)
		if err != nil {
			return err
		}
		base, err := parseBase(*baseText)
		if err != nil {
			return err
		}
		wanted, err := parseConstraints(*constraintTexts)
		if err != nil {
			return err
		}
		bindings, err := parseBindings(*bind)
		if err != nil {
			return err
		}
		storage, err := parseStorage(*storageTexts)
		if err != nil {
			return err
		}
		if err := checkNames(names.IsApplication, anApplication, args[1:]...); err != nil {
			return err
		}
		store, files, err := readCharmFlags(cmd, args[0], *resourceTexts)
		defer files.close()
		if err != nil {
			return err
		}
		var archive *charmArchive
		name := store.Name
		if name == "" {
			if archive, err = openCharm(args[0], "deploy"); err != nil {
				return err
			}
			defer archive.Close()
			name = archive.meta.Name
		}

		d := params.DeployApplication{
			Application: name, NumUnits: units.number, Placement: placement, Force: *force,
			CharmOrigin: &params.CharmOrigin{Source: params.LocalSource, Base: base}, Constraints: wanted, EndpointBindings: bindings, Storage: storage,
		}
		if len(args) > 1 {
			d.Application = args[1]
		}
		if d.Config, err = a.readConfigFlag(*config, d.Application); err != nil {
			return err
		}
		if *trust {
			d.Config = withTrust(d.Config, true)
		}
		dryRun, _ := cmd.Flags().GetBool("dry-run")
		if archive == nil {
			if err := a.checkConstraints(*ref, wanted, d.Placement...); err != nil {
				return err
			}
			store.Base = cmp.Or(base, store.Base)
			request := params.StoreDeployArgs{DeployApplication: d, Store: store, UnitsGiven: cmd.Flags().Changed("num-units"), DryRun: dryRun}
			return a.inModel(cmd.Context(), *ref, func(ctx context.Context, m *model) error { return a.deployFromStore(ctx, m, request, files) })
		}
		if archive.meta.Subordinate && !cmd.Flags().Changed("num-units") {
			d.NumUnits = 0
		}
		if err := cmp.Or(checkDeployment(d, archive.meta), files.check(archive.meta)); err != nil {
			return err
		}
		if err := a.checkConstraints(*ref, wanted, d.Placement...); err != nil {
			return err
		}
		return a.inModel(cmd.Context(), *ref, func(ctx context.Context, m *model) error {
			if err := checkRoom(ctx, m, d); err != nil {
				return err
			} else if !dryRun {
				return a.deploy(ctx, m, d, archive, files)
			}
			if _, err := rpc.Call(ctx, m.api, params.DeployFromStore, params.StoreDeployArgs{DeployApplication: d, Local: &archive.meta, DryRun: true}); err != nil {
				return err
			}
			return a.printPlanned(d, args[0], archive.meta.Subordinate)
		})
	}
	return cmd
}

func (a *app) deploy(ctx context.Context, m *model, d params.DeployApplication, archive *charmArchive, files resourceFiles) (err error) {
	if d.CharmURL, err = a.uploadCharm(ctx, m, archive); err != nil {
		return err
	}
	if d.Resources, err = a.uploadPending(ctx, m, d.Application, d.CharmURL, files); err != nil {
		return err
	}
	if err := bulkError(rpc.Call(ctx, m.api, params.Deploy, params.DeployArgs{Applications: []params.DeployApplication{d}})); err != nil {
		return err
	}
	a.sayDeploying(d, d.CharmURL, archive.meta.Subordinate)
	return nil
}

func (a *app) deployFromStore(ctx context.Context, m *model, d params.StoreDeployArgs, files resourceFiles) (err error) {
	if err := checkRoom(ctx, m, d.DeployApplication); err != nil {
		return err
	}
	if d.DryRun {
		for _, f := range files {
			if d.Files = append(d.Files, f.name); f.err != nil {
				return f.err
			}
		}
	} else if d.Resources, err = a.uploadPending(ctx, m, d.Application, charmhub.Scheme+d.Store.Name, files); err != nil {
		return err
	}
	progress := a.newProgress()
	progress.Set("Fetching " + d.Store.Name + " from the store")
	deployed, err := rpc.Call(ctx, m.api, params.DeployFromStore, d)
	if progress.Close(); err != nil {
		return err
	}
	source := fmt.Sprintf("%s in %s on %s", deployed.CharmURL, deployed.Channel, charm.Base(deployed.Base))
	if d.DryRun {
		return a.printPlanned(d.DeployApplication, source, deployed.Subordinate)
	}
	a.sayDeploying(d.DeployApplication, source, deployed.Subordinate)
	return nil
}

func (a *app) printPlanned(d params.DeployApplication, source string, subordinate bool) error {
	units := "with " + count(d.NumUnits, "unit")
	if subordinate {
		units = "as a subordinate"
	}
	_, err := fmt.Fprintf(a.stdout, "deploy %s from %s, %s\n", d.Application, display.Line(source), units)
	return err
}

func (a *app) sayDeploying(d params.DeployApplication, source string, subordinate bool) {
	if subordinate {
		a.infof("Deploying %q from %s. It gets a unit beside each unit that you integrate it with.", d.Application, source)
	} else {
		a.infof("Deploying %q from %s, with %s.", d.Application, source, count(d.NumUnits, "unit"))
	}
}

func (a *app) uploadCharm(ctx context.Context, m *model, archive *charmArchive) (string, error) {
	for _, warning := range archive.meta.Warnings {
		a.warnf("%s: %s", archive.meta.Name, warning)
	}
	progress := a.newProgress()
	defer progress.Close()
	progress.Set("Uploading " + archive.meta.Name)
	return m.api.UploadCharm(ctx, archive, archive.size)
}
