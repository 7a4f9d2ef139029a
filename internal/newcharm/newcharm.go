// Package newcharm writes a small working charm, for an author to start from.
package newcharm

import (
	"bytes"
	"cmp"
	"embed"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
)

//go:embed template
var template embed.FS

// Write makes the folder dir, which must not exist. The charm is named after it.
func Write(dir string) error {
	if err := os.Mkdir(dir, 0o777); errors.Is(err, fs.ErrExist) {
		return fault.New(errors.AlreadyExists, "%s already exists; choose another name, or remove it", dir)
	} else if err != nil {
		return errors.Errorf("cannot make the folder %s: %v; choose a folder that you can write to", dir, fault.Root(err))
	}
	files, err := template.ReadDir("template")
	for _, file := range files {
		content, errRead := template.ReadFile(path.Join("template", file.Name()))
		mode := fs.FileMode(0o666)
		if bytes.HasPrefix(content, []byte("#!")) {
			mode = 0o777
		}
		content = bytes.ReplaceAll(content, []byte("CHARM_NAME"), []byte(filepath.Base(dir)))
		err = cmp.Or(err, errRead, os.WriteFile(filepath.Join(dir, file.Name()), content, mode))
	}
	if err != nil {
		_ = os.RemoveAll(dir) // It holds only what was written here.
	}
	return errors.Annotate(err, "cannot write the charm")
}
