package mongod

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/google/renameio/v2"
	"github.com/juju/errors"
	"golang.org/x/sys/unix"
)

const (
	// progressEvery is the longest that an installation stays silent.
	progressEvery = 5 * time.Second
	lockPoll      = 50 * time.Millisecond
)

// A conda environment cannot be moved once it is made, so an installation is
// built in place, and counts only once the marker has been written.
func (f finder) prefix() string          { return filepath.Join(f.cache, "mongod-7.0") }
func (f finder) marker() string          { return filepath.Join(f.prefix(), "installed.json") }
func (f finder) installedBinary() string { return filepath.Join(f.prefix(), "bin", "mongod") }

func (f finder) isInstalled() bool {
	_, err := os.Stat(f.marker())
	return f.cache != "" && err == nil
}

// installer puts MongoDB 7.0 in the cache folder.
type installer struct {
	finder
	progress  io.Writer
	site      string        // The base URL of the tarballs.
	stall     time.Duration // How long a download may stand still.
	osRelease string        // The path of the file that names the distribution.
	arch      string
}

func newInstaller(progress io.Writer) installer {
	return installer{
		finder:    newFinder(),
		progress:  progress,
		site:      cmp.Or(os.Getenv(mirrorEnv), downloadSite),
		stall:     time.Minute,
		osRelease: "/etc/os-release",
		arch:      runtime.GOARCH,
	}
}

func (in installer) ensure(ctx context.Context) (string, error) {
	path, err := in.find(ctx, in.progress)
	if !errors.Is(err, errors.NotFound) {
		return path, err
	}
	if err := in.install(ctx); err != nil {
		return "", cmp.Or(ctx.Err(), fmt.Errorf("cannot install mongod: %w; try again, or %s", err, remedy))
	}
	return in.installedBinary(), nil
}

func (in installer) install(ctx context.Context) error {
	if in.cache == "" {
		return errors.New("neither XDG_CACHE_HOME nor HOME gives a folder to put it in")
	}
	lock, err := in.lock(ctx)
	if err != nil {
		return err
	}
	defer lock.Close()
	if in.isInstalled() && in.check(ctx, in.installedBinary()) == nil {
		return nil // Someone else did it while we waited.
	}

	var failures []string
	for _, name := range []string{"micromamba", "mamba", "conda"} {
		found := in.onPath(name)
		if len(found) == 0 {
			continue
		}
		err := in.attempt(ctx, name, func() error { return in.fromConda(ctx, found[0], lock) })
		if err == nil || ctx.Err() != nil {
			return err
		}
		fmt.Fprintf(in.progress, "Cannot install with %s: %v\n", name, err)
		failures = append(failures, name)
	}
	err = in.attempt(ctx, "tarball", func() error { return in.fromTarball(ctx) })
	if len(failures) > 0 {
		return errors.Annotatef(err, "%s failed (see %s), and so did the download", strings.Join(failures, " and "), in.condaLog())
	}
	return err
}

// lock waits for the sole right to install. Closing the file gives it up.
func (in installer) lock(ctx context.Context) (*os.File, error) {
	if err := os.MkdirAll(in.cache, 0o700); err != nil {
		return nil, err
	}
	f, err := os.OpenFile(in.prefix()+".lock", os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	for first := true; ; first = false {
		err := unix.Flock(int(f.Fd()), unix.LOCK_EX|unix.LOCK_NB)
		if err == nil {
			return f, nil
		}
		if !errors.Is(err, unix.EWOULDBLOCK) || ctx.Err() != nil {
			_ = f.Close()
			return nil, errors.Annotatef(err, "cannot lock %s", f.Name())
		}
		if first {
			fmt.Fprintln(in.progress, "Waiting for another installation of MongoDB to finish")
		}
		time.Sleep(lockPoll)
	}
}

// attempt has fill make the installation afresh, and keeps it only if it works.
func (in installer) attempt(ctx context.Context, source string, fill func() error) (err error) {
	if err := ctx.Err(); err != nil {
		return err
	}
	// The marker goes first, in case the rest is interrupted.
	for _, path := range []string{in.marker(), in.prefix()} {
		if err := os.RemoveAll(path); err != nil {
			return err
		}
	}
	defer func() {
		if err != nil {
			_ = os.RemoveAll(in.prefix()) // Without a marker it is only wasted space.
		}
	}()
	if err := fill(); err != nil {
		return err
	}
	if err := in.check(ctx, in.installedBinary()); err != nil {
		return errors.Annotate(err, "the mongod that came cannot be used")
	}
	// A power cut must not leave the marker without the files.
	if err := syncTree(in.prefix()); err != nil {
		return err
	}
	marker := fmt.Appendf(nil, `{"format":1,"source":%q}`+"\n", source)
	if err := renameio.WriteFile(in.marker(), marker, 0o600, renameio.WithTempDir(in.prefix())); err != nil {
		return err
	}
	fmt.Fprintf(in.progress, "Installed %s\n", in.installedBinary())
	return nil
}

// syncTree flushes the file system that holds dir, which is far quicker than
// flushing the thousands of files in a conda environment one by one.
func syncTree(dir string) error {
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer f.Close()
	return errors.Annotatef(unix.Syncfs(int(f.Fd())), "cannot flush %s", dir)
}

func (in installer) condaLog() string { return in.prefix() + ".log" }

// fromConda installs with the program at tool, from conda-forge alone.
func (in installer) fromConda(ctx context.Context, tool string, lock *os.File) error {
	log, err := os.Create(in.condaLog())
	if err != nil {
		return err
	}
	defer log.Close()
	fmt.Fprintf(in.progress, "Installing MongoDB 7.0 from conda-forge with %s, into %s\n", filepath.Base(tool), in.prefix())

	cmd := exec.CommandContext(ctx, tool, "create", "--yes", "--prefix", in.prefix(),
		"--override-channels", "-c", "conda-forge", "mongodb=7.0.*")
	cmd.Stdout, cmd.Stderr = log, log
	// If we are killed, the next installation waits until the tool has ended too.
	cmd.ExtraFiles = []*os.File{lock}
	// The tool may be a script around the program that does the work.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	done := make(chan error, 1)
	go func() { done <- cmd.Run() }()

	began := time.Now()
	for {
		select {
		case <-time.After(progressEvery):
			fmt.Fprintf(in.progress, "  still installing (%v)\n", time.Since(began).Round(time.Second))
		case err := <-done:
			if err == nil {
				return nil
			}
			tail := bytes.TrimSpace(readTail(in.condaLog(), tailSize))
			last := tail[bytes.LastIndexByte(tail, '\n')+1:]
			return errors.New(oneLine(fmt.Sprintf("%s (%v)", last, err)))
		}
	}
}
