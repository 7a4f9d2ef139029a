package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/reeve-project/reeve/cmd/cli/display"
)

func (a *app) switchCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "switch [CONTROLLER | MODEL | CONTROLLER:MODEL]",
		Short: "Choose the current controller and model, or show them",
		Long: `Choose the current controller and model, or show them.
A bare name is tried as a controller's first; write :NAME for a model of the same name.`,
		Example: "  reeve switch shop\n  reeve switch prod:admin/shop",
		Args:    between(0, 1),
	}
	ref, controllerName := modelFlag(cmd), controllerFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		target := first(args)
		switch flagged := *ref != "" || *controllerName != ""; {
		case flagged && target != "", *ref != "" && *controllerName != "":
			return usagef("give one of a name, --model and --controller")
		case *controllerName != "":
			target = *controllerName + ":"
		case *ref != "":
			controller, model := splitModel(*ref)
			target = controller + ":" + model
		case target == "":
			return a.showCurrent()
		case target == "-":
			return unsupportedf("switching back with - is not supported; give the name")
		}
		return a.switchTo(cmd.Context(), target)
	}
	return cmd
}

// label names a controller and, if there is one, a model of it.
func (c *controller) label(model string) string {
	if model == "" {
		return c.Name
	}
	return c.Name + ":" + c.qualify(model)
}

func (a *app) showCurrent() error {
	c, err := a.controller("")
	if err != nil {
		return err
	}
	_, model := splitModel(os.Getenv(modelEnv))
	_, err = fmt.Fprintln(a.stdout, display.Line(c.label(cmp.Or(model, c.CurrentModel))))
	return err
}

func (a *app) switchTo(ctx context.Context, target string) error {
	for _, variable := range []string{modelEnv, controllerEnv} {
		if os.Getenv(variable) != "" {
			return errors.Errorf("cannot switch while %s is set, since it would override the choice; unset it", variable)
		}
	}
	controllerName, model := splitModel(target)
	if !strings.Contains(target, ":") {
		if _, err := a.controller(target); err == nil {
			controllerName, model = target, ""
		}
	}
	c, err := a.controller(controllerName)
	if err != nil {
		return err
	}
	defer c.api.Close()
	if _, known := c.Models[c.qualify(model)]; known {
		model = c.qualify(model)
	} else if model != "" {
		found, err := c.findModel(ctx, model)
		if err != nil {
			return err
		}
		model = qualifiedName(found.ModelDetails)
	}
	if err := c.store.Select(c.Controller, model); err != nil {
		return err
	}
	a.infof("Switched to %s.", c.label(cmp.Or(model, c.CurrentModel)))
	return nil
}
