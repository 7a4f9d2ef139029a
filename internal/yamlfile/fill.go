package yamlfile

import (
	"cmp"
	"encoding"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/juju/errors"
	"go.yaml.in/yaml/v3"
)

// fill stores the expanded value n in out. An error calls the value what.
//
// Scalars go to the yaml package. Maps and lists are walked here, because its
// decoder cannot tell a Text of a null, speaks of Go types in its errors, and
// takes time quadratic in the size of a map.
func fill(out reflect.Value, n *yaml.Node, what string) error {
	switch target := out.Addr().Interface().(type) {
	case *yaml.Node:
		*target = *n
		return nil
	case *Text:
		if n.Kind != yaml.ScalarNode {
			return mismatch(out, n, what)
		}
		*target = Text{Null: isNull(n)}
		if target.Null {
			return nil
		}
		return fillScalar(reflect.ValueOf(&target.Value).Elem(), n, what)
	case yaml.Unmarshaler, interface{ UnmarshalYAML(func(any) error) error }:
		return delegate(target, n, what)
	case encoding.TextUnmarshaler:
		if n.Kind == yaml.ScalarNode {
			return delegate(target, n, what)
		}
	}
	switch kind := out.Kind(); {
	case isNull(n):
		return delegate(out.Addr().Interface(), n, what)
	case kind == reflect.Pointer:
		if out.IsNil() {
			out.Set(reflect.New(out.Type().Elem()))
		}
		return fill(out.Elem(), n, what)
	case n.Kind == yaml.ScalarNode:
		return fillScalar(out, n, what)
	case kind == reflect.Interface && out.NumMethod() == 0:
		return fillAny(out, n, what)
	case n.Kind == yaml.SequenceNode && (kind == reflect.Slice || kind == reflect.Array):
		return fillList(out, n, what)
	case n.Kind == yaml.MappingNode && (kind == reflect.Map || kind == reflect.Struct):
		return fillEntries(out, n)
	}
	return mismatch(out, n, what)
}

// delegate lets the yaml package, and so the target's own method, decode n.
func delegate(target any, n *yaml.Node, what string) error {
	err := n.Decode(target)
	if _, located := errors.AsType[*lineError](err); err == nil || located {
		return err
	}
	if typeErr, ok := errors.AsType[*yaml.TypeError](err); ok && len(typeErr.Errors) > 0 {
		line, _ := cutLineNumber(typeErr.Errors[0])
		return errorAt(max(line, n.Line), "%s holds the wrong kind of value", what)
	}
	line, cause := cutLineNumber(strings.TrimPrefix(err.Error(), "yaml: "))
	return errorAt(max(line, n.Line), "%s is not valid: %s", what, strings.Join(strings.Fields(cause), " "))
}

func fillScalar(out reflect.Value, n *yaml.Node, what string) error {
	if strings.HasPrefix(n.Tag, "!") && !strings.HasPrefix(n.Tag, "!!") {
		// The yaml package would drop the first word of "!secret phrase".
		return errorAt(n.Line, `%s starts with "!", which YAML reserves; put it in quotes`, what)
	}
	if out.Kind() == reflect.Interface && n.ShortTag() == "!!timestamp" {
		out.Set(reflect.ValueOf(n.Value)) // JSON has no dates, and would rewrite one.
		return nil
	}
	if out.CanInt() || out.CanUint() || out.CanFloat() || out.Kind() == reflect.Bool {
		// Templates and cautious people put quotes around every value.
		if bare := (&yaml.Node{Kind: n.Kind, Value: n.Value, Line: n.Line}); n.ShortTag() == "!!str" && !isNull(bare) {
			n = bare
		}
	}
	var f float64
	if (out.CanInt() || out.CanUint()) && n.Decode(&f) == nil && f != math.Trunc(f) {
		return mismatch(out, n, what)
	}
	if n.Decode(out.Addr().Interface()) != nil {
		return mismatch(out, n, what)
	}
	return nil
}

func fillAny(out reflect.Value, n *yaml.Node, what string) error {
	value := reflect.ValueOf(new([]any)).Elem()
	if n.Kind == yaml.MappingNode {
		value = reflect.ValueOf(new(map[string]any)).Elem()
	}
	if err := fill(value, n, what); err != nil {
		return err
	}
	out.Set(value)
	return nil
}

func fillList(out reflect.Value, n *yaml.Node, what string) error {
	if out.Kind() == reflect.Slice {
		out.Set(reflect.MakeSlice(out.Type(), len(n.Content), len(n.Content)))
	} else if out.Len() != len(n.Content) {
		return errorAt(n.Line, "%s must have %d items, not %d", what, out.Len(), len(n.Content))
	}
	what = "an item of " + what
	for i, item := range n.Content {
		if err := fill(out.Index(i), item, what); err != nil {
			return err
		}
	}
	return nil
}

// fillEntries stores a YAML map in a Go map or struct.
func fillEntries(out reflect.Value, n *yaml.Node) error {
	fields := make(map[string]reflect.Value)
	rest := out // takes the keys that have no field
	if out.Kind() == reflect.Struct {
		rest = findFields(out, fields)
	} else if out.IsNil() {
		out.Set(reflect.MakeMap(out.Type()))
	}
	for key, value := range pairs(n) {
		var err error
		what := fmt.Sprintf("%.64q", key.Value)
		if field, ok := fields[key.Value]; ok {
			err = fill(field, value, what)
		} else if rest.IsValid() {
			err = fillMapEntry(rest, key, value, what)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func fillMapEntry(out reflect.Value, key, value *yaml.Node, what string) error {
	k, v := reflect.New(out.Type().Key()).Elem(), reflect.New(out.Type().Elem()).Elem()
	if k.Kind() == reflect.String {
		k.SetString(key.Value) // Even a key spelled "null".
	} else if err := fill(k, key, "key "+what); err != nil {
		return err
	}
	if err := fill(v, value, what); err != nil {
		return err
	}
	if out.IsNil() {
		out.Set(reflect.MakeMap(out.Type()))
	}
	out.SetMapIndex(k, v)
	return nil
}

// findFields adds the fields of a struct to fields, under their YAML keys, and
// returns its inline map if it has one.
func findFields(s reflect.Value, fields map[string]reflect.Value) (inlineMap reflect.Value) {
	for field, value := range s.Fields() {
		key, flags, _ := strings.Cut(field.Tag.Get("yaml"), ",")
		inline := slices.Contains(strings.Split(flags, ","), "inline")
		switch {
		case key == "-", !field.IsExported() && (!field.Anonymous || !inline):
		case !inline:
			fields[cmp.Or(key, strings.ToLower(field.Name))] = value
		case value.Kind() == reflect.Map:
			inlineMap = value
		default:
			if value.Kind() == reflect.Pointer && value.IsNil() {
				value.Set(reflect.New(field.Type.Elem()))
			}
			if inner := findFields(reflect.Indirect(value), fields); inner.IsValid() {
				inlineMap = inner
			}
		}
	}
	return inlineMap
}

func mismatch(out reflect.Value, n *yaml.Node, what string) error {
	want, single := "a single value", true
	switch kind := out.Kind(); {
	case out.Type() == reflect.TypeFor[Text]():
	case out.Type() == reflect.TypeFor[time.Duration]():
		want = "a duration such as 30s"
	case kind == reflect.Map, kind == reflect.Struct:
		want, single = `a map of "key: value" lines`, false
	case kind == reflect.Slice, kind == reflect.Array:
		want, single = "a list", false
	case kind == reflect.Bool:
		want = "true or false"
	case out.CanInt():
		want = "a whole number"
	case out.CanUint():
		want = "a whole number, 0 or more"
	case out.CanFloat():
		want = "a number"
	}
	switch {
	case !single:
		return errorAt(n.Line, "%s must be %s, not %s", what, want, describe(n))
	case n.Kind != yaml.ScalarNode:
		return errorAt(n.Line, "%s must be %s, not %s; if it is meant as text, put it in quotes", what, want, describe(n))
	}
	return errorAt(n.Line, "%s must be %s", what, want)
}

func describe(n *yaml.Node) string {
	switch n.Kind {
	case yaml.MappingNode:
		return "a map"
	case yaml.SequenceNode:
		return "a list"
	}
	return "a single value"
}
