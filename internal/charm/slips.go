package charm

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/reeve-project/reeve/internal/spelling"
	"github.com/reeve-project/reeve/internal/yamlfile"
)

const maxWarnings = 10

// Each line has the path to a map, in which * is any key, and the keys that belong there.
const (
	metadataKeys = `/ name summary description subordinate series provides requires peers extra-bindings storage resources assumes min-juju-version containers deployment devices tags terms issues source
/provides/*/ ` + endpointKeys + `
/requires/*/ ` + endpointKeys + `
/peers/*/ ` + endpointKeys + `
/storage/*/ type description location multiple minimum-size read-only shared properties
/storage/*/multiple/ range
/resources/*/ type filename description`
	endpointKeys = "interface scope limit optional description"
	configKeys   = `/ options
/options/*/ type default description`
	actionsKeys = `/*/ description params parallel execution-group required additionalProperties properties
/*/params/*/ type default description enum minimum maximum minLength maxLength minItems maxItems pattern items properties required`
)

// warnOfSlips returns a parser that notes the keys that are close to a known one. It
// refuses none: Juju ignores unknown keys, so published charms have them.
func warnOfSlips(file, known string) func(*Meta, []byte) error {
	return func(meta *Meta, data []byte) error {
		var root yaml.Node
		err := yamlfile.Decode(data, &root)
		for line := range strings.Lines(known) {
			words := strings.Fields(line)
			path, keys := strings.FieldsFunc(words[0], func(r rune) bool { return r == '/' }), words[1:]
			for _, key := range keysAt(&root, path) {
				if meant := spelling.Nearest(key.Value, keys); meant != "" && meant != key.Value && len(meta.Warnings) < maxWarnings {
					meta.Warnings = append(meta.Warnings, fmt.Sprintf("%s: line %d: %q is unknown, and has no effect; did you mean %q?", file, key.Line, key.Value, meant))
				}
			}
		}
		return err
	}
}

// keysAt returns the keys of every map that path leads to.
func keysAt(n *yaml.Node, path []string) (keys []*yaml.Node) {
	if n.Kind != yaml.MappingNode {
		return nil
	}
	for pair := range slices.Chunk(n.Content, 2) {
		if len(path) == 0 {
			keys = append(keys, pair[0])
		} else if path[0] == "*" || path[0] == pair[0].Value {
			keys = append(keys, keysAt(pair[1], path[1:])...)
		}
	}
	return keys
}
