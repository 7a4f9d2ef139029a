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

// Charm is an uploaded archive.
type Charm struct {
	URL      string     `json:"url"`
	Revision int        `json:"revision"`
	Meta     charm.Meta `json:"meta"`
	SHA256   string     `json:"sha256"`
	Size     int64      `json:"size"`
	// Blob is the archive's id in the model's Blobs.
	Blob string `json:"blob"`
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

// CharmOf returns an application's charm, which is kept while it is in use.
func (m Model) CharmOf(app Application) Charm {
	c, _ := m.Charm(app.CharmURL)
	return c
}

// Upload is the outcome of adding a charm.
type Upload struct {
	URL string `json:"url"`
	// DroppedBlobs are those of the old charms that made room for it.
	DroppedBlobs []string `json:"dropped-blobs,omitempty"`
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
	upload := Upload{URL: c.URL}

	unused := slices.DeleteFunc(list[Charm](tx.s, "charm/"), func(c Charm) bool { return tx.s.has("charm-user/" + c.URL + "/") })
	slices.SortFunc(unused, func(a, b Charm) int { return cmp.Compare(tx.s.revOf(b.key()), tx.s.revOf(a.key())) })
	for _, old := range unused[min(len(unused), maxUnusedCharms-1):] {
		tx.t.remove(old.key())
		upload.DroppedBlobs = append(upload.DroppedBlobs, old.Blob)
	}
	tx.t.put(c)
	return upload, nil
}
