package apiserver

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/hex"
	"hash"
	"io"
	"net/http"
	"os"
	"strings"

	"github.com/google/uuid"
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
	if series == "None" { // It is how python-libjuju names none.
		series = ""
	}
	if series != "" && !names.IsModel(series) {
		return fault.New(errors.NotValid, "%.100q is not a valid series; use a name such as jammy, or none", series)
	}
	sum := sha256.New()
	tooLarge := fault.New(errors.QuotaLimitExceeded, "the charm archive is larger than the limit of %d MiB; make it smaller", charm.MaxArchiveSize>>20)
	spool, size, err := s.spool(r, sum, charm.MaxArchiveSize, tooLarge)
	if err != nil {
		return err
	}
	defer spool.Close()
	meta, err := charm.ReadArchive(spool, size)
	if err != nil {
		return err
	}

	c := state.Charm{Meta: meta, SHA256: hex.EncodeToString(sum.Sum(nil)), Size: size}
	upload, err := storeUpload(r, s, io.NewSectionReader(spool, 0, size), func(tx state.ModelTx, blob string) (state.Upload, error) {
		c.Blob = blob
		return tx.AddCharm(c, series)
	})
	if err == nil {
		writeJSON(w, http.StatusOK, params.CharmUpload{CharmURL: upload.URL})
	}
	return err
}

// serveResource attaches a file at once or, given a pending id, keeps it for a
// deployment or a refresh.
func (s *server) serveResource(w http.ResponseWriter, r *http.Request) error {
	pendingID := r.URL.Query().Get("pendingid")
	f := state.File{Application: r.PathValue("application"), Name: r.PathValue("name"), ID: cmp.Or(pendingID, newUploadID())}
	f.User = callerOf(r.Context()).user.Name
	switch _, errID := uuid.Parse(f.ID); {
	case !names.IsApplication(f.Application) || !charm.IsResourceName(f.Name):
		return fault.New(errors.NotValid, "%.200q does not name an application and one of its resources", r.URL.Path)
	case errID != nil || len(f.ID) != len(uuid.Nil.String()):
		return fault.New(errors.NotValid, "%.100q is not a pending id; ask Resources.AddPendingResources for one", f.ID)
	}
	sum := sha512.New384()
	tooLarge := fault.New(errors.QuotaLimitExceeded, "the resource is larger than the limit of %d GiB; make it smaller", charm.MaxResourceSize>>30)
	spool, size, err := s.spool(r, sum, charm.MaxResourceSize, tooLarge)
	if err != nil {
		return err
	}
	defer spool.Close()
	if f.SHA384, f.Size = hex.EncodeToString(sum.Sum(nil)), size; !strings.EqualFold(r.Header.Get("Content-Sha384"), f.SHA384) {
		return fault.New(errors.NotValid, "the file does not match the checksum in Content-Sha384; upload it again")
	}
	_, err = storeUpload(r, s, io.NewSectionReader(spool, 0, size), func(tx state.ModelTx, blob string) (state.Upload, error) {
		if f.Blob = blob; pendingID != "" {
			return state.Upload{}, tx.AddPendingFile(f)
		}
		return state.Upload{}, tx.AttachFile(f)
	})
	if err == nil {
		writeJSON(w, http.StatusOK, params.None{})
	}
	return err
}

func newUploadID() string { return uuid.NewString() }

// spool receives a request's body into a file, which the caller must close.
func (s *server) spool(r *http.Request, sum hash.Hash, limit int64, tooLarge error) (_ *os.File, size int64, err error) {
	if r.ContentLength > limit {
		return nil, 0, tooLarge
	}
	f, err := os.CreateTemp(s.SpoolDir, "upload-")
	if err != nil {
		return nil, 0, errors.Annotate(err, "cannot receive the upload")
	}
	// Unlinked at once, so that not even a crash leaves it behind.
	if err = os.Remove(f.Name()); err == nil {
		size, err = io.Copy(io.MultiWriter(f, sum), io.LimitReader(r.Body, limit+1))
	}
	if err != nil || size > limit {
		f.Close()
		return nil, 0, cmp.Or(errors.Annotate(err, "cannot receive the upload"), tooLarge)
	}
	return f, size, nil
}

// storeUpload makes a blob in the request's model, and then the change that records it.
func storeUpload(r *http.Request, s *server, content *io.SectionReader, record func(tx state.ModelTx, blob string) (state.Upload, error)) (state.Upload, error) {
	ctx, key, blob := r.Context(), rand.Text(), ""
	return persist(ctx, func() (state.Upload, error) {
		model, err := s.model(ctx, r.PathValue("uuid"))
		if err == nil && blob == "" {
			blob, err = model.Blobs.Put(ctx, io.NewSectionReader(content, 0, content.Size()))
		}
		if err != nil {
			return state.Upload{}, err
		}
		upload, err := state.Once(ctx, model.ModelScope, key, func(tx state.ModelTx) (state.Upload, error) { return record(tx, blob) })
		if errors.Is(err, fault.TryAgain) || ctx.Err() != nil {
			// The change may have been stored, so its blob must stay.
			return state.Upload{}, cmp.Or(err, ctx.Err())
		} else if err != nil {
			_ = model.Blobs.Delete(ctx, blob) // At worst it goes with the model.
		}
		return upload, err
	})
}
