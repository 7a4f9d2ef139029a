package cli

import (
	"cmp"
	"context"
	"os"
	"strings"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/rpc"
)

func (a *app) enableHACommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "enable-ha",
		Short: "Add controllers, so that one can be lost",
		Long: `Add machines to the controller's own model until it has so many controllers, each with a copy of the
database. One is active, and the others stand by. To replace one that has failed, remove its machine
with ` + "`reeve remove-machine NUMBER -m controller --force`" + ` and run this again.`,
		Example: "  reeve enable-ha\n  reeve enable-ha -n 5 --to zone=az2,zone=az3\n  reeve wait -m controller",
		Args:    between(0, 0),
	}
	name, constraintTexts, out := controllerFlag(cmd), constraintsFlag(cmd), a.outputFlags(cmd, "simple", formatJSON, formatYAML)
	number := cmd.Flags().IntP("number", "n", 3, "the `number` of controllers in all: 3, 5 or 7")
	to := cmd.Flags().StringSlice("to", nil, "the `places` for the new ones: zone=ZONE or, on MAAS, node names or system-id=ID")
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		args := params.EnableHAArgs{Number: *number}
		if args.Constraints, err = parseConstraints(*constraintTexts); err != nil {
			return err
		}
		for _, text := range *to {
			placement, err := parsePlacement(text)
			if err != nil {
				return err
			}
			args.Placement = append(args.Placement, placement)
		}
		c, err := a.controller(*name)
		if err != nil {
			return err
		}
		defer c.api.Close()
		result, err := rpc.Call(cmd.Context(), c.api, params.EnableHA, args)
		if err != nil {
			return err
		}
		text := "maintaining machines: " + strings.Join(result.Maintained, ", ") + "\n"
		if len(result.Added) > 0 {
			text += "adding machines: " + strings.Join(result.Added, ", ") + "\n"
			defer a.infof("`reeve wait -m %s:controller` returns once they have their votes.", c.Name)
		} else {
			a.warnOfAilingMembers(cmd.Context(), c)
		}
		return out.write(result, func() string { return text })
	}
	return cmd
}

func (a *app) warnOfAilingMembers(ctx context.Context, c *controller) {
	members, _ := rpc.Call(ctx, c.api, params.ListMembers, params.None{}) // It is only advice.
	for _, m := range members.Members {
		if m.Ailment != "" {
			a.warnf("machine %s: %s; if it is lost, run `reeve remove-machine %[1]s -m %[3]s:controller --force` and then this again", m.Machine, m.Ailment, c.Name)
		}
	}
}

func (a *app) showControllerCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "show-controller [NAME...]",
		Short:   "Show a controller's addresses, members and models",
		Long:    "Show a controller's addresses and models and, to an administrator, its members: their health, their\ncopies of the database, and which is active.",
		Example: "  reeve show-controller\n  reeve show-controller prod --format json",
	}
	out := a.outputFlags(cmd, formatYAML, formatJSON)
	showPassword := cmd.Flags().Bool("show-password", false, "show the password of the user who is logged in")
	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		if len(names) == 0 {
			names = []string{""}
		}
		all := map[string]controllerDocument{}
		for _, name := range names {
			c, err := a.controller(name)
			if err != nil {
				return err
			}
			doc := a.describeController(cmd.Context(), c)
			if c.api.Close(); *showPassword {
				doc.Account.Password = c.Password
			}
			all[c.Name] = doc
		}
		return cmp.Or(cmd.Context().Err(), out.write(all, nil))
	}
	return cmd
}

type controllerDocument struct {
	Details struct {
		UUID           string   `json:"uuid" yaml:"uuid"`
		ControllerUUID string   `json:"controller-uuid" yaml:"controller-uuid"`
		Endpoints      []string `json:"api-endpoints" yaml:"api-endpoints,flow"`
		Cloud          string   `json:"cloud" yaml:"cloud"`
		Region         string   `json:"region,omitempty" yaml:"region,omitempty"`
		AgentVersion   string   `json:"agent-version,omitempty" yaml:"agent-version,omitempty"`
		CACert         string   `json:"ca-cert" yaml:"ca-cert"`
	} `json:"details" yaml:"details"`
	Machines     map[string]memberDocument    `json:"controller-machines,omitempty" yaml:"controller-machines,omitempty"`
	Models       map[string]map[string]string `json:"models,omitempty" yaml:"models,omitempty"`
	CurrentModel string                       `json:"current-model,omitempty" yaml:"current-model,omitempty"`
	Account      struct {
		User     string `json:"user" yaml:"user"`
		Access   string `json:"access,omitempty" yaml:"access,omitempty"`
		Password string `json:"password,omitempty" yaml:"password,omitempty"`
	} `json:"account" yaml:"account"`
	Errors []string `json:"errors,omitempty" yaml:"errors,omitempty"`
}

type memberDocument struct {
	InstanceID string `json:"instance-id,omitempty" yaml:"instance-id,omitempty"`
	Address    string `json:"address,omitempty" yaml:"address,omitempty"`
	HAStatus   string `json:"ha-status" yaml:"ha-status"`
	Active     bool   `json:"active" yaml:"active"`
	Database   string `json:"database,omitempty" yaml:"database,omitempty"`
	Health     string `json:"health" yaml:"health"`
}

// describeController gives what the client knows, whatever the controller will not say.
func (a *app) describeController(ctx context.Context, c *controller) (doc controllerDocument) {
	members, err := rpc.Call(ctx, c.api, params.ListMembers, params.None{})
	if members.Trouble != "" {
		doc.Errors = append(doc.Errors, members.Trouble)
	} else if err == nil || errors.Is(err, errors.Unauthorized) {
		_, err = c.listModels(ctx)
	}
	if err != nil {
		doc.Errors = append(doc.Errors, a.explain(err))
	}
	doc.Machines, doc.Models = map[string]memberDocument{}, map[string]map[string]string{}
	for _, m := range members.Members {
		member := memberDocument{m.InstanceID, m.Address, "ha-pending", m.Active, m.Database, cmp.Or(m.Ailment, "healthy")}
		if m.Votes {
			member.HAStatus = "ha-enabled"
		}
		doc.Machines[m.Machine] = member
	}
	for name, uuid := range c.Models {
		doc.Models[c.shorten(name)] = map[string]string{"uuid": uuid, "model-uuid": uuid}
	}
	d := &doc.Details
	d.UUID, d.ControllerUUID, d.Endpoints, d.CACert = c.UUID, c.UUID, c.Endpoints, c.CACert
	d.Cloud, d.Region, d.AgentVersion = c.Cloud, c.Region, c.AgentVersion
	doc.CurrentModel, doc.Account.User, doc.Account.Access = c.CurrentModel, c.User, c.Access
	return doc
}

// readMongoURI takes @FILE too, since other users can see a command's arguments.
func readMongoURI(flag string) (string, error) {
	if path, inFile := strings.CutPrefix(flag, "@"); inFile {
		text, err := os.ReadFile(path)
		if err != nil {
			return "", errors.Errorf("cannot read the MongoDB URI from %s: %v; give a file that holds it", path, fault.Root(err))
		}
		flag = strings.TrimSpace(strings.TrimPrefix(string(text), "\ufeff"))
	} else if flag == "" {
		return "", nil
	}
	if !strings.HasPrefix(flag, "mongodb://") && !strings.HasPrefix(flag, "mongodb+srv://") {
		return "", usagef("--mongo-uri takes mongodb://USER:PASSWORD@HOST[,HOST...]/DATABASE, or @FILE")
	}
	return flag, nil
}
