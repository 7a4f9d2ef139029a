package charm

import (
	"bytes"
	"encoding/json"
	"maps"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/juju/errors"
)

// compileSchema reads an action's schema, and returns it with a function that
// checks JSON against it.
func compileSchema(data []byte) (written map[string]any, validate func([]byte) error, err error) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber() // So that a large default stays exact.
	if err := decoder.Decode(&written); err != nil {
		return nil, nil, err
	}
	modern, err := toDraft7(written)
	if err == nil {
		data, err = json.Marshal(modern)
	}
	if err != nil {
		return nil, nil, err
	}
	var schema jsonschema.Schema
	if err := json.Unmarshal(data, &schema); err != nil {
		if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			return nil, nil, errors.Errorf("%s cannot be a JSON %s", wrong.Field[strings.LastIndexByte(wrong.Field, '.')+1:], wrong.Value)
		}
		return nil, nil, errors.Errorf("its parameters are not valid JSON Schema: %.200s", err)
	}
	schema.Schema = "http://json-schema.org/draft-07/schema#"
	resolved, err := schema.Resolve(nil)
	if err != nil {
		cause, _, _ := strings.Cut(err.Error(), "\n")
		return nil, nil, errors.Errorf("its parameters are not valid JSON Schema: %.200s", strings.TrimPrefix(cause, "jsonschema.Schema: "))
	}
	return written, func(data []byte) error {
		var value any
		if err := json.Unmarshal(data, &value); err != nil {
			return invalidf("a number is too large; pass it as a string")
		}
		if err := resolved.Validate(value); err != nil {
			return invalidf("%.300s", explainMismatch(err.Error()))
		}
		return nil
	}, nil
}

// explainMismatch replaces the validator's trail through the schema with the
// name of the parameter.
func explainMismatch(message string) string {
	var place string
	message, _, _ = strings.Cut(message, "\n")
	for strings.HasPrefix(message, "validating ") {
		place, message, _ = strings.Cut(strings.TrimPrefix(message, "validating "), ": ")
	}
	if keyword, rest, _ := strings.Cut(message, ": "); strings.HasSuffix(keyword, "imum") || keyword == "multipleOf" {
		// Its numbers read as in "3/2 is less than 2.000000".
		words := strings.Fields(rest)
		for i, word := range words {
			if number, ok := new(big.Rat).SetString(word); ok {
				value, _ := number.Float64()
				words[i] = strconv.FormatFloat(value, 'g', 15, 64)
			}
		}
		message = keyword + ": " + strings.Join(words, " ")
	}
	if name, ok := strings.CutPrefix(place, "/properties/"); ok {
		return strings.ReplaceAll(name, "/properties/", ".") + ": " + strings.TrimPrefix(message, "type: ")
	}
	return strings.TrimPrefix(message, "required: ")
}

// toDraft7 restates a schema of draft 4, which charms write, in the oldest that
// the validator reads. It keeps only the keywords that constrain a value, so
// nothing that a charm adds for people to read can be at fault.
func toDraft7(value any) (any, error) {
	schema, isMap := value.(map[string]any)
	if allows, ok := asBool(value).(bool); ok || value == nil {
		return allows || !ok, nil
	} else if !isMap {
		return nil, errors.New(`it must be a map, such as "{type: string}"`)
	}
	modern := map[string]any{}
	for _, keyword := range slices.Sorted(maps.Keys(schema)) {
		if schema[keyword] == nil {
			continue
		}
		restated, err := restate(keyword, schema[keyword])
		if err != nil {
			return nil, err
		}
		if restated != nil {
			modern[keyword] = restated
		}
	}
	for flag, bound := range map[string]string{"exclusiveMinimum": "minimum", "exclusiveMaximum": "maximum"} {
		if exclusive, isFlag := modern[flag].(bool); isFlag {
			if delete(modern, flag); exclusive {
				modern[flag] = modern[bound]
			}
		}
	}
	return modern, nil
}

// restate returns the value of one keyword, or nil to leave it out.
func restate(keyword string, value any) (any, error) {
	list, isList := value.([]any)
	switch keyword {
	case "$ref":
		// One that refers to itself would never finish being checked.
		return nil, errors.New("$ref is not supported; write the schema out in its place")
	case "type":
		if !isList {
			list = []any{value}
		}
		const types = "string, integer, number, boolean, array, object, null"
		for _, item := range list {
			if name, _ := item.(string); !slices.Contains(strings.Split(types, ", "), name) {
				return nil, errors.Errorf("type %.40v is not known; use one of %s", item, types)
			}
		}
		return value, nil
	case "required":
		if _, misplaced := asBool(value).(bool); misplaced {
			return nil, nil // It is the older form, which Juju does not enforce either.
		}
		return value, nil
	case "uniqueItems", "exclusiveMinimum", "exclusiveMaximum":
		return asNumber(asBool(value)), nil
	case "minimum", "maximum", "multipleOf", "minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties":
		return asNumber(value), nil
	case "enum", "pattern":
		return value, nil
	case "properties", "patternProperties", "dependencies":
		return restateNamed(keyword, value)
	case "items", "additionalItems", "additionalProperties", "not", "allOf", "anyOf", "oneOf":
		if !isList {
			restated, err := toDraft7(value)
			return restated, errors.Annotate(err, keyword)
		}
		restated := make([]any, len(list))
		for i, item := range list {
			var err error
			if restated[i], err = toDraft7(item); err != nil {
				return nil, errors.Annotate(err, keyword)
			}
		}
		return restated, nil
	}
	return nil, nil
}

func restateNamed(keyword string, value any) (any, error) {
	named, ok := value.(map[string]any)
	if !ok {
		return nil, errors.New(`its parameters must be a map by name, such as "{path: {type: string}}"`)
	}
	restated := maps.Clone(named)
	for _, name := range slices.Sorted(maps.Keys(named)) {
		if _, names := named[name].([]any); names && keyword == "dependencies" {
			continue
		}
		var err error
		if restated[name], err = toDraft7(named[name]); err != nil {
			return nil, errors.Annotatef(err, "parameter %.64q", name)
		}
	}
	return restated, nil
}
