package cli

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/reeve-project/reeve/cmd/cli/display"
	"github.com/reeve-project/reeve/internal/clientstore"
	"github.com/reeve-project/reeve/internal/modelconfig"
	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/rpc"
	"github.com/reeve-project/reeve/internal/sshkey"
)

func (a *app) addModelCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "add-model NAME [CLOUD[/REGION]]",
		Short:   "Add a model, and switch to it",
		Example: "  reeve add-model web\n  reeve add-model web --config automatically-retry-hooks=false",
		Args:    between(1, 2),
	}
	controllerName := controllerFlag(cmd)
	config := cmd.Flags().StringArray("config", nil, "a `setting`, as KEY=VALUE or a YAML file; may repeat")
	credential := cmd.Flags().String("credential", "", "the `name` of the credential to use; the client's is sent if the controller lacks it")
	owner := cmd.Flags().String("owner", "", "the `user` who is to own it, if not yourself")
	noSwitch := cmd.Flags().Bool("no-switch", false, "do not make it the current model")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := checkNames(names.IsModel, aModel, args[0]); err != nil {
			return err
		}
		settings, err := a.readConfigFlag(*config, "")
		if err != nil {
			return err
		}
		c, err := a.controller(*controllerName)
		if err != nil {
			return err
		}
		defer c.api.Close()
		request := params.CreateModelArgs{Name: args[0], OwnerTag: names.User.Tag(cmp.Or(*owner, c.User))}
		cloudName, region := c.place(first(args[1:]))
		if len(args) > 1 {
			request.CloudTag, request.Region = names.Cloud.Tag(cloudName), region
		}
		if err := addClientKey(c.store, settings); err != nil {
			return err
		}
		request.Config = anyValues(settings)
		// Another cloud is for the controller to refuse, before it is sent a secret.
		if *credential != "" && (cloudName == "" || cloudName == c.Cloud) {
			if err := a.offerCredential(cmd.Context(), c, *credential); err != nil {
				return err
			}
			request.Credential = c.credentialTag(*credential)
		}
		info, err := rpc.Call(cmd.Context(), c.api, params.CreateModel, request)
		if err != nil {
			return err
		}
		name := qualifiedName(info.ModelDetails)
		err = c.update(func(latest *clientstore.Controller) {
			latest.Models[name] = info.UUID
			latest.Stage = "" // Whatever became of its bootstrap, it is in service now.
		})
		if err == nil && !*noSwitch {
			err = c.store.Select(c.Controller, name)
		}
		if err != nil {
			return fmt.Errorf("model %q was added, but not recorded: %w", info.Name, err)
		}
		a.warnOfUnknownKeys(settings)
		a.infof("Added model %q on %s.", info.Name, cloudRegion(info.ModelDetails))
		return nil
	}
	return cmd
}

// place takes apart CLOUD[/REGION]. The controller's region may stand alone.
func (c *controller) place(arg string) (cloudName, region string) {
	if arg != "" && arg != c.Cloud && strings.EqualFold(arg, c.Region) {
		return c.Cloud, c.Region
	}
	if cloudName, region, _ = strings.Cut(arg, "/"); strings.EqualFold(region, c.Region) {
		region = c.Region
	}
	return cloudName, region
}

// addClientKey keeps `reeve ssh` working when authorized-keys is given.
func addClientKey(store *clientstore.Store, settings map[string]string) error {
	given, ok := settings[modelconfig.AuthorizedKeysKey]
	if !ok {
		return nil
	}
	own, err := store.SSHKey()
	if err != nil {
		return err
	}
	keys, _ := sshkey.ParseAll(given) // The controller reports a bad one.
	if !slices.ContainsFunc(keys, func(k sshkey.Key) bool { return k.Is(own.Public) }) {
		settings[modelconfig.AuthorizedKeysKey] = strings.TrimSpace(strings.TrimSpace(given) + "\n" + own.Public)
	}
	return nil
}

// offerCredential sends the client's credential, if the controller lacks it.
func (a *app) offerCredential(ctx context.Context, c *controller, name string) error {
	held, err := c.credentials(ctx, false)
	if _, ok := held.Get(name); ok || err != nil {
		return err
	}
	credential, err := c.store.Credential(c.Cloud, name)
	if err != nil {
		return err
	}
	if _, err = c.putCredential(ctx, credential, false); err == nil {
		a.infof("Added credential %q of cloud %q to controller %q.", name, c.Cloud, c.Name)
	}
	return err
}

func cloudOf(m params.ModelDetails) string {
	return strings.TrimPrefix(m.CloudTag, names.Cloud.Tag(""))
}

func cloudRegion(m params.ModelDetails) string { return path.Join(cloudOf(m), m.CloudRegion) }

func (a *app) modelsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "models",
		Aliases: []string{"list-models"},
		Short:   "List a controller's models",
		Example: "  reeve models\n  reeve models -c prod --format json",
		Args:    between(0, 0),
	}
	controllerName, out := controllerFlag(cmd), a.outputFlags(cmd, formatTabular, formatJSON, formatYAML)
	showUUID := cmd.Flags().Bool("uuid", false, "show each model's UUID in the table")
	user := cmd.Flags().String("user", "", "list those that another `user` can see")
	acceptFlag(cmd.Flags(), "all", "")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		c, err := a.controller(*controllerName)
		if err != nil {
			return err
		}
		defer c.api.Close()
		var models []params.ModelSummary
		if *user == "" {
			models, err = c.listModels(cmd.Context())
		} else {
			models, err = c.modelsOf(cmd.Context(), *user)
		}
		if err != nil {
			return err
		}
		slices.SortFunc(models, func(a, b params.ModelSummary) int {
			return cmp.Compare(qualifiedName(a.ModelDetails), qualifiedName(b.ModelDetails))
		})
		return out.write(modelsDocument(c, models), func() string {
			return fmt.Sprintf("Controller: %s\n\n%s", display.Line(c.Name), modelsTable(c, models, *showUUID).Render(out.color()))
		})
	}
	return cmd
}

// countOf returns a model's number of "machines" or "units".
func countOf(m params.ModelSummary, entity string) int {
	for _, c := range m.Counts {
		if c.Entity == entity {
			return c.Count
		}
	}
	return 0
}

func modelsTable(c *controller, models []params.ModelSummary, showUUID bool) *display.Table {
	t := display.NewTable("Model", "UUID", "Cloud/Region", "Status", "Machines", "Units", "Access", "Message")
	for _, m := range models {
		if !showUUID {
			m.UUID = ""
		}
		name := qualifiedName(m.ModelDetails)
		t.Row(starred(c.shorten(name), name == c.CurrentModel), m.UUID, cloudRegion(m.ModelDetails), m.Status.Status,
			countOf(m, "machines"), countOf(m, "units"), m.UserAccess, m.Status.Info)
	}
	return t
}

// modelEntry is what models and show-model both say of one.
type modelEntry struct {
	Name           string      `json:"name" yaml:"name"`
	ShortName      string      `json:"short-name" yaml:"short-name"`
	UUID           string      `json:"model-uuid" yaml:"model-uuid"`
	Type           string      `json:"model-type" yaml:"model-type"`
	ControllerUUID string      `json:"controller-uuid" yaml:"controller-uuid"`
	ControllerName string      `json:"controller-name" yaml:"controller-name"`
	IsController   bool        `json:"is-controller" yaml:"is-controller"`
	Owner          string      `json:"owner" yaml:"owner"`
	Cloud          string      `json:"cloud" yaml:"cloud"`
	Region         string      `json:"region,omitempty" yaml:"region,omitempty"`
	ProviderType   string      `json:"type,omitempty" yaml:"type,omitempty"`
	Life           string      `json:"life" yaml:"life"`
	Status         modelStatus `json:"status" yaml:"status"`
	AgentVersion   string      `json:"agent-version" yaml:"agent-version"`
}

type modelStatus struct {
	Current string    `json:"current" yaml:"current"`
	Message string    `json:"message,omitempty" yaml:"message,omitempty"`
	Since   time.Time `json:"since,omitzero" yaml:"since,omitempty"`
}

func newModelEntry(controller string, m params.ModelDetails) modelEntry {
	return modelEntry{
		Name: qualifiedName(m), ShortName: m.Name, UUID: m.UUID, Type: m.Type,
		ControllerUUID: m.ControllerUUID, ControllerName: controller, IsController: m.IsController,
		Owner: ownerOf(m), Cloud: cloudOf(m), Region: m.CloudRegion, ProviderType: m.ProviderType,
		Life: m.Life, Status: modelStatus{m.Status.Status, m.Status.Info, m.Status.Since.UTC().Truncate(time.Second)}, AgentVersion: m.AgentVersion,
	}
}

func modelsDocument(c *controller, models []params.ModelSummary) any {
	type entry struct {
		modelEntry `yaml:",inline"`
		Access     string `json:"access" yaml:"access"`
	}
	doc := struct {
		Models  []entry `json:"models" yaml:"models"`
		Current string  `json:"current-model,omitempty" yaml:"current-model,omitempty"`
	}{[]entry{}, c.shorten(c.CurrentModel)}
	for _, m := range models {
		doc.Models = append(doc.Models, entry{newModelEntry(c.Name, m.ModelDetails), m.UserAccess})
	}
	return doc
}
