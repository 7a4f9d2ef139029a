package apiserver

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"net/http"
	"os"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/charm"
	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/state"
)

// serveUpload checks a whole charm archive before it stores any of it.
func (s *server) serveUpload(w http.ResponseWriter, r *http.Request) error {
	series := r.URL.Query().Get("series")
	if series != "" && !names.IsModel(series) {
		return fault.New(errors.NotValid, "%.100q is not a valid series; use a name such as jammy, or none", series)
	}
	tooLarge := fault.New(errors.QuotaLimitExceeded, "the charm archive is larger than the limit of %d MiB; make it smaller", charm.MaxArchiveSize>>20)
	if r.ContentLength > charm.MaxArchiveSize {
		return tooLarge
	}
	spool, err := os.CreateTemp(s.SpoolDir, "upload-")
	if err != nil {
		return errors.Annotate(err, "cannot receive the charm")
	}
	defer spool.Close()
	// Unlinked at once, so that not even a crash leaves it behind.
	if err := os.Remove(spool.Name()); err != nil {
		return err
	}
	sum := sha256.New()
	size, err := io.Copy(io.MultiWriter(spool, sum), io.LimitReader(r.Body, charm.MaxArchiveSize+1))
	if err != nil {
		return errors.Annotate(err, "cannot receive the charm")
	} else if size > charm.MaxArchiveSize {
		return tooLarge
	}
	meta, err := charm.ReadArchive(spool, size)
	if err != nil {
		return err
	}

	c := state.Charm{Meta: meta, SHA256: hex.EncodeToString(sum.Sum(nil)), Size: size}
	url, err := s.storeCharm(r.Context(), r.PathValue("uuid"), series, c, spool)
	if err == nil {
		writeJSON(w, http.StatusOK, params.CharmUpload{CharmURL: url})
	}
	return err
}

func (s *server) storeCharm(ctx context.Context, modelUUID, series string, c state.Charm, archive io.ReaderAt) (string, error) {
	key := rand.Text()
	return persist(ctx, func() (string, error) {
		model, err := s.model(ctx, modelUUID)
		if err == nil && c.Blob == "" {
			c.Blob, err = model.Blobs.Put(ctx, io.NewSectionReader(archive, 0, c.Size))
		}
		if err != nil {
			return "", err
		}
		upload, err := state.Once(ctx, model.ModelScope, key, func(tx state.ModelTx) (state.Upload, error) { return tx.AddCharm(c, series) })
		if errors.Is(err, fault.TryAgain) {
			return "", err
		} else if err != nil {
			upload.DroppedBlobs = []string{c.Blob}
		}
		for _, blob := range upload.DroppedBlobs {
			_ = model.Blobs.Delete(ctx, blob) // At worst it goes with the model.
		}
		return upload.URL, err
	})
}
