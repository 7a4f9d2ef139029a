package charm

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/yamlfile"
)

type optionSpec struct {
	Type        string
	Description string
	// Default is text as typed, so that a string's 1.10 does not become 1.1.
	Default *string
}

func parseConfig(meta *Meta, data []byte) error {
	var config struct{ Options map[string]optionSpec }
	if err := yamlfile.Decode(data, &config); err != nil {
		return err
	}
	if len(config.Options) == 0 {
		return checkNoStrayOptions(data)
	}
	meta.Options = make(map[string]Option, len(config.Options))
	for _, name := range slices.Sorted(maps.Keys(config.Options)) {
		if !isOptionName(name) {
			return errors.Errorf(`option name %.64q is not valid; use one word of up to %d characters, without "="`, name, maxNameLength)
		}
		option, err := config.Options[name].option()
		if err != nil {
			return errors.Errorf("option %q %v", name, err)
		}
		meta.Options[name] = option
	}
	return nil
}

// checkNoStrayOptions catches a file whose options are not under "options",
// which would otherwise pass for a charm that has none.
func checkNoStrayOptions(data []byte) error {
	var top map[string]any
	if err := yamlfile.Decode(data, &top); err != nil {
		return err
	}
	if _, ok := top["options"]; !ok && len(top) > 0 {
		return errors.New(`there is no "options" key; add one, and indent the options below it`)
	}
	return nil
}

func (s optionSpec) option() (Option, error) {
	o := Option{Type: cmp.Or(s.Type, typeString), Description: s.Description}
	if !slices.Contains([]string{typeString, typeInt, typeFloat, typeBoolean, typeSecret}, o.Type) {
		return Option{}, errors.Errorf("has unknown type %.64q; use string, int, float, boolean or secret", o.Type)
	}
	if s.Default == nil || *s.Default == "" && o.Type != typeString {
		return o, nil
	}
	text := *s.Default
	if n, err := strconv.ParseInt(strings.TrimSpace(text), 0, 64); err == nil && o.Type == typeInt {
		// Charms are written for YAML's reading, in which 0644 is octal.
		text = strconv.FormatInt(n, 10)
	}
	canonical, err := o.Parse(text)
	if err != nil {
		return Option{}, errors.Errorf("has a bad default: it %v", err)
	}
	o.Default = &canonical
	return o, nil
}
