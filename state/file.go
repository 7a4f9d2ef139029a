package state

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/charm"
	"github.com/reeve-project/reeve/internal/fault"
)

// Past either of these, the oldest uploads that nothing has taken are dropped.
const (
	maxPendingFiles = 100
	maxPendingBytes = 4 * charm.MaxResourceSize
)

const (
	pendingFiles = "pending-file/"
	// StaleBlobs covers the blobs that are due to be deleted.
	StaleBlobs Topic = "stale-blob/"
)

// File is an upload for one of an application's resources.
type File struct {
	Application string `json:"application"`
	ID          string `json:"id"`
	// Name is the resource's, in the charm.
	Name   string `json:"name"`
	SHA384 string `json:"sha384"`
	Size   int64  `json:"size"`
	// Revision is set if it came from a store.
	Revision *int `json:"revision,omitempty"`
	// Blob is its id in the model's Blobs.
	Blob  string    `json:"blob"`
	User  string    `json:"user"`
	Since time.Time `json:"since"`
	// Pending means that it waits for a deployment or a refresh to take it.
	Pending bool `json:"pending,omitempty"`
}

func filesOf(app string) string { return "file/" + app + "/" }

func (f File) key() string { return filesOf(f.Application) + f.ID }

func (f File) indexes() []string {
	if !f.Pending {
		return nil
	}
	return []string{pendingFiles + f.Application + "/" + f.ID}
}

// staleBlob stands in for a dropped file until its blob has gone, since a change
// cannot delete one.
type staleBlob struct {
	ID string `json:"id"`
}

func (b staleBlob) key() string { return string(StaleBlobs) + b.ID }

// FileOf returns what an application has been given as a resource, if anything.
func (m Model) FileOf(app Application, name string) (File, bool) {
	return get[File](m.s, filesOf(app.Name)+app.Resources[name])
}

// AddPendingFile keeps an upload for an application that need not exist yet.
func (tx ModelTx) AddPendingFile(f File) error {
	if err := tx.mustLive(); err != nil {
		return err
	}
	if old, ok := get[File](tx.s, f.key()); ok && !old.Pending {
		return fault.New(errors.AlreadyExists, "upload %q is already in use; ask for a new pending id", f.ID)
	} else if ok {
		tx.dropFile(old)
	}
	others, size := list[File](tx.s, pendingFiles), f.Size
	slices.SortFunc(others, func(a, b File) int { return cmp.Compare(tx.s.revOf(b.key()), tx.s.revOf(a.key())) })
	for i, other := range others {
		if size += other.Size; i+1 >= maxPendingFiles || size > maxPendingBytes {
			tx.dropFile(other)
		}
	}
	f.Pending, f.Since = true, tx.t.now
	tx.t.put(f)
	return nil
}

// AttachFile makes an upload an application's resource at once.
func (tx ModelTx) AttachFile(f File) error {
	app, err := tx.Application(f.Application)
	if err := cmp.Or(err, app.mustLive("application", f.Application)); err != nil {
		return err
	}
	f.Pending, f.Since = true, tx.t.now
	tx.t.put(f)
	before := app.charmStamp()
	if err := tx.takeResources(&app, tx.CharmOf(app).Meta, map[string]string{f.Name: f.ID}); err != nil || app.charmStamp() == before {
		return err
	}
	// The force was for a charm. It must not cost a unit this file's hook.
	app.ForceUpgrade = false
	tx.t.put(app)
	tx.retryUpgrades(app.Name)
	tx.dropUnusedFiles(app.Name)
	return nil
}

// takeResources attaches pending uploads, given by name, to an application, and
// detaches what meta has no use for. The same bytes again are no change.
func (tx ModelTx) takeResources(app *Application, meta charm.Meta, ids map[string]string) error {
	next := map[string]string{}
	for name, id := range app.Resources {
		if meta.CheckResource(name) == nil {
			next[name] = id
		}
	}
	for _, name := range slices.Sorted(maps.Keys(ids)) {
		if err := meta.CheckResource(name); err != nil {
			return err
		}
		f, ok := get[File](tx.s, filesOf(app.Name)+ids[name])
		if !ok || f.Name != name {
			return fault.New(errors.NotFound, "upload %.100q for resource %q of %s not found; upload the file again", ids[name], name, app.Name)
		}
		if current, _ := tx.FileOf(*app, name); current.SHA384 != f.SHA384 {
			f.Pending, next[name] = false, f.ID
			tx.t.put(f)
		} else if f.Pending {
			current.Revision = f.Revision
			tx.t.put(current)
			tx.dropFile(f)
		}
	}
	app.Resources = next
	return nil
}

// dropUnusedFiles drops those that neither an application nor its rollout has.
func (tx ModelTx) dropUnusedFiles(name string) {
	app, _ := tx.Application(name)
	users := append([]Application{app}, tx.rollout(name).Earlier...)
	for _, f := range list[File](tx.s, filesOf(name)) {
		if !f.Pending && !slices.ContainsFunc(users, func(a Application) bool { return a.Resources[f.Name] == f.ID }) {
			tx.dropFile(f)
		}
	}
}

func (tx ModelTx) dropFile(f File) {
	tx.t.remove(f.key())
	tx.t.put(staleBlob{f.Blob})
}

// StaleBlobs lists the ids of those that no record needs any more.
func (m Model) StaleBlobs() []string {
	var ids []string
	for b := range scan[staleBlob](m.s, string(StaleBlobs), "") {
		ids = append(ids, b.ID)
	}
	return ids
}

// BlobDeleted takes one off that list.
func (tx ModelTx) BlobDeleted(id string) { tx.t.remove(staleBlob{id}.key()) }
