package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reeve-project/reeve/internal/cloud"
	"github.com/reeve-project/reeve/internal/constraints"
	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/params"
)

// formatConstraints is the form in which they are typed.
const formatConstraints = "constraints"

func (a *app) constraintCommands() []*cobra.Command {
	return []*cobra.Command{a.constraintsCommand(), a.setConstraintsCommand(), a.modelConstraintsCommand(), a.setModelConstraintsCommand()}
}

func constraintsFlag(cmd *cobra.Command) *[]string {
	return cmd.Flags().StringArray("constraints", nil, "what new machines must have, as `pairs` such as \"mem=4G cores=2\"; may repeat")
}

func parseConstraints(texts []string) (constraints.Value, error) {
	v, err := constraints.Parse(texts...)
	if err != nil {
		return nil, usagef("%v", err)
	}
	return v, nil
}

// checkConstraints holds constraints against the cloud of the model that ref
// names, and warns of those that will have no effect there.
func (a *app) checkConstraints(ref string, v constraints.Value, placements ...params.Placement) error {
	if len(v) == 0 {
		return nil
	}
	c, _, err := a.chooseModel(ref)
	if err != nil {
		return err
	}
	defer c.api.Close()
	if err := v.Check(c.CloudType); err != nil {
		return params.NewError(err)
	}
	ignored := v.Ignored(c.CloudType)
	if c.CloudType != cloud.Local && len(placements) > 0 && !slices.ContainsFunc(placements, func(p params.Placement) bool { return p.Scope != names.LXD }) {
		// It is LXD that starts containers, whatever the cloud.
		ignored = slices.DeleteFunc(ignored, func(key string) bool { return !slices.Contains(v.Ignored(cloud.LXD), key) })
	}
	if len(ignored) > 0 {
		a.warnf("a cloud of type %s ignores these constraints: %s", c.CloudType, strings.Join(ignored, ", "))
	}
	return nil
}

func writeConstraints(out *output, v constraints.Value) error {
	return out.write(v.Fields(), func() string { return v.String() + "\n" })
}

func (a *app) constraintsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "constraints APP",
		Short:   "Show what an application asks of its new machines",
		Long:    "Show what an application asks of its new machines. For any other key, the model's constraints apply.",
		Example: "  reeve constraints db",
		Args:    between(1, 1),
	}
	ref, out := modelFlag(cmd), a.outputFlags(cmd, formatConstraints, formatJSON, formatYAML)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := checkNames(names.IsApplication, anApplication, args...); err != nil {
			return err
		}
		request := params.Entities{Entities: []params.Entity{{Tag: names.Application.Tag(args[0])}}}
		reply, err := callModel(cmd.Context(), a, *ref, params.GetConstraints, request)
		if result, err := sole(reply.Results, err); err != nil {
			return err
		} else if result.Error != nil {
			return result.Error
		}
		return writeConstraints(out, reply.Results[0].Constraints)
	}
	return cmd
}

func (a *app) modelConstraintsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "model-constraints", Short: "Show what a model asks of its new machines", Args: between(0, 0),
		Example: "  reeve model-constraints",
	}
	ref, out := modelFlag(cmd), a.outputFlags(cmd, formatConstraints, formatJSON, formatYAML)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		reply, err := callModel(cmd.Context(), a, *ref, params.GetModelConstraints, params.None{})
		if err != nil {
			return err
		}
		return writeConstraints(out, reply.Constraints)
	}
	return cmd
}

func (a *app) setConstraintsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "set-constraints APP [KEY=VALUE...]",
		Short: "Replace what an application asks of its new machines",
		Long: `Replace all of an application's constraints; with none given, it has none. They override the
model's key by key, and KEY= hides the model's. Machines that exist are not changed.`,
		Example: "  reeve set-constraints db mem=8G cores=4\n  reeve set-constraints db zones=a,b tags=",
		Args:    between(1, unlimited),
	}
	ref := modelFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := checkNames(names.IsApplication, anApplication, args[0]); err != nil {
			return err
		}
		return a.setConstraints(cmd, *ref, params.SetConstraints, args[0], args[1:])
	}
	return cmd
}

func (a *app) setModelConstraintsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "set-model-constraints [KEY=VALUE...]",
		Short:   "Replace what a model asks of its new machines",
		Long:    "Replace all of a model's constraints; with none given, it has none. Machines that exist are not changed.",
		Example: "  reeve set-model-constraints mem=4G root-disk=40G",
	}
	ref := modelFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return a.setConstraints(cmd, *ref, params.SetModelConstraints, "", args)
	}
	return cmd
}

func (a *app) setConstraints(cmd *cobra.Command, ref string, method params.Method[params.SetConstraintsArgs, params.None], application string, texts []string) error {
	v, err := parseConstraints(texts)
	if err != nil {
		return err
	}
	if err := a.checkConstraints(ref, v); err != nil {
		return err
	}
	_, err = callModel(cmd.Context(), a, ref, method, params.SetConstraintsArgs{Application: application, Constraints: v})
	return err
}
