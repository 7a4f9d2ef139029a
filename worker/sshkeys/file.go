package sshkeys

import (
	"cmp"
	"io"
	"os"
	"path/filepath"
	"syscall"

	"github.com/juju/errors"
	"golang.org/x/sys/unix"
)

const (
	keysDir   = ".ssh"
	keysFile  = "authorized_keys"
	draftFile = ".authorized_keys.reeve"
	maxSize   = 16 << 20
)

// account is a user whose files root edits. The user can swap anything in the
// home folder at any moment, so each step is relative to a folder that is
// already open, and none follows a link.
type account struct {
	home     string
	uid, gid int
}

// edit replaces authorized_keys, atomically, if change alters its text.
func (a account) edit(change func(string) string) error {
	dir, err := a.openKeysDir()
	if err != nil {
		return err
	}
	defer dir.Close()
	before, err := readKeys(dir)
	if err != nil {
		return err
	}
	after := change(before)
	if after == before {
		return nil
	}
	fd := int(dir.Fd())
	_ = unix.Unlinkat(fd, draftFile, 0) // A crash may have left one. If it stays, the next step fails.
	draft, err := openIn(dir, draftFile, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL)
	if err != nil {
		return err
	}
	_, err = draft.WriteString(after)
	if err := cmp.Or(err, draft.Chown(a.uid, a.gid), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return cmp.Or(unix.Renameat(fd, draftFile, fd, keysFile), dir.Sync())
}

func (a account) openKeysDir() (*os.File, error) {
	home, err := os.OpenFile(a.home, os.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return nil, err
	}
	defer home.Close()
	made := unix.Mkdirat(int(home.Fd()), keysDir, 0o700) == nil
	dir, err := openIn(home, keysDir, unix.O_RDONLY|unix.O_DIRECTORY)
	if err != nil || !made {
		return dir, err
	}
	if err := dir.Chown(a.uid, a.gid); err != nil {
		dir.Close()
		return nil, err
	}
	return dir, nil
}

func readKeys(dir *os.File) (string, error) {
	// A pipe in the file's place would otherwise block.
	file, err := openIn(dir, keysFile, unix.O_RDONLY|unix.O_NONBLOCK)
	if errors.Is(err, os.ErrNotExist) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return "", err
	}
	// Copying a hard link would show the user a file of somebody else's.
	if !info.Mode().IsRegular() || info.Sys().(*syscall.Stat_t).Nlink > 1 {
		return "", errNotPlain(file.Name())
	}
	data, err := io.ReadAll(io.LimitReader(file, maxSize+1))
	if len(data) > maxSize {
		return "", errors.Errorf("%s is larger than %d MiB; shorten it", file.Name(), maxSize>>20)
	}
	return string(data), err
}

func openIn(dir *os.File, name string, flags int) (*os.File, error) {
	path := filepath.Join(dir.Name(), name)
	fd, err := unix.Openat(int(dir.Fd()), name, flags|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0o600)
	if errors.Is(err, unix.ELOOP) || errors.Is(err, unix.ENOTDIR) {
		return nil, errNotPlain(path)
	} else if err != nil {
		return nil, &os.PathError{Op: "open", Path: path, Err: err}
	}
	return os.NewFile(uintptr(fd), path), nil
}

func errNotPlain(path string) error {
	return errors.Errorf("%s is a link, or the wrong kind of file; replace it with a plain copy", path)
}
