package mongod

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/juju/errors"
)

const tarballPath = "/linux/mongodb-linux-x86_64-ubuntu2204-" + tarballVersion + ".tgz"

// file is an entry of a tarball: a link if it has a target, else a script.
type file struct{ name, script, target string }

var goodMongod = file{name: "mongodb/bin/mongod", script: reporting("7.0.9")}

func makeTarball(t *testing.T, files ...file) []byte {
	var buf bytes.Buffer
	zipper := gzip.NewWriter(&buf)
	w := tar.NewWriter(zipper)
	for _, f := range files {
		if f.target != "" {
			must(t, w.WriteHeader(&tar.Header{Name: f.name, Typeflag: tar.TypeSymlink, Linkname: f.target}))
			continue
		}
		body := "#!/bin/sh\n" + f.script + "\n"
		must(t, w.WriteHeader(&tar.Header{Name: f.name, Size: int64(len(body))}))
		_, err := io.WriteString(w, body)
		must(t, err)
	}
	must(t, w.Close())
	must(t, zipper.Close())
	return buf.Bytes()
}

// site is a download site.
type site struct {
	tarball   []byte
	checksum  string           // Replaces the true one.
	send      http.HandlerFunc // Replaces the sending of the tarball.
	downloads atomic.Int32
}

func (s *site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch {
	case r.URL.Path == tarballPath+".sha256" && s.checksum != "":
		fmt.Fprint(w, s.checksum)
	case r.URL.Path == tarballPath+".sha256" && s.tarball != nil:
		fmt.Fprintf(w, "%x  %s\n", sha256.Sum256(s.tarball), filepath.Base(tarballPath))
	case r.URL.Path == tarballPath && s.send != nil:
		s.send(w, r)
	case r.URL.Path == tarballPath && s.tarball != nil:
		s.downloads.Add(1)
		_, _ = w.Write(s.tarball)
	default:
		http.NotFound(w, r)
	}
}

// testInstaller has an empty PATH folder and an empty cache, and knows only s.
func testInstaller(t *testing.T, s *site) installer {
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	return installer{
		finder:   finder{cache: filepath.Join(t.TempDir(), "reeve"), path: []string{t.TempDir()}},
		progress: io.Discard,
		site:     server.URL,
		stall:    time.Minute,
		arch:     "amd64",
	}
}

func mustInstall(t *testing.T, in installer, wantVersion string) {
	t.Helper()
	path, err := in.ensure(t.Context())
	must(t, err)
	if v, err := askVersion(t.Context(), path); v.String() != wantVersion {
		t.Errorf("installed %v, %v; want %s", v, err, wantVersion)
	}
	if found, err := in.find(t.Context(), io.Discard); found != path {
		t.Errorf("afterwards found %q, %v; want %q", found, err, path)
	}
}

func mustHaveNothing(t *testing.T, in installer) {
	t.Helper()
	if _, err := os.Stat(in.prefix()); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("something was left in %s: %v", in.prefix(), err)
	}
}

func TestInstallsOnlyMongodFromTheTarball(t *testing.T) {
	outside := t.TempDir()
	in := testInstaller(t, &site{tarball: makeTarball(t,
		file{name: "mongodb/bin", target: outside}, file{name: "mongodb/bin/mongos"}, goodMongod)})
	var progress strings.Builder
	in.progress = &progress
	mustInstall(t, in, "7.0.9")
	if want := "Downloading " + in.site + tarballPath + "\nInstalled " + in.installedBinary() + "\n"; progress.String() != want {
		t.Errorf("got progress %q, want %q", progress.String(), want)
	}
	for pattern, want := range map[string]int{in.prefix() + "/*": 2, in.prefix() + "/bin/*": 1, outside + "/*": 0} {
		if got, _ := filepath.Glob(pattern); len(got) != want {
			t.Errorf("got %q, want %d files", got, want)
		}
	}
}

func TestABadDownloadIsRefusedAndLeavesNothing(t *testing.T) {
	good := makeTarball(t, goodMongod)
	cutShort := func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", strconv.Itoa(len(good)))
		_, _ = w.Write(good[:len(good)/2])
	}
	for _, tc := range []struct {
		name string
		site *site
		want string
	}{
		{"no checksum", &site{}, ".sha256: the server answered 404"},
		{"no tarball", &site{tarball: good, send: http.NotFound}, ".tgz: the server answered 404"},
		{"wrong checksum", &site{tarball: good, checksum: strings.Repeat("0", 64)}, "does not match"},
		{"a page for a checksum", &site{tarball: good, checksum: "<html>"}, "does not hold a SHA-256"},
		{"an oversized checksum", &site{tarball: good, checksum: strings.Repeat("0", maxChecksumSize+1)}, "larger than"},
		{"a broken connection", &site{tarball: good, send: cutShort}, "unexpected EOF"},
		{"published truncated", &site{tarball: good[:len(good)/2]}, "cannot unpack"},
		{"not a tarball", &site{tarball: []byte("a plain text file")}, "cannot unpack"},
		{"a climbing entry", &site{tarball: makeTarball(t, goodMongod, file{name: "../bin/mongod"})}, "leads outside"},
		{"an absolute entry", &site{tarball: makeTarball(t, file{name: t.TempDir() + "/x"}, goodMongod)}, "leads outside"},
		{"a link for mongod", &site{tarball: makeTarball(t, file{name: goodMongod.name, target: "/bin/sh"})}, "holds no bin/mongod"},
		{"a mongod that cannot run", &site{tarball: makeTarball(t, file{name: goodMongod.name, script: "echo no libcurl; exit 127"})}, "no libcurl"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			in := testInstaller(t, tc.site)
			_, err := in.ensure(t.Context())
			mustFail(t, err, tc.want)
			mustFail(t, err, remedy)
			mustHaveNothing(t, in)
		})
	}
}

func TestASilentServerIsGivenUpOn(t *testing.T) {
	in := testInstaller(t, &site{tarball: []byte("x"), send: func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }})
	in.stall = 20 * time.Millisecond
	_, err := in.ensure(t.Context())
	mustFail(t, err, "nothing arrived for 20ms")
}

func TestTheMirrorReplacesTheSiteAndItsPasswordIsNotShown(t *testing.T) {
	mirror := testInstaller(t, &site{}).site
	t.Setenv(binaryEnv, "")
	t.Setenv("PATH", t.TempDir())
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	for value, want := range map[string]string{
		strings.Replace(mirror, "//", "//me:hunter2@", 1) + "/pub/": mirror + "/pub/linux/mongodb-linux-",
		"me:hunter2@127.0.0.1": "REEVE_MONGOD_MIRROR is not an http or https URL",
	} {
		t.Setenv(mirrorEnv, value)
		var progress strings.Builder
		in := newInstaller(&progress)
		if in.site != value {
			t.Fatalf("it would download from %s", in.site)
		}
		in.osRelease, in.arch = "", "amd64"
		_, err := in.ensure(t.Context())
		mustFail(t, err, want)
		if shown := progress.String() + err.Error(); strings.Contains(shown, "hunter2") {
			t.Errorf("the password is in %q", shown)
		}
	}
}

func TestConcurrentCallersInstallOnce(t *testing.T) {
	s := &site{tarball: makeTarball(t, goodMongod)}
	in := testInstaller(t, s)
	var wg sync.WaitGroup
	for range 8 {
		wg.Go(func() {
			if path, err := in.ensure(t.Context()); path != in.installedBinary() {
				t.Errorf("got %q, %v", path, err)
			}
		})
	}
	wg.Wait()
	if n := s.downloads.Load(); n != 1 {
		t.Errorf("downloaded %d times", n)
	}
}

func TestAnInterruptedOrBrokenInstallationIsDoneAgain(t *testing.T) {
	in := testInstaller(t, &site{tarball: makeTarball(t, goodMongod)})
	bin := filepath.Dir(in.installedBinary())
	must(t, os.MkdirAll(bin, 0o700))
	Script(t, bin, "mongod", reporting("7.0.1"))
	mustInstall(t, in, "7.0.9")

	Script(t, bin, "mongod", "exit 127")
	mustInstall(t, in, "7.0.9")
}

// workingConda notes its arguments and makes an environment.
const workingConda = `echo "$@" >"$0.args"; mkdir -p "$4/bin"; cd "$4/bin"
printf '#!/bin/sh\necho db version v7.0.5\n' >mongod; chmod +x mongod`

func TestCondaForgeIsPreferredAndIsTheOnlyChannel(t *testing.T) {
	for _, name := range []string{"micromamba", "mamba", "conda"} {
		in := testInstaller(t, &site{tarball: makeTarball(t, goodMongod)})
		tool := Script(t, in.path[0], name, workingConda)
		mustInstall(t, in, "7.0.5")
		want := "create --yes --prefix " + in.prefix() + " --override-channels -c conda-forge mongodb=7.0.*\n"
		if got, _ := os.ReadFile(tool + ".args"); string(got) != want {
			t.Errorf("%s was given %q, want %q", name, got, want)
		}
	}
}

func TestTheTarballStandsInWhenCondaFails(t *testing.T) {
	const failing = workingConda + "; echo solving; echo no such package >&2; exit 1"
	in := testInstaller(t, &site{tarball: makeTarball(t, goodMongod)})
	Script(t, in.path[0], "micromamba", failing)
	var progress strings.Builder
	in.progress = &progress
	mustInstall(t, in, "7.0.9")
	if !strings.Contains(progress.String(), "Cannot install with micromamba: no such package (exit status 1)\n") {
		t.Errorf("got progress %q", progress.String())
	}

	in = testInstaller(t, &site{})
	Script(t, in.path[0], "conda", failing)
	_, err := in.ensure(t.Context())
	mustFail(t, err, "conda failed (see "+in.condaLog())
	mustFail(t, err, "404")
}

func TestCancellingEndsTheToolAndItsChildren(t *testing.T) {
	s := &site{tarball: makeTarball(t, goodMongod)}
	in := testInstaller(t, s)
	tool := Script(t, in.path[0], "conda", workingConda+`; sleep 600 & touch "$0.began"; wait`)
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		defer cancel()
		for _, err := os.Stat(tool + ".began"); err != nil && ctx.Err() == nil; _, err = os.Stat(tool + ".began") {
			time.Sleep(time.Millisecond)
		}
	}()
	if _, err := in.ensure(ctx); !errors.Is(err, context.Canceled) || s.downloads.Load() > 0 {
		t.Fatalf("got %v after %d downloads", err, s.downloads.Load())
	}
	mustHaveNothing(t, in)

	// Any process that was left would still hold the lock.
	patience, stop := context.WithTimeout(t.Context(), time.Minute)
	defer stop()
	lock, err := in.lock(patience)
	must(t, err)
	must(t, lock.Close())
}
