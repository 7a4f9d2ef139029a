package bundle

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/reeve-project/reeve/internal/charm"
	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/network"
	"github.com/reeve-project/reeve/internal/yamlfile"
)

type exported struct {
	DefaultBase  string                         `yaml:"default-base,omitempty"`
	Applications map[string]exportedApplication `yaml:"applications"`
	Machines     map[string]exportedMachine     `yaml:"machines,omitempty"`
	Relations    [][2]string                    `yaml:"relations,omitempty"`
}

type exportedApplication struct {
	Charm       string              `yaml:"charm,omitempty"`
	Channel     string              `yaml:"channel,omitempty"`
	Revision    *int                `yaml:"revision,omitempty"`
	Base        string              `yaml:"base,omitempty"`
	Resources   map[string]int      `yaml:"resources,omitempty"`
	NumUnits    int                 `yaml:"num_units,omitempty"`
	To          []string            `yaml:"to,omitempty"`
	Expose      bool                `yaml:"expose,omitempty"`
	Exposed     map[string]Exposure `yaml:"exposed-endpoints,omitempty"`
	Options     map[string]any      `yaml:"options,omitempty"`
	Annotations map[string]any      `yaml:"annotations,omitempty"`
	Constraints string              `yaml:"constraints,omitempty"`
	Storage     map[string]string   `yaml:"storage,omitempty"`
	Bindings    map[string]string   `yaml:"bindings,omitempty"`
	Trust       bool                `yaml:"trust,omitempty"`
}

type exportedMachine struct {
	Base        string         `yaml:"base,omitempty"`
	Constraints string         `yaml:"constraints,omitempty"`
	Annotations map[string]any `yaml:"annotations,omitempty"`
}

// Export writes a model as a bundle that [Diff] finds no difference from. With
// defaults, it lists the options that have not been set too.
func Export(m Model, defaults bool) ([]byte, error) {
	b := exported{
		DefaultBase: m.DefaultBase.String(), Applications: map[string]exportedApplication{}, Machines: map[string]exportedMachine{},
		Relations: m.Relations,
	}
	// Juju takes exposed endpoints only in an overlay.
	overlay := exported{Applications: map[string]exportedApplication{}}
	baseText := func(base charm.Base) string {
		if base == m.DefaultBase {
			return ""
		}
		return base.String()
	}
	firstIn := map[string]string{} // a unit of the bundle, by container
	for name, d := range sorted(m.Applications) {
		if d.Dying {
			continue
		}
		app := d.export(defaults)
		app.Base = baseText(d.Base)
		for i, unit := range d.Units {
			to := unit.Machine
			if names.IsContainer(to) {
				to = cmp.Or(firstIn[unit.Machine], names.LXD+":"+unit.host())
				firstIn[unit.Machine] = cmp.Or(firstIn[unit.Machine], fmt.Sprintf("%s/%d", name, i))
			}
			host := m.Machines[unit.host()]
			b.Machines[unit.host()] = exportedMachine{baseText(host.Base), host.Constraints.String(), literals(host.Annotations)}
			app.To = append(app.To, to)
		}
		if app.Expose = len(d.Exposed) == 1 && d.Exposed[network.AllEndpoints].equal(Exposure{CIDRs: network.Anywhere()}); !app.Expose && len(d.Exposed) > 0 {
			overlay.Applications[name] = exportedApplication{Exposed: d.Exposed}
		}
		b.Applications[name] = app
	}
	text, err := yamlfile.Encode(b)
	if err != nil || len(overlay.Applications) == 0 {
		return text, err
	}
	more, err := yamlfile.Encode(overlay)
	return slices.Concat(text, []byte("--- # overlay.yaml\n"), more), err
}

func (d Deployed) export(defaults bool) exportedApplication {
	app := exportedApplication{
		Charm: d.Charm.URL, NumUnits: len(d.Units), Annotations: literals(d.Annotations), Constraints: d.Constraints.String(),
		Bindings: maps.Clone(d.Bindings), Trust: d.Trust, Options: map[string]any{}, Storage: map[string]string{}, Resources: map[string]int{},
	}
	if d.Charm.Name != "" {
		app.Charm, app.Channel, app.Revision = d.Charm.Name, d.Charm.Channel, &d.Charm.Revision
	}
	for name, option := range d.Charm.Meta.Options {
		if _, set := d.Options[name]; (set || defaults && option.Default != nil) && name != trustOption {
			app.Options[name] = literal(option.Value(*d.valueOf(name, option)))
		}
	}
	for name, directive := range d.Storage {
		if directive.Count > 0 {
			app.Storage[name] = directive.String()
		}
	}
	for name, r := range d.Resources {
		if r.Revision != nil && d.Charm.Name != "" {
			app.Resources[name] = *r.Revision
		}
	}
	return app
}

// literal returns a value in a form that is read back as it is. Above all, text in
// a model must not make whoever deploys its export include a file.
func literal(value any) any {
	text, _ := value.(string)
	odd := func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) }
	switch {
	case isInclude(text):
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Style: yaml.TaggedStyle | yaml.DoubleQuotedStyle, Value: text}
	case strings.TrimLeft(text, " \n") != text || strings.ContainsFunc(text, odd):
		// The yaml package loses some of these in a block.
		return &yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Value: text}
	}
	return value
}

func literals(texts map[string]string) map[string]any {
	all := map[string]any{}
	for key, text := range texts {
		all[key] = literal(text)
	}
	return all
}
