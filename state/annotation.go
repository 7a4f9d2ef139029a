package state

import (
	"maps"
	"strings"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/names"
)

// maxAnnotationsSize bounds the keys and values on one entity.
const maxAnnotationsSize = 64 << 10

// Annotated covers all annotations. An entity's tag completes the key of its own.
const Annotated Topic = "annotations/"

const charmTagPrefix = "charm-"

// Annotations are what clients have noted on one entity. Reeve acts on none.
type Annotations struct {
	Tag    string            `json:"tag"`
	Values map[string]string `json:"values"`
}

func (a Annotations) key() string { return string(Annotated) + a.Tag }

// AnnotationsOf returns those of the entity with a tag. The caller must not change them.
func (m Model) AnnotationsOf(tag string) (map[string]string, error) {
	a, _ := get[Annotations](m.s, Annotations{Tag: tag}.key())
	return a.Values, m.checkAnnotatable(tag)
}

// Annotate merges values into an entity's annotations. An empty one is deleted.
func (tx ModelTx) Annotate(tag string, values map[string]string) error {
	old, err := tx.AnnotationsOf(tag)
	if err != nil {
		return err
	}
	next, size := map[string]string{}, 0
	maps.Copy(next, old)
	maps.Copy(next, values)
	maps.DeleteFunc(next, func(_, value string) bool { return value == "" })
	for key, value := range next {
		size += len(key) + len(value)
	}
	switch {
	case next[""] != "":
		return fault.New(errors.NotValid, "an annotation of %s has no key; give it one", tag)
	case size > maxAnnotationsSize:
		return fault.New(errors.QuotaLimitExceeded, "the annotations of %s would hold %d bytes, past the limit of %d KiB; set less", tag, size, maxAnnotationsSize>>10)
	case len(next) == 0:
		tx.t.remove(Annotations{Tag: tag}.key())
	case !maps.Equal(old, next):
		tx.t.put(Annotations{Tag: tag, Values: next})
	}
	return nil
}

func (m Model) checkAnnotatable(tag string) error {
	if url, ok := strings.CutPrefix(tag, charmTagPrefix); ok {
		_, err := m.Charm(url)
		return err
	}
	word, _, _ := strings.Cut(tag, "-")
	kind := names.Kind(word)
	name, err := kind.Parse(tag)
	switch {
	case err != nil:
		err = fault.New(errors.NotValid, "%.100q is not a valid tag; write one such as application-db", tag)
	case kind == names.Application:
		_, err = m.Application(name)
	case kind == names.Unit:
		_, err = m.Unit(name)
	case kind == names.Machine:
		_, err = m.Machine(name)
	case kind != names.Model || name != m.Info().UUID:
		err = fault.New(errors.NotValid, "%.100q takes no annotations; name this model, or one of its applications, units, machines or charms", tag)
	}
	return err
}

// removeAnnotated removes an application, unit, machine or charm with its annotations.
func (tx ModelTx) removeAnnotated(r record) {
	var tag string
	switch r := r.(type) {
	case Application:
		tag = names.Application.Tag(r.Name)
	case Unit:
		tag = names.Unit.Tag(r.Name)
	case Machine:
		tag = names.Machine.Tag(r.ID)
	case Charm:
		tag = charmTagPrefix + r.URL
	}
	tx.t.remove(r.key())
	tx.t.remove(Annotations{Tag: tag}.key())
}
