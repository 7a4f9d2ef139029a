package uniter

import (
	"io/fs"
	"os"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/durable"
)

func readNote(path string) (string, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return string(data), err
}

func writeNote(path, text string) error { return durable.WriteFile(path, []byte(text)) }
