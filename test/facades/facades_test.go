package facades

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestCheck(t *testing.T) {
	f := Facade{Name: "Shop"}
	if err := json.Unmarshal([]byte(`{
		"properties": {"List": {"properties": {"Result": {"$ref": "#/definitions/List"}}}, "Close": {}},
		"definitions": {
			"List": {"type": "object", "required": ["items"], "properties": {"items": {"type": "array", "items": {"$ref": "#/definitions/Item"}}}},
			"Named": {"type": "object", "required": ["name"], "properties": {"name": {"type": "string"}}},
			"Item": {"type": "object", "required": ["Named"], "properties": {
				"Named": {"$ref": "#/definitions/Named"}, "count": {"type": "integer"}, "error": {"type": "object"},
				"notes": {"type": "object", "patternProperties": {".*": {"type": "object", "additionalProperties": true}}}}}}}`), &f.Schema); err != nil {
		t.Fatal(err)
	}
	for _, tc := range []struct{ method, reply, want string }{
		{"List", `{"items": [{"name": "a", "count": 1, "notes": {"x": [1]}}]}`, ""},
		{"List", `{}`, `Shop.List lacks "items"`},
		{"List", `{"items": [{}]}`, `Shop.List.items[] lacks "name"`},
		{"List", `{"items": [{"name": "a", "count": 1.5}]}`, "Shop.List.items[].count has the type number, not integer"},
		{"List", `{"items": [{"name": "a", "error": null}]}`, "Shop.List.items[].error is null"},
		{"List", `{"items": {}}`, "Shop.List.items has the type object, not array"},
		{"Close", `{"done": true}`, `Shop.Close has the unknown key "done"`},
		{"Open", `{}`, "Shop.Open is not one of Juju's"},
	} {
		if got := strings.Join(f.Check(tc.method, []byte(tc.reply)), "; "); got != tc.want {
			t.Errorf("%s %s: got %q, want %q", tc.method, tc.reply, got, tc.want)
		}
	}
}
