// Package daemonconf defines the files from which the controller and the
// machine agent start.
package daemonconf

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/cloud"
	"github.com/reeve-project/reeve/internal/constraints"
	"github.com/reeve-project/reeve/internal/network"
	"github.com/reeve-project/reeve/internal/pki"
)

// format is the version of each file.
const format = 1

const (
	controllerFile = "controller.json"
	credentialFile = "first-credential.json"
)

// MongodDir, in the folder of a controller that has a machine of its own, is mongod's prefix.
const MongodDir = "mongodb"

// Founder is the machine of the controller that bootstrap makes.
const Founder = "0"

// Controller is controller.json. Bootstrap writes the first controller's, and each
// later one is given its own as it joins.
type Controller struct {
	UUID string `json:"uuid"`
	// Incarnation is 0 until a restore, and higher after each.
	Incarnation int64 `json:"incarnation,omitempty"`
	// Machine is its number in its own model.
	Machine string `json:"machine"`
	// Address is the one for agents, and the only one on which mongod listens. So
	// does the API server on the local cloud; elsewhere it listens on all.
	Address string `json:"address"`
	// PublicAddress is the one for everybody else, if that differs.
	PublicAddress string `json:"public-address,omitempty"`
	APIPort       int    `json:"api-port"`
	CA            pki.CA `json:"ca"`
	Mongod        Mongod `json:"mongod"`
	// SealKey, from secret.New, encrypts the secrets in the database.
	SealKey string `json:"seal-key,omitempty"`
	// Cloud is as it was at bootstrap. The database has any later changes.
	Cloud cloud.Site `json:"cloud"`
	// Seed is stored in the database at the first start.
	Seed Seed `json:"seed"`
}

// Mongod says how to run and reach the controller's own mongod.
type Mongod struct {
	// URI, if there is one, leads to a replica set that others run, and the rest is unused.
	URI    string `json:"uri,omitempty"`
	Binary string `json:"binary"`
	Port   int    `json:"port"`
	// Key is the replica set's shared secret.
	Key string `json:"key"`
	// Password is that of the controller's database user.
	Password string `json:"password"`
}

// Seed is what a new controller knows.
type Seed struct {
	AdminPasswordHash string `json:"admin-password-hash"`
	// ModelUUID and ModelConfig are those of the model named "controller".
	ModelUUID   string            `json:"model-uuid"`
	ModelConfig map[string]string `json:"model-config,omitempty"`
	// ModelDefaults are the settings with which every model begins.
	ModelDefaults map[string]string `json:"model-defaults,omitempty"`
	// The controller's own instance.
	InstanceID    string `json:"instance-id"`
	InstanceToken string `json:"instance-token"`
	Hardware      string `json:"hardware"`
	Base          string `json:"base"`
	// InstanceName, Zone and Links are as in provider.Instance.
	InstanceName string         `json:"instance-name,omitempty"`
	Zone         string         `json:"zone,omitempty"`
	Links        []network.Link `json:"links,omitempty"`
	HostKeys     []string       `json:"host-keys,omitempty"`
	// Constraints are those that it was started with, and ModelConstraints those
	// with which every model begins.
	Constraints      constraints.Value `json:"constraints,omitempty"`
	ModelConstraints constraints.Value `json:"model-constraints,omitempty"`
	// Restores means that the database is filled from BackupFile. Its models then also
	// admit ClientKey, a public SSH key.
	Restores  bool   `json:"restores,omitempty"`
	ClientKey string `json:"client-key,omitempty"`
	// Credential has a file of its own, which goes once the database has it.
	Credential cloud.Credential `json:"-"`
}

// Agent is agent.json, which the provisioner hands to a new instance.
type Agent struct {
	Addresses []string `json:"addresses"`
	CACert    string   `json:"ca-cert"`
	ModelUUID string   `json:"model-uuid"`
	Machine   string   `json:"machine"`
	// Nonce lets the agent enrol a key of its own, once.
	Nonce string `json:"nonce"`
	// Incarnation is that of the controller which started it.
	Incarnation int64 `json:"incarnation,omitempty"`
}

// file is what each has on disk.
type file[T any] struct {
	Format int `json:"format"`
	Config T   `json:"config"`
}

// Files returns the controller's files by name. They hold secrets.
func (c Controller) Files() (map[string][]byte, error) {
	var err error
	files := map[string][]byte{}
	files[controllerFile], err = json.MarshalIndent(file[Controller]{format, c}, "", "  ")
	if err == nil && c.Seed.Credential.AuthType != "" {
		files[credentialFile], err = json.Marshal(file[cloud.Credential]{format, c.Seed.Credential})
	}
	return files, err
}

// Write stores the controller's files in dir, which it creates.
func (c Controller) Write(dir string) error {
	files, err := c.Files()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	for name, data := range files {
		if err := save(dir, name, data); err != nil {
			return err
		}
	}
	return nil
}

// Marshal returns the agent's file.
func (a Agent) Marshal() ([]byte, error) {
	return json.MarshalIndent(file[Agent]{format, a}, "", "  ")
}

// ReadController reads the controller's file in dir.
func ReadController(dir string) (Controller, error) {
	c, err := read[Controller](filepath.Join(dir, controllerFile))
	if err != nil {
		return c, err
	}
	c.Machine = cmp.Or(c.Machine, Founder)
	if c.Seed.Credential, err = read[cloud.Credential](filepath.Join(dir, credentialFile)); errors.Is(err, os.ErrNotExist) {
		err = nil
	}
	return c, err
}

// ForgetCredential removes the seed's credential from dir.
func ForgetCredential(dir string) error { return os.RemoveAll(filepath.Join(dir, credentialFile)) }

// ReadAgent reads the agent's file in dir.
func ReadAgent(dir string) (Agent, error) {
	return read[Agent](filepath.Join(dir, "agent.json"))
}

// Lock claims dir for this process, so that no daemon runs twice.
func Lock(dir string) (unlock func(), err error) {
	lock := flock.New(filepath.Join(dir, "daemon.lock"))
	if locked, err := lock.TryLock(); err != nil {
		return nil, errors.Annotatef(err, "cannot lock %s", dir)
	} else if !locked {
		return nil, errors.Errorf("a daemon is already running in %s", dir)
	}
	return func() { lock.Close() }, nil
}

func read[T any](path string) (T, error) {
	var f file[T]
	data, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(data, &f)
	}
	if err == nil && f.Format != format {
		err = errors.Errorf("it has format %d, and this Reeve reads format %d; use the release that wrote it", f.Format, format)
	}
	return f.Config, errors.Annotatef(err, "cannot read %s", path)
}
