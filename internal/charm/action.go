package charm

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/task"
	"github.com/reeve-project/reeve/internal/yamlfile"
)

// Action is something that a charm can be asked to do.
type Action struct {
	Description string `json:"description"`
	// Parallel lets it run while a hook does.
	Parallel bool `json:"parallel,omitempty"`
	// Group names the tasks on a machine with which it must not overlap.
	Group string `json:"execution-group,omitempty"`
	// Schema is the JSON Schema of its parameters, in the charm's own words.
	Schema json.RawMessage `json:"schema"`
}

// ExecAction returns the one that every unit and machine has, as task.Exec.
func ExecAction() Action {
	return Action{Parallel: true, Schema: json.RawMessage(`{"type": "object", "required": ["command"], "properties": {
		"command": {"type": "string"}, "timeout": {"type": "integer", "minimum": 0, "default": 0}}}`)}
}

func parseActions(meta *Meta, data []byte) error {
	var entries map[string]map[string]any
	if err := yamlfile.Decode(data, &entries); err != nil {
		return err
	}
	typed, err := yamlfile.AsTyped(data)
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		if !task.IsName(name) {
			return errors.Errorf("%.64q cannot name an action; use lower-case letters and digits, with hyphens between them", name)
		}
		if name == task.Exec || isReserved(name) && !strings.HasPrefix(meta.Name, "juju-") {
			return errors.Errorf(`the action name %.64q is reserved; use one that does not begin with "juju"`, name)
		}
		keepSchemaText(entries[name], member(typed, name))
		action, err := parseAction(name, entries[name])
		if err != nil {
			return errors.Annotatef(err, "action %.64q", name)
		}
		if meta.Actions == nil {
			meta.Actions = map[string]Action{}
		}
		meta.Actions[name] = action
	}
	return nil
}

func parseAction(name string, entry map[string]any) (action Action, err error) {
	action.Description = "No description"
	schema := map[string]any{"type": "object", "title": name, "properties": map[string]any{}}
	for _, key := range slices.Sorted(maps.Keys(entry)) {
		value, ok, want := entry[key], true, "text"
		switch {
		case value == nil:
		case key == "description":
			action.Description, ok = value.(string)
		case key == "execution-group":
			action.Group, ok = value.(string)
		case key == "parallel":
			action.Parallel, ok = asBool(value).(bool)
			want = "true or false"
		case key == "params":
			schema["properties"] = value
		default:
			schema[key] = value
		}
		if !ok {
			return action, errors.Errorf("%s must be %s", key, want)
		}
	}
	schema["description"] = action.Description
	if action.Schema, err = json.Marshal(schema); err != nil {
		return action, errors.New("it has a value that JSON cannot hold, such as .inf; quote that value")
	}
	_, _, err = compileSchema(action.Schema)
	return action, err
}

// Params checks the parameters that a user gave, and returns them as JSON with
// the defaults added. As in Juju, no default is checked or stands in for a
// parameter that is required.
func (a Action) Params(given map[string]any) (json.RawMessage, error) {
	schema, validate, err := compileSchema(a.Schema)
	if err != nil {
		return nil, err
	}
	given = fit(schema, given, false)
	data, err := json.Marshal(given)
	if err != nil {
		return nil, invalidf("%w", err)
	}
	if len(data) > task.MaxParams {
		return nil, invalidf("they take more than the limit of %d KiB; pass large data as a file, with `reeve scp`", task.MaxParams>>10)
	}
	if err := validate(data); err != nil {
		return nil, err
	}
	return json.Marshal(fit(schema, given, true))
}

// fit returns a copy of values that has booleans and numbers where the schema wants
// them, and perhaps the defaults.
func fit(schema, values map[string]any, defaults bool) map[string]any {
	fitted := map[string]any{}
	maps.Copy(fitted, values)
	properties, _ := schema["properties"].(map[string]any)
	for name, property := range properties {
		property, _ := property.(map[string]any)
		value, present := values[name]
		if !present && defaults {
			value, present = property["default"]
		}
		if inner, isMap := value.(map[string]any); isMap || !present && defaults {
			inner = fit(property, inner, defaults)
			value, present = inner, present || len(inner) > 0
		}
		switch property["type"] {
		case "boolean":
			value = asBool(value)
		case "integer", "number":
			value = asNumber(value)
		}
		if present {
			fitted[name] = value
		}
	}
	return fitted
}

// asBool reads the words that are booleans in the older YAML of Juju, such as
// "no". It returns any other value as it is.
func asBool(value any) any {
	switch word, _ := value.(string); strings.ToLower(word) {
	case "y", "yes", "on", "true":
		return true
	case "n", "no", "off", "false":
		return false
	}
	return value
}
