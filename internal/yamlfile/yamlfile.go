// Package yamlfile reads YAML as people and their editors save it.
//
// It takes UTF-8, with or without a byte order mark, UTF-16, any line ending,
// and JSON. It bounds the work that a file can cause, and it reports a fault in
// one line that gives the line number and the cause in the writer's terms.
package yamlfile

import (
	"bytes"
	"fmt"
	"reflect"

	"github.com/juju/errors"
	"go.yaml.in/yaml/v3"
)

// MaxSize is the size in bytes of the largest file that Decode reads.
const MaxSize = 4 << 20

// Decode reads the one document in data into the value that out points to.
//
// It follows the rules of yaml.Unmarshal: keys without a field are ignored,
// and an empty document leaves out as it was. It is stricter in that it refuses
// a second document and a fraction given for an integer. Maps read into an
// interface are always map[string]any, and dates stay text.
//
// A fault in data satisfies errors.Is(err, errors.NotValid). The message leaves
// the file's name to the caller, and quotes keys but no values, which may be
// secret.
func Decode(data []byte, out any) error {
	target := reflect.ValueOf(out)
	if target.Kind() != reflect.Pointer || target.IsNil() {
		return errors.Errorf("cannot decode into %T: need a pointer", out)
	}
	return errors.WithType(decode(data, target.Elem()), errors.NotValid)
}

func decode(data []byte, target reflect.Value) error {
	roots, err := parse(data)
	switch {
	case err != nil || len(roots) == 0:
		return err
	case len(roots) > 1:
		return errorAt(roots[1].Line, `a second document starts here; remove the "---" above it, or split the file`)
	}
	if err := expand(roots); err != nil {
		return err
	}
	return fill(target, roots[0], "the file")
}

// Documents returns those in data that are not empty, for a reader that needs
// the line of each value. Their aliases and merge keys have been expanded.
func Documents(data []byte) ([]*yaml.Node, error) {
	roots, err := parse(data)
	if err == nil {
		err = expand(roots)
	}
	if err != nil {
		return nil, errors.WithType(err, errors.NotValid)
	}
	return roots, nil
}

// Locate splits an error of this package into its line, or 0, and its cause.
func Locate(err error) (line int, cause string) {
	if located, ok := errors.AsType[*lineError](err); ok {
		return located.line, located.cause
	}
	return 0, err.Error()
}

// Encode returns value as YAML, indented as Juju does.
func Encode(value any) ([]byte, error) {
	var text bytes.Buffer
	e := yaml.NewEncoder(&text)
	e.SetIndent(2)
	err := e.Encode(value)
	return text.Bytes(), err
}

// Text is a scalar exactly as it was typed: 0755, 1.10 and no stay as they are,
// for the reader to interpret. A list or a map in its place is an error.
type Text struct {
	Value string
	// Null is set, and Value is empty, for null, ~ or nothing after the colon.
	Null bool
}

// UnmarshalYAML implements yaml.Unmarshaler. Only Decode calls it for a null:
// the yaml package's own decoders leave the zero Text there.
func (t *Text) UnmarshalYAML(n *yaml.Node) error {
	return fill(reflect.ValueOf(t).Elem(), n, "the value")
}

// lineError is a fault at a known line.
type lineError struct {
	line  int
	cause string
}

func (e *lineError) Error() string {
	return fmt.Sprintf("line %d: %s", e.line, e.cause)
}

func errorAt(line int, format string, args ...any) error {
	return &lineError{line: line, cause: fmt.Sprintf(format, args...)}
}

func isNull(n *yaml.Node) bool {
	return n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null"
}
