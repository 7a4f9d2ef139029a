package bundle

import (
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/reeve-project/reeve/internal/constraints"
	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/spelling"
	"github.com/reeve-project/reeve/internal/yamlfile"
)

// File is a bundle or an overlay. The paths in it are relative to its name.
type File struct {
	Name string
	Data []byte
}

// Read returns the first document of files with all the others laid over it, or nil
// if one of them is not YAML.
func Read(files []File, open Opener) (_ *Bundle, faults, warnings Faults) {
	r := &reader{
		Bundle:   &Bundle{Applications: map[string]*Application{}, Machines: map[string]*Machine{}},
		includes: map[include]bool{},
	}
	if len(files) > 1+maxOverlays {
		r.faults.Add(Pos{File: files[1+maxOverlays].Name}, "there are more than the limit of %d overlays; join some in one file, with --- between them", maxOverlays)
		return nil, r.faults, nil
	}
	var documents []field
	for _, file := range files {
		roots, err := yamlfile.Documents(file.Data)
		if err != nil {
			line, cause := yamlfile.Locate(err)
			r.faults.Add(Pos{file.Name, line}, "%s", cause)
		} else if len(roots) == 0 {
			r.warnings.Add(Pos{File: file.Name}, "the file is empty")
		}
		for _, root := range roots {
			documents = append(documents, field{Pos{file.Name, root.Line}, "the bundle", root, &r.faults})
		}
	}
	if len(r.faults) > 0 {
		return nil, r.faults, nil
	}
	for i, document := range documents {
		r.overlay = i > 0
		r.document(document)
	}
	if len(r.Applications)+len(r.faults) == 0 && len(files) > 0 {
		r.faults.Add(Pos{File: files[0].Name}, `the bundle has no applications; list them under "applications"`)
	}
	r.include(open)
	if !r.check() {
		return nil, r.faults, nil
	}
	return r.Bundle, r.faults, r.warnings
}

type reader struct {
	*Bundle
	faults, warnings Faults
	overlay          bool
	includes         map[include]bool
}

const bundleKeys = "applications machines relations default-base series variables name description tags"

func (r *reader) document(document field) {
	if document.node.Kind != yaml.MappingNode {
		document.fault(`this is not a bundle; write a map that has the key "applications"`)
		return
	}
	var base bases
	var applications Pos
	var relations []At[[2]string]
	for f := range document.entries() {
		switch f.key {
		case "applications", "services":
			if applications.Given() {
				f.fault(`"services" is the old name of "applications", and line %d has the other; join the two`, applications.Line)
			}
			applications = f.Pos
			for entry := range f.entries() {
				r.application(entry)
			}
		case "machines":
			r.Machines = map[string]*Machine{}
			for entry := range f.entries() {
				r.machine(entry)
			}
		case "relations":
			relations = readRelations(f)
		case "default-base", "series":
			r.DefaultBase = base.read(f)
		case "saas":
			f.unsupported("relations across models")
		case "bundle":
			f.unsupported("Kubernetes bundles")
		case "variables", "name", "description", "tags", "comment", "docs", "issues", "source", "website", "local_overlay_enabled":
		default:
			// A key of the writer's own is a common home for anchors.
			ownKey := strings.HasPrefix(f.key, "x-") || hasAnchor(f.node) && spelling.Nearest(f.key, strings.Fields(bundleKeys+" services")) == ""
			if !ownKey {
				f.unknown("a bundle", bundleKeys)
			}
		}
	}
	// Last, so that the order of a document's keys does not matter to a removal.
	r.Relations = append(r.Relations, relations...)
}

// hasAnchor reports whether a value, or each entry of it, is there to be referred to.
func hasAnchor(n *yaml.Node) bool {
	for i := 1; i < len(n.Content) && n.Anchor == ""; i += 2 {
		// An alias has become the value that it refers to, which is on an earlier line.
		if value := n.Content[i]; value.Anchor == "" || value.Line < n.Content[i-1].Line {
			return false
		}
	}
	return n.Anchor != "" || n.Kind == yaml.MappingNode && len(n.Content) > 0
}

// remove takes an application out, with the relations that earlier documents gave it.
func (r *reader) remove(f field) {
	if r.Applications[f.key] == nil {
		r.warnings.Add(f.Pos, "there is no application %.64q to remove; %s", f.key, r.knownApplication(f.key))
		return
	}
	delete(r.Applications, f.key)
	r.Relations = slices.DeleteFunc(r.Relations, func(pair At[[2]string]) bool {
		return applicationOf(pair.Value[0]) == f.key || applicationOf(pair.Value[1]) == f.key
	})
}

func (r *reader) knownApplication(name string) string {
	const fallback = `check the names under "applications"`
	if len(r.faults)+len(r.warnings) > maxFaults {
		return fallback // It would not be listed, and the search is slow.
	}
	return remedy(name, slices.Collect(maps.Keys(r.Applications)), fallback)
}

func (r *reader) machine(entry field) {
	if !names.IsNumber(entry.key) {
		entry.fault("%.64q is not a machine's number; write 0, 1, 2 and so on", entry.key)
		return
	}
	machine := &Machine{Pos: entry.Pos}
	var base bases
	for f := range entry.entries() {
		switch f.key {
		case "base", "series":
			machine.Base = base.read(f)
		case "constraints":
			machine.Constraints = scalar(f, parseConstraints)
		case "annotations":
			merge(f, &machine.Annotations, r.value)
		default:
			f.unknown("a machine", "base series constraints annotations")
		}
	}
	r.Machines[entry.key] = machine
}

func parseConstraints(text string) (constraints.Value, error) { return constraints.Parse(text) }

func readRelations(f field) (relations []At[[2]string]) {
	for _, item := range f.items() {
		ends := item.items()
		if len(ends) != 2 {
			item.fault(`a relation is a list of two endpoints; write it as in "- [web:db, db:server]"`)
			continue
		}
		if a, b := readEndpoint(ends[0]), readEndpoint(ends[1]); a != "" && b != "" {
			relations = append(relations, At[[2]string]{[2]string{a, b}, item.Pos})
		}
	}
	return relations
}

func readEndpoint(f field) string {
	text := f.word()
	app, endpoint, named := strings.Cut(text, ":")
	if text != "" && (!names.IsApplication(app) || named && endpoint == "") {
		f.fault("%.64q is not an endpoint; write APPLICATION or APPLICATION:ENDPOINT", text)
		return ""
	}
	return text
}

// word returns an item that may hold a colon, or "" if it is at fault.
func (f field) word() string {
	if f.node.Kind == yaml.MappingNode {
		f.fault("an item of %q is read as a map; write it with no space after its colon", f.key)
		return ""
	}
	text, ok := f.text()
	if text = strings.TrimSpace(text); ok && text == "" {
		f.fault("an item of %q is empty; fill it in, or remove it", f.key)
	}
	return text
}

func applicationOf(endpoint string) string {
	app, _, _ := strings.Cut(endpoint, ":")
	return app
}
