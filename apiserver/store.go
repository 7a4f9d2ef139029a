package apiserver

import (
	"cmp"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/charm"
	"github.com/reeve-project/reeve/internal/charmhub"
	"github.com/reeve-project/reeve/internal/cloud"
	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/modelconfig"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/state"
)

const (
	maxStoreCacheSize = 2 << 30
	// maxBundleArchiveSize lets one travel in an answer.
	maxBundleArchiveSize = 4 << 20
)

// storeCache is ready for use as its zero value.
type storeCache struct {
	once sync.Once
	*charmhub.Cache
}

// download returns one of the store's files, through the cache.
func (c *call) download(d charmhub.Download, limit int64) (*os.File, error) {
	store, err := c.model.Snapshot().Info().Config.Store()
	if err != nil {
		return nil, err
	}
	// One that is too large anyway is refused as that.
	if err := c.checkRoom(d.Size); err != nil && d.Size <= limit {
		return nil, err
	}
	c.store.once.Do(func() { c.store.Cache = charmhub.NewCache(filepath.Join(c.SpoolDir, "store-cache"), maxStoreCacheSize) })
	return c.store.Open(c.ctx, store, d, limit)
}

// admitStoreCharm refuses to run a stranger's code on the operator's own machine unasked.
func (c *call) admitStoreCharm(force bool) error {
	if force || c.Controller.Cloud.Type != cloud.Local || c.model.Snapshot().Info().Config.AllowStoreCharms() {
		return nil
	}
	return fault.New(errors.NotValid, "on the local cloud a store's charm runs on this very machine, and may change it; use --force, or set %s=true for the model",
		modelconfig.AllowStoreCharmsKey)
}

// findRelease asks the model's store. current is the charm to be refreshed, if any.
func (c *call) findRelease(ref params.StoreRef, current state.Charm, onlyLooking bool) (charmhub.Release, error) {
	config := c.model.Snapshot().Info().Config
	store, errStore := config.Store()
	named, errName := charmhub.ParseRef(ref.Name)
	channel, errChannel := charmhub.ParseChannel(ref.Channel)
	base, errBase := parseBase(ref.Base)
	if err := cmp.Or(errStore, errName, errChannel, errBase); err != nil {
		return charmhub.Release{}, err
	}
	q := charmhub.Query{
		Name: named.Name, Channel: channel, Revision: cmp.Or(ref.Revision, named.Revision),
		Base: cmp.Or(base, named.Base), Prefer: config.DefaultBase(), OnlyLooking: onlyLooking,
	}
	if current.StoreName == q.Name {
		q.CurrentID, q.CurrentRevision = current.StoreID, current.Revision
	}
	return store.Find(c.ctx, q)
}

// storeCharm is a store's charm, with the resources that one application is to get.
type storeCharm struct {
	state.Charm
	// Base is zero if the store's choice did not depend on one.
	Base    charm.Base
	Channel string

	archive  charmhub.Download
	files    []storeFile
	uploaded map[string]string
	// staged is set once all that the model lacked is in its blobs.
	staged bool
}

type storeFile struct {
	state.File
	from charmhub.Download
}

// resolveCharm finds and checks a charm for an application, which need not exist.
// It changes nothing. uploaded gives the pending ids of the resources that are not
// to come from the store.
func (c *call) resolveCharm(ref params.StoreRef, application string, uploaded map[string]string) (*storeCharm, error) {
	model := c.model.Snapshot()
	app, _ := model.Application(application)
	release, err := c.findRelease(ref, model.CharmOf(app), false)
	if err != nil {
		return nil, err
	}
	sc := &storeCharm{Base: release.Base, Channel: release.Channel.String(), archive: release.Download, uploaded: uploaded}
	if sc.Charm, err = c.readRelease(release); err != nil {
		return nil, err
	}
	resources, err := c.chooseResources(release, sc.Meta, ref.Resources)
	for _, r := range resources {
		had, has := model.FileOf(app, r.Name)
		_, isUploaded := uploaded[r.Name]
		_, isPinned := ref.Resources[r.Name]
		// An operator's own file stays until a revision is asked for in its place.
		keepsOwn := has && had.Revision == nil && !isPinned
		hasIt := had.Revision != nil && *had.Revision == r.Revision && strings.EqualFold(had.SHA384, r.Download.SHA384)
		if !isUploaded && !keepsOwn && !hasIt {
			sc.files = append(sc.files, c.newStoreFile(application, r))
		}
	}
	return sc, err
}

func (c *call) newStoreFile(application string, r charmhub.Resource) storeFile {
	return storeFile{from: r.Download, File: state.File{
		Application: application, ID: newUploadID(), Name: r.Name, Revision: &r.Revision, User: c.id.user.Name,
		SHA384: r.Download.SHA384, Size: r.Download.Size,
	}}
}

// readRelease describes a charm from its archive, since only that has been checked.
func (c *call) readRelease(r charmhub.Release) (state.Charm, error) {
	if r.Type == charmhub.TypeBundle {
		return state.Charm{}, fault.New(errors.NotValid, "%s is a bundle, where a charm is needed", r.Name)
	}
	ch := state.Charm{
		URL: charmhub.URL(r.Name, r.Revision.Revision), Revision: r.Revision.Revision, StoreName: r.Name, StoreID: r.ID,
		SHA256: strings.ToLower(r.Download.SHA256), Size: r.Download.Size,
	}
	if known, err := c.model.Snapshot().Charm(ch.URL); err == nil && known.SHA256 == ch.SHA256 {
		ch.Meta = known.Meta
		return ch, nil
	} else if ch.SHA256 == "" {
		return ch, errors.Errorf("cannot download %s: the store gives no SHA-256 for it", ch.URL)
	}
	f, err := c.download(r.Download, charm.MaxArchiveSize)
	if err != nil {
		return ch, errors.Annotatef(err, "cannot download %s", ch.URL)
	}
	defer f.Close()
	ch.Meta, err = charm.ReadArchive(f, ch.Size)
	return ch, errors.Annotatef(err, "cannot use %s", ch.URL)
}

// chooseResources lists the channel's file resources, with some at other revisions.
func (c *call) chooseResources(release charmhub.Release, meta charm.Meta, pinned map[string]int) ([]charmhub.Resource, error) {
	store, err := c.model.Snapshot().Info().Config.Store()
	if err != nil {
		return nil, err
	}
	chosen := slices.DeleteFunc(slices.Clone(release.Resources), func(r charmhub.Resource) bool {
		_, isPinned := pinned[r.Name]
		return isPinned || meta.CheckResource(r.Name) != nil
	})
	for _, name := range slices.Sorted(maps.Keys(pinned)) {
		if err := meta.CheckResource(name); err != nil {
			return nil, err
		}
		r, err := store.Resource(c.ctx, release.Name, name, pinned[name])
		if err != nil {
			return nil, err
		}
		chosen = append(chosen, r)
	}
	return chosen, nil
}

func (c *call) fetchBundle(ref params.StoreRef) (params.StoreBundle, error) {
	release, err := c.findRelease(ref, state.Charm{}, true)
	bundle := params.StoreBundle{Revision: release.Revision.Revision, Channel: release.Channel.String()}
	if err != nil || release.Type != charmhub.TypeBundle {
		return bundle, err
	}
	f, err := c.download(release.Download, maxBundleArchiveSize)
	if err != nil {
		return bundle, errors.Annotatef(err, "cannot download bundle %s", release.Name)
	}
	defer f.Close()
	bundle.Archive, err = io.ReadAll(f)
	return bundle, err
}
