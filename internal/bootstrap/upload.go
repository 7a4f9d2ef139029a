package bootstrap

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/daemonconf"
	"github.com/reeve-project/reeve/internal/remote"
	"github.com/reeve-project/reeve/internal/shell"
	"github.com/reeve-project/reeve/internal/systemd"
)

const (
	// slowLink, in bytes a second, is the speed below which gzip saves more time
	// than it takes.
	slowLink = 8 << 20
)

// parcel is files for the controller's folder, by their names in it.
type parcel map[string]*io.SectionReader

func parcelOf(dir string, files map[string]*os.File) (parcel, error) {
	p := parcel{}
	for name, f := range files {
		info, err := f.Stat()
		if err != nil {
			return nil, err
		}
		p[path.Join(dir, name)] = io.NewSectionReader(f, 0, info.Size())
	}
	return p, nil
}

func (p parcel) size() (n int64) {
	for _, content := range p {
		n += content.Size()
	}
	return n
}

// upload sends Reeve, and then mongod in whichever way that showed to be quicker.
func (p *payload) upload(ctx context.Context, conn *remote.Conn, progress Progress) error {
	reeve, errReeve := parcelOf("", map[string]*os.File{path.Base(systemd.Controller.Binary()): p.reeve})
	database, errDatabase := parcelOf(daemonconf.MongodDir, p.mongod.Files)
	if err := cmp.Or(errReeve, errDatabase); err != nil {
		return err
	}
	count, began := &meter{progress: progress, total: reeve.size() + database.size()}, time.Now()
	if err := reeve.send(ctx, conn, 0o700, false, count); err != nil {
		return errors.Annotate(err, "cannot upload Reeve")
	}
	slow := float64(reeve.size()) < slowLink*time.Since(began).Seconds()
	return errors.Annotate(database.send(ctx, conn, 0o700, slow, count), "cannot upload mongod")
}

// sendSecrets puts small files in the controller's folder, for root alone.
func sendSecrets(ctx context.Context, conn *remote.Conn, files map[string][]byte) error {
	p := parcel{}
	for name, data := range files {
		p[name] = io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data)))
	}
	if err := p.send(ctx, conn, 0o600, false, io.Discard); err != nil {
		return err
	}
	return flush(ctx, conn, slices.Collect(maps.Keys(p))...)
}

// flushPrograms is apart from their upload, so that they can start meanwhile.
func flushPrograms(ctx context.Context, conn *remote.Conn) error {
	return flush(ctx, conn, path.Base(systemd.Controller.Binary()), daemonconf.MongodDir)
}

// flush makes parts of the controller's folder survive a power cut.
func flush(ctx context.Context, conn *remote.Conn, names ...string) error {
	words := make([]string, len(names))
	for i, name := range names {
		words[i] = shell.Quote(name)
	}
	_, err := conn.Run(ctx, "cd "+shell.Quote(systemd.Controller.Dir())+"\nfind "+strings.Join(words, " ")+" -exec sync . .. {} +", nil)
	return errors.Annotate(err, "cannot flush the controller's files to disk")
}

// send unpacks the parcel straight into place, and copies its content to count.
func (p parcel) send(ctx context.Context, conn *remote.Conn, mode int64, compress bool, count io.Writer) error {
	script := "dir=" + shell.Quote(systemd.Controller.Dir()) + `
umask 022
mkdir -p "${dir%/*}"
[ -d "$dir" ] || mkdir -m 700 "$dir"
mkdir -p "$dir/` + daemonconf.MongodDir + `"
tar -x -m -f - -C "$dir"`
	if compress {
		script += " -z"
	}
	r, w := io.Pipe()
	packed := make(chan error, 1)
	go func() {
		var err error
		if compress {
			zipped, _ := gzip.NewWriterLevel(w, gzip.BestSpeed) // The level is valid.
			err = cmp.Or(p.pack(zipped, mode, count), zipped.Close())
		} else {
			err = p.pack(w, mode, count)
		}
		w.Close()
		packed <- err
	}()
	_, err := conn.Run(ctx, script, r)
	r.Close()
	if errPack := <-packed; errPack != nil && !errors.Is(errPack, io.ErrClosedPipe) {
		return errPack
	}
	return err
}

func (p parcel) pack(w io.Writer, mode int64, count io.Writer) error {
	archive := tar.NewWriter(w)
	for _, name := range slices.Sorted(maps.Keys(p)) {
		if err := archive.WriteHeader(&tar.Header{Name: name, Mode: mode, Size: p[name].Size()}); err != nil {
			return err
		}
		if _, err := io.Copy(archive, io.TeeReader(p[name], count)); err != nil {
			return err
		}
	}
	return archive.Close()
}

// meter shows how much of an upload has been written to it.
type meter struct {
	progress    Progress
	sent, total int64
}

func (m *meter) Write(p []byte) (int, error) {
	before := m.sent >> 20
	if m.sent += int64(len(p)); m.sent>>20 > before {
		m.progress.Set(fmt.Sprintf("%s: %d of %d MiB", uploadStep, m.sent>>20, m.total>>20))
	}
	return len(p), nil
}
