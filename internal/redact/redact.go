// Package redact takes the secrets out of a call's arguments. It shows only the
// text that it knows to be harmless, so a field that is added later is hidden
// until it is listed here.
package redact

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
)

const (
	hidden = "(hidden)"
	// maxSize bounds the result, and maxText each piece of text in it.
	maxSize = 4 << 10
	maxText = 200
	// maxSetting is the longest value of a setting that is shown.
	maxSetting = 40
)

// harmless lists the fields whose text is shown, beside those that hold tags.
const harmless = ` access action application applications arch architecture channel charm charm-url cloud container-type
 constraints credential directive display-name endpoints existing-label expose-to-cidrs expose-to-spaces id instance-id keys label
 machine machines name names options parent-id pool receiver region revision risk scope series source track type unit units uri url
 username `

// structures lists the fields whose own fields are looked at. In any other the
// keys may be the user's, and so say nothing of the values.
const structures = ` actions annotations applications args base changes charm-origin clouds constraints credentials entities
 machines models params placement resources storage storages tags units users `

// settings lists the fields that map a charm's or a model's names to values.
const settings = ` config config-settings parameters `

// suspect lists what the name of a setting with a secret value may contain.
const suspect = `auth cert code conn cred dsn hash key licen otp pass phrase pin priv proxy psk pw salt secret seed sign token uri url userdata`

// Args returns what may be shown of some JSON.
func Args(raw []byte) json.RawMessage {
	var args any
	d := json.NewDecoder(bytes.NewReader(raw))
	d.UseNumber()
	if d.Decode(&args) != nil || args == nil {
		return nil
	}
	// Long lists are cut shorter until the rest fits.
	for most := 256; most > 0; most /= 4 {
		if data, err := json.Marshal(field("args", args, most)); err == nil && len(data) <= maxSize {
			return data
		}
	}
	return json.RawMessage(`"(too large)"`)
}

func listed(list, name string) bool { return slices.Contains(strings.Fields(list), name) }

func field(name string, value any, most int) any {
	switch value := value.(type) {
	case string:
		switch {
		case name == "commands":
			return program(value)
		case name == "tag" || strings.HasSuffix(name, "-tag") || strings.HasSuffix(name, "-tags") || listed(harmless, name):
			return clip(value)
		}
		return hidden
	case []any:
		var shown []any
		for _, item := range value[:min(len(value), most)] {
			shown = append(shown, field(name, item, most))
		}
		if len(value) > most {
			shown = append(shown, map[string]int{"more": len(value) - most})
		}
		return shown
	case map[string]any:
		return object(name, value, most)
	}
	return value
}

func object(name string, fields map[string]any, most int) map[string]any {
	shown, isStructure, isSettings := map[string]any{}, listed(structures, name), listed(settings, name)
	for key, value := range fields {
		switch {
		case len(shown) >= max(most, 32):
			shown["(more)"] = len(fields) - len(shown)
			return shown
		case isStructure && (value == nil || value == ""):
		case isStructure:
			shown[clip(key)] = field(strings.ToLower(key), value, most)
		case isSettings && isPlainSetting(key, value):
			shown[clip(key)] = value
		default:
			shown[clip(key)] = hidden
		}
	}
	return shown
}

func isPlainSetting(name string, value any) bool {
	name = strings.ToLower(name)
	if slices.ContainsFunc(strings.Fields(suspect), func(part string) bool { return strings.Contains(name, part) }) {
		return false
	}
	switch value := value.(type) {
	case string:
		return isPlain(value)
	case bool, json.Number, nil:
		return true
	}
	return false
}

// isPlain accepts a word, a number or a path, but not what looks generated or has parts.
func isPlain(text string) bool {
	const digits = "0123456789"
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune("./,", r) }) {
		if len(word) > 12 && strings.ContainsAny(word, digits) {
			return false
		}
	}
	return len(text) <= maxSetting && (strings.Trim(text, "abcdefghijklmnopqrstuvwxyz./,_-"+digits) == "" || listed("True False DEBUG INFO", text))
}

// program keeps the first word of a shell command.
func program(command string) string {
	name, rest, _ := strings.Cut(strings.TrimSpace(command), " ")
	switch {
	case !isPlain(name):
		return hidden
	case rest != "":
		return name + " " + hidden
	}
	return name
}

func clip(text string) string {
	if len(text) <= maxText {
		return text
	}
	return strings.ToValidUTF8(text[:maxText], "") + "…"
}
