package apiserver

import (
	"context"
	"crypto/sha512"
	"encoding/hex"
	"io"
	"maps"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/charm"
	"github.com/reeve-project/reeve/internal/charmhub"
	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/state"
)

// changeWithStore is change for an f that calls addTo on some charms. Their files
// are stored first, and those that the change did not take are deleted after it.
func changeWithStore[R any](c *call, charms []*storeCharm, f func(state.ModelTx) (R, error)) (result R, err error) {
	s := staging{call: c, archives: map[string]string{}}
	for i := 0; err == nil && i < len(charms); i++ {
		err = s.stage(charms[i])
	}
	if err == nil {
		if result, err = change(c, f); errors.Is(err, state.ErrInDoubt) || c.ctx.Err() != nil {
			return result, err // The change may have been stored, so its blobs must stay.
		}
	}
	model := c.model.Snapshot()
	for _, blob := range s.blobs {
		if !model.UsesBlob(blob) {
			_ = c.model.Blobs.Delete(context.WithoutCancel(c.ctx), blob) // At worst it goes with the model.
		}
	}
	return result, err
}

// staging copies files from the cache into a model's blobs.
type staging struct {
	*call
	blobs []string
	// archives gives blobs by checksum, since applications can share a charm.
	archives map[string]string
}

func (s *staging) stage(sc *storeCharm) (err error) {
	if sc.Blob = s.archives[sc.SHA256]; sc.Blob == "" && !s.model.Snapshot().HasCharm(sc.Charm) {
		if sc.Blob, err = s.put(sc.archive, charm.MaxArchiveSize, io.Discard); err != nil {
			return errors.Annotatef(err, "cannot download %s", sc.URL)
		}
		s.archives[sc.SHA256] = sc.Blob
	}
	for i := range sc.files {
		f, sum := &sc.files[i], sha512.New384()
		if f.Blob, err = s.put(f.from, charm.MaxResourceSize, sum); err != nil {
			return errors.Annotatef(err, "cannot download resource %q of %s", f.Name, sc.StoreName)
		}
		f.SHA384 = hex.EncodeToString(sum.Sum(nil))
	}
	sc.staged = true
	return nil
}

func (s *staging) put(d charmhub.Download, limit int64, also io.Writer) (string, error) {
	f, err := s.download(d, limit)
	if err != nil {
		return "", err
	}
	defer f.Close()
	blob, err := s.model.Blobs.Put(s.ctx, io.TeeReader(f, also))
	if err == nil {
		s.blobs = append(s.blobs, blob)
	}
	return blob, err
}

// addTo records the charm and its resources, within changeWithStore or a rehearsal.
// It returns the pending ids to deploy or refresh with.
func (sc *storeCharm) addTo(tx state.ModelTx) (map[string]string, error) {
	if sc.staged && sc.Blob == "" && !tx.HasCharm(sc.Charm) {
		return nil, fault.New(fault.TryAgain, "charm %s has just been dropped from the model; try again", sc.URL)
	}
	if err := tx.AddStoreCharm(sc.Charm); err != nil {
		return nil, err
	}
	ids := map[string]string{}
	maps.Copy(ids, sc.uploaded)
	for _, f := range sc.files {
		if err := tx.AddPendingFile(f.File); err != nil {
			return nil, err
		}
		ids[f.Name] = f.ID
	}
	return ids, nil
}
