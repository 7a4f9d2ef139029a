package charm

import (
	"encoding/json"
	"maps"
	"slices"
)

// KeepText returns value with each number or boolean that the schema wants as a string
// replaced by its text in typed, which has the same shape. YAML would make 1.1 of 1.10.
func KeepText(schema, value, typed any) any {
	switch value := value.(type) {
	case map[string]any:
		kept := maps.Clone(value)
		for name, item := range value {
			kept[name] = KeepText(member(member(schema, "properties"), name), item, member(typed, name))
		}
		return kept
	case []any:
		kept := slices.Clone(value)
		if texts, _ := typed.([]any); len(texts) == len(value) {
			for i, item := range value {
				kept[i] = KeepText(member(schema, "items"), item, texts[i])
			}
		}
		return kept
	case string:
	default:
		if text, ok := typed.(string); ok && member(schema, "type") == "string" {
			return text
		}
	}
	return value
}

// keepSchemaText does the same, in place, for the values that a schema itself gives.
func keepSchemaText(value, typed any) {
	schema, _ := value.(map[string]any)
	for keyword, item := range schema {
		switch text := member(typed, keyword); keyword {
		case "description", "execution-group", "pattern":
			schema[keyword] = KeepText(map[string]any{"type": "string"}, item, text)
		case "default":
			schema[keyword] = KeepText(schema, item, text)
		case "enum":
			schema[keyword] = KeepText(map[string]any{"items": schema}, item, text)
		case "items":
			keepSchemaText(item, text)
		case "params", "properties":
			properties, _ := item.(map[string]any)
			for name, property := range properties {
				keepSchemaText(property, member(text, name))
			}
		}
	}
}

// member returns nil unless value is a map that has the key.
func member(value any, key string) any {
	entries, _ := value.(map[string]any)
	return entries[key]
}

// asNumber reads a number that was put in quotes. It returns any other value as it is.
func asNumber(value any) any {
	var number json.Number
	if text, ok := value.(string); ok && json.Unmarshal([]byte(text), &number) == nil && string(number) == text && text != "" {
		return number
	}
	return value
}
