//go:build interop

package upstream

import (
	"os"
	"path/filepath"

	"github.com/reeve-project/reeve/internal/shell"
)

// JubilantNeeds are those of any suite that is written with jubilant.
func JubilantNeeds() []Need {
	return []Need{
		{"INTEROP_JUBILANT", "jubilant/_juju.py", "a checkout of canonical/jubilant"},
		{"INTEROP_PYTHON", "", "a Python with pytest and the suites' packages"},
		{"INTEROP_CHARMS", "testdb_amd64.charm", "a folder with the suites' own charms, packed"},
	}
}

// UseJubilant lets tests import jubilant, and gives hooks the same Python as the tests.
func (s *Site) UseJubilant() (python string) {
	python = os.Getenv("INTEROP_PYTHON")
	s.Env = append(s.Env, "PYTHONPATH="+os.Getenv("INTEROP_JUBILANT"))
	s.Script("python3", "exec "+shell.Quote(python)+` "$@"`)
	return python
}

// Script puts a shell script first on the PATH of tests and hooks.
func (s Site) Script(name, body string) {
	s.Check(os.WriteFile(s.Path("bin", name), []byte("#!/bin/sh -e\n"+body+"\n"), 0o755))
}

// PackedCharm returns the path of one of the suites' own charms.
func PackedCharm(name string) string {
	return filepath.Join(os.Getenv("INTEROP_CHARMS"), name+"_amd64.charm")
}
