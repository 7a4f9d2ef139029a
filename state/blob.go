package state

import (
	"bytes"
	"context"
	"crypto/rand"
	"io"
	"strconv"

	"github.com/juju/errors"
	"go.mongodb.org/mongo-driver/v2/bson"
)

// chunkSize is the size of each but the last part of a blob.
const chunkSize = 512 << 10

type chunkDoc struct {
	ID   string `bson:"_id"`
	Data []byte `bson:"data"`
}

// Blobs stores a model's large files, which stay out of memory.
type Blobs struct {
	db    *DB
	model string
}

// Blobs returns a model's blob store.
func (db *DB) Blobs(modelUUID string) Blobs { return Blobs{db, modelUUID} }

// Put stores all of r under a new id.
func (b Blobs) Put(ctx context.Context, r io.Reader) (string, error) {
	id := rand.Text()
	if err := b.put(ctx, id, r); err != nil {
		_ = b.Delete(ctx, id) // At worst it goes with the model.
		return "", err
	}
	return id, nil
}

func (b Blobs) put(ctx context.Context, id string, r io.Reader) error {
	var buffer bytes.Buffer
	for chunk := 0; ; chunk++ {
		buffer.Reset()
		// Not io.ReadFull, whose short last part looks like a source that was cut off.
		if n, err := buffer.ReadFrom(io.LimitReader(r, chunkSize)); err != nil || n == 0 {
			return errors.Annotate(err, "cannot read the file to store")
		}
		if _, err := b.db.blobs.InsertOne(ctx, chunkDoc{ID: b.chunkID(id, chunk), Data: buffer.Bytes()}); err != nil {
			return unavailable(err)
		}
	}
}

// Chunk returns one part of a blob, counting from 0.
func (b Blobs) Chunk(ctx context.Context, id string, chunk int) ([]byte, error) {
	var doc chunkDoc
	err := b.db.blobs.FindOne(ctx, bson.M{"_id": b.chunkID(id, chunk)}).Decode(&doc)
	return doc.Data, unavailable(err)
}

// Delete removes a blob.
func (b Blobs) Delete(ctx context.Context, id string) error {
	_, err := b.db.blobs.DeleteMany(ctx, under(b.model+"/"+id))
	return unavailable(err)
}

func (b Blobs) chunkID(id string, chunk int) string {
	return b.model + "/" + id + "/" + strconv.Itoa(chunk)
}
