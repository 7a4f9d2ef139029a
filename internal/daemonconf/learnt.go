package daemonconf

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/cluster"
	"github.com/reeve-project/reeve/internal/durable"
	"github.com/reeve-project/reeve/internal/secret"
)

// What a daemon makes or learns has files of its own, so that user data which is run
// a second time undoes none of it.
const (
	keyFile         = "key"
	rosterFile      = "roster.json"
	controllersFile = "controllers.json"
)

// OwnKey returns the key with which the daemon in dir logs in. It is made here, and
// saved before it is enrolled.
func OwnKey(dir string) (string, error) {
	key, err := os.ReadFile(filepath.Join(dir, keyFile))
	if errors.Is(err, os.ErrNotExist) {
		key = []byte(secret.New())
		err = save(dir, keyFile, key)
	}
	return string(key), errors.Annotate(err, "cannot keep this machine's key")
}

// Member returns the controller as its fellows list it.
func (c Controller) Member() cluster.Member {
	return cluster.Member{Machine: cmp.Or(c.Machine, Founder), Address: c.Address, PublicAddress: c.PublicAddress}
}

// ReadRoster returns the controllers that the one in dir last knew of, if it ever had fellows.
func ReadRoster(dir string) (cluster.Roster, error) {
	return readOptional[cluster.Roster](dir, rosterFile)
}

// WriteRoster saves them.
func WriteRoster(dir string, roster cluster.Roster) error { return write(dir, rosterFile, roster) }

// Controllers is what an agent has learnt of them since it was installed.
type Controllers struct {
	Addresses []string `json:"addresses"`
	// Incarnation is the highest that it has heard of.
	Incarnation int64 `json:"incarnation,omitempty"`
}

// ReadControllers returns a zero value if the agent in dir has learnt nothing.
func ReadControllers(dir string) (Controllers, error) {
	return readOptional[Controllers](dir, controllersFile)
}

// Write saves it in dir.
func (c Controllers) Write(dir string) error { return write(dir, controllersFile, c) }

func readOptional[T any](dir, name string) (T, error) {
	value, err := read[T](filepath.Join(dir, name))
	if errors.Is(err, os.ErrNotExist) {
		err = nil
	}
	return value, err
}

func write[T any](dir, name string, value T) error {
	data, err := json.MarshalIndent(file[T]{format, value}, "", "  ")
	if err != nil {
		return err
	}
	return errors.Annotatef(save(dir, name, data), "cannot write %s", name)
}

func save(dir, name string, data []byte) error {
	return durable.WriteFile(filepath.Join(dir, name), data)
}
