package constraints

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

// Fields returns each constraint as a number, a boolean, a list or text.
func (v Value) Fields() map[string]any {
	fields := map[string]any{}
	for key, text := range v {
		switch k, _ := kindOf(key); k {
		case count, size:
			fields[key] = v.Number(key)
		case list, signedList:
			fields[key] = append([]string{}, items(text)...)
		case boolean:
			fields[key] = text == "true"
		default:
			fields[key] = text
		}
	}
	return fields
}

// MarshalJSON gives Juju's form, such as {"mem": 1024, "zones": ["a"]}.
func (v Value) MarshalJSON() ([]byte, error) { return json.Marshal(v.Fields()) }

// UnmarshalJSON checks what it reads. Some clients send a null for each key
// that they do not set.
func (v *Value) UnmarshalJSON(data []byte) error {
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(data, &fields); err != nil {
		return err
	}
	*v = Value{}
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		text := string(fields[key])
		if text == "null" {
			continue
		}
		var names []string
		if json.Unmarshal(fields[key], &names) == nil {
			text = strings.Join(names, ",")
		} else {
			_ = json.Unmarshal(fields[key], &text) // A number or a boolean is its own text.
		}
		if err := v.add(key, text); err != nil {
			return err
		}
	}
	return nil
}
