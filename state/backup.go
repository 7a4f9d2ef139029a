package state

import (
	"context"
	"encoding/json"
	"maps"
	"slices"

	"github.com/juju/errors"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/reeve-project/reeve/internal/backup"
	"github.com/reeve-project/reeve/internal/fault"
)

// Capture is every scope at one moment. Snapshots are immutable, so it holds up no
// writer and needs nothing of MongoDB, however slowly it is read.
type Capture struct {
	db         *DB
	format     int
	controller Controller
	models     map[string]Model
}

// NewCapture takes one. Models share nothing, so it is enough that the controller's
// scope stood still while theirs were taken.
func NewCapture(ctx context.Context, controller *ControllerScope, open func(uuid string) (*ModelScope, error)) (Capture, error) {
	// A migration needs a new lease, so it stands for as long as these scopes do.
	stored, err := controller.Lease().Format(ctx)
	if err != nil {
		return Capture{}, err
	}
	c := Capture{controller.Lease().db, stored, controller.Snapshot(), map[string]Model{}}
	for _, entry := range c.controller.Models() {
		if entry.Gone() {
			continue
		}
		model, err := open(entry.UUID)
		if errors.Is(err, fault.ModelNotFound) {
			break // The check below finds that it has gone.
		} else if err != nil {
			return c, err
		}
		c.models[entry.UUID] = model.Snapshot()
	}
	if controller.Snapshot().s.rev != c.controller.s.rev {
		return c, fault.New(fault.TryAgain, "the controller's models or users keep changing; try again shortly")
	}
	return c, controller.Check()
}

// Describe adds to a manifest what the records say.
func (c Capture) Describe(m backup.Manifest) backup.Manifest {
	own := c.models[m.ModelUUID]
	m.DataFormat, m.ModelConfig, m.NextMachine = c.format, own.Info().Config, own.NextMachine()
	if controllers := own.Controllers(); len(controllers) > 0 {
		m.Base, m.Constraints = controllers[0].Base, controllers[0].Constraints
	}
	return m
}

// Write writes the records, the files that they name, and the history. That last is
// read as it is now, since no record depends on what has been added to it.
func (c Capture) Write(ctx context.Context, w *backup.Writer) error {
	if err := writeScope(w, controllerScope, c.controller.s); err != nil {
		return err
	}
	binaries := map[string]int64{}
	for stored := range scan[storedBuild](c.controller.s, string(StoredBuilds), "") {
		binaries[stored.Build.SHA256] = stored.Build.Size
	}
	if err := writeBlobs(ctx, w, c.db.Blobs(libraryName), binaries); err != nil {
		return err
	}
	for _, uuid := range slices.Sorted(maps.Keys(c.models)) {
		if err := writeScope(w, uuid, c.models[uuid].s); err != nil {
			return err
		}
		if err := writeBlobs(ctx, w, c.db.Blobs(uuid), c.models[uuid].blobSizes()); err != nil {
			return err
		}
		if err := writeAll(ctx, w, backup.Archive, c.db.archive.Collection, uuid); err != nil {
			return err
		}
	}
	return writeAll(ctx, w, backup.Audit, c.db.logs.Collection, auditPrefix)
}

func addDoc(w *backup.Writer, kind backup.Kind, doc any) error {
	data, err := bson.Marshal(doc)
	if err != nil {
		return err
	}
	return w.Add(kind, data)
}

func writeScope(w *backup.Writer, name string, s *snapshot) error {
	// The head leaves its writer and its lease behind.
	err := addDoc(w, backup.Record, bson.M{"_id": name + "/", "epoch": int64(0), "term": int64(0), "rev": s.rev})
	s.tree.all(func(key string, e entry) bool {
		if err == nil && key == e.record.key() {
			var text []byte
			if text, err = json.Marshal(e.record); err == nil {
				err = addDoc(w, backup.Record, recordDoc{ID: name + "/" + key, Rev: e.rev, JSON: string(text)})
			}
		}
		return err == nil
	})
	return err
}

func (m Model) blobSizes() map[string]int64 {
	sizes := map[string]int64{}
	for _, charm := range m.Charms() {
		sizes[charm.Blob] = charm.Size
	}
	for file := range scan[File](m.s, "file/", "") {
		sizes[file.Blob] = file.Size
	}
	return sizes
}

// writeBlobs needs no snapshot: a blob never changes, and one that goes is missed.
func writeBlobs(ctx context.Context, w *backup.Writer, blobs Blobs, sizes map[string]int64) error {
	for id, size := range sizes {
		for n := 0; int64(n)*chunkSize < size; n++ {
			data, err := blobs.Chunk(ctx, id, n)
			if errors.Is(err, errors.NotFound) {
				return errors.New("a charm, resource or binary was removed meanwhile; run the command again")
			} else if err != nil {
				return err
			}
			if err := addDoc(w, backup.Blob, chunkDoc{blobs.chunkID(id, n), data}); err != nil {
				return err
			}
		}
	}
	return nil
}

func writeAll(ctx context.Context, w *backup.Writer, kind backup.Kind, from *mongo.Collection, prefix string) error {
	cursor, err := from.Find(ctx, under(prefix), options.Find().SetSort(bson.M{"_id": 1}))
	if err != nil {
		return unavailable(err)
	}
	defer cursor.Close(ctx)
	for cursor.Next(ctx) {
		if err := w.Add(kind, cursor.Current); err != nil {
			return err
		}
	}
	return unavailable(cursor.Err())
}
