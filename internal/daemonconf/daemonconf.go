// Package daemonconf defines the files from which the controller and the
// machine agent start.
package daemonconf

import (
	"encoding/json"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"
	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/pki"
)

// format is the version of both files.
const format = 1

// Controller is controller.json, which bootstrap writes once.
type Controller struct {
	UUID string `json:"uuid"`
	// Address is the one on which the API server and mongod listen.
	Address string `json:"address"`
	APIPort int    `json:"api-port"`
	CA      pki.CA `json:"ca"`
	Mongod  Mongod `json:"mongod"`
	Cloud   Cloud  `json:"cloud"`
	// Seed is stored in the database at the first start.
	Seed Seed `json:"seed"`
}

// Mongod says how to run and reach the controller's own mongod.
type Mongod struct {
	Binary string `json:"binary"`
	Port   int    `json:"port"`
	// Key is the replica set's shared secret.
	Key string `json:"key"`
	// Password is that of the controller's database user.
	Password string `json:"password"`
}

// Cloud is where the controller and its models run.
type Cloud struct {
	Name   string `json:"name"`
	Type   string `json:"type"`
	Region string `json:"region"`
	// Endpoint is, for the local cloud, the client's directory.
	Endpoint string `json:"endpoint"`
}

// Seed is what a new controller knows.
type Seed struct {
	AdminPasswordHash string `json:"admin-password-hash"`
	// ModelUUID and ModelConfig are those of the model named "controller".
	ModelUUID   string            `json:"model-uuid"`
	ModelConfig map[string]string `json:"model-config,omitempty"`
	// ModelDefaults are the settings with which every model begins.
	ModelDefaults map[string]string `json:"model-defaults,omitempty"`
	// The controller's own instance, which is machine 0 of that model.
	InstanceID    string `json:"instance-id"`
	InstanceToken string `json:"instance-token"`
	Hardware      string `json:"hardware"`
	Base          string `json:"base"`
}

// Agent is agent.json, which the provisioner hands to a new instance.
type Agent struct {
	Addresses []string `json:"addresses"`
	CACert    string   `json:"ca-cert"`
	ModelUUID string   `json:"model-uuid"`
	Machine   string   `json:"machine"`
	// Nonce lets the agent enrol a key of its own, once.
	Nonce string `json:"nonce"`
}

// file is what both have on disk.
type file[T any] struct {
	Format int `json:"format"`
	Config T   `json:"config"`
}

// Write stores the controller's file in dir, which it creates.
func (c Controller) Write(dir string) error {
	data, err := json.MarshalIndent(file[Controller]{format, c}, "", "  ")
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return renameio.WriteFile(filepath.Join(dir, "controller.json"), data, 0o600)
}

// Marshal returns the agent's file.
func (a Agent) Marshal() ([]byte, error) {
	return json.MarshalIndent(file[Agent]{format, a}, "", "  ")
}

// ReadController reads the controller's file in dir.
func ReadController(dir string) (Controller, error) {
	return read[Controller](filepath.Join(dir, "controller.json"))
}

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
