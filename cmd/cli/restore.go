package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/juju/errors"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/reeve-project/reeve/cmd/cli/display"
	"github.com/reeve-project/reeve/internal/backup"
	"github.com/reeve-project/reeve/internal/bootstrap"
	"github.com/reeve-project/reeve/internal/charm"
	"github.com/reeve-project/reeve/internal/clientstore"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/rpc"
	"github.com/reeve-project/reeve/worker"
)

// agentPatience is how long a restore waits for the agents that it has pointed.
const agentPatience = 20 * time.Second

type restoreFlags struct {
	bootstrapFlags
	passphraseFile string
}

func (a *app) restoreCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "restore FILE CLOUD[/REGION] [NAME] | --status | --confirm",
		Short: "Build a new controller from a backup",
		Long: `Build a new controller from a backup, on a new machine, and point the agents at it.
It is then on hold: it runs no hooks, and starts, marks and destroys nothing.

--status points any agents that are still absent, and lists how the cloud and the agents differ
from the backup. --confirm ends the hold.

Whoever restores a controller is logged in as admin: with this client's password for admin, if it
has one, and otherwise with a new one.`,
		Example: "  reeve restore prod.backup my-openstack\n  reeve restore --status\n  reeve restore --confirm",
		Args:    between(0, 3),
	}
	var f restoreFlags
	flags, name := cmd.Flags(), controllerFlag(cmd)
	status := flags.Bool("status", false, "point absent agents again, and list the differences")
	confirm := flags.Bool("confirm", false, "let the restored controller go to work")
	flags.StringVar(&f.passphraseFile, "passphrase-file", "", "the `file` whose first line is the backup's passphrase")
	flags.StringVar(&f.credential, "credential", "", "the `name` of the cloud's credential to use")
	flags.StringVar(&f.Placement, "to", "", "the `place` for the controller, as in bootstrap")
	flags.StringVar(&f.base, "bootstrap-base", "", "the `base` of the controller's machine (default that in the backup)")
	flags.StringArrayVar(&f.constraints, "bootstrap-constraints", nil, "`constraints` for the controller's machine, over those in the backup; may repeat")
	flags.StringVar(&f.AgentBinary, "agent-binary", "", "upload this `file` in place of the running Reeve")
	flags.StringVar(&f.MongodArchive, "mongod-archive", "", "upload the mongod in this tar `file` in place of this host's")
	flags.StringArrayVar(&f.config, "config", nil, "a `setting` for starting the controller's instance, as in bootstrap; may repeat")
	flags.StringVar(&f.MongoURI, "mongo-uri", "", "use the empty database at this `URI`, or at the one in @FILE, and run no mongod")
	flags.BoolVar(&f.KeepBroken, "keep-broken", false, "keep the controller's instance if the restore fails")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		ctx, building := cmd.Context(), len(args) > 0
		flags.Visit(func(flag *pflag.Flag) {
			building = building || !slices.Contains([]string{"status", "confirm", "controller", "quiet"}, flag.Name)
		})
		switch {
		case building == (*status || *confirm) || *status && *confirm || building && len(args) < 2:
			return usagef("give either FILE and CLOUD, or --status, or --confirm")
		case building && *name != "":
			return usagef("give the restored controller's name after CLOUD, not with --controller")
		case building:
			if *name, err = a.restore(ctx, args, f); err != nil {
				return err
			}
		}
		c, err := a.controller(*name)
		if err != nil {
			return err
		}
		defer c.api.Close()
		if *confirm {
			return a.confirmRestore(ctx, c)
		}
		return a.gatherAgents(ctx, c)
	}
	return cmd
}

// restore builds the controller, and returns its name.
func (a *app) restore(ctx context.Context, args []string, f restoreFlags) (string, error) {
	file, err := backup.Open(args[0], func() (string, error) { return a.readPassphrase(ctx, f.passphraseFile, false) })
	if err != nil {
		return "", errors.Annotatef(err, "cannot restore %s", args[0])
	}
	defer file.Close()
	store, err := clientstore.Open()
	if err != nil {
		return "", err
	}
	req, err := a.readRestoreRequest(store, file, args[1], first(args[2:]), f)
	if err != nil {
		return "", err
	}
	var c clientstore.Controller
	err = a.inSteps(func(progress bootstrap.Progress) (err error) {
		c, err = bootstrap.Run(ctx, store, progress, req)
		return err
	})
	if err != nil {
		return "", err
	}
	a.infof("Controller %q is restored at %s, and you are logged in as %s.", c.Name, c.Endpoints[0], c.User)
	return c.Name, store.Select(c, "")
}

func (a *app) readRestoreRequest(store *clientstore.Store, file *backup.File, where, name string, f restoreFlags) (req bootstrap.Request, err error) {
	req = f.Request
	if req.Place, err = bootstrap.FindPlace(store, where, f.credential); err != nil {
		return req, err
	}
	known, _, errKnown := bootstrap.Known(store, file.Manifest)
	asked, errConstraints := parseConstraints(f.constraints)
	config, errConfig := a.readConfigFlag(f.config, "")
	req.Backup, req.Name, req.Constraints = file, cmp.Or(name, known.Name, defaultControllerName(req.Site)), asked.Over(file.Constraints)
	req.MongoURI, err = readMongoURI(f.MongoURI)
	if err := cmp.Or(errKnown, errConstraints, errConfig, err); err != nil {
		return req, err
	}
	if f.base != "" {
		if req.Base, err = charm.ParseBase(f.base); err != nil {
			return req, usagef("--bootstrap-base: %v", err)
		}
	}
	req.Config, err = bootstrap.ParseRestoreConfig(req.Place, file.Manifest, config)
	return req, err
}

// gatherAgents points the absent ones, waits a little for them, and shows how things stand.
func (a *app) gatherAgents(ctx context.Context, c *controller) error {
	r, err := rpc.Call(ctx, c.api, params.GetRestore, params.None{})
	if err != nil {
		return err
	}
	troubles := map[[2]string]error{}
	if len(r.Absent) > 0 {
		a.infof("Pointing %s at the controller.", count(len(r.Absent), "agent"))
		outcomes, err := bootstrap.PointAgents(ctx, c.store, c.Controller, r)
		if err != nil {
			return err
		}
		for i, agent := range r.Absent {
			troubles[[2]string{agent.Model, agent.Machine}] = outcomes[i]
		}
	}
	trouble := func(agent params.AbsentAgent) error { return troubles[[2]string{agent.Model, agent.Machine}] }
	expected := func(agent params.AbsentAgent) bool { return trouble(agent) == nil }
	backoff := worker.Backoff{Min: 200 * time.Millisecond, Max: 2 * time.Second}
	for n, began := 1, time.Now(); slices.ContainsFunc(r.Absent, expected) && time.Since(began) < agentPatience; n++ {
		if err := worker.Sleep(ctx, backoff.Delay(n)); err != nil {
			return err
		}
		if r, err = rpc.Call(ctx, c.api, params.GetRestore, params.None{}); err != nil {
			return err
		}
	}
	a.showDifferences(r)
	if len(r.Absent) > 0 {
		table := display.NewTable("Model", "Absent agent", "Address", "Why")
		for _, agent := range r.Absent {
			why := cmp.Or(trouble(agent), errors.New("it was pointed, and has not connected; check that it runs, and can reach the controller"))
			table.Row(agent.Model, "machine "+agent.Machine, first(agent.SSH.Addresses), why.Error())
		}
		fmt.Fprintf(a.stdout, "\n%s\nRun `reeve restore --status` to try again, or this on each machine:\n  %s\n", table.Render(false), bootstrap.PointCommand(r))
	}
	if !r.Confirmed {
		a.infof("The controller runs no hooks and changes nothing until you run `reeve restore --confirm`.")
	}
	return nil
}

func (a *app) showDifferences(r params.Restore) {
	taken := r.Taken.UTC().Format(time.DateTime) + " UTC"
	switch {
	case r.Confirmed:
		fmt.Fprintf(a.stdout, "The restore of the backup of %s has been confirmed.\n", taken)
	case len(r.Differences) == 0:
		fmt.Fprintf(a.stdout, "The cloud and the connected agents are as in the backup of %s.\n", taken)
	default:
		table := display.NewTable("Model", "What", "Since the backup", "On confirming")
		for _, d := range r.Differences {
			table.Row(d.Model, d.Entity, d.Found, d.Outcome)
		}
		fmt.Fprintf(a.stdout, "These differ from the backup of %s:\n\n%s", taken, table.Render(false))
	}
}

func (a *app) confirmRestore(ctx context.Context, c *controller) error {
	r, err := rpc.Call(ctx, c.api, params.GetRestore, params.None{})
	if err != nil {
		return err
	}
	if a.showDifferences(r); r.Confirmed {
		return nil
	}
	if _, err := rpc.Call(ctx, c.api, params.ConfirmRestore, params.None{}); err != nil {
		return err
	}
	if len(r.Absent) > 0 {
		a.warnf("%s yet to rejoin; `reeve restore --status` lists them, and tries again", count(len(r.Absent), "agent"))
	}
	a.infof("Controller %q is at work again.", c.Name)
	return nil
}
