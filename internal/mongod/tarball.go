package mongod

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
)

const (
	downloadSite = "https://fastdl.mongodb.org"

	// The tarball is about 100 MB, and unpacks to about three times that.
	maxTarballSize  = 1 << 30
	maxUnpackedSize = 2 << 30
	maxChecksumSize = 4 << 10
)

// fromTarball installs mongod from MongoDB's own build for this machine.
func (in installer) fromTarball(ctx context.Context) error {
	site, err := url.Parse(in.site)
	if err != nil || site.Host == "" || (site.Scheme != "http" && site.Scheme != "https") {
		// The value is not quoted, as it may hold a password.
		return invalid("%s is not an http or https URL", mirrorEnv)
	}
	osRelease, _ := os.ReadFile(in.osRelease) // Without it, the distribution is unknown.
	name, err := tarballName(string(osRelease), in.arch)
	if err != nil {
		return err
	}
	source := site.JoinPath("linux", name)
	fmt.Fprintf(in.progress, "Downloading %s\n", display(source))

	want, err := in.publishedSum(ctx, site.JoinPath("linux", name+".sha256"))
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(in.installedBinary()), 0o700); err != nil {
		return err
	}
	tarball, err := os.Create(filepath.Join(in.prefix(), name))
	if err != nil {
		return err
	}
	defer os.Remove(tarball.Name())
	defer tarball.Close()
	sum := sha256.New()
	if err := in.download(ctx, io.MultiWriter(tarball, sum), source, maxTarballSize); err != nil {
		return err
	}
	if !bytes.Equal(sum.Sum(nil), want) {
		return errors.Errorf("%s does not match its published SHA-256 checksum", display(source))
	}
	if _, err := tarball.Seek(0, io.SeekStart); err != nil {
		return err
	}
	return errors.Annotatef(unpack(tarball, in.installedBinary()), "cannot unpack %s", name)
}

// display gives a URL without the parts where a mirror's credentials may be.
func display(u *url.URL) string {
	return (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}).String()
}

// publishedSum fetches a checksum in the format of sha256sum.
func (in installer) publishedSum(ctx context.Context, source *url.URL) ([]byte, error) {
	var text strings.Builder
	if err := in.download(ctx, &text, source, maxChecksumSize); err != nil {
		return nil, err
	}
	digits, _, _ := strings.Cut(oneLine(text.String()), " ")
	sum, err := hex.DecodeString(digits)
	if err != nil || len(sum) != sha256.Size {
		return nil, errors.Errorf("%s does not hold a SHA-256 checksum", display(source))
	}
	return sum, nil
}

// download copies source to w. It may be as slow as it likes, but not stop.
func (in installer) download(ctx context.Context, w io.Writer, source *url.URL, limit int64) (err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stalled := time.AfterFunc(in.stall, func() { cancel(errors.Errorf("nothing arrived for %v", in.stall)) })
	defer stalled.Stop()
	defer func() {
		if err != nil {
			err = errors.Annotatef(cmp.Or(context.Cause(ctx), err), "cannot download %s", display(source))
		}
	}()

	req, err := http.NewRequestWithContext(ctx, http.MethodGet, source.String(), nil)
	if err != nil {
		return fault.Root(err)
	}
	// Or a server that labels the tarball as gzip-encoded has it unzipped for us.
	req.Header.Set("Accept-Encoding", "identity")
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return fault.Root(err)
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return errors.Errorf("the server answered %d %s", resp.StatusCode, http.StatusText(resp.StatusCode))
	}

	var received int64
	reported := time.Now()
	for buf := make([]byte, 64<<10); ; {
		n, readErr := resp.Body.Read(buf)
		if received += int64(n); received > limit {
			return errors.Errorf("it is larger than %d bytes", limit)
		}
		if _, err := w.Write(buf[:n]); err != nil {
			return err
		}
		if readErr == io.EOF {
			return nil
		} else if readErr != nil {
			return readErr
		}
		stalled.Reset(in.stall)
		if time.Since(reported) >= progressEvery {
			fmt.Fprintf(in.progress, "  %s\n", amount(received, resp.ContentLength))
			reported = time.Now()
		}
	}
}

func amount(received, total int64) string {
	if total <= 0 {
		return fmt.Sprintf("%d MB", received/1e6)
	}
	return fmt.Sprintf("%d of %d MB", received/1e6, total/1e6)
}

// unpack writes the tarball's mongod to target, and nothing else: no name in
// the tarball ever becomes a path. One that tries to escape is refused all the
// same, as it cannot be MongoDB's.
func unpack(tarball io.Reader, target string) error {
	unzipped, err := gzip.NewReader(tarball)
	if err != nil {
		return err
	}
	entries := tar.NewReader(io.LimitReader(unzipped, maxUnpackedSize))
	found := false
	for {
		entry, err := entries.Next()
		if err == io.EOF {
			break
		} else if err != nil {
			return err
		}
		if !filepath.IsLocal(entry.Name) {
			return errors.Errorf("entry %q leads outside its folder", entry.Name)
		}
		// The top folder's name does not always match the tarball's.
		if match, _ := path.Match("*/bin/mongod", path.Clean(entry.Name)); match && entry.Typeflag == tar.TypeReg {
			if err := writeProgram(target, entries); err != nil {
				return err
			}
			found = true
		}
	}
	if !found {
		return errors.New("it holds no bin/mongod")
	}
	return nil
}

func writeProgram(target string, content io.Reader) error {
	// A child forked meanwhile would hold the file open for writing until its
	// exec, and running the program would fail with "text file busy".
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	f, err := os.OpenFile(target, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o755)
	if err != nil {
		return err
	}
	_, err = io.Copy(f, content)
	return cmp.Or(err, f.Close())
}
