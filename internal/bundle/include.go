package bundle

import (
	"encoding/base64"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

const (
	includeFile   = "include-file://"
	includeBase64 = "include-base64://"
)

// Opener returns the content of the file at a path, which the file called from includes.
type Opener func(from, path string) ([]byte, error)

// include is a value that stands for a file's content.
type include struct {
	key   string
	value At[string]
}

func isInclude(text string) bool {
	return strings.HasPrefix(text, includeFile) || strings.HasPrefix(text, includeBase64)
}

// value reads an option or an annotation. One that is tagged !!str includes nothing.
func (r *reader) value(f field) At[string] {
	text, ok := f.text()
	if !ok || f.null() {
		return At[string]{}
	}
	value := At[string]{text, f.Pos}
	if isInclude(text) && f.node.Style&yaml.TaggedStyle == 0 {
		r.includes[include{f.key, value}] = true
	}
	return value
}

// include fills in the files. It comes after the overlays, which may have replaced
// a value whose file is not there.
func (r *reader) include(open Opener) {
	room := maxIncluded
	fill := func(values map[string]At[string]) {
		for key, value := range sorted(values) {
			if !r.includes[include{key, value}] {
				continue
			}
			if delete(values, key); room < 0 {
				continue
			}
			_, path, _ := strings.Cut(value.Value, "://")
			data, err := open(value.File, value.resolve(path))
			text := string(data)
			if strings.HasPrefix(value.Value, includeBase64) {
				text = base64.StdEncoding.EncodeToString(data)
			}
			switch room -= len(text); {
			case err != nil:
				r.faults.Add(value.Pos, "cannot include %.200s: %v", value.resolve(path), err)
			case room < 0:
				r.faults.Add(value.Pos, "includes add more than the limit of %d MiB to the bundle; give large files as resources", maxIncluded>>20)
			case !utf8.ValidString(text):
				r.faults.Add(value.Pos, "%.200s is not UTF-8 text; save it as that, or use %s", value.resolve(path), includeBase64)
			default:
				values[key] = At[string]{text, value.Pos}
			}
		}
	}
	for _, app := range r.Sorted() {
		fill(app.Options)
		fill(app.Annotations)
	}
	for _, machine := range sorted(r.Machines) {
		fill(machine.Annotations)
	}
}
