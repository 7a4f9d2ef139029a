package bundle

import (
	"path/filepath"
	"strings"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/charm"
	"github.com/reeve-project/reeve/internal/charmhub"
	"github.com/reeve-project/reeve/internal/names"
)

// Source says where a charm is. One of Path, URL and Name is set, unless it was at fault.
type Source struct {
	// Path is that of a folder or an archive beside the bundle.
	Path string
	// URL is that of a charm that has been uploaded to the model.
	URL string
	// Name is a store's. The other two are set if the name has them, as cs:focal/db-12 does.
	Name     string
	Base     charm.Base
	revision *int
}

func (p Pos) parseSource(text string) (Source, error) {
	if strings.HasPrefix(text, ".") || filepath.IsAbs(text) || filepath.Ext(text) == ".charm" {
		return Source{Path: p.resolve(text)}, nil
	}
	if strings.HasPrefix(text, "local:") {
		return Source{URL: text}, nil
	}
	// The old store's names may begin with an owner, which picks no charm any more.
	name, old := strings.CutPrefix(text, "cs:")
	if owner, rest, _ := strings.Cut(name, "/"); old && strings.HasPrefix(owner, "~") {
		name = rest
	}
	ref, err := charmhub.ParseRef(name)
	if err != nil || !names.IsApplication(ref.Name) {
		return Source{}, errors.Errorf("%.100q is not a charm; write its name in the store, or a path that starts with ./", text)
	}
	return Source{Name: ref.Name, Base: ref.Base, revision: ref.Revision}, nil
}

// Takes reports whether a charm is already what an application asks of a store.
// Only a revision or another channel asks for more, so that a release in the store
// never changes what deploying a bundle again does.
func (a *Application) Takes(c Charm) bool {
	return c.Name != "" && c.Name == a.Charm.Value.Name && (!a.Revision.Given() || a.Revision.Value == c.Revision) && a.follows(c.Channel)
}

// follows reports whether the application's channel, if it names one, can mean another.
func (a *Application) follows(channel string) bool {
	asked, _ := charmhub.ParseChannel(a.Channel.Value) // Checked when it was read.
	return !a.Channel.Given() || asked.Matches(channel)
}

func parseChannel(text string) (string, error) {
	_, err := charmhub.ParseChannel(text)
	return text, err
}
