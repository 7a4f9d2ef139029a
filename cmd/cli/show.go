package cli

import (
	"cmp"
	"context"
	"slices"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/reeve-project/reeve/cmd/cli/status"
	"github.com/reeve-project/reeve/internal/charm"
	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/rpc"
)

func (a *app) showCommands() []*cobra.Command {
	return []*cobra.Command{
		a.showModelCommand(), a.showApplicationCommand(), a.showUnitCommand(), a.showMachineCommand(), a.machinesCommand(), a.showStatusLogCommand(),
	}
}

// describeAll asks about some entities of one kind, and fails unless all are there.
func describeAll[T any](
	ctx context.Context, api rpc.Caller, method params.Method[params.Entities, params.Results[params.Result[T]]], kind names.Kind, given ...string,
) (map[string]T, error) {
	var request params.Entities
	for _, name := range given {
		request.Entities = append(request.Entities, params.Entity{Tag: kind.Tag(name)})
	}
	reply, err := rpc.Call(ctx, api, method, request)
	if err != nil {
		return nil, err
	} else if len(reply.Results) != len(given) {
		return nil, errors.Errorf("the controller gave %s for %s", count(len(reply.Results), "answer"), count(len(given), string(kind)))
	}
	var failed failures
	byName := map[string]T{}
	for i, item := range reply.Results {
		if failed.add(item.Error) && item.Result != nil {
			byName[given[i]] = *item.Result
		}
	}
	return byName, failed.err()
}

func (a *app) showModelCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "show-model [MODEL]", Short: "Show a model's details", Args: between(0, 1),
		Example: "  reeve show-model shop",
	}
	ref, out := modelFlag(cmd), a.outputFlags(cmd, formatYAML, formatJSON)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c, name, err := a.chooseModel(cmp.Or(first(args), *ref))
		if err != nil {
			return err
		}
		defer c.api.Close()
		found, err := c.findModel(cmd.Context(), name)
		if err != nil {
			return err
		}
		infos, err := describeAll(cmd.Context(), c.api, params.GetModelInfo, names.Model, found.UUID)
		if err != nil {
			return err
		}
		return out.write(map[string]shownModel{found.Name: showModel(c.Name, infos[found.UUID])}, nil)
	}
	return cmd
}

type shownModel struct {
	modelEntry `yaml:",inline"`
	Users      map[string]shownUser  `json:"users,omitempty" yaml:"users,omitempty"`
	Machines   map[string]shownCores `json:"machines,omitempty" yaml:"machines,omitempty"`
	Credential shownModelCredential  `json:"credential,omitzero" yaml:"credential,omitempty"`
}

type shownUser struct {
	DisplayName string `json:"display-name,omitempty" yaml:"display-name,omitempty"`
	Access      string `json:"access" yaml:"access"`
	// LastConnection is not kept, but jubilant needs the key.
	LastConnection string `json:"last-connection" yaml:"last-connection,omitempty"`
}

type shownCores struct {
	Cores uint64 `json:"cores" yaml:"cores"`
}

type shownModelCredential struct {
	Name     string `json:"name" yaml:"name"`
	Owner    string `json:"owner" yaml:"owner"`
	Cloud    string `json:"cloud" yaml:"cloud"`
	Validity string `json:"validity-check" yaml:"validity-check"`
}

func showModel(controller string, m params.ModelInfo) shownModel {
	shown := shownModel{modelEntry: newModelEntry(controller, m.ModelDetails), Users: map[string]shownUser{}, Machines: map[string]shownCores{}}
	for _, user := range m.Users {
		shown.Users[user.User] = shownUser{DisplayName: user.DisplayName, Access: user.Access}
	}
	for _, machine := range m.Machines {
		shown.Machines[machine.ID] = shownCores{machine.Hardware.Cores}
	}
	if id, err := params.ParseCredentialTag(m.CredentialTag); err == nil {
		shown.Credential = shownModelCredential{id.Name, id.Owner, id.Cloud, "valid"}
		if m.CredentialValid != nil && !*m.CredentialValid {
			shown.Credential.Validity = "invalid"
		}
	}
	return shown
}

type shownApplication struct {
	Charm       string                     `json:"charm" yaml:"charm"`
	Channel     string                     `json:"channel,omitempty" yaml:"channel,omitempty"`
	Base        string                     `json:"base" yaml:"base"`
	Constraints map[string]any             `json:"constraints,omitempty" yaml:"constraints,omitempty"`
	Principal   bool                       `json:"principal" yaml:"principal"`
	Exposed     bool                       `json:"exposed" yaml:"exposed"`
	Exposures   map[string]params.Exposure `json:"exposed-endpoints,omitempty" yaml:"exposed-endpoints,omitempty"`
	Remote      bool                       `json:"remote" yaml:"remote"`
	Life        string                     `json:"life" yaml:"life"`
	Bindings    map[string]string          `json:"endpoint-bindings,omitempty" yaml:"endpoint-bindings,omitempty"`
}

func (a *app) showApplicationCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "show-application APP...", Short: "Show applications' details", Args: between(1, unlimited),
		Example: "  reeve show-application db",
	}
	ref, out := modelFlag(cmd), a.outputFlags(cmd, formatYAML, formatJSON)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := checkNames(names.IsApplication, anApplication, args...); err != nil {
			return err
		}
		return a.inModel(cmd.Context(), *ref, func(ctx context.Context, m *model) error {
			infos, err := describeAll(ctx, m.api, params.GetApplicationsInfo, names.Application, args...)
			if err != nil {
				return err
			}
			doc := map[string]shownApplication{}
			for name, info := range infos {
				doc[name] = shownApplication{
					Charm: info.Charm, Channel: info.Channel, Base: charm.Base(info.Base).String(), Constraints: info.Constraints.Fields(), Principal: info.Principal,
					Exposed: info.Exposed, Exposures: info.ExposedEndpoints, Remote: info.Remote, Life: info.Life, Bindings: info.EndpointBindings,
				}
			}
			return out.write(doc, nil)
		})
	}
	return cmd
}

type shownUnit struct {
	WorkloadVersion string          `json:"workload-version,omitempty" yaml:"workload-version,omitempty"`
	Machine         string          `json:"machine,omitempty" yaml:"machine,omitempty"`
	OpenedPorts     []string        `json:"opened-ports" yaml:"opened-ports"`
	PublicAddress   string          `json:"public-address,omitempty" yaml:"public-address,omitempty"`
	Charm           string          `json:"charm" yaml:"charm"`
	Leader          bool            `json:"leader" yaml:"leader"`
	Life            string          `json:"life,omitempty" yaml:"life,omitempty"`
	Relations       []shownRelation `json:"relation-info,omitempty" yaml:"relation-info,omitempty"`
}

type shownRelation struct {
	ID              int                 `json:"relation-id" yaml:"relation-id"`
	Endpoint        string              `json:"endpoint" yaml:"endpoint"`
	RelatedEndpoint string              `json:"related-endpoint" yaml:"related-endpoint"`
	Application     map[string]any      `json:"application-data" yaml:"application-data"`
	Local           *shownBag           `json:"local-unit,omitempty" yaml:"local-unit,omitempty"`
	Related         map[string]shownBag `json:"related-units,omitempty" yaml:"related-units,omitempty"`
}

type shownBag struct {
	InScope bool           `json:"in-scope" yaml:"in-scope"`
	Data    map[string]any `json:"data" yaml:"data"`
}

// bagFilter narrows the relation data that show-unit prints.
type bagFilter struct {
	endpoint, unit string
	appOnly        bool
}

func (a *app) showUnitCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "show-unit UNIT...",
		Short:   "Show units' details, with the data in their relations",
		Example: "  reeve show-unit db/0\n  reeve show-unit web/0 --endpoint db --related-unit db/1",
		Args:    between(1, unlimited),
	}
	ref, out := modelFlag(cmd), a.outputFlags(cmd, formatYAML, formatJSON)
	var filter bagFilter
	cmd.Flags().StringVar(&filter.endpoint, "endpoint", "", "show only the relations of this `endpoint`")
	cmd.Flags().StringVar(&filter.unit, "related-unit", "", "show no unit's data but this `unit`'s")
	cmd.Flags().BoolVar(&filter.appOnly, "app", false, "show only the related applications' data")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := checkNames(names.IsUnit, aUnit, append([]string{cmp.Or(filter.unit, args[0])}, args...)...); err != nil {
			return err
		}
		return a.inModel(cmd.Context(), *ref, func(ctx context.Context, m *model) error {
			infos, err := describeAll(ctx, m.api, params.GetUnitsInfo, names.Unit, args...)
			if err != nil {
				return err
			}
			doc := map[string]shownUnit{}
			for name, u := range infos {
				doc[name] = shownUnit{
					WorkloadVersion: u.WorkloadVersion, Machine: u.Machine, OpenedPorts: u.OpenedPorts, PublicAddress: u.PublicAddress,
					Charm: u.Charm, Leader: u.Leader, Life: u.Life, Relations: filter.relations(name, u.Relations),
				}
			}
			return out.write(doc, nil)
		})
	}
	return cmd
}

func (f bagFilter) relations(unit string, all []params.RelationData) (kept []shownRelation) {
	for _, r := range all {
		if f.endpoint != "" && f.endpoint != r.Endpoint {
			continue
		}
		shown := shownRelation{ID: r.ID, Endpoint: r.Endpoint, RelatedEndpoint: r.RelatedEndpoint, Application: r.Application, Related: map[string]shownBag{}}
		for owner, bag := range r.Units {
			switch {
			case f.appOnly || f.unit != "" && f.unit != owner:
			case owner == unit:
				shown.Local = new(shownBag(bag))
			default:
				shown.Related[owner] = shownBag(bag)
			}
		}
		kept = append(kept, shown)
	}
	slices.SortFunc(kept, func(a, b shownRelation) int { return cmp.Compare(a.ID, b.ID) })
	return kept
}

func (a *app) showMachineCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "show-machine [MACHINE...]", Short: "Show the details of some machines, or of all",
		Example: "  reeve show-machine 0 1",
	}
	return a.listMachines(cmd, formatYAML, formatJSON, formatTabular)
}

func (a *app) machinesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "machines", Aliases: []string{"list-machines"}, Short: "List a model's machines", Args: between(0, 0),
		Example: "  reeve machines",
	}
	return a.listMachines(cmd, formatTabular, formatJSON, formatYAML)
}

// listMachines has cmd print the machines' part of status.
func (a *app) listMachines(cmd *cobra.Command, formats ...string) *cobra.Command {
	ref, out := modelFlag(cmd), a.outputFlags(cmd, formats...)
	out.colorFlags(cmd)
	utc := cmd.Flags().Bool("utc", false, "show times in UTC")
	cmd.RunE = func(cmd *cobra.Command, ids []string) error {
		if err := checkNames(names.IsMachine, aMachine, ids...); err != nil {
			return err
		}
		full, err := callModel(cmd.Context(), a, *ref, params.GetStatus, params.StatusArgs{Patterns: ids})
		if err != nil {
			return err
		}
		all := full.AllMachines()
		for _, id := range ids {
			if _, ok := all[id]; !ok {
				return params.NewError(fault.New(errors.NotFound, "machine %q not found; `reeve machines` lists them", id))
			}
		}
		if len(full.Machines) == 0 && out.format == formatTabular {
			a.infof("Model %q has no machines.", full.Model.Name)
		}
		report := status.Report{FullStatus: full, UTC: *utc}
		return out.write(report.MachinesDocument(), func() string { return report.MachineTable().Render(out.color()) })
	}
	return cmd
}
