package charm

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/yamlfile"
)

const (
	// MaxResourceSize is the size in bytes of the largest file that can be a resource.
	MaxResourceSize = 4 << 30
	maxResources    = 64

	fileResource  = "file"
	imageResource = "oci-image"
)

// Resource is a file that a charm can be given.
type Resource struct {
	// Type is file or oci-image.
	Type string `json:"type"`
	// Filename is the name of a unit's copy.
	Filename    string `json:"filename,omitempty"`
	Description string `json:"description,omitempty"`
}

func parseResources(meta *Meta, data []byte) error {
	var m struct{ Resources map[string]Resource }
	if err := yamlfile.Decode(data, &m); err != nil || len(m.Resources) == 0 {
		return err
	}
	if len(m.Resources) > maxResources {
		return errors.Errorf("there are more than the limit of %d resources; list fewer", maxResources)
	}
	for _, name := range slices.Sorted(maps.Keys(m.Resources)) {
		r := m.Resources[name]
		if r.Type = cmp.Or(r.Type, fileResource); r.Type == fileResource {
			r.Filename = cmp.Or(r.Filename, name)
		}
		switch {
		case !IsResourceName(name):
			return errors.Errorf("resource %.64q is not a valid name; use one word, with no / or =", name)
		case r.Type != fileResource && r.Type != imageResource:
			return errors.Errorf("resource %q has unknown type %.64q; use file", name, r.Type)
		case r.Type == fileResource && !isFilename(r.Filename):
			return errors.Errorf("resource %q has filename %.64q; write a plain name, with no folder", name, r.Filename)
		}
		m.Resources[name] = r
	}
	meta.Resources = m.Resources
	return nil
}

// IsResourceName reports whether s can be given as name=file, and can name a folder.
func IsResourceName(s string) bool { return isOptionName(s) && isFilename(s) }

func isFilename(s string) bool {
	return s != "." && s != ".." && len(s) <= maxPartLength && !strings.ContainsAny(s, "/\x00")
}

// CheckResource fails unless the charm can be given a file under that name.
func (m Meta) CheckResource(name string) error {
	switch r, ok := m.Resources[name]; {
	case !ok:
		known := strings.Join(slices.Sorted(maps.Keys(m.Resources)), ", ")
		return fault.New(errors.NotFound, "charm %q has no resource %.100q; it has %s", m.Name, name, cmp.Or(known, "none"))
	case r.Type != fileResource:
		return fault.New(errors.NotSupported, "resource %q of charm %q is an %s, which is not supported; give only file resources", name, m.Name, r.Type)
	}
	return nil
}
