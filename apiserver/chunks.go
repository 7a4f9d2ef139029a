package apiserver

import (
	"context"
	"fmt"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/singleflight"

	"github.com/reeve-project/reeve/state"
)

// cachedChunks is 16 MiB at most.
const cachedChunks = 32

// chunkCache lets an application's units, who all want the same charm at once, share
// one read of it. A blob never changes.
type chunkCache struct {
	recent  *lru.Cache[string, []byte]
	reading singleflight.Group
}

func newChunkCache() *chunkCache {
	recent, _ := lru.New[string, []byte](cachedChunks) // It fails only for a size of none.
	return &chunkCache{recent: recent}
}

func (c *chunkCache) read(ctx context.Context, blobs state.Blobs, id string, n int) ([]byte, error) {
	key := fmt.Sprint(id, "/", n)
	if data, ok := c.recent.Get(key); ok {
		return data, nil
	}
	data, err, _ := c.reading.Do(key, func() (any, error) {
		// Others may be waiting for it, after this caller has gone.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), holdFor)
		defer cancel()
		data, err := blobs.Chunk(ctx, id, n)
		if err == nil {
			c.recent.Add(key, data)
		}
		return data, err
	})
	return data.([]byte), err
}
