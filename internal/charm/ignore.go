package charm

import (
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/juju/errors"
)

const (
	ignoreFile = ".jujuignore"

	// defaultIgnores come first, so that a charm can take one back with "!".
	defaultIgnores = ".git\n.svn\n.hg\n.bzr\n/build/\n/.tox\n/" + ignoreFile
)

// ignoreRules are patterns in the manner of .gitignore. The last match decides.
type ignoreRules []ignoreRule

type ignoreRule struct {
	parts       []string // path.Match patterns, or "**" for any number of parts
	foldersOnly bool
	keep        bool
}

func readIgnoreRules(root *os.Root) (ignoreRules, error) {
	defaults, err := parseIgnoreRules(defaultIgnores)
	if err != nil {
		return nil, err
	}
	switch info, err := root.Stat(ignoreFile); {
	case errors.Is(err, fs.ErrNotExist):
		return defaults, nil
	case err != nil:
		return nil, errors.Annotatef(err, "cannot read %s", ignoreFile)
	case !info.Mode().IsRegular() || info.Size() > maxDescriptorSize:
		return nil, invalidf("%s must be a plain file of at most %d MiB", ignoreFile, maxDescriptorSize>>20)
	}
	data, err := root.ReadFile(ignoreFile)
	if err != nil {
		return nil, errors.Annotatef(err, "cannot read %s", ignoreFile)
	}
	// Patterns in another encoding would match nothing, and so ship files
	// that were meant to stay private.
	text := plainText(data)
	if strings.ContainsAny(text, "\x00"+string(utf8.RuneError)) {
		return nil, invalidf("%s is not UTF-8 text; save it as UTF-8", ignoreFile)
	}
	rules, err := parseIgnoreRules(text)
	return append(defaults, rules...), err
}

func parseIgnoreRules(text string) (ignoreRules, error) {
	var rules ignoreRules
	for i, line := range strings.Split(text, "\n") {
		pattern := strings.TrimSpace(line)
		if strings.Trim(pattern, "!/") == "" || pattern[0] == '#' {
			continue
		}
		var rule ignoreRule
		pattern, rule.keep = strings.CutPrefix(pattern, "!")
		pattern, rule.foldersOnly = strings.CutSuffix(pattern, "/")
		if !strings.Contains(pattern, "/") {
			pattern = "**/" + pattern
		}
		if strings.HasSuffix(pattern, "/**") {
			pattern += "/*" // What is in the folder, but not the folder.
		}
		pattern = strings.ReplaceAll(pattern, "[!", "[^")
		rule.parts = strings.Split(path.Clean("/" + pattern)[1:], "/")
		if slices.ContainsFunc(rule.parts, isBadPattern) {
			return nil, invalidf("%s: line %d: pattern %.64q is not valid; check its brackets and backslashes", ignoreFile, i+1, strings.TrimSpace(line))
		}
		rules = append(rules, rule)
	}
	return rules, nil
}

func isBadPattern(pattern string) bool {
	_, err := path.Match(pattern, "")
	return err != nil
}

// match reports whether the file or folder at name is to be left out.
func (rules ignoreRules) match(name string, isFolder bool) bool {
	parts := strings.Split(name, "/")
	for _, rule := range slices.Backward(rules) {
		if (isFolder || !rule.foldersOnly) && matchParts(rule.parts, parts) {
			return !rule.keep
		}
	}
	return false
}

// matchParts backtracks only to the latest "**", which is enough, and keeps the
// time polynomial however many of them a pattern has.
func matchParts(pattern, parts []string) bool {
	p, star, resume := 0, -1, 0
	for i := 0; i < len(parts); {
		switch {
		case p < len(pattern) && pattern[p] == "**":
			star, resume = p, i
			p++
		case p < len(pattern) && matchPart(pattern[p], parts[i]):
			p++
			i++
		case star >= 0:
			resume++
			p, i = star+1, resume
		default:
			return false
		}
	}
	return p == len(pattern)
}

func matchPart(pattern, part string) bool {
	matched, _ := path.Match(pattern, part) // Bad patterns were refused.
	return matched
}
