package charmstore

import (
	"archive/zip"
	"cmp"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/hex"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/charm"
	"github.com/reeve-project/reeve/internal/charmhub"
	"github.com/reeve-project/reeve/internal/yamlfile"
)

// typeResource stands beside charmhub.TypeCharm and TypeBundle. Each is also the
// extension of its files.
const typeResource = "resource"

// FileName is what a store's folder calls a revision of a charm or a bundle.
func FileName(kind, name string, revision int) string {
	return name + "_r" + strconv.Itoa(revision) + "." + kind
}

// ResourceFileName is the same for a charm's resource.
func ResourceFileName(charmName, name string, revision int) string {
	return FileName(typeResource, charmName+"."+name, revision)
}

// item is one file of the folder.
type item struct {
	path     string
	size     int64
	modified time.Time
	// err is why it is not served.
	err error

	// name is that of a charm or a bundle, or of a resource's charm.
	kind, name, resource string
	channel              charmhub.Channel
	charmhub.Revision
	meta  charm.Meta
	about charmhub.About
}

// folder remembers what it has read, so that a second look costs only a listing.
type folder struct {
	dir  string
	warn func(path string, err error)

	mu    sync.Mutex
	known map[string]*item
	// complaints holds the last warning about each path.
	complaints map[string]string
}

// scan returns what the folder holds now.
func (f *folder) scan() catalogue {
	f.mu.Lock()
	defer f.mu.Unlock()
	var all catalogue
	known, complaints := map[string]*item{}, map[string]string{}
	_ = filepath.WalkDir(f.dir, func(path string, entry fs.DirEntry, err error) error {
		switch kind := strings.TrimPrefix(filepath.Ext(path), "."); {
		case err != nil:
		case path != f.dir && strings.HasPrefix(entry.Name(), "."):
			if entry.IsDir() {
				return fs.SkipDir
			}
		case !entry.IsDir() && (kind == charmhub.TypeCharm || kind == charmhub.TypeBundle || kind == typeResource):
			it := f.look(path, kind)
			if known[path], err = it, it.err; err == nil {
				err = all.add(it)
			}
		}
		if err != nil {
			if complaints[path] = err.Error(); complaints[path] != f.complaints[path] {
				f.warn(path, err)
			}
		}
		return nil
	})
	f.known, f.complaints = known, complaints
	return all
}

func (f *folder) look(path, kind string) *item {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return &item{err: errors.New("it is neither a plain file nor a link to one")}
	}
	if old := f.known[path]; old != nil && old.err == nil && old.size == info.Size() && old.modified.Equal(info.ModTime()) {
		return old
	}
	it := &item{path: path, kind: kind, size: info.Size(), modified: info.ModTime()}
	if it.channel, it.err = f.channelOf(path); it.err == nil {
		it.err = it.read()
	}
	return it
}

// channelOf takes a file's subfolder for its channel.
func (f *folder) channelOf(path string) (charmhub.Channel, error) {
	subfolder, _ := filepath.Rel(f.dir, filepath.Dir(path))
	if subfolder == "." {
		subfolder = ""
	}
	channel, err := charmhub.ParseChannel(subfolder)
	channel.Track = cmp.Or(channel.Track, charmhub.LatestTrack)
	return channel, err
}

func (it *item) read() error {
	file, err := os.Open(it.path)
	if err != nil {
		return err
	}
	defer file.Close()
	stem, revision := splitRevision(strings.TrimSuffix(filepath.Base(it.path), "."+it.kind))
	switch it.name = stem; it.kind {
	case charmhub.TypeCharm:
		err = it.readCharm(file)
	case charmhub.TypeBundle:
		err = it.readBundle(file)
	default:
		if it.name, it.resource, _ = strings.Cut(stem, "."); !charm.IsResourceName(it.resource) {
			err = errors.New("name it CHARM.RESOURCE_rREVISION.resource")
		}
	}
	if err != nil {
		return err
	} else if !charmhub.IsName(it.name) {
		return errors.Errorf("%.100q is not a valid name; use lower-case letters, digits and hyphens", it.name)
	}
	short, long := sha256.New(), sha512.New384()
	_, err = io.Copy(io.MultiWriter(short, long), io.NewSectionReader(file, 0, it.size))
	it.Download = charmhub.Download{Size: it.size, SHA256: hex.EncodeToString(short.Sum(nil)), SHA384: hex.EncodeToString(long.Sum(nil))}
	it.Revision.Revision, it.CreatedAt = *cmp.Or(revision, new(max(it.meta.Revision, 1))), it.modified.UTC().Format(time.RFC3339)
	if len(it.Platforms) == 0 {
		it.Platforms = []charmhub.Platform{{Name: charmhub.All, Channel: charmhub.All, Arch: charmhub.All}}
	}
	return err
}

func splitRevision(stem string) (string, *int) {
	if i := strings.LastIndex(stem, "_r"); i > 0 {
		if n, err := strconv.ParseUint(stem[i+2:], 10, 31); err == nil {
			return stem[:i], new(int(n))
		}
	}
	return stem, nil
}

func (it *item) readCharm(file *os.File) (err error) {
	if it.meta, err = charm.ReadArchive(file, it.size); err != nil {
		return err
	}
	archive, err := zip.NewReader(file, it.size)
	if err != nil {
		return err
	}
	it.name, it.Version, it.Subordinate = it.meta.Name, it.meta.Version, it.meta.Subordinate
	it.MetadataYAML, it.ConfigYAML = textOf(archive, "metadata.yaml"), textOf(archive, "config.yaml")
	it.describe(it.MetadataYAML)

	var manifest struct {
		Bases []struct {
			Name, Channel string
			Architectures []string
		}
	}
	if err := yamlfile.Decode([]byte(textOf(archive, "manifest.yaml")), &manifest); err != nil {
		return errors.Annotate(err, "manifest.yaml")
	}
	for _, base := range it.meta.Bases {
		var arches []string
		for _, listed := range manifest.Bases {
			if b, _ := charm.ParseBase(listed.Name + "@" + listed.Channel); b == base {
				arches = append(arches, listed.Architectures...)
			}
		}
		if len(arches) == 0 {
			arches = []string{charmhub.All}
		}
		for _, arch := range arches {
			it.Platforms = append(it.Platforms, charmhub.Platform{Name: base.Name, Channel: base.Channel, Arch: arch})
		}
	}
	return nil
}

func (it *item) readBundle(file *os.File) error {
	if archive, err := zip.NewReader(file, it.size); err == nil {
		it.BundleYAML = textOf(archive, "bundle.yaml")
	}
	if it.BundleYAML == "" {
		return errors.New("a bundle is a zip archive with bundle.yaml at its top")
	}
	it.describe(it.BundleYAML)
	return nil
}

func (it *item) describe(yaml string) {
	var words struct{ Summary, Description string }
	_ = yamlfile.Decode([]byte(yaml), &words) // It can be served without them.
	it.about.Summary, it.about.Description = words.Summary, words.Description
}

// textOf returns a file of an archive, or nothing.
func textOf(archive *zip.Reader, name string) string {
	f, err := archive.Open(name)
	if err != nil {
		return ""
	}
	defer f.Close()
	data, _ := io.ReadAll(io.LimitReader(f, yamlfile.MaxSize))
	return string(data)
}
