package cli

import (
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/yamlfile"
)

// fileFlag gives cmd --file.
func fileFlag(cmd *cobra.Command, of string) *string {
	return cmd.Flags().StringP("file", "f", "", "read "+of+" from a YAML `file`, or - for stdin")
}

// parseFile returns what parse makes of a file, or of stdin for "-".
func parseFile[T any](a *app, path string, parse func([]byte) (T, error)) (content T, err error) {
	data, err := a.readFile(path)
	if err == nil {
		content, err = parse(data)
	} else {
		err = fault.Root(err)
	}
	return content, errors.Annotatef(err, "cannot read %s", path)
}

// readFile reads a file of settings, or stdin for "-". Its error is a PathError.
func (a *app) readFile(path string) ([]byte, error) {
	r := a.stdin
	if path != "-" {
		f, err := os.Open(expandHome(path))
		if err != nil {
			return nil, err
		}
		defer f.Close()
		r = f
	}
	data, err := io.ReadAll(io.LimitReader(r, yamlfile.MaxSize+1))
	if len(data) > yamlfile.MaxSize {
		return nil, &os.PathError{Op: "read", Path: path, Err: errors.Errorf("it is larger than the limit of %d MiB", yamlfile.MaxSize>>20)}
	}
	return data, err
}

// expandHome does what the shell does not after "@" or "=".
func expandHome(path string) string {
	rest, ok := strings.CutPrefix(path, "~/")
	if home, err := os.UserHomeDir(); ok && err == nil {
		return filepath.Join(home, rest)
	}
	return path
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
