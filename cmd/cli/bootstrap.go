package cli

import (
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/reeve-project/reeve/cmd/cli/display"
	"github.com/reeve-project/reeve/internal/bootstrap"
	"github.com/reeve-project/reeve/internal/clientstore"
)

func (a *app) bootstrapCommand() *cobra.Command {
	var (
		config, modelDefaults []string
		keepBroken, noSwitch  bool
	)
	cmd := &cobra.Command{
		Use:   "bootstrap [local [NAME]]",
		Short: "Start a new controller",
		Long: `Start a new controller on the local cloud, whose machines are folders and processes on this host.
Hooks run there unconfined, as the current user. MongoDB is installed if there is none.

--config takes the settings of the controller's own model, and also api-port and
bootstrap-timeout (in seconds).`,
		Example: "  reeve bootstrap local demo\n  reeve bootstrap local demo --model-default update-status-hook-interval=1m",
		Args:    between(0, 2),
	}
	cmd.Flags().StringArrayVar(&config, "config", nil, "a `setting`, as KEY=VALUE or a YAML file; may repeat")
	cmd.Flags().StringArrayVar(&modelDefaults, "model-default", nil, "a `setting` for every model, as KEY=VALUE or a YAML file; may repeat")
	cmd.Flags().BoolVar(&keepBroken, "keep-broken", false, "keep the controller's instance if bootstrap fails")
	cmd.Flags().BoolVar(&noSwitch, "no-switch", false, "do not make it the current controller")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		began, name := time.Now(), bootstrap.Cloud
		if len(args) > 0 {
			if err := checkCloud(args[0]); err != nil {
				return err
			}
		}
		if len(args) > 1 {
			name = args[1]
		}
		settings, err := a.readBootstrapConfig(config, modelDefaults)
		if err != nil {
			return err
		}
		store, err := clientstore.Open()
		if err != nil {
			return err
		}
		var c clientstore.Controller
		err = a.onHost(store, func(host *bootstrap.Host) (err error) {
			c, err = host.Bootstrap(cmd.Context(), name, settings, keepBroken)
			return err
		})
		if err != nil {
			return err
		}
		addModel := "reeve add-model NAME"
		if noSwitch {
			addModel = fmt.Sprintf("reeve add-model -c %s NAME", name)
		} else if err := store.Select(c, ""); err != nil {
			return err
		}
		a.infof("Controller %q is ready at %s, after %s.", name, c.Endpoints[0], display.Elapsed(began))
		a.warnf("on the local cloud, hooks run unconfined as the current user; deploy only charms that you trust")
		a.infof("It has no model for workloads yet; add one with `%s`.", addModel)
		return nil
	}
	return cmd
}

// checkCloud accepts the local cloud, as CLOUD[/REGION].
func checkCloud(arg string) error {
	cloud, region, hasRegion := strings.Cut(arg, "/")
	if cloud != bootstrap.Cloud {
		return unsupportedf("cloud %.60q is not supported; use %s", cloud, bootstrap.Cloud)
	}
	if hasRegion && region != bootstrap.Region {
		return unsupportedf("the %s cloud has no region %.60q; its only region is %s", cloud, region, bootstrap.Region)
	}
	return nil
}

func (a *app) readBootstrapConfig(configFlag, defaultsFlag []string) (bootstrap.Config, error) {
	config, err := a.readConfigFlag(configFlag, "")
	if err != nil {
		return bootstrap.Config{}, err
	}
	defaults, err := a.readConfigFlag(defaultsFlag, "")
	if err != nil {
		return bootstrap.Config{}, err
	}
	checked, err := bootstrap.ParseConfig(config, defaults)
	if err == nil {
		a.warnOfUnknownKeys(checked.Model)
		a.warnOfUnknownKeys(checked.ModelDefaults)
	}
	return checked, err
}

// onHost runs a job on the local cloud, and shows its progress.
func (a *app) onHost(store *clientstore.Store, job func(*bootstrap.Host) error) error {
	progress := a.newProgress()
	defer progress.Close()
	host, err := bootstrap.NewHost(store, progress)
	if err != nil {
		return err
	}
	if err := job(host); err != nil {
		return err
	}
	progress.Step("")
	return nil
}

func (a *app) startControllerCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "start-controller [NAME]",
		Short: "Start a local controller and its machines after the host has restarted",
		Long:  "Start a local controller and its machines after the host has restarted.\nWhatever is running already is left as it is.",
		Args:  between(0, 1),
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c, err := a.controller(first(args))
		if err != nil {
			return err
		}
		var started int
		err = a.onHost(c.store, func(host *bootstrap.Host) (err error) {
			started, err = host.Start(cmd.Context(), c.Controller)
			return err
		})
		switch {
		case err != nil:
			return err
		case started == 0:
			a.infof("Controller %q and its machines were already running.", c.Name)
		default:
			a.infof("Controller %q is ready; started %s.", c.Name, count(started, "instance"))
		}
		return nil
	}
	return cmd
}
