package state

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/charm"
	"github.com/reeve-project/reeve/internal/fault"
)

// maxUnusedCharms is how many uploads a model keeps that no application uses.
const maxUnusedCharms = 100

// Charm is an archive that was uploaded, or came from a store.
type Charm struct {
	URL      string     `json:"url"`
	Revision int        `json:"revision"`
	Meta     charm.Meta `json:"meta"`
	SHA256   string     `json:"sha256"`
	Size     int64      `json:"size"`
	// Blob is the archive's id in the model's Blobs.
	Blob string `json:"blob"`
	// StoreName and StoreID are what its store calls it.
	StoreName string `json:"store-name,omitempty"`
	StoreID   string `json:"store-id,omitempty"`
}

// FromStore reports whether the charm came from a store.
func (c Charm) FromStore() bool { return c.StoreName != "" }

// channel returns the one that an application with this charm is to follow.
func (c Charm) channel(asked string) string {
	if !c.FromStore() {
		return ""
	}
	return cmp.Or(asked, "latest/stable")
}

func (c Charm) key() string { return "charm/" + c.URL }

// Charm looks a charm up by its URL.
func (m Model) Charm(url string) (Charm, error) {
	c, ok := get[Charm](m.s, Charm{URL: url}.key())
	if !ok {
		return c, fault.New(errors.NotFound, "charm %.100q not found in the model; upload it first", url)
	}
	return c, nil
}

// Charms lists the charms by URL.
func (m Model) Charms() []Charm { return list[Charm](m.s, "charm/") }

// HasCharm reports whether the model has those very bytes under c's URL.
func (m Model) HasCharm(c Charm) bool {
	known, err := m.Charm(c.URL)
	return err == nil && known.SHA256 == c.SHA256
}

// CharmInUse reports whether an application has a charm, or could roll back to it.
func (m Model) CharmInUse(url string) bool { return m.s.has("charm-user/" + url + "/") }

// UsesBlob reports whether a charm or a resource has a blob.
func (m Model) UsesBlob(id string) bool {
	return slices.ContainsFunc(m.Charms(), func(c Charm) bool { return c.Blob == id }) ||
		slices.ContainsFunc(list[File](m.s, "file/"), func(f File) bool { return f.Blob == id })
}

// CharmOf returns an application's charm, which is kept while it is in use.
func (m Model) CharmOf(app Application) Charm {
	c, _ := m.Charm(app.CharmURL)
	return c
}

// Upload is the outcome of adding a charm.
type Upload struct {
	URL string `json:"url"`
}

// AddCharm gives an upload its revision and URL. series may be empty.
func (tx ModelTx) AddCharm(c Charm, series string) (Upload, error) {
	if err := tx.mustLive(); err != nil {
		return Upload{}, err
	}
	c.Revision = tx.t.next("charm/"+c.Meta.Name, c.Meta.Revision)
	if series != "" {
		series += "/"
	}
	c.URL = fmt.Sprintf("local:%s%s-%d", series, c.Meta.Name, c.Revision)
	tx.putCharm(c)
	return Upload{URL: c.URL}, nil
}

// AddStoreCharm records a charm under the URL and revision that its store gave it,
// unless the model has it.
func (tx ModelTx) AddStoreCharm(c Charm) error {
	if err := tx.mustLive(); err != nil || tx.HasCharm(c) {
		return err
	}
	if tx.CharmInUse(c.URL) {
		return fault.New(errors.AlreadyExists, "the store's %s differs from the one that this model uses; publish it under a new revision", c.URL)
	}
	if old, err := tx.Charm(c.URL); err == nil {
		tx.removeAnnotated(old)
		tx.t.put(staleBlob{old.Blob})
	}
	tx.putCharm(c)
	return nil
}

// putCharm drops the oldest unused charms, to make room for c.
func (tx ModelTx) putCharm(c Charm) {
	unused := slices.DeleteFunc(tx.Charms(), func(c Charm) bool { return tx.CharmInUse(c.URL) })
	slices.SortFunc(unused, func(a, b Charm) int { return cmp.Compare(tx.s.revOf(b.key()), tx.s.revOf(a.key())) })
	for _, old := range unused[min(len(unused), maxUnusedCharms-1):] {
		tx.removeAnnotated(old)
		tx.t.put(staleBlob{old.Blob})
	}
	tx.t.put(c)
}
