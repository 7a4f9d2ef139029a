package yamlfile

import (
	"bytes"
	"encoding/json"
	"io"
	"slices"
	"sort"
	"strconv"
	"strings"

	"github.com/juju/errors"
	"go.yaml.in/yaml/v3"
)

// maxSearchSize bounds the files that are parsed again to locate a fault.
const maxSearchSize = 256 << 10

// parse returns the roots of the documents in data that are not empty.
func parse(data []byte) ([]*yaml.Node, error) {
	if len(data) > MaxSize {
		return nil, errors.Errorf("the file is larger than the limit of %d MiB", MaxSize>>20)
	}
	text, err := toUTF8(data)
	if err != nil {
		return nil, err
	}
	if bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) && json.Valid(text) {
		root, err := parseJSON(text)
		return []*yaml.Node{root}, err
	}
	roots, err := parseYAML(text)
	if err != nil {
		return nil, syntaxError(text)
	}
	return roots, nil
}

func parseYAML(text []byte) ([]*yaml.Node, error) {
	var roots []*yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	for {
		var doc yaml.Node
		if err := decoder.Decode(&doc); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		if root := doc.Content[0]; !isNull(root) {
			roots = append(roots, root)
		}
	}
	return roots, nil
}

// syntaxError explains why text does not parse.
//
// The parser often names the line where the enclosing map began, or no line.
// The line at fault is the first at which the text so far fails in the same way
// as the whole.
func syntaxError(text []byte) error {
	// With a blank line in front, the number in a message does not depend on
	// where the text is cut: the parser takes its line 0 to mean "unknown".
	text = append([]byte("\n"), text...)
	failure := func(text []byte) string {
		if _, err := parseYAML(text); err != nil {
			return strings.TrimPrefix(err.Error(), "yaml: ")
		}
		return ""
	}
	whole := failure(text)
	line, problem := cutLineNumber(whole)
	if len(text) > maxSearchSize {
		return errorAt(max(line-1, 1), "here or further down, %s", explain(problem, nil))
	}
	lines := slices.Collect(bytes.Lines(text))
	line = sort.Search(len(lines)-1, func(i int) bool {
		return failure(bytes.Join(lines[:i+1], nil)) == whole
	})
	// A first line with a no-break space after its colon passes for plain text,
	// and the parser trips over the next one.
	if line > 1 && hasOddSpace(lines[line-1]) {
		return errorAt(line-1, OddSpace)
	}
	return errorAt(line, "%s", explain(problem, lines[line]))
}

// cutLineNumber splits a message of the yaml package into the number of its
// "line N: " prefix, or 0, and the rest.
func cutLineNumber(message string) (int, string) {
	prefix, rest, _ := strings.Cut(message, ": ")
	if line, err := strconv.Atoi(strings.TrimPrefix(prefix, "line ")); err == nil {
		return line, rest
	}
	return 0, message
}

// explain turns the parser's account of a problem in line into advice.
func explain(problem string, line []byte) string {
	has := func(s string) bool { return strings.Contains(problem, s) }
	content := bytes.TrimLeft(line, " \t")
	indent := line[:len(line)-len(content)]
	switch {
	case has("control characters"):
		return "there is a control character; remove it"
	case bytes.ContainsRune(indent, '\t'), has("tab character"):
		return "a tab is used to indent; use spaces"
	case hasOddSpace(line):
		return OddSpace
	case bytes.HasPrefix(content, []byte("```")):
		return "this is a Markdown code fence; remove the lines that start with ```"
	case has("unknown anchor"):
		// The name stays out: it may be a password that starts with a star.
		return `a value that starts with "*" names no anchor above it; define the anchor, or put the value in quotes`
	case has("unexpected end of stream"), has("unexpected document indicator"):
		return "a quote is never closed; add the closing quote"
	case has("expected ',' or"), has("expected node content"):
		return "a bracket or comma is missing or misplaced; mend it, or put the value in quotes"
	case has("mapping values are not allowed"):
		return `unexpected ":"; check the indentation and the line above, or put the value in quotes`
	case has("expected ':'"):
		return `a key lacks its colon; write "key: value"`
	case has("expected key"), has("expected '-'"), has("sequence entries are not allowed"), has("<document start>"):
		return "this does not fit with the lines above; check the indentation and the quotes"
	case has("cannot start any token"), has("alphabetic or numeric"):
		return "a value starts with a character that YAML reserves; put the value in quotes"
	case has("escape"), has("hexdecimal"):
		return "a backslash in double quotes starts no valid escape; double it, or use single quotes"
	case has("max depth"):
		return tooDeep
	}
	return "this is not valid YAML: " + problem
}

// OddSpace is what to say of a node for which IsSpoiltMap holds.
const OddSpace = "there is a no-break space where YAML needs a plain one; retype it"

// IsSpoiltMap reports whether a node that should be a map is text, because a no-break
// space follows its colon.
func IsSpoiltMap(n *yaml.Node) bool { return strings.Contains(n.Value, ":\u00a0") }

// hasOddSpace reports whether line has a no-break space where YAML needs a
// plain one: in the indentation, or after a colon or a dash.
func hasOddSpace(line []byte) bool {
	return bytes.HasPrefix(bytes.TrimLeft(line, " -"), []byte("\u00a0")) || bytes.Contains(line, []byte(":\u00a0"))
}
