// Package facades checks replies against the schema of Juju's API. That file is Juju's,
// so it is not in the repository: it is looked for beside the checkout.
package facades

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Schema is the part of JSON Schema that describes Juju's facades.
type Schema struct {
	Ref                                        string `json:"$ref"`
	Type                                       string
	Required                                   []string
	Items                                      *Schema
	Properties, PatternProperties, Definitions map[string]*Schema
	// AdditionalProperties is set for a value of any type.
	AdditionalProperties bool
}

// Facade is the newest version of one. Its methods are its schema's properties.
type Facade struct {
	Name    string
	Version int
	Schema  Schema
}

// Find returns where the schema would be, for a process that runs in the checkout.
func Find() (string, error) {
	dir, err := os.Getwd()
	for ; err == nil && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
	}
	path := filepath.Join(dir, "../shared/contracts/facades.json")
	if err == nil {
		_, err = os.Stat(path)
	}
	return path, err
}

// Load reads the facades, by name.
func Load(path string) (map[string]Facade, error) {
	data, err := os.ReadFile(path)
	var all []Facade
	if err == nil {
		err = json.Unmarshal(data, &all)
	}
	byName := map[string]Facade{}
	for _, f := range all {
		byName[f.Name] = f
	}
	return byName, err
}

// Resolve follows a reference, and corrects the schema where it shows a Go type
// and not what is sent.
func (f Facade) Resolve(s *Schema) *Schema {
	switch name, isRef := strings.CutPrefix(s.Ref, "#/definitions/"); {
	case name == "Number":
		return &Schema{Type: "string"}
	case name == "Delta":
		return &Schema{Type: "array", Items: &Schema{AdditionalProperties: true}}
	case name == "ResolveCharmWithChannelResult":
		// One handler serves versions 6 and 7, and python-libjuju needs this key of the older.
		s = f.flatten(f.Schema.Definitions[name])
		s.Properties["supported-series"] = &Schema{Type: "array", Items: &Schema{Type: "string"}}
		return s
	case name == "LoginResult":
		// Reeve's agents share the call, and only they are told this.
		s = f.flatten(f.Schema.Definitions[name])
		s.Properties["incarnation"] = &Schema{Type: "integer"}
		return s
	case isRef:
		return f.flatten(f.Schema.Definitions[name])
	}
	return s
}

// flatten drops the structs that Go embeds, which the schema lists under their
// types' names, and keeps their fields.
func (f Facade) flatten(s *Schema) *Schema {
	flat := *s
	flat.Properties, flat.Required = maps.Clone(s.Properties), slices.Clone(s.Required)
	for name, property := range s.Properties {
		if property.Ref == "#/definitions/"+name {
			embedded := f.Resolve(property)
			delete(flat.Properties, name)
			maps.Copy(flat.Properties, embedded.Properties)
			flat.Required = append(slices.DeleteFunc(flat.Required, func(r string) bool { return r == name }), embedded.Required...)
		}
	}
	return &flat
}

// Check lists the ways in which a method's reply departs from the schema.
func (f Facade) Check(method string, reply json.RawMessage) []string {
	path, described := f.Name+"."+method, f.Schema.Properties[method]
	if described == nil {
		return []string{path + " is not one of Juju's"}
	}
	var value any
	if err := json.Unmarshal(reply, &value); err != nil {
		return []string{path + ": " + err.Error()}
	}
	result := described.Properties["Result"]
	if result == nil {
		result = &Schema{Type: "object"}
	}
	faults := f.check(path, value, result)
	slices.Sort(faults)
	return slices.Compact(faults)
}

func (f Facade) check(path string, value any, s *Schema) (faults []string) {
	if s = f.Resolve(s); s.AdditionalProperties {
		return nil
	}
	var got string
	switch value := value.(type) {
	case nil:
		// The schema does not say what may be null. Clients crash on this one.
		if strings.HasSuffix(path, ".error") {
			return []string{path + " is null"}
		}
		return nil
	case bool:
		got = "boolean"
	case float64:
		if got = "number"; s.Type == "integer" && value == float64(int64(value)) {
			return nil
		}
	case string:
		// Bytes are listed as integers, and sent as base64.
		if got = "string"; s.Type == "array" && s.Items.Type == "integer" {
			return nil
		}
	case []any:
		got = "array"
		for i := 0; s.Type == got && i < len(value); i++ {
			faults = append(faults, f.check(path+"[]", value[i], s.Items)...)
		}
	case map[string]any:
		if got = "object"; s.Type == got {
			faults = f.checkObject(path, value, s)
		}
	}
	if got != s.Type {
		return []string{fmt.Sprintf("%s has the type %s, not %s", path, got, s.Type)}
	}
	return faults
}

func (f Facade) checkObject(path string, object map[string]any, s *Schema) (faults []string) {
	for _, name := range s.Required {
		if _, ok := object[name]; !ok {
			faults = append(faults, fmt.Sprintf("%s lacks %q", path, name))
		}
	}
	for name, value := range object {
		if property := s.Properties[name]; property != nil {
			faults = append(faults, f.check(path+"."+name, value, property)...)
		} else if each := s.PatternProperties[".*"]; each != nil {
			faults = append(faults, f.check(path+".*", value, each)...)
		} else {
			faults = append(faults, fmt.Sprintf("%s has the unknown key %q", path, name))
		}
	}
	return faults
}
