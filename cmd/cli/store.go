package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/reeve-project/reeve/internal/charm"
	"github.com/reeve-project/reeve/internal/charmhub"
	"github.com/reeve-project/reeve/internal/charmstore"
	"github.com/reeve-project/reeve/internal/constraints"
	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/modelconfig"
	"github.com/reeve-project/reeve/internal/params"
)

func (a *app) storeCommands() []*cobra.Command {
	return []*cobra.Command{a.infoCommand(), a.downloadCommand(), a.charmResourcesCommand(), a.charmStoreCommand()}
}

// storeChoice holds the flags of a command that asks a store itself.
type storeChoice struct{ model, url, base, arch *string }

func storeChoiceFlags(cmd *cobra.Command) storeChoice {
	return storeChoice{
		model: modelFlag(cmd),
		url:   cmd.Flags().String("charmhub-url", "", "the store's `URL`, in place of the model's"),
		base:  cmd.Flags().String("base", "", "the `base` that it is to run on, such as ubuntu@24.04"),
		arch:  cmd.Flags().String("arch", "", "the `architecture` that it is to run on, such as arm64"),
	}
}

// openStore returns the store that a command chooses, and what it asks of it.
func (a *app) openStore(cmd *cobra.Command, choice storeChoice, name string) (*charmhub.Client, charmhub.Query, error) {
	ref, errRef := storeRefOf(cmd, name)
	base, errBase := parseBase(*choice.base)
	channel, _ := charmhub.ParseChannel(ref.Channel)
	q := charmhub.Query{Name: ref.Name, Channel: channel, Revision: ref.Revision, Base: charm.Base(cmp.Or(base, ref.Base)), OnlyLooking: true}
	if err := cmp.Or(errRef, errBase); err != nil {
		return nil, q, err
	}
	if *choice.arch != charmhub.All {
		wanted, err := constraints.Parse(constraints.Arch + "=" + *choice.arch)
		if q.Arch = wanted[constraints.Arch]; err != nil {
			return nil, q, usagef("%.60q is not an architecture; use one such as amd64 or arm64", *choice.arch)
		}
	}
	url, err := a.storeURL(cmd.Context(), choice)
	if err != nil {
		return nil, q, err
	}
	// A model's proxies are for its own network. This host has its environment's.
	store, err := charmhub.New(url, charmhub.Proxy{})
	return store, q, err
}

func (a *app) storeURL(ctx context.Context, choice storeChoice) (string, error) {
	if *choice.url != "" {
		return *choice.url, nil
	}
	if _, _, err := a.chooseModel(*choice.model); err != nil && *choice.model == "" && os.Getenv(modelEnv) == "" {
		return charmhub.DefaultURL(), nil
	}
	config, err := callModel(ctx, a, *choice.model, params.ModelGet, params.None{})
	url, _ := config.Config[modelconfig.CharmhubURLKey].Value.(string)
	return url, errors.Annotate(err, "without --charmhub-url, the model must say which store to ask")
}

func (a *app) downloadCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "download NAME",
		Short:   "Download a charm or a bundle from the store",
		Long:    "Download a charm or a bundle from the store, and print the path of each file. Their names are\nthose that `reeve charm-store serve` reads.",
		Example: "  reeve download postgresql --channel 14/stable --base ubuntu@22.04 --resources",
		Args:    between(1, 1),
	}
	releaseFlags(cmd)
	choice := storeChoiceFlags(cmd)
	path := cmd.Flags().String("filepath", "", "the `file` to write, or a folder to write it in")
	withResources := cmd.Flags().Bool("resources", false, "download the channel's file resources too, beside it")
	noProgress := cmd.Flags().Bool("no-progress", false, "do not say what is being downloaded")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		store, q, err := a.openStore(cmd, choice, args[0])
		if err != nil {
			return err
		}
		release, err := store.Find(cmd.Context(), q)
		if err != nil {
			return err
		}
		kind, target := charmhub.TypeCharm, cmp.Or(*path, ".")
		if release.Type == charmhub.TypeBundle {
			kind = charmhub.TypeBundle
		}
		if info, err := os.Stat(target); err == nil && info.IsDir() {
			target = filepath.Join(target, charmstore.FileName(kind, release.Name, release.Revision.Revision))
		}
		a.quiet = a.quiet || *noProgress
		err = a.saveDownload(cmd.Context(), store, release.Download, charm.MaxArchiveSize, target)
		for _, r := range release.Resources {
			if err == nil && *withResources && r.Type == "file" && charm.IsResourceName(r.Name) {
				beside := filepath.Join(filepath.Dir(target), charmstore.ResourceFileName(release.Name, r.Name, r.Revision))
				err = a.saveDownload(cmd.Context(), store, r.Download, charm.MaxResourceSize, beside)
			}
		}
		return err
	}
	return cmd
}

// saveDownload gives a file its name only once it is whole and checked.
func (a *app) saveDownload(ctx context.Context, store *charmhub.Client, d charmhub.Download, limit int64, path string) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return errors.Errorf("cannot write %s: it is not a plain file; give another --filepath", path)
	}
	f, err := os.CreateTemp(filepath.Dir(path), ".download-")
	if err != nil {
		return errors.Errorf("cannot write %s: %v", path, fault.Root(err))
	}
	defer os.Remove(f.Name())
	progress := a.newProgress()
	progress.Set("Downloading " + filepath.Base(path))
	err = cmp.Or(store.Fetch(ctx, d, limit, f), f.Chmod(0o644), f.Close())
	if progress.Close(); err == nil {
		err = os.Rename(f.Name(), path)
	}
	if err != nil {
		return errors.Annotatef(err, "cannot download %s", filepath.Base(path))
	}
	_, err = fmt.Fprintln(a.stdout, path)
	return err
}

func (a *app) charmStoreCommand() *cobra.Command {
	serve := &cobra.Command{
		Use:   "serve DIR",
		Short: "Serve a folder of charms as a store, and print its URL",
		Long: `Serve a folder of charms as a store until interrupted, and print its URL. New files count at once.

  NAME_r12.charm             revision 12, in latest/stable
  14/edge/NAME_r13.charm     revision 13, in 14/edge
  NAME_r1.bundle             a zip archive that holds bundle.yaml
  NAME.RESOURCE_r3.resource  revision 3 of one of a charm's resources

It speaks plain HTTP, and asks for no password.`,
		Example: "  reeve charm-store serve ./charms --address 10.0.0.5:8570\n  reeve model-config charmhub-url=http://10.0.0.5:8570",
		Args:    between(1, 1),
	}
	address := serve.Flags().String("address", "127.0.0.1:8570", "the `HOST:PORT` to listen on; port 0 takes a free one")
	serve.RunE = func(cmd *cobra.Command, args []string) error {
		server, err := charmstore.Listen(args[0], *address, func(path string, err error) { a.warnf("not serving %s: %v", path, err) })
		if err != nil {
			return err
		}
		defer context.AfterFunc(cmd.Context(), server.Close)()
		files := server.Count()
		fmt.Fprintln(a.stdout, server.URL)
		a.infof("Serving %s. To use them, run `reeve model-config %s=%s`.", count(files, "file"), modelconfig.CharmhubURLKey, server.URL)
		return server.Serve()
	}
	cmd := &cobra.Command{
		Use:     "charm-store serve DIR",
		Short:   "Run a charm store, for a site with no internet",
		Example: serve.Example,
		Args:    cobra.ArbitraryArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return usagef("usage: reeve %s", cmd.Use) },
	}
	cmd.AddCommand(serve)
	return cmd
}
