package cli

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/juju/errors"
	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v3"

	"github.com/reeve-project/reeve/internal/yamlfile"
)

// changes are new values for settings, as text exactly as it was typed: only
// the controller knows each setting's type.
type changes struct {
	set   map[string]string
	reset []string
}

func (c changes) isEmpty() bool { return len(c.set) == 0 && len(c.reset) == 0 }

// changeFlags are what config and model-config have in common.
type changeFlags struct {
	files, reset []string
}

func (f *changeFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&f.files, "file", nil, "read settings from a YAML `file`, or - for stdin")
	cmd.Flags().StringSliceVar(&f.reset, "reset", nil, "restore the defaults of these comma-separated `keys`")
}

// readRequest reads the arguments of config or model-config. They ask for
// changes, or for one key, or with neither for all keys.
func (a *app) readRequest(args []string, flags changeFlags, application string) (key string, c changes, err error) {
	if len(args) == 1 && !strings.Contains(args[0], "=") && args[0] != "" && len(flags.files)+len(flags.reset) == 0 {
		return args[0], c, nil
	}
	seen := map[string]bool{}
	for _, arg := range args {
		name, _, isPair := strings.Cut(arg, "=")
		if !isPair {
			// It is not quoted: it may be the second word of a password.
			return "", c, usagef("give one key to read, or KEY=VALUE pairs to set; quote a value that has spaces")
		} else if seen[name] {
			return "", c, usagef("%.60q is given twice", name)
		}
		seen[name] = true
	}
	if c, err = a.readChanges(flags.files, args, application); err != nil {
		return "", c, err
	}
	for _, name := range flags.reset {
		if _, isSet := c.set[name]; isSet {
			return "", c, usagef("cannot both set and reset %.60q", name)
		}
	}
	c.reset = slices.Compact(slices.Sorted(slices.Values(append(c.reset, flags.reset...))))
	if c.isEmpty() && len(flags.files) > 0 {
		return "", c, errors.Errorf("there are no settings in %s", strings.Join(flags.files, " or "))
	}
	return "", c, nil
}

// readConfigFlag reads a repeated flag whose values are pairs or files.
func (a *app) readConfigFlag(values []string, application string) (map[string]string, error) {
	c, err := a.readConfigChanges(values, application)
	return c.set, err // What is new has its defaults already.
}

func (a *app) readConfigChanges(values []string, application string) (changes, error) {
	var files, pairs []string
	for _, value := range values {
		if key, _, ok := strings.Cut(value, "="); ok && !strings.Contains(key, "/") {
			pairs = append(pairs, value)
		} else {
			files = append(files, value)
		}
	}
	return a.readChanges(files, pairs, application)
}

// readChanges reads YAML files and then KEY=VALUE pairs; the last word on a key
// counts. A null restores the default. If application is set, the files have
// their settings under that name.
func (a *app) readChanges(files, pairs []string, application string) (changes, error) {
	all := map[string]yamlfile.Text{}
	for _, path := range files {
		data, err := a.readFile(path)
		if err != nil {
			return changes{}, err
		}
		values, err := parseSettings(data, application)
		if err != nil {
			return changes{}, errors.Annotatef(err, "cannot read %s", path)
		}
		maps.Copy(all, values)
	}
	for _, pair := range pairs {
		key, value, _ := strings.Cut(pair, "=")
		if key == "" {
			return changes{}, usagef(`a setting has no key before its "="`)
		}
		if path, ok := strings.CutPrefix(value, "@"); ok {
			data, err := a.readFile(path)
			if err != nil {
				return changes{}, errors.Errorf("the value of %.60q starts with @, so it names a file, which cannot be read: %v", key, cmp.Or(errors.Unwrap(err), err))
			}
			value = string(data)
		}
		if !utf8.ValidString(value) { // JSON would quietly change it.
			return changes{}, errors.Errorf("the value of %.60q is not UTF-8 text; encode binary data as base64", key)
		}
		all[key] = yamlfile.Text{Value: value}
	}
	c := changes{set: map[string]string{}}
	for key, value := range all {
		if value.Null {
			c.reset = append(c.reset, key)
		} else {
			c.set[key] = value.Value
		}
	}
	return c, nil
}

func parseSettings(data []byte, application string) (map[string]yamlfile.Text, error) {
	var top yaml.Node
	if err := yamlfile.Decode(data, &top); err != nil {
		return nil, err
	}
	if top.IsZero() { // Most likely a failed export, which must not pass for the defaults.
		return nil, errors.New("it is empty; write the settings in it, or leave it out")
	}
	section := &top
	if application != "" {
		sections := entries(&top)
		section = sections[application]
		// What `reeve config` prints can be given back to it.
		if printed := sections["application"]; printed != nil && printed.Kind == yaml.ScalarNode {
			section = sections["settings"]
		}
		if section == nil {
			return nil, errors.Errorf(`it has no settings for %s; indent them under a line "%s:"`, application, application)
		}
	}
	if yamlfile.IsSpoiltMap(section) {
		return nil, errors.Errorf("line %d: %s", section.Line, yamlfile.OddSpace)
	} else if section.Kind != yaml.MappingNode && section.ShortTag() != "!!null" {
		return nil, errors.Errorf(`line %d: expected "key: value" lines`, section.Line)
	}
	values := map[string]yamlfile.Text{}
	for key, n := range entries(section) {
		// The commands print each setting as a map that also has its source.
		if printed := entries(n); cmp.Or(printed["source"], printed["Source"]) != nil {
			n = cmp.Or(printed["value"], printed["Value"])
		}
		value := yamlfile.Text{Null: true}
		if n != nil {
			if err := value.UnmarshalYAML(n); err != nil {
				return nil, err
			}
		}
		values[key] = value
	}
	return values, nil
}

// entries returns the entries of a YAML map, and none for any other node.
func entries(n *yaml.Node) map[string]*yaml.Node {
	all := map[string]*yaml.Node{}
	if n.Kind == yaml.MappingNode {
		for pair := range slices.Chunk(n.Content, 2) {
			all[pair[0].Value] = pair[1]
		}
	}
	return all
}
