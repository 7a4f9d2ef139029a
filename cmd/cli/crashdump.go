package cli

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/reeve-project/reeve/internal/api"
	"github.com/reeve-project/reeve/internal/crashdump"
	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/rpc"
	"github.com/reeve-project/reeve/internal/version"
)

// dumpPatience is how long each question gets. What is wedged must not wedge the dump.
const dumpPatience = 20 * time.Second

func (a *app) crashdumpCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "crashdump",
		Short: "Gather what a bug report needs into one archive, without secrets",
		Long: `Gather status, logs, engine reports, the ledger and goroutine dumps from the controller and
its reachable agents. It takes what it can get, even while the database is down.

The archive has no settings, relation data, secrets or credentials, and none of the text that
charms wrote. It does have the names of things, and their addresses.`,
		Example: "  reeve crashdump\n  reeve crashdump -m shop -o shop.tar.gz",
		Args:    between(0, 0),
	}
	controllerName, f := controllerFlag(cmd), cmd.Flags()
	ref := f.StringP("model", "m", "", "take only this `model`, beside the controller")
	path := f.StringP("output", "o", "", "the `file` to write, instead of reeve-crashdump-TIME.tar.gz")
	lines := f.Uint("lines", 10_000, "take this `number` of lines from the end of each model's log")
	charmText := f.Bool("include-charm-text", false, "keep charms' log lines and status messages, which may hold secrets")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		name, model, err := splitModelOn(*controllerName, *ref)
		if err != nil {
			return err
		}
		c, err := a.controller(name)
		if err != nil {
			return err
		}
		defer c.api.Close()
		folder := "reeve-crashdump-" + time.Now().UTC().Format("20060102-150405")
		*path = cmp.Or(*path, folder+".tar.gz")
		file, err := os.OpenFile(*path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if errors.Is(err, fs.ErrExist) {
			return errors.Errorf("%s exists; remove it, or name another file with --output", *path)
		} else if err != nil {
			return errors.Annotate(err, "cannot write the archive")
		}
		progress := a.newProgress()
		d := &dump{controller: c, Archive: crashdump.New(file, folder, crashdump.NewScrubber(c.knownSecrets(), *charmText)), lines: *lines, doing: progress.Set}
		err = cmp.Or(d.gather(cmd.Context(), model), d.Close(), file.Close())
		if progress.Close(); err != nil {
			_ = os.Remove(*path) // The first error is the cause.
			return err
		}
		if len(d.missing) > 0 {
			a.warnf("%s could not be had; missing.txt in the archive says why", count(len(d.missing), "part"))
		}
		if *charmText {
			a.warnf("the archive has what charms wrote; read it before you share it")
		}
		_, err = fmt.Fprintln(a.stdout, *path)
		return err
	}
	return cmd
}

// knownSecrets lists the client's own, which a cloud's error could echo.
func (c *controller) knownSecrets() []string {
	known := []string{c.Password}
	clouds, _ := c.store.Credentials() // What the client cannot read, it has never sent.
	for _, credentials := range clouds {
		for _, attributes := range credentials.Entries {
			for key, value := range attributes {
				if key != "auth-type" && !strings.HasSuffix(key, "name") {
					known = append(append(known, value), strings.Split(value, ":")...)
				}
			}
		}
	}
	return known
}

// dump is one run of crashdump.
type dump struct {
	*crashdump.Archive
	controller *controller
	lines      uint
	doing      func(string)
	// missing has a line for each part that could not be had.
	missing []string
}

func (d *dump) note(part string, err error) {
	if errors.Is(err, context.DeadlineExceeded) {
		err = errors.Errorf("no answer within %v", dumpPatience)
	}
	if err != nil {
		d.missing = append(d.missing, fmt.Sprintf("%s: %v\n", part, err))
	}
}

func askFor[P, R any](ctx context.Context, d *dump, part string, on rpc.Caller, method params.Method[P, R], args P) (R, error) {
	d.doing("Gathering " + part)
	ctx, cancel := context.WithTimeout(ctx, dumpPatience)
	defer cancel()
	result, err := rpc.Call(ctx, on, method, args)
	d.note(part, err)
	return result, err
}

func addAnswer[P, R any](ctx context.Context, d *dump, file string, on rpc.Caller, method params.Method[P, R], args P) {
	if result, err := askFor(ctx, d, file, on, method, args); err == nil {
		d.AddJSON(file, result)
	}
}

// gather fails only if the controller does not answer at all, or has no such model.
func (d *dump) gather(ctx context.Context, only string) error {
	c := d.controller
	own, err := askFor(ctx, d, "controller", c.api, params.DumpController, params.None{})
	if err == nil {
		d.addDaemon("controller/", own)
	} else if errors.Is(err, api.ErrUnreachable) || errors.Is(err, errors.Unauthorized) && err.Error() != params.Denied {
		return err
	}
	d.AddJSON("client.json", map[string]string{
		"reeve-version": version.Reeve, "git-commit": version.Commit(), "platform": binaryVersion(), "go": runtime.Version(), "cloud-type": c.CloudType,
	})
	addAnswer(ctx, d, "controller/members.json", c.api, params.ListMembers, params.None{})
	addAnswer(ctx, d, "controller/doctor.json", c.api, params.Diagnose, params.None{})
	// Without these, the database is down, and the rest would only wait.
	if models, err := askFor(ctx, d, "models", c.api, params.ListModelSummaries, params.ModelSummariesArgs{UserTag: names.User.Tag(c.User)}); err == nil {
		if only != "" {
			found, err := c.findModel(ctx, only)
			if err != nil {
				return err
			}
			models.Results = slices.DeleteFunc(models.Results, func(m params.Result[params.ModelSummary]) bool {
				return m.Result == nil || m.Result.UUID != found.UUID && !m.Result.IsController // That has the controller's log.
			})
		}
		addAnswer(ctx, d, "controller/ledger.json", c.api, params.GetLedger, params.None{})
		addAnswer(ctx, d, "controller/cloud-resources.json", c.api, params.ListCloudResources, params.CloudResourcesArgs{})
		for _, m := range models.Results {
			if m.Result != nil && ctx.Err() == nil {
				d.gatherModel(ctx, "models/"+qualifiedName(m.Result.ModelDetails)+"/", m.Result.UUID)
			}
		}
	}
	if len(d.missing) > 0 {
		d.AddText("missing.txt", strings.Join(d.missing, ""))
	}
	return ctx.Err()
}

func (d *dump) gatherModel(ctx context.Context, folder, uuid string) {
	client := d.controller.newClient(uuid)
	defer client.Close()
	status, err := askFor(ctx, d, folder+"status.json", client, params.GetStatus, params.StatusArgs{IncludeStorage: true})
	if errors.Is(err, fault.ModelNotFound) || errors.Is(err, context.DeadlineExceeded) {
		return
	} else if err == nil {
		d.Status(&status)
		d.AddJSON(folder+"status.json", status)
	}
	addAnswer(ctx, d, folder+"why.json", client, params.AskWhy, params.WhyArgs{})

	var log []params.LogRecord
	patience, cancel := context.WithTimeout(ctx, dumpPatience)
	defer cancel()
	d.note(folder+"debug.log", client.StreamLog(patience, url.Values{"backlog": {fmt.Sprint(d.lines)}, "noTail": {"true"}}, func(r params.LogRecord) error {
		log = append(log, r)
		return nil
	}))
	d.addLog(folder+"debug.log", log)

	for ids := range slices.Chunk(slices.SortedFunc(maps.Keys(status.AllMachines()), names.Compare), params.MaxDumps) {
		var args params.Entities
		for _, id := range ids {
			args.Entities = append(args.Entities, params.Entity{Tag: names.Machine.Tag(id)})
		}
		dumps, err := askFor(ctx, d, folder+"machines", client, params.DumpMachines, args)
		if err != nil || len(dumps.Results) != len(ids) {
			return
		}
		for i, answer := range dumps.Results {
			if where := folder + args.Entities[i].Tag; answer.Result != nil {
				d.addDaemon(where+"/", *answer.Result)
			} else if answer.Error != nil {
				d.note(where, answer.Error)
			}
		}
	}
}

func (d *dump) addDaemon(folder string, daemon params.Dump) {
	d.AddJSON(folder+"engine-report.json", daemon.Report)
	d.AddText(folder+"goroutines.txt", daemon.Goroutines)
	if len(daemon.Unstored) > 0 {
		d.addLog(folder+"unstored.log", daemon.Unstored)
	}
}

func (d *dump) addLog(file string, records []params.LogRecord) {
	var text strings.Builder
	for _, r := range records {
		// Scrubbed before it is escaped, too.
		r = d.LogRecord(r)
		r.Message = d.Scrub(r.Message)
		text.WriteString(logStyle{date: true, ms: true, utc: true, location: true}.format(r))
	}
	d.AddText(file, text.String())
}
