package clientstore

import (
	"cmp"

	"github.com/juju/errors"
	"go.yaml.in/yaml/v3"

	"github.com/reeve-project/reeve/internal/fault"
)

// foreign holds the keys that only other clients understand.
type foreign = map[string]yaml.Node

// files is the content of the three files. The formats are Juju's, and so have
// no version of Reeve's.
type files struct {
	controllers struct {
		Entries map[string]controllerEntry `yaml:"controllers"`
		Current string                     `yaml:"current-controller,omitempty"`
		Rest    foreign                    `yaml:",inline"`
	}
	accounts byController[accountEntry]
	models   byController[modelsEntry]
}

type byController[T any] struct {
	Entries map[string]T `yaml:"controllers"`
	Rest    foreign      `yaml:",inline"`
}

type controllerEntry struct {
	UUID         string   `yaml:"uuid"`
	Endpoints    []string `yaml:"api-endpoints,flow"`
	CACert       string   `yaml:"ca-cert"`
	Cloud        string   `yaml:"cloud"`
	Region       string   `yaml:"region,omitempty"`
	CloudType    string   `yaml:"type,omitempty"`
	AgentVersion string   `yaml:"agent-version,omitempty"`
	Stage        Stage    `yaml:"reeve-stage,omitempty"`
	Credential   string   `yaml:"reeve-credential,omitempty"`
	Host         string   `yaml:"reeve-host,omitempty"`
	Rest         foreign  `yaml:",inline"`
}

type accountEntry struct {
	User     string  `yaml:"user"`
	Password string  `yaml:"password,omitempty"`
	Access   string  `yaml:"last-known-access,omitempty"`
	Rest     foreign `yaml:",inline"`
}

type modelsEntry struct {
	Models  map[string]modelEntry `yaml:"models"`
	Current string                `yaml:"current-model,omitempty"`
	Rest    foreign               `yaml:",inline"`
}

type modelEntry struct {
	UUID string  `yaml:"uuid"`
	Type string  `yaml:"type"`
	Rest foreign `yaml:",inline"`
}

func (f *files) has(c Controller) bool {
	entry, ok := f.controllers.Entries[c.Name]
	return ok && entry.UUID == c.UUID
}

func (f *files) checkUnused(name string) error {
	if _, taken := f.controllers.Entries[name]; taken {
		return fault.New(errors.AlreadyExists, "controller %q already exists; choose another name, or run `reeve destroy-controller %s`", name, name)
	}
	return nil
}

func (f *files) get(name string) Controller {
	entry, account, models := f.controllers.Entries[name], f.accounts.Entries[name], f.models.Entries[name]
	c := Controller{
		Name: name, UUID: entry.UUID, Endpoints: entry.Endpoints, CACert: entry.CACert,
		Cloud: entry.Cloud, Region: entry.Region, CloudType: entry.CloudType,
		AgentVersion: entry.AgentVersion, Stage: entry.Stage, Credential: entry.Credential, Host: entry.Host,
		User: account.User, Password: account.Password, Access: account.Access,
		Models: map[string]string{}, CurrentModel: models.Current,
	}
	for name, m := range models.Models {
		c.Models[name] = m.UUID
	}
	return c
}

func (f *files) put(c Controller) {
	set(&f.controllers.Entries, c.Name, controllerEntry{
		UUID: c.UUID, Endpoints: c.Endpoints, CACert: c.CACert,
		Cloud: c.Cloud, Region: c.Region, CloudType: c.CloudType,
		AgentVersion: c.AgentVersion, Stage: c.Stage, Credential: c.Credential, Host: c.Host,
		Rest: f.controllers.Entries[c.Name].Rest,
	})
	if c.User != "" { // A controller that was logged out of has no account.
		set(&f.accounts.Entries, c.Name, accountEntry{c.User, c.Password, c.Access, f.accounts.Entries[c.Name].Rest})
	}
	old, models := f.models.Entries[c.Name], map[string]modelEntry{}
	for name, uuid := range c.Models {
		models[name] = modelEntry{uuid, cmp.Or(old.Models[name].Type, "iaas"), old.Models[name].Rest}
	}
	set(&f.models.Entries, c.Name, modelsEntry{models, c.CurrentModel, old.Rest})
}

func (f *files) update(c Controller, edit func(*Controller)) error {
	if !f.has(c) {
		return f.notFound(c.Name)
	}
	latest := f.get(c.Name)
	edit(&latest)
	f.put(latest)
	return nil
}

func (f *files) drop(name string) {
	delete(f.controllers.Entries, name)
	delete(f.accounts.Entries, name)
	delete(f.models.Entries, name)
	if f.controllers.Current == name {
		f.controllers.Current = ""
	}
}

func set[T any](m *map[string]T, key string, value T) {
	if *m == nil {
		*m = map[string]T{}
	}
	(*m)[key] = value
}
