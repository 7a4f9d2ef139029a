package mongod

import (
	"os"
	"os/exec"
	"path/filepath"

	"github.com/juju/errors"
)

// Find returns the absolute path of a suitable mongod, and installs nothing.
func Find() (string, error) {
	name := os.Getenv("REEVE_MONGOD")
	if name == "" {
		name = "mongod"
	}
	path, err := exec.LookPath(name)
	if err != nil {
		return "", errors.NewNotFound(err, "no mongod; set REEVE_MONGOD to one")
	}
	return filepath.Abs(path)
}
