package cli

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/google/uuid"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/reeve-project/reeve/cmd/cli/display"
	"github.com/reeve-project/reeve/internal/charmhub"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/rpc"
)

func (a *app) bundleCommands() []*cobra.Command {
	return []*cobra.Command{a.exportBundleCommand(), a.diffBundleCommand()}
}

// bundleFlags are those that say how a bundle is to be read.
type bundleFlags struct {
	overlays    []string
	mapMachines string
}

func addBundleFlags(cmd *cobra.Command) *bundleFlags {
	var f bundleFlags
	cmd.Flags().StringArrayVar(&f.overlays, "overlay", nil, "a `file` to lay over the bundle; may repeat")
	cmd.Flags().StringVar(&f.mapMachines, "map-machines", "", "the model's `machines` that stand for the bundle's, as existing or BUNDLE=MODEL,...")
	return &f
}

// withBundles lets the deploy command take a bundle in place of a charm.
func (a *app) withBundles(cmd *cobra.Command) *cobra.Command {
	flags, deployCharm := addBundleFlags(cmd), cmd.RunE
	dryRun := cmd.Flags().Bool("dry-run", false, "check everything, list the changes, and make none")
	cmd.Long += `

In place of CHARM, a bundle's .yaml file, folder or name deploys all that the model lacks of it.
The whole bundle is checked first, and then applied as one change.`
	cmd.Example += "\n  reeve deploy ./site.yaml --overlay ./lab.yaml --dry-run"
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(flags.overlays) == 0 && flags.mapMachines == "" && !isBundlePath(args[0]) && checkBundleUsage(cmd, args) != nil {
			// It can only be a charm, so the store need not be asked.
			return deployCharm(cmd, args)
		}
		source, isBundle, err := a.findBundle(cmd, args[0])
		switch {
		case err != nil:
			return err
		case !isBundle && (len(flags.overlays) > 0 || flags.mapMachines != ""):
			return usagef("--overlay and --map-machines are for a bundle, which %.100s is not", args[0])
		case !isBundle:
			return deployCharm(cmd, args)
		}
		if err := checkBundleUsage(cmd, args); err != nil {
			return err
		}
		request := params.DeployBundleArgs{DryRun: *dryRun}
		request.Trust, _ = cmd.Flags().GetBool("trust")
		request.Force, _ = cmd.Flags().GetBool("force")
		return a.useBundle(cmd, source, flags, func(ctx context.Context, m *model, o *openedBundle) error {
			return a.deployBundle(ctx, m, o, request)
		})
	}
	return cmd
}

// checkBundleUsage refuses what only a charm takes.
func checkBundleUsage(cmd *cobra.Command, args []string) (err error) {
	if len(args) > 1 {
		return usagef("a bundle names its own applications; leave out %.100q", args[1])
	}
	cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
		if f.Changed && !listed("model overlay map-machines dry-run trust force channel revision", f.Name) {
			err = usagef("--%s is for a charm; for a bundle, put that in an --overlay", f.Name)
		}
	})
	return err
}

// findBundle returns the one that an argument names, unless it names a charm.
func (a *app) findBundle(cmd *cobra.Command, arg string) (_ bundleSource, isBundle bool, _ error) {
	switch {
	case exists(filepath.Join(arg, "metadata.yaml")):
		return bundleSource{}, false, nil
	case isStoreName(arg) && filepath.Ext(arg) != ".json":
		return a.fetchBundle(cmd, arg)
	case !isBundlePath(arg):
		return bundleSource{}, false, nil
	case cmd.Flags().Changed("channel") || cmd.Flags().Changed("revision"):
		return bundleSource{}, true, usagef("--channel and --revision are for what comes from a store, and %s is a path", arg)
	}
	source, err := bundleAt(arg)
	return source, true, err
}

func (a *app) fetchBundle(cmd *cobra.Command, name string) (_ bundleSource, isBundle bool, _ error) {
	ref, err := storeRefOf(cmd, name)
	if err != nil {
		return bundleSource{}, false, err
	}
	model, _ := cmd.Flags().GetString("model")
	found, err := callModel(cmd.Context(), a, model, params.FetchBundle, ref)
	if err != nil && exists(filepath.Join(name, bundleFileName)) {
		err = fmt.Errorf("%w; for the bundle in this folder, write ./%s", err, name)
	}
	if err != nil {
		return bundleSource{}, false, err
	} else if len(found.Archive) == 0 {
		return bundleSource{}, false, nil
	}
	source, err := bundleIn(charmhub.Scheme+strings.TrimPrefix(name, charmhub.Scheme), found.Archive)
	return source, true, err
}

// useBundle opens a bundle, and runs use on it and the command's model.
func (a *app) useBundle(cmd *cobra.Command, source bundleSource, flags *bundleFlags, use func(context.Context, *model, *openedBundle) error) error {
	o, err := a.openBundle(source, flags)
	if err != nil {
		return err
	}
	defer o.close()
	ref, _ := cmd.Flags().GetString("model")
	m, err := a.connect(cmd.Context(), ref)
	if err != nil {
		return o.failures(nil).and(err)
	}
	defer m.api.Close()
	return use(cmd.Context(), m, o)
}

func (a *app) deployBundle(ctx context.Context, m *model, o *openedBundle, request params.DeployBundleArgs) error {
	request.Bundle = o.Bundle
	dryRun := request.DryRun
	send := func(rehearse bool) (params.BundleDeployed, error) {
		progress := a.newProgress()
		defer progress.Close()
		progress.Set("Checking the bundle and its charms")
		request.DryRun, request.Prelude = rehearse, rehearse && !dryRun
		result, err := rpc.Call(ctx, m.api, params.DeployBundle, request)
		if err != nil {
			return result, err
		}
		return result, o.failures(result.Faults).err()
	}
	// Nothing is uploaded until the whole bundle is known to be sound.
	asksFirst := len(o.charms)+len(o.resources)+len(o.faults) > 0
	result, err := send(dryRun || asksFirst)
	if err == nil && asksFirst && !dryRun {
		if request.Uploaded, err = a.uploadForBundle(ctx, m, o, result.Uploads); err == nil {
			result, err = send(false)
		}
	}
	if err != nil {
		return err
	}
	for _, warning := range result.Warnings {
		a.warnf("%v", bundleFault(warning))
	}
	for _, change := range result.Changes {
		if dryRun {
			fmt.Fprintln(a.stdout, display.Line(change))
		} else {
			a.infof("%s", change)
		}
	}
	switch n := len(result.Changes); {
	case n == 0:
		a.infof("No changes to apply.")
	case dryRun:
		a.infof("This was a dry run of %s.", count(n, "change"))
	default:
		a.infof("Made %s. `reeve wait` waits for the model to settle.", count(n, "change"))
	}
	return nil
}

func (a *app) uploadForBundle(ctx context.Context, m *model, o *openedBundle, uploads []params.BundleUpload) (_ []params.BundleUpload, err error) {
	for i := 0; err == nil && i < len(uploads); i++ {
		u := &uploads[i]
		if archive, ok := o.charms[u.Path]; ok && u.Resource == "" {
			_, err = a.uploadCharm(ctx, m, archive)
		} else if f, ok := o.resources[u.Path]; ok {
			f.name, u.PendingID = u.Resource, uuid.NewString()
			err = a.uploadResource(ctx, m, u.Application, u.PendingID, f)
		}
	}
	return uploads, err
}
