package state

import (
	"context"
	"maps"
	"strings"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/cloud"
	"github.com/reeve-project/reeve/internal/constraints"
	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/modelconfig"
	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/secret"
	"github.com/reeve-project/reeve/worker"
)

// The names that a new controller gives out.
const (
	AdminUser       = "admin"
	controllerModel = "controller"
)

// controllerScope begins the ids of its records, as a UUID does those of a model's.
const controllerScope = "controller"

// Controller is a snapshot of the controller's scope.
type Controller struct{ s *snapshot }

// ControllerTx is a change to the controller's scope. It reads its own writes.
type ControllerTx struct {
	Controller
	t *txn
}

func (tx ControllerTx) inner() *txn { return tx.t }

func editController(t *txn) ControllerTx { return ControllerTx{Controller{t.snapshot}, t} }

// Try keeps f's edits only if f succeeds, so one item of a bulk call can fail.
func (tx ControllerTx) Try(f func(ControllerTx) error) error {
	return tx.t.try(func(t *txn) error { return f(editController(t)) })
}

// ControllerInfo is the controller's own record.
type ControllerInfo struct {
	UUID string `json:"uuid"`
	// Dying is set once the controller takes no new models.
	Dying bool `json:"dying,omitempty"`
	// Every model begins with these two.
	ModelDefaults    modelconfig.Config `json:"model-defaults,omitempty"`
	ModelConstraints constraints.Value  `json:"model-constraints,omitempty"`
	// Cloud is where all its models are. Credential is its own, and each model's
	// unless another is named.
	Cloud      cloud.Site   `json:"cloud,omitzero"`
	Credential CredentialID `json:"credential,omitzero"`
}

func (ControllerInfo) key() string { return string(TheController) }

// ModelEntry is a model in the controller's list. A model's life begins and
// ends here: its own scope is made after the entry, and purged before it goes.
type ModelEntry struct {
	UUID  string `json:"uuid"`
	Name  string `json:"name"`
	Owner string `json:"owner"`
	// Controller is its controller's UUID.
	Controller string `json:"controller"`
	Lifecycle
	Since      time.Time    `json:"since"`
	Credential CredentialID `json:"credential,omitzero"`
	// These two are what the model's scope starts with.
	Config      modelconfig.Config `json:"config,omitempty"`
	Constraints constraints.Value  `json:"constraints,omitempty"`
	// Host is set for the controller's own model: it is that model's machine 0.
	Host *Host `json:"host,omitempty"`
}

func (m ModelEntry) key() string       { return "model-entry/" + m.UUID }
func (m ModelEntry) indexes() []string { return []string{"model-by-name/" + m.Label()} }

// Label names the model for people: "admin/shop".
func (m ModelEntry) Label() string { return m.Owner + "/" + m.Name }

// Gone reports whether only the purge of the model's scope remains. The
// controller's own model stays, even when dead, for as long as the controller.
func (m ModelEntry) Gone() bool { return m.Life == Dead && m.Host == nil }

// Host is the instance that runs the controller.
type Host struct {
	Instance
	Token       string            `json:"token"`
	Base        string            `json:"base"`
	Constraints constraints.Value `json:"constraints,omitempty"`
	HostKeys    []string          `json:"host-keys,omitempty"`
}

// Seed is what a new controller's scope starts with.
type Seed struct {
	UUID string
	// Spent means that the scope has been made before. If it is missing, the
	// database has been lost, and a new one would disown every instance.
	Spent bool

	AdminPasswordHash string
	ModelDefaults     modelconfig.Config
	ModelConstraints  constraints.Value
	Cloud             cloud.Site
	// Credential, if there is one, is the admin's, and is sealed in Box.
	Credential cloud.Credential
	Box        secret.Box
	// The rest describe the controller's own model.
	ModelUUID   string
	ModelConfig modelconfig.Config
	Host        Host
}

// OpenController loads the controller's scope, and returns it with its writer.
func OpenController(ctx context.Context, lease *Lease, seed Seed) (worker.Worker, *ControllerScope, error) {
	// Every model's scope is opened after this one.
	if err := lease.migrate(ctx); err != nil {
		return nil, nil, err
	}
	read := func(s *snapshot) Controller { return Controller{s} }
	return openScope(ctx, lease, controllerScope, read, editController, func(tx ControllerTx) error {
		if stored := tx.Info().UUID; stored == seed.UUID {
			return nil
		} else if stored != "" {
			return errors.Errorf("the database belongs to another controller, %s", stored)
		} else if seed.Spent {
			return errors.New("the controller's records are missing from its database; put the database's files back, or run `reeve kill-controller`")
		}
		tx.t.put(User{Name: AdminUser, DisplayName: AdminUser, CreatedBy: AdminUser, Created: tx.t.now, Key: Key{PasswordHash: seed.AdminPasswordHash}, Superuser: true})
		info := ControllerInfo{UUID: seed.UUID, ModelDefaults: seed.ModelDefaults, ModelConstraints: seed.ModelConstraints, Cloud: seed.Cloud}
		if seed.Credential.AuthType != "" {
			info.Credential = CredentialID{AdminUser, seed.Credential.Name}
			if err := tx.SetCredential(seed.Box, AdminUser, seed.Credential); err != nil {
				return err
			}
		}
		tx.t.put(info)
		entry, err := tx.AddModel(seed.ModelUUID, controllerModel, AdminUser, seed.ModelConfig)
		entry.Host = &seed.Host
		tx.t.put(entry)
		return err
	})
}

// Info returns the controller's own record.
func (c Controller) Info() ControllerInfo {
	info, _ := get[ControllerInfo](c.s, ControllerInfo{}.key())
	return info
}

// Model looks a model up.
func (c Controller) Model(uuid string) (ModelEntry, error) {
	entry, ok := get[ModelEntry](c.s, ModelEntry{UUID: uuid}.key())
	if !ok {
		return entry, fault.New(fault.ModelNotFound, "model %.100q not found; `reeve models` lists them", uuid)
	}
	return entry, nil
}

// Models lists the models, by owner and name.
func (c Controller) Models() []ModelEntry { return list[ModelEntry](c.s, "model-by-name/") }

// AddModel lists a new model.
func (tx ControllerTx) AddModel(uuid, name, owner string, settings map[string]string) (ModelEntry, error) {
	entry := ModelEntry{
		UUID: uuid, Name: name, Owner: owner, Controller: tx.Info().UUID, Lifecycle: Lifecycle{Life: Alive}, Since: tx.t.now,
		Credential: tx.Info().Credential, Constraints: tx.Info().ModelConstraints,
	}
	if tx.Info().Dying {
		return entry, fault.New(errors.NotValid, "cannot add a model: the controller is being destroyed")
	}
	if !names.IsModel(name) {
		return entry, fault.New(errors.NotValid,
			"%.100q is not a valid model name; use up to %d lower-case letters, digits and hyphens, with no hyphen first", name, names.MaxLength)
	}
	if _, ok := tx.User(owner); !ok {
		return entry, ErrNoUser(owner)
	}
	if other, ok := get[ModelEntry](tx.s, entry.indexes()[0]); ok {
		if err := other.mustLive("model", name); err != nil {
			return entry, err
		}
		return entry, fault.New(errors.AlreadyExists, "model %q already exists; choose another name", name)
	}
	all := map[string]string{}
	maps.Copy(all, tx.Info().ModelDefaults)
	maps.Copy(all, settings)
	var err error
	if entry.Config, err = entry.Config.With(all); err != nil {
		return entry, err
	}
	tx.t.put(entry)
	tx.t.put(Grant{User: owner, Model: uuid, Access: Admin})
	return entry, nil
}

// DestroyModel starts or escalates a model's removal; its undertaker does the rest.
func (tx ControllerTx) DestroyModel(uuid string, force Force) error {
	entry, err := tx.Model(uuid)
	if err != nil {
		return err
	}
	if entry.Host != nil {
		return fault.New(errors.NotValid, "cannot destroy the controller's own model; use `reeve destroy-controller`")
	}
	tx.destroyModel(entry, force)
	return nil
}

func (tx ControllerTx) destroyModel(entry ModelEntry, force Force) {
	if entry.destroy(force.deadline(tx.t.now)) {
		entry.Since = tx.t.now
		tx.t.put(entry)
	}
}

// Destroy closes the controller to new models, and starts removing all that
// it has. Its own model only loses what was deployed there.
func (tx ControllerTx) Destroy(withModels bool, force Force) error {
	var inTheWay []string
	for _, entry := range tx.Models() {
		if entry.Host == nil && entry.Life == Alive {
			inTheWay = append(inTheWay, entry.Name)
		}
		tx.destroyModel(entry, force)
	}
	if len(inTheWay) > 0 && !withModels {
		return fault.New(fault.HasModels, "the controller still has models (%.200s); destroy them first, or use --destroy-all-models",
			strings.Join(inTheWay, ", "))
	}
	info := tx.Info()
	info.Dying = true
	tx.t.put(info)
	return nil
}

// RemoveModel drops the entry of a dead model whose scope has been purged.
func (tx ControllerTx) RemoveModel(uuid string) {
	if entry, err := tx.Model(uuid); err == nil && entry.Gone() {
		tx.t.remove(entry.key())
		tx.RemoveBlocks(uuid)
		tx.pruneGrants()
	}
}
