package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/reeve-project/reeve/cmd/cli/display"
	"github.com/reeve-project/reeve/internal/yamlfile"
)

const (
	formatTabular = "tabular"
	formatJSON    = "json"
	formatYAML    = "yaml"
)

// output is where a command's result goes, and in what form.
type output struct {
	stdout  io.Writer
	formats []string
	format  string
	path    string

	forceColor, noColor bool
}

// outputFlags gives cmd --format and --output. The first format is the default.
func (a *app) outputFlags(cmd *cobra.Command, formats ...string) *output {
	o := &output{stdout: a.stdout, formats: formats}
	cmd.Flags().StringVar(&o.format, "format", formats[0], "the output's `format`: "+strings.Join(formats, ", "))
	cmd.Flags().StringVarP(&o.path, "output", "o", "", "write the output to a `file`")
	cmd.PreRunE = func(*cobra.Command, []string) error { return o.check() }
	return o
}

// colorFlags gives cmd --color and --no-color.
func (o *output) colorFlags(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&o.forceColor, "color", false, "use colour even if the output is not a terminal")
	cmd.Flags().BoolVar(&o.noColor, "no-color", false, "use no colour")
}

func (o *output) check() error {
	if !slices.Contains(o.formats, o.format) {
		return usagef("format %.60q is not supported; use one of %s", o.format, strings.Join(o.formats, ", "))
	}
	if o.forceColor && o.noColor {
		return usagef("use either --color or --no-color")
	}
	return nil
}

func (o *output) isTerminal() bool { return o.path == "" && display.IsTerminal(o.stdout) }

func (o *output) color() bool {
	wanted := o.isTerminal() && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
	return o.forceColor || wanted && !o.noColor
}

// write outputs value as JSON or YAML, or in any other format what text returns.
func (o *output) write(value any, text func() string) error {
	encode := func(any) ([]byte, error) { return []byte(text()), nil }
	switch o.format {
	case formatJSON:
		encode = encodeJSON
	case formatYAML:
		encode = yamlfile.Encode
	}
	data, err := encode(value)
	if err != nil {
		return err
	}
	return o.stream(func(w io.Writer) error {
		if o.format == formatYAML {
			return writeFor(w, string(data)) // YAML lets through the characters that reorder a line.
		}
		_, err := w.Write(data)
		return err
	})
}

// writeValue outputs one setting. Unless it goes to a terminal, it is exact.
func (o *output) writeValue(value any) error {
	text := textOf(value)
	if o.isTerminal() {
		text = display.Text(text)
	}
	return o.stream(func(w io.Writer) error {
		_, err := fmt.Fprintln(w, text)
		return err
	})
}

// stream lets produce write to the output. A new file is private, since
// settings and logs may hold secrets.
func (o *output) stream(produce func(io.Writer) error) error {
	if o.path == "" {
		return produce(o.stdout)
	}
	f, err := os.OpenFile(o.path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return errors.Annotate(err, "cannot write the output")
	}
	defer f.Close()
	if err := produce(f); err != nil {
		return err
	}
	return f.Close()
}

// encodeJSON returns one line. It also escapes the control characters that JSON
// allows, which can only be inside strings.
func encodeJSON(value any) ([]byte, error) {
	var plain, safe bytes.Buffer
	e := json.NewEncoder(&plain)
	e.SetEscapeHTML(false)
	if err := e.Encode(value); err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(plain.Bytes(), func(b byte) bool { return b > '~' }) {
		return plain.Bytes(), nil
	}
	for _, r := range plain.String() {
		if r > '~' && display.IsControl(r) {
			fmt.Fprintf(&safe, `\u%04x`, r)
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.Bytes(), nil
}

// textOf returns a setting as it would be typed.
func textOf(value any) string {
	if value == nil {
		return ""
	}
	return fmt.Sprint(value)
}

// setting is a value of any type, as the controller sent it.
type setting struct{ value any }

func (s setting) IsZero() bool { return s.value == nil }

func (s setting) MarshalJSON() ([]byte, error) { return encodeJSON(s.value) }

// MarshalYAML keeps a number from being taken for text.
func (s setting) MarshalYAML() (any, error) {
	number, ok := s.value.(json.Number)
	if !ok {
		return s.value, nil
	}
	if n, err := number.Int64(); err == nil {
		return n, nil
	}
	return number.Float64()
}

// writeFor writes text exactly, unless it goes to a terminal.
func writeFor(w io.Writer, text string) error {
	if display.IsTerminal(w) {
		text = endLine(display.Text(text))
	}
	_, err := io.WriteString(w, text)
	return err
}
