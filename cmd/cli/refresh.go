package cli

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/rpc"
)

func (a *app) refreshCommands() []*cobra.Command {
	return []*cobra.Command{a.refreshCommand(), a.attachResourceCommand(), a.resourcesCommand()}
}

// refreshFlags are those of refresh. The pointers are shared with other commands.
type refreshFlags struct {
	path                         string
	config, storage              []string
	base                         *string
	resources                    *[]string
	trust                        bool
	force, forceBase, forceUnits bool
	rolling, resume, rollback    bool
	batch                        int
}

func (a *app) refreshCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "refresh APP",
		Short: "Give an application a new charm, at once or a batch of units at a time",
		Long: `Give an application a new charm. It returns once the controller has accepted it; ` + "`reeve wait`" + ` waits for the rest.

With --rolling, units take it a batch at a time, the leader last. If a batch fails, or ends in a worse
status than it had, the refresh pauses. --resume goes on from there, and --rollback undoes the latest refresh.`,
		Example: "  reeve refresh db --path ./db.charm\n  reeve refresh db --path ./db --rolling --batch 2\n  reeve refresh db --rollback",
		Args:    between(1, 1),
	}
	ref, flags := modelFlag(cmd), cmd.Flags()
	f := &refreshFlags{base: baseFlag(cmd), resources: resourceFlag(cmd)}
	flags.StringVar(&f.path, "path", "", "the new `charm`: a folder or a .charm file")
	flags.StringArrayVar(&f.config, "config", nil, "a `setting`, as KEY=VALUE or a YAML file; may repeat")
	flags.StringArrayVar(&f.storage, "storage", nil, "a `store` of each unit, as NAME=[POOL,][COUNT,][SIZE]; may repeat")
	flags.BoolVar(&f.trust, "trust", false, "let its hooks read the model's cloud credential")
	flags.BoolVar(&f.force, "force", false, "allow a charm of another name, and do as --force-base")
	flags.BoolVar(&f.forceBase, "force-base", false, "allow a base that the charm does not list")
	flags.BoolVar(&f.forceUnits, "force-units", false, "swap the files of units that are in error too, without upgrade-charm")
	flags.BoolVar(&f.rolling, "rolling", false, "refresh a batch of units at a time")
	flags.IntVar(&f.batch, "batch", 1, "the `number` of units in a batch")
	flags.BoolVar(&f.resume, "resume", false, "go on with a rolling refresh that has paused")
	flags.BoolVar(&f.rollback, "rollback", false, "return every unit to the charm, options and resources from before the latest refresh")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := cmp.Or(checkNames(names.IsApplication, anApplication, args[0]), f.check(flags.Changed)); err != nil {
			return err
		}
		if !f.rolling && !flags.Changed("batch") {
			f.batch = 0
		}
		if f.resume || f.rollback {
			return a.steerRollout(cmd.Context(), *ref, args[0], f)
		}
		r, err := a.readRefresh(args[0], f, flags.Changed("trust"))
		if err != nil {
			return err
		}
		return a.sendRefresh(cmd.Context(), *ref, r, f)
	}
	return cmd
}

func (f *refreshFlags) check(given func(flag string) bool) error {
	changes := []string{"path", "resource", "config", "storage", "trust", "base"}
	others := append([]string{"rolling", "force", "force-base", "force-units"}, changes...)
	switch i := slices.IndexFunc(others, given); {
	case f.resume && f.rollback:
		return usagef("use either --resume or --rollback")
	case (f.resume || f.rollback) && i >= 0:
		return usagef("--%s does not go with --resume or --rollback, which act on the refresh that there is", others[i])
	case given("batch") && !f.rolling && !f.resume:
		return usagef("--batch goes only with --rolling or --resume")
	case f.batch < 1:
		return usagef("--batch must be 1 or more")
	case given("path") && f.path == "", !f.resume && !f.rollback && !slices.ContainsFunc(changes, given):
		return usagef("give the new charm with --path; refreshing from a store is not supported")
	}
	return nil
}

func (a *app) steerRollout(ctx context.Context, ref, application string, f *refreshFlags) error {
	method, news := params.ResumeRefresh, "Going on with the refresh of %q to %s."
	if f.rollback {
		method, news = params.RollBack, "Rolling %q back to %s."
	}
	result, err := callModel(ctx, a, ref, method, params.RolloutArgs{Application: application, BatchSize: f.batch})
	if err == nil {
		a.infof(news, application, result.CharmURL)
	}
	return err
}

// readRefresh returns all of the request but what has to be uploaded.
func (a *app) readRefresh(application string, f *refreshFlags, setTrust bool) (params.RefreshArgs, error) {
	base, errBase := parseBase(*f.base)
	storage, errStorage := parseStorage(f.storage)
	config, errConfig := a.readConfigFlag(f.config, application)
	if setTrust {
		config = withTrust(config, f.trust)
	}
	r := params.RefreshArgs{BatchSize: f.batch, SetCharmArgs: params.SetCharmArgs{
		Application: application, CharmOrigin: &params.CharmOrigin{Source: "local", Base: base}, Config: config,
		Force: f.force, ForceBase: f.forceBase, ForceUnits: f.forceUnits, Storage: map[string]params.StorageConstraints{},
	}}
	for name, directive := range storage {
		r.Storage[name] = params.StorageConstraints(directive)
	}
	return r, cmp.Or(errBase, errStorage, errConfig)
}

func (a *app) sendRefresh(ctx context.Context, ref string, r params.RefreshArgs, f *refreshFlags) error {
	files, err := openResources(*f.resources)
	defer files.close()
	if err != nil {
		return err
	}
	var archive *charmArchive
	if path := f.path; path != "" {
		if !filepath.IsAbs(path) && !strings.HasPrefix(path, ".") {
			path = "./" + path // Here a bare word cannot mean a store's charm.
		}
		if archive, err = openCharm(path, "refresh to"); err != nil {
			return err
		}
		defer archive.Close()
		if err := cmp.Or(archive.meta.CheckRunnable(), checkOptions(r.Config, archive.meta), files.check(archive.meta)); err != nil {
			return err
		}
	}
	return a.inModel(ctx, ref, func(ctx context.Context, m *model) (err error) {
		if r.CharmURL, err = a.successor(ctx, m, r, archive); err != nil {
			return err
		}
		if r.Resources, err = a.uploadPending(ctx, m, r.Application, r.CharmURL, files); err != nil {
			return err
		}
		result, err := rpc.Call(ctx, m.api, params.Refresh, r)
		if err != nil {
			return err
		}
		if len(result.Dropped) > 0 {
			a.warnf("the new charm has no place for what was set in these options, so they were dropped: %s", strings.Join(result.Dropped, ", "))
		}
		if r.BatchSize > 0 {
			a.infof("Refreshing %q to %s, %s at a time.", r.Application, result.CharmURL, count(r.BatchSize, "unit"))
		} else {
			a.infof("Refreshing %q to %s.", r.Application, result.CharmURL)
		}
		return nil
	})
}

// successor uploads an archive and returns its URL or, given none, that of the
// application's charm.
func (a *app) successor(ctx context.Context, m *model, r params.RefreshArgs, archive *charmArchive) (string, error) {
	args := params.GetApplicationArgs{Application: r.Application}
	if archive == nil {
		origin, err := rpc.Call(ctx, m.api, params.GetCharmOrigin, args)
		return origin.URL, err
	}
	current, err := rpc.Call(ctx, m.api, params.GetApplication, args)
	if err != nil {
		return "", err
	}
	if current.Charm != archive.meta.Name && !r.Force {
		return "", refusef(errors.NotValid, "%s runs the charm %q, not %q; check the path, or use --force", r.Application, current.Charm, archive.meta.Name)
	}
	return a.uploadCharm(ctx, m, archive)
}
