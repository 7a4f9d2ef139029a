package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/reeve-project/reeve/cmd/cli/display"
	"github.com/reeve-project/reeve/internal/bootstrap"
	"github.com/reeve-project/reeve/internal/charm"
	"github.com/reeve-project/reeve/internal/clientstore"
	"github.com/reeve-project/reeve/internal/cloud"
	"github.com/reeve-project/reeve/internal/constraints"
	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/rpc"
)

// bootstrapFlags are those that need reading. The rest go straight into Request.
type bootstrapFlags struct {
	bootstrap.Request
	credential, base, image       string
	config, modelDefaults         []string
	constraints, modelConstraints []string
	noSwitch                      bool
}

func (a *app) bootstrapCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "bootstrap [CLOUD[/REGION] [NAME]]",
		Short: "Start a new controller",
		Long: `Start a new controller on a cloud that ` + "`reeve clouds`" + ` lists, or with manual/USER@HOST on a host that
exists already. Reeve and MongoDB are uploaded over SSH, so the controller needs no internet.
MongoDB is first installed on this host, if it has none.

The default cloud is local, whose machines are folders and processes on this host. Hooks run there
unconfined, as the current user. On localhost they are containers in this host's LXD or Incus.

--config takes the settings of the controller's own model, and also api-port and bootstrap-timeout
(as 1800 or 30m).`,
		Example: `  reeve bootstrap local demo
  reeve bootstrap localhost dev
  reeve bootstrap my-openstack prod --config network=private --bootstrap-constraints allocate-public-ip=true
  reeve bootstrap my-maas prod --to node-7
  reeve bootstrap manual/ubuntu@10.0.0.5 prod`,
		Args: between(0, 2),
	}
	var f bootstrapFlags
	flags := cmd.Flags()
	flags.StringVar(&f.credential, "credential", "", "the `name` of the cloud's credential to use")
	flags.StringVar(&f.Placement, "to", "", "the `place` for the controller: zone=NAME or, on MAAS, a host name or system-id=ID")
	flags.StringVar(&f.base, "bootstrap-base", "", "the `base` of the controller's machine, such as ubuntu@24.04")
	flags.StringVar(&f.image, "bootstrap-image", "", "the `id` of the image for the controller's machine")
	flags.StringArrayVar(&f.constraints, "bootstrap-constraints", nil, "`constraints` for the controller's machine (default mem=2G, but none on LXD); may repeat")
	flags.StringArrayVar(&f.modelConstraints, "constraints", nil, "`constraints` for every model, the controller's too; may repeat")
	flags.StringVar(&f.AgentBinary, "agent-binary", "", "upload this `file` in place of the running Reeve")
	flags.StringVar(&f.MongodArchive, "mongod-archive", "", "upload the mongod in this tar `file` in place of this host's")
	flags.StringArrayVar(&f.config, "config", nil, "a `setting`, as KEY=VALUE or a YAML file; may repeat")
	flags.StringArrayVar(&f.modelDefaults, "model-default", nil, "a `setting` for every model, as KEY=VALUE or a YAML file; may repeat")
	flags.StringVar(&f.MongoURI, "mongo-uri", "", "use the replica set at this `URI`, or at the one in @FILE, and run no mongod")
	flags.BoolVar(&f.KeepBroken, "keep-broken", false, "keep the controller's instance if bootstrap fails")
	flags.BoolVar(&f.noSwitch, "no-switch", false, "do not make it the current controller")
	acceptFlag(flags, "force", "")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		began := time.Now()
		store, err := clientstore.Open()
		if err != nil {
			return err
		}
		req, err := a.readBootstrapRequest(store, args, f)
		if err != nil {
			return err
		}
		var c clientstore.Controller
		err = a.inSteps(func(progress bootstrap.Progress) (err error) {
			c, err = bootstrap.Run(cmd.Context(), store, progress, req)
			return err
		})
		if err != nil {
			return err
		}
		addModel := "reeve add-model NAME"
		if f.noSwitch {
			addModel = fmt.Sprintf("reeve add-model -c %s NAME", c.Name)
		} else if err := store.Select(c, ""); err != nil {
			return err
		}
		a.infof("Controller %q is ready at %s, after %s.", c.Name, c.Endpoints[0], display.Elapsed(began))
		if c.CloudType == cloud.Local {
			a.warnf("on the local cloud, hooks run unconfined as the current user; deploy only charms that you trust")
		}
		a.infof("It has no model for workloads yet; add one with `%s`.", addModel)
		return nil
	}
	return cmd
}

func (a *app) readBootstrapRequest(store *clientstore.Store, args []string, f bootstrapFlags) (req bootstrap.Request, err error) {
	req = f.Request
	where := cloud.Local
	if len(args) > 0 {
		where = args[0]
	}
	if req.Place, err = bootstrap.FindPlace(store, where, f.credential); err != nil {
		return req, err
	}
	if req.Name = defaultControllerName(req.Site); len(args) > 1 {
		req.Name = args[1]
	}
	if req.MongoURI, err = readMongoURI(f.MongoURI); err != nil {
		return req, err
	}
	if f.base != "" {
		if req.Base, err = charm.ParseBase(f.base); err != nil {
			return req, usagef("--bootstrap-base: %v", err)
		}
	}
	if f.image != "" {
		f.constraints = append(f.constraints, constraints.ImageID+"="+f.image)
	}
	if req.Constraints, err = parseConstraints(f.constraints); err != nil {
		return req, err
	}
	if req.ModelConstraints, err = parseConstraints(f.modelConstraints); err != nil {
		return req, err
	}
	if req.Config, err = a.readBootstrapConfig(req.Place, f.config, f.modelDefaults); err != nil {
		return req, err
	}
	asked := req.Constraints.Over(req.ModelConstraints)
	if req.Site.Type == cloud.Manual {
		delete(asked, constraints.Arch) // The cloud ignores it, but bootstrap does not.
	}
	if ignored := asked.Ignored(req.Site.Type); len(ignored) > 0 {
		a.warnf("a cloud of type %s ignores these constraints: %s", req.Site.Type, strings.Join(ignored, ", "))
	}
	return req, nil
}

// defaultControllerName is the cloud's, with its region's if it has regions.
func defaultControllerName(site cloud.Site) string {
	name := site.Name
	if site.Region != cloud.DefaultRegion {
		name += "-" + site.Region
	}
	name = strings.NewReplacer("_", "-", ".", "-", " ", "-").Replace(strings.ToLower(name))
	if !names.IsModel(name) {
		return site.Type
	}
	return name
}

func (a *app) readBootstrapConfig(place bootstrap.Place, configFlag, defaultsFlag []string) (bootstrap.Config, error) {
	config, err := a.readConfigFlag(configFlag, "")
	if err != nil {
		return bootstrap.Config{}, err
	}
	defaults, err := a.readConfigFlag(defaultsFlag, "")
	if err != nil {
		return bootstrap.Config{}, err
	}
	checked, err := bootstrap.ParseConfig(place, config, defaults)
	if err == nil {
		a.warnOfUnknownKeys(checked.Model)
		a.warnOfUnknownKeys(checked.ModelDefaults)
	}
	return checked, err
}

// inSteps runs a job, and shows its progress.
func (a *app) inSteps(job func(bootstrap.Progress) error) error {
	progress := a.newProgress()
	defer progress.Close()
	if err := job(progress); err != nil {
		return err
	}
	progress.Step("")
	return nil
}

func (a *app) startControllerCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "start-controller [NAME]",
		Short:   "Start a local controller and its machines after the host has restarted",
		Long:    "Start a local controller and its machines after the host has restarted.\nWhatever is running already is left as it is.",
		Example: "  reeve start-controller dev",
		Args:    between(0, 1),
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c, err := a.controller(first(args))
		if err != nil {
			return err
		}
		var started int
		err = a.inSteps(func(progress bootstrap.Progress) (err error) {
			started, err = bootstrap.Start(cmd.Context(), c.store, progress, c.Controller)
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
