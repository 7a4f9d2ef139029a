package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/params"
)

// maxAtOnce keeps a slip of the finger from becoming a huge request.
const maxAtOnce = 10000

// parsePlacement reads one directive. Whether the cloud can follow it is the
// controller's to judge.
func parsePlacement(text string) (params.Placement, error) {
	key, value, isPair := strings.Cut(text, "=")
	scope, host, _ := strings.Cut(text, ":")
	switch {
	case names.IsMachine(text):
		return params.Placement{Scope: params.MachineScope, Directive: text}, nil
	case text == names.LXD, scope == names.LXD && names.IsNumber(host):
		return params.Placement{Scope: names.LXD, Directive: host}, nil
	case scope == names.LXD && names.IsContainer(host):
		return params.Placement{}, unsupportedf("containers inside containers are not supported; use lxd:%s", names.HostOf(host))
	case scope == "kvm" || strings.Contains(text, "/kvm/"):
		return params.Placement{}, unsupportedf("placement %.60q names a kvm container, and those are not supported; use lxd", text)
	case scope == "ssh" && text != scope:
		return params.Placement{}, usagef("placement %.60q is only for add-machine; add the host with that, and then give its number", text)
	case isPair && (key == "zone" || key == "system-id") && value != "", isHostName(text):
		return params.Placement{Scope: params.ModelScope, Directive: text}, nil
	}
	return params.Placement{}, usagef("%.60q is not a placement; give a machine such as 3 or 3/lxd/0, lxd, lxd:3, zone=ZONE, system-id=ID or a host's name", text)
}

// isHostName does not take a mistyped machine number for one.
func isHostName(text string) bool {
	const letters, rest = "abcdefghijklmnopqrstuvwxyz", "0123456789-."
	text = strings.ToLower(text)
	return strings.Trim(text, letters+rest) == "" && strings.ContainsAny(text, letters)
}

func (a *app) addMachineCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "add-machine [PLACEMENT]",
		Short: "Add empty machines, on which units can be placed with --to",
		Long: `Add empty machines, on which units can be placed with --to. PLACEMENT is lxd:N for a container on
machine N, lxd for one on a new machine, zone=ZONE or, on MAAS, a node's name or system-id=ID.
With ssh:[USER@]HOST, a host that exists already is added; Reeve never destroys it.`,
		Example: "  reeve add-machine -n 3 --constraints mem=8G\n  reeve add-machine lxd:3\n  reeve add-machine zone=az2\n  reeve add-machine ssh:me@192.0.2.7",
		Args:    between(0, 1),
	}
	ref, baseText, constraintTexts := modelFlag(cmd), baseFlag(cmd), constraintsFlag(cmd)
	number := cmd.Flags().IntP("num-machines", "n", 1, "the `number` of machines")
	privateKey := cmd.Flags().String("private-key", "", "with ssh:, the `file` of a key that logs in to the host")
	publicKey := cmd.Flags().String("public-key", "", "with ssh:, the `file` of a key to authorise on the host")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if host, ok := strings.CutPrefix(first(args), "ssh:"); ok {
			if host == "" || *number != 1 || *baseText != "" || len(*constraintTexts) > 0 {
				return usagef("ssh: adds one host as it is; write ssh:[USER@]HOST, with no -n, --base or --constraints")
			}
			return a.enlistHost(cmd.Context(), *ref, host, *privateKey, *publicKey)
		}
		if *privateKey != "" || *publicKey != "" {
			return usagef("--private-key and --public-key need the placement ssh:[USER@]HOST")
		}
		machine, err := describeMachines(*number, args, *baseText, *constraintTexts)
		if err != nil {
			return err
		}
		if err := a.checkConstraints(*ref, machine.Constraints, *cmp.Or(machine.Placement, new(params.Placement))); err != nil {
			return err
		}
		return a.addMachines(cmd.Context(), *ref, slices.Repeat([]params.AddMachine{machine}, *number))
	}
	return cmd
}

// describeMachines returns what each of some new machines is to be.
func describeMachines(number int, args []string, baseText string, constraintTexts []string) (machine params.AddMachine, err error) {
	if number < 1 || number > maxAtOnce {
		return machine, usagef("-n must be from 1 to %d", maxAtOnce)
	}
	if len(args) > 0 {
		placement, err := parsePlacement(args[0])
		switch {
		case err != nil:
			return machine, err
		case names.IsContainer(args[0]):
			return machine, usagef("a container's id cannot be chosen; use lxd:%s", names.HostOf(args[0]))
		case placement.Scope == params.MachineScope:
			return machine, usagef("a machine's number cannot be chosen; leave it out, or use -n %s for that many", args[0])
		case number > 1 && placement.Scope != names.LXD && !strings.HasPrefix(placement.Directive, "zone="):
			return machine, usagef("%.60q names one host; leave out -n", args[0])
		}
		machine.Placement = &placement
	}
	base, err := parseBase(baseText)
	if err != nil {
		return machine, err
	}
	if base != (params.Base{}) {
		machine.Base = &base
	}
	machine.Constraints, err = parseConstraints(constraintTexts)
	return machine, err
}

func (a *app) addMachines(ctx context.Context, ref string, machines []params.AddMachine) error {
	reply, err := callModel(ctx, a, ref, params.AddMachines, params.AddMachinesArgs{Params: machines})
	if err != nil {
		return err
	}
	var failed failures
	for _, result := range reply.Machines {
		if failed.add(result.Error) {
			a.infof("created machine %s", result.Machine) // Juju's words, which scripts look for.
		}
	}
	// The machines are alike, so one cause refuses them all.
	return slices.CompactFunc(failed, func(a, b error) bool { return a.Error() == b.Error() }).err()
}

func (a *app) retryProvisioningCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "retry-provisioning [MACHINE...]",
		Short:   "Try again to start the instances of machines that failed",
		Long:    "Try again to start the instances of machines that failed. Each keeps its number and its units.",
		Example: "  reeve retry-provisioning 3\n  reeve retry-provisioning --all",
	}
	ref := modelFlag(cmd)
	all := cmd.Flags().Bool("all", false, "retry every machine that has failed")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *all == (len(args) > 0) {
			return usagef("give either machines or --all")
		}
		if err := checkNames(names.IsMachine, aMachine, args...); err != nil {
			return err
		}
		request := params.RetryProvisioningArgs{Machines: tagsOf(names.Machine, args...), All: *all}
		reply, err := callModel(cmd.Context(), a, *ref, params.RetryProvisioning, request)
		retried := 0
		for _, result := range reply.Results {
			if result.Error == nil {
				retried++
			}
		}
		if retried > 0 {
			a.infof("Trying again to start %s.", count(retried, "machine"))
		} else if err == nil && len(reply.Results) == 0 {
			a.infof("No machine has a failed start to retry.")
		}
		return bulkError(reply, err)
	}
	return cmd
}
