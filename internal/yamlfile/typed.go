package yamlfile

import "go.yaml.in/yaml/v3"

// AsTyped returns what Decode would read into an interface, but with every scalar
// other than null as the text that was typed.
func AsTyped(data []byte) (any, error) {
	var root yaml.Node
	if err := Decode(data, &root); err != nil {
		return nil, err
	}
	return asTyped(&root), nil
}

func asTyped(n *yaml.Node) any {
	switch {
	case n.Kind == yaml.MappingNode:
		all := make(map[string]any, len(n.Content)/2)
		for key, value := range pairs(n) {
			all[key.Value] = asTyped(value)
		}
		return all
	case n.Kind == yaml.SequenceNode:
		all := make([]any, len(n.Content))
		for i, item := range n.Content {
			all[i] = asTyped(item)
		}
		return all
	case n.IsZero(), isNull(n):
		return nil
	}
	return n.Value
}
