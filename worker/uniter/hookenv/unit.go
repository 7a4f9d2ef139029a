package hookenv

import (
	"fmt"
	"slices"
	"strings"

	"github.com/juju/loggo"

	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/rpc"
)

func (c *Context) configGet(in *invocation) error {
	all := in.BoolP("all", "a", false, "also print the options that have no value")
	if err := in.parse("[key]", 0, 1); err != nil {
		return err
	}
	if *all && in.NArg() > 0 {
		return usage("cannot use --all together with a key")
	}
	app := c.Replica.ApplicationFor(c.Unit)
	values := map[string]any{}
	for name, option := range app.Options {
		if text, ok := app.Config[name]; ok {
			values[name] = option.Value(text)
		} else if *all {
			values[name] = nil
		}
	}
	if in.NArg() > 0 {
		return in.print(values[in.Arg(0)])
	}
	return in.print(values)
}

func (c *Context) unitGet(in *invocation) error {
	if err := in.parse("private-address|public-address", 1, 1); err != nil {
		return err
	}
	if in.Arg(0) != "private-address" && in.Arg(0) != "public-address" {
		return usage("unknown setting %.100q; use private-address or public-address", in.Arg(0))
	}
	if in.Arg(0) == "public-address" && c.Replica.Machine.PublicAddress != "" {
		return in.print(c.Replica.Machine.PublicAddress)
	}
	return in.print(c.Replica.Machine.Address)
}

func (c *Context) applicationVersionSet(in *invocation) error {
	if err := in.parse("version", 1, 1); err != nil {
		return err
	}
	_, err := rpc.Call(in.ctx, c.Controller, params.SetWorkloadVersion, params.WorkloadVersionArgs{UnitRef: c.ref, Version: in.Arg(0)})
	return err
}

func (c *Context) jujuLog(in *invocation) error {
	name := in.StringP("log-level", "l", "INFO", "the level of the message")
	debug := in.Bool("debug", false, "log at DEBUG")
	if err := in.parse("words...", 1, many); err != nil {
		return err
	}
	level, ok := loggo.ParseLevel(*name)
	if *debug {
		level = loggo.DEBUG
	} else if !ok || level == loggo.UNSPECIFIED {
		level = loggo.INFO
	}
	message := strings.Join(in.Args(), " ")
	if c.Hook.IsRelation() {
		message = fmt.Sprintf("%s: %s", RelationID(c.Hook.Relation), message)
	}
	c.Logger.Child("juju-log").Logf(level, "%s", message)
	return nil
}

func (c *Context) statusSet(in *invocation) error {
	application := in.Bool("application", false, "set the application's status; for the leader only")
	if err := in.parse("maintenance|blocked|waiting|active [message]", 1, 2); err != nil {
		return err
	}
	if !slices.Contains([]string{"maintenance", "blocked", "waiting", "active"}, in.Arg(0)) {
		return usage("invalid status %.100q; use maintenance, blocked, waiting or active", in.Arg(0))
	}
	args := params.SetStatusArgs{UnitRef: c.ref, WorkloadStatus: params.WorkloadStatus{Status: in.Arg(0), Message: in.Arg(1)}}
	var err error
	if *application {
		if args.Term, err = c.mustLead(in.ctx, "cannot set the application's status"); err != nil {
			return err
		}
	}
	_, err = rpc.Call(in.ctx, c.Controller, params.SetStatus, args)
	return err
}

func (c *Context) statusGet(in *invocation) error {
	withData := in.Bool("include-data", false, "print the message as well")
	application := in.Bool("application", false, "print the application's status; for the leader only")
	if err := in.parse("", 0, 0); err != nil {
		return err
	}
	args, subject := params.UnitStatusArgs{UnitRef: c.ref}, c.Unit
	var err error
	if *application {
		subject = c.app
		if args.Term, err = c.mustLead(in.ctx, "cannot read the application's status"); err != nil {
			return err
		}
	}
	result, err := rpc.Call(in.ctx, c.Controller, params.GetUnitStatus, args)
	if err != nil {
		return err
	}
	if !*withData && !*application && in.format == "smart" {
		return in.print(result.Statuses[subject].Status)
	}
	describe := func(name string) map[string]any {
		status := map[string]any{"status": result.Statuses[name].Status}
		if *withData {
			status["message"], status["status-data"] = result.Statuses[name].Message, map[string]any{}
		}
		return status
	}
	status := describe(subject)
	if !*application {
		return in.print(status)
	}
	units := map[string]any{}
	for name := range result.Statuses {
		if name != c.app {
			units[name] = describe(name)
		}
	}
	status["units"] = units
	return in.print(map[string]any{"application-status": status})
}
