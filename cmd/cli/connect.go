package cli

import (
	"cmp"
	"context"
	"maps"
	"os"
	"strings"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/reeve-project/reeve/internal/api"
	"github.com/reeve-project/reeve/internal/clientstore"
	"github.com/reeve-project/reeve/internal/cloud"
	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/rpc"
	"github.com/reeve-project/reeve/internal/spelling"
)

// The variables that take the place of the current model and controller.
const (
	modelEnv      = "JUJU_MODEL"
	controllerEnv = "JUJU_CONTROLLER"
)

// controller is a controller that the client knows, and a connection to it
// that is made when it is first used.
type controller struct {
	clientstore.Controller
	store *clientstore.Store
	api   *api.Client
}

// model is a connection to a model.
type model struct {
	// name is qualified, as in "admin/web".
	name       string
	uuid       string
	controller string
	api        *api.Client
}

func modelFlag(cmd *cobra.Command) *string {
	return cmd.Flags().StringP("model", "m", "", "the `model` to act on, as [CONTROLLER:][USER/]NAME")
}

func controllerFlag(cmd *cobra.Command) *string {
	return cmd.Flags().StringP("controller", "c", "", "the `controller` to act on")
}

// splitModel takes apart "[controller:]model". Either part may be empty.
func splitModel(ref string) (controller, model string) {
	if controller, model, ok := strings.Cut(ref, ":"); ok {
		return controller, model
	}
	return "", ref
}

// splitModelOn is splitModel for a command that takes --controller as well.
func splitModelOn(controllerName, ref string) (controller, model string, err error) {
	controller, model = splitModel(ref)
	if controller != "" && controllerName != "" && controller != controllerName {
		return "", "", usagef("--model and --controller name different controllers")
	}
	return cmp.Or(controller, controllerName), model, nil
}

// joinModel undoes splitModel.
func joinModel(controller, model string) string {
	if controller == "" {
		return model
	}
	return controller + ":" + model
}

// controller returns the one of that name or, given none, the one in use.
func (a *app) controller(name string) (*controller, error) {
	if name == "" {
		ofModel, _ := splitModel(os.Getenv(modelEnv))
		name = cmp.Or(os.Getenv(controllerEnv), ofModel)
		if ofModel != "" && ofModel != name {
			return nil, errors.Errorf("%s and %s name different controllers; unset one of them", modelEnv, controllerEnv)
		}
	}
	store, err := clientstore.Open()
	if err != nil {
		return nil, err
	}
	record, err := store.Controller(name)
	if err != nil {
		return nil, err
	}
	a.accounts = store.AccountsPath()
	if record.CloudType == cloud.Local {
		a.dialled = record.Name
	}
	c := &controller{Controller: record, store: store}
	c.api = c.newClient("")
	return c, nil
}

// qualify adds the user to a model's name if it has none.
func (c *controller) qualify(model string) string {
	if strings.Contains(model, "/") {
		return model
	}
	return c.User + "/" + model
}

// shorten undoes qualify.
func (c *controller) shorten(model string) string { return strings.TrimPrefix(model, c.User+"/") }

func ownerOf(m params.ModelDetails) string { return strings.TrimPrefix(m.OwnerTag, names.User.Tag("")) }

func qualifiedName(m params.ModelDetails) string { return ownerOf(m) + "/" + m.Name }

// modelsOf asks for the models that a user can see.
func (c *controller) modelsOf(ctx context.Context, user string) (summaries []params.ModelSummary, _ error) {
	reply, err := rpc.Call(ctx, c.api, params.ListModelSummaries, params.ModelSummariesArgs{UserTag: names.User.Tag(user)})
	for _, item := range reply.Results {
		if item.Error != nil {
			return nil, item.Error
		} else if item.Result != nil {
			summaries = append(summaries, *item.Result)
		}
	}
	return summaries, err
}

// listModels asks for the controller's models, and brings the client's files
// up to date with them.
func (c *controller) listModels(ctx context.Context) ([]params.ModelSummary, error) {
	summaries, err := c.modelsOf(ctx, c.User)
	if err != nil {
		return nil, err
	}
	listed := map[string]string{}
	for _, m := range summaries {
		listed[qualifiedName(m.ModelDetails)] = m.UUID
	}
	if maps.Equal(listed, c.Models) {
		return summaries, nil
	}
	known := c.Models
	return summaries, c.update(func(latest *clientstore.Controller) { mergeModels(latest, known, listed) })
}

// mergeModels records a list of models. Of those missing from it, it forgets
// only the ones known before it was asked for: the rest are newer than the list.
func mergeModels(c *clientstore.Controller, known, listed map[string]string) {
	for name, uuid := range known {
		if listed[name] == "" {
			forgetModel(c, name, uuid)
		}
	}
	maps.Copy(c.Models, listed)
}

func forgetModel(c *clientstore.Controller, name, uuid string) {
	if c.Models[name] != uuid {
		return
	}
	delete(c.Models, name)
	if c.CurrentModel == name {
		c.CurrentModel = ""
	}
}

// update changes the client's files, and c with them.
func (c *controller) update(edit func(*clientstore.Controller)) error {
	return c.store.Update(c.Controller, func(latest *clientstore.Controller) {
		edit(latest)
		c.Controller = *latest
	})
}

// findModel asks the controller for the model with a name or a UUID.
func (c *controller) findModel(ctx context.Context, name string) (params.ModelSummary, error) {
	summaries, err := c.listModels(ctx)
	if err != nil {
		return params.ModelSummary{}, err
	}
	for _, m := range summaries {
		if qualifiedName(m.ModelDetails) == c.qualify(name) || m.UUID == name {
			return m, nil
		}
	}
	var known []string
	for _, m := range summaries {
		if known = append(known, c.shorten(qualifiedName(m.ModelDetails))); m.Name == name {
			return params.ModelSummary{}, fault.New(fault.ModelNotFound, "you have no model %q; for another user's, name its owner too, as in %s", name, qualifiedName(m.ModelDetails))
		}
	}
	return params.ModelSummary{}, fault.New(fault.ModelNotFound, "model %.100q not found on controller %q; %s", c.shorten(name), c.Name,
		spelling.Hint(c.shorten(name), known, "`reeve models` lists them"))
}

// chooseModel returns the controller and the name of the model that ref names,
// or of the one in use.
func (a *app) chooseModel(ref string) (*controller, string, error) {
	controllerName, name := splitModel(cmp.Or(ref, os.Getenv(modelEnv)))
	c, err := a.controller(controllerName)
	if err != nil {
		return nil, "", err
	}
	if name = cmp.Or(name, c.CurrentModel); name == "" {
		return nil, "", errors.Errorf("no model is selected on controller %q; add one with `reeve add-model NAME`, or choose one with `reeve switch MODEL`", c.Name)
	}
	return c, name, nil
}

// connect logs in to the model that ref names, or to the one in use.
func (a *app) connect(ctx context.Context, ref string) (*model, error) {
	c, name, err := a.chooseModel(ref)
	if err != nil {
		return nil, err
	}
	defer c.api.Close()
	if uuid, ok := c.Models[c.qualify(name)]; ok {
		// Another client may have destroyed the model, and used its name again.
		if m, err := c.dial(ctx, c.qualify(name), uuid); !errors.Is(err, fault.ModelNotFound) {
			return m, err
		}
	}
	found, err := c.findModel(ctx, name)
	if err != nil {
		return nil, err
	}
	return c.dial(ctx, qualifiedName(found.ModelDetails), found.UUID)
}

func (c *controller) dial(ctx context.Context, name, uuid string) (*model, error) {
	client := c.newClient(uuid)
	if _, err := rpc.Call(ctx, client, params.Ping, params.None{}); err != nil {
		client.Close()
		return nil, err
	}
	return &model{name: name, uuid: uuid, controller: c.Name, api: client}, nil
}

// inModel runs use on a connection to the model that ref names.
func (a *app) inModel(ctx context.Context, ref string, use func(context.Context, *model) error) error {
	m, err := a.connect(ctx, ref)
	if err != nil {
		return err
	}
	defer m.api.Close()
	return use(ctx, m)
}

// callModel makes one call on the model that ref names.
func callModel[P, R any](ctx context.Context, a *app, ref string, method params.Method[P, R], args P) (result R, err error) {
	err = a.inModel(ctx, ref, func(ctx context.Context, m *model) (err error) {
		result, err = rpc.Call(ctx, m.api, method, args)
		return err
	})
	return result, err
}

// runOnController gives cmd --controller, and has it run on the one that is meant.
func (a *app) runOnController(cmd *cobra.Command, run func(ctx context.Context, c *controller, args []string) error) *cobra.Command {
	name := controllerFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c, err := a.controller(*name)
		if err != nil {
			return err
		}
		defer func() { c.api.Close() }()
		return run(cmd.Context(), c, args)
	}
	return cmd
}
