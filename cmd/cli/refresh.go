package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/reeve-project/reeve/internal/charmhub"
	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/rpc"
)

func (a *app) refreshCommands() []*cobra.Command {
	return []*cobra.Command{a.refreshCommand(), a.attachResourceCommand(), a.resourcesCommand()}
}

// refreshFlags are those of refresh. The pointers are shared with other commands.
type refreshFlags struct {
	path, switchTo               string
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
		Long: `Give an application a new charm: the one at --path, or else the latest in its channel of the store.
It returns once the controller has accepted it; ` + "`reeve wait`" + ` waits for the rest.

With --rolling, units take it a batch at a time, the leader last. If a batch fails, or ends in a worse
status than it had, the refresh pauses. --resume goes on from there, and --rollback undoes the latest refresh.`,
		Example: "  reeve refresh db --channel 14/edge\n  reeve refresh db --path ./db.charm\n  reeve refresh db --path ./db --rolling --batch 2\n  reeve refresh db --rollback",
		Args:    between(1, 1),
	}
	ref, flags := modelFlag(cmd), cmd.Flags()
	f := &refreshFlags{base: baseFlag(cmd), resources: resourceFlag(cmd)}
	flags.StringVar(&f.path, "path", "", "the new `charm`: a folder or a .charm file")
	flags.StringVar(&f.switchTo, "switch", "", "another `charm` to take this one's place: a name in the store, or a path")
	releaseFlags(cmd)
	flags.StringArrayVar(&f.config, "config", nil, "a `setting`, as KEY=VALUE or a YAML file; may repeat")
	flags.StringArrayVar(&f.storage, "storage", nil, "a `store` of each unit, as NAME=[POOL,][COUNT,][SIZE]; may repeat")
	flags.BoolVar(&f.trust, "trust", false, "let its hooks read the model's cloud credential")
	flags.BoolVar(&f.force, "force", false, "allow a charm of another name or a store's on the local cloud, and do as --force-base")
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
		return a.sendRefresh(cmd, *ref, r, f)
	}
	return cmd
}

// refreshChanges names the flags that give a refresh something to do without a store.
func refreshChanges() []string {
	return []string{"path", "resource", "config", "storage", "trust", "base"}
}

func (f *refreshFlags) check(given func(flag string) bool) error {
	others := append([]string{"rolling", "force", "force-base", "force-units", "switch", "channel", "revision"}, refreshChanges()...)
	switch i := slices.IndexFunc(others, given); {
	case f.resume && f.rollback:
		return usagef("use either --resume or --rollback")
	case (f.resume || f.rollback) && i >= 0:
		return usagef("--%s does not go with --resume or --rollback, which act on the refresh that there is", others[i])
	case given("batch") && !f.rolling && !f.resume:
		return usagef("--batch goes only with --rolling or --resume")
	case f.batch < 1:
		return usagef("--batch must be 1 or more")
	case given("path") && given("switch"):
		return usagef("use either --path or --switch")
	case given("path") && f.path == "", given("switch") && f.switchTo == "":
		return usagef("give the new charm after --path or --switch")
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
	changed, errConfig := a.readConfigChanges(f.config, application)
	if len(changed.reset) > 0 {
		errConfig = usagef("refresh cannot reset an option; take it out of the file, and run `reeve config %s --reset %s`", application, strings.Join(changed.reset, ","))
	}
	config := changed.set
	if setTrust {
		config = withTrust(config, f.trust)
	}
	r := params.RefreshArgs{BatchSize: f.batch, SetCharmArgs: params.SetCharmArgs{
		Application: application, CharmOrigin: &params.CharmOrigin{Source: params.LocalSource, Base: base}, Config: config,
		Force: f.force, ForceBase: f.forceBase, ForceUnits: f.forceUnits, Storage: map[string]params.StorageConstraints{},
	}}
	for name, directive := range storage {
		r.Storage[name] = params.StorageConstraints(directive)
	}
	return r, cmp.Or(errBase, errStorage, errConfig)
}

// target returns the name or the path of the new charm, if one was given.
func (f *refreshFlags) target() string {
	if f.path != "" && isStoreName(f.path) {
		return "./" + f.path // Here a bare word cannot mean a store's charm.
	}
	return cmp.Or(f.path, f.switchTo)
}

func (a *app) sendRefresh(cmd *cobra.Command, ref string, r params.RefreshArgs, f *refreshFlags) error {
	store, files, err := readCharmFlags(cmd, f.target(), *f.resources)
	defer files.close()
	if err != nil {
		return err
	}
	var archive *charmArchive
	if f.target() != "" && store.Name == "" {
		if archive, err = openCharm(f.target(), "refresh to"); err != nil {
			return err
		}
		defer archive.Close()
		if err := cmp.Or(archive.meta.CheckRunnable(), checkOptions(r.Config, archive.meta), files.check(archive.meta)); err != nil {
			return err
		}
	}
	changesMore := slices.ContainsFunc(refreshChanges(), cmd.Flags().Changed)
	return a.inModel(cmd.Context(), ref, func(ctx context.Context, m *model) (err error) {
		if r.CharmURL, err = a.successor(ctx, m, r.Application, archive, f.force || f.switchTo != ""); err != nil {
			return err
		}
		// With nothing else to do, it is for the store to have something new.
		if archive == nil && (asksStore(store) || !changesMore || strings.HasPrefix(r.CharmURL, charmhub.Scheme)) {
			r.Store, r.CharmURL = &store, charmhub.Scheme+store.Name
		}
		if r.Resources, err = a.uploadPending(ctx, m, r.Application, r.CharmURL, files); err != nil {
			return err
		}
		progress := a.newProgress()
		if r.Store != nil {
			progress.Set("Asking the store")
		}
		result, err := rpc.Call(ctx, m.api, params.Refresh, r)
		if progress.Close(); err == nil {
			a.sayRefreshing(r, result, changesMore)
		}
		return err
	})
}

func (a *app) sayRefreshing(r params.RefreshArgs, result params.Refreshed, changesMore bool) {
	if len(result.Dropped) > 0 {
		a.warnf("the new charm has no place for what was set in these options, so they were dropped: %s", strings.Join(result.Dropped, ", "))
	}
	target := result.CharmURL
	if result.Channel != "" {
		target += " in " + result.Channel
	}
	switch {
	case result.UpToDate && !changesMore:
		a.infof("%q is already up to date, with %s.", r.Application, target)
	case r.BatchSize > 0:
		a.infof("Refreshing %q to %s, %s at a time.", r.Application, target, count(r.BatchSize, "unit"))
	default:
		a.infof("Refreshing %q to %s.", r.Application, target)
	}
}

// successor uploads an archive and returns its URL or, given none, that of the
// application's charm.
func (a *app) successor(ctx context.Context, m *model, application string, archive *charmArchive, anyName bool) (string, error) {
	args := params.GetApplicationArgs{Application: application}
	if archive == nil {
		origin, err := rpc.Call(ctx, m.api, params.GetCharmOrigin, args)
		return origin.URL, err
	}
	current, err := rpc.Call(ctx, m.api, params.GetApplication, args)
	if err != nil {
		return "", err
	}
	if current.Charm != archive.meta.Name && !anyName {
		return "", refusef(errors.NotValid, "%s runs the charm %q, not %q; check the path, or use --force", application, current.Charm, archive.meta.Name)
	}
	return a.uploadCharm(ctx, m, archive)
}
