package mongod

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/google/renameio/v2"
	"github.com/juju/errors"
	"golang.org/x/sys/unix"
)

// version is a major, minor and patch number, of MongoDB or of Linux.
type version [3]int

// parseVersion reads the numbers that s begins with; missing ones are zero.
func parseVersion(s string) version {
	var v version
	_, _ = fmt.Sscanf(s, "%d.%d.%d", &v[0], &v[1], &v[2])
	return v
}

func (v version) String() string { return fmt.Sprintf("%d.%d.%d", v[0], v[1], v[2]) }

func (v version) before(other version) bool { return slices.Compare(v[:], other[:]) < 0 }

func kernelVersion() version {
	var name unix.Utsname
	_ = unix.Uname(&name) // It fails only for a bad pointer.
	return parseVersion(unix.ByteSliceToString(name.Release[:]))
}

// suitable returns the reason that Reeve cannot run a MongoDB on a kernel, if any.
func suitable(mongo, kernel version) error {
	switch {
	case mongo[0] == 7 && mongo[1] == 0:
		return nil
	case mongo[0] != 8:
		return errors.Errorf("it is MongoDB %v, and Reeve needs 7.0 or 8.x", mongo)
	case !kernel.before(version{6, 19, 0}) && kernel.before(version{7, 0, 14}):
		return errors.Errorf("it is MongoDB %v, which crashes on Linux 6.19 to 7.0.13 (SERVER-121912), and this is Linux %v, where only MongoDB 7.0 will do", mongo, kernel)
	}
	return nil
}

const errNeedsAVX = errors.ConstError("it needs a processor with AVX (x86-64) or ARMv8.2-A; in a virtual machine, pass the host's CPU type through")

// askTimeout is generous, for a large program on a cold, slow disk.
const askTimeout = time.Minute

// askVersion runs the program to learn its version.
func askVersion(ctx context.Context, path string) (version, error) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, path, "--version")
	cmd.WaitDelay = time.Second
	out, err := cmd.CombinedOutput()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.Sys().(syscall.WaitStatus).Signal() == syscall.SIGILL {
		return version{}, errNeedsAVX
	}
	if err != nil {
		return version{}, errors.Errorf("it does not run: %s", oneLine(fmt.Sprintf("%s (%v)", out, err)))
	}
	_, number, _ := bytes.Cut(out, []byte("db version v"))
	v := parseVersion(string(number))
	if v == (version{}) {
		return v, errors.New("it does not report a MongoDB version")
	}
	return v, nil
}

const (
	memoFile   = "mongod-versions.json"
	memoFormat = 1
	memoLength = 8
	// A file smaller than this is a wrapper, which can stay the same while
	// the mongod behind it changes.
	minRealSize = 16 << 20
)

// memo holds the versions of the programs last asked, newest first.
type memo struct {
	Format   int         `json:"format"`
	Programs []memoEntry `json:"programs"`
}

type memoEntry struct {
	Path     string `json:"path"`
	Size     int64  `json:"size"`
	Modified int64  `json:"modified-ns"`
	Version  string `json:"version"`
}

// versionOf is askVersion with a memory, as asking would add some 30 ms to
// every bootstrap. A memo that cannot be read or written only costs that time.
func (f finder) versionOf(ctx context.Context, path string) (version, error) {
	info, err := os.Stat(path)
	if err != nil || f.cache == "" || info.Size() < minRealSize {
		return askVersion(ctx, path)
	}
	memoPath := filepath.Join(f.cache, memoFile)
	var m memo
	if data, _ := os.ReadFile(memoPath); json.Unmarshal(data, &m) != nil || m.Format != memoFormat {
		m = memo{Format: memoFormat}
	}
	for _, e := range m.Programs {
		if e.Path == path && e.Size == info.Size() && e.Modified == info.ModTime().UnixNano() {
			return parseVersion(e.Version), nil
		}
	}
	v, err := askVersion(ctx, path)
	if err != nil {
		return v, err
	}
	latest := memoEntry{Path: path, Size: info.Size(), Modified: info.ModTime().UnixNano(), Version: v.String()}
	m.Programs = append([]memoEntry{latest}, m.Programs[:min(len(m.Programs), memoLength-1)]...)
	if data, err := json.Marshal(m); err == nil && os.MkdirAll(f.cache, 0o700) == nil {
		_ = renameio.WriteFile(memoPath, data, 0o600, renameio.WithTempDir(f.cache))
	}
	return v, nil
}
