package backup

import (
	"cmp"
	"io"
	"os"
	"path/filepath"

	"filippo.io/age"
	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/durable"
	"github.com/reeve-project/reeve/internal/fault"
)

const ageMagic = "age-encryption.org/"

// Save stores a backup, encrypted unless passphrase is empty. The file appears only
// once it is whole, checked and on the disk, and never takes another's place.
func Save(path, passphrase string, in io.Reader) (m Manifest, err error) {
	draft, err := os.CreateTemp(filepath.Dir(path), ".reeve-backup-") // Its mode is 0600.
	if err != nil {
		return m, fault.Root(err)
	}
	defer os.Remove(draft.Name())
	defer draft.Close()
	out, finish, err := encrypting(draft, passphrase)
	if err != nil {
		return m, err
	}
	if m, err = Verify(io.TeeReader(in, out)); err != nil {
		return m, err
	}
	if err := cmp.Or(finish(), draft.Sync(), CheckFree(path)); err != nil {
		return m, err
	}
	return m, cmp.Or(os.Rename(draft.Name(), path), durable.SyncDir(filepath.Dir(path)))
}

// CheckFree refuses a path that is taken.
func CheckFree(path string) error {
	if _, err := os.Lstat(path); err == nil {
		return fault.New(errors.AlreadyExists, "%s exists already; choose another name with --filename", path)
	}
	return nil
}

func encrypting(w io.Writer, passphrase string) (_ io.Writer, finish func() error, _ error) {
	if passphrase == "" {
		return w, func() error { return nil }, nil
	}
	recipient, err := age.NewScryptRecipient(passphrase)
	if err != nil {
		return nil, nil, err
	}
	sealed, err := age.Encrypt(w, recipient)
	if err != nil {
		return nil, nil, err
	}
	return sealed, sealed.Close, nil
}

// File is a backup that has been found sound.
type File struct {
	Manifest
	file  *os.File
	plain *io.SectionReader
}

// Open checks all of a backup. It calls passphrase only if that is encrypted.
func Open(path string, passphrase func() (string, error)) (_ *File, err error) {
	f := &File{}
	if f.file, err = os.Open(path); err != nil {
		return nil, fault.Root(err)
	}
	if f.plain, err = decrypting(f.file, passphrase); err == nil {
		f.Manifest, err = Verify(f.Content())
	}
	if err = cmp.Or(err, f.Check()); err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

// Content returns the backup from its start, in the clear.
func (f *File) Content() *io.SectionReader { return io.NewSectionReader(f.plain, 0, f.plain.Size()) }

// Close closes the file.
func (f *File) Close() { f.file.Close() }

func decrypting(file *os.File, passphrase func() (string, error)) (*io.SectionReader, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	} else if !info.Mode().IsRegular() {
		return nil, errors.New("it is not a plain file")
	}
	head := make([]byte, len(ageMagic))
	if _, err := file.ReadAt(head, 0); err != nil || string(head) != ageMagic {
		return io.NewSectionReader(file, 0, info.Size()), nil
	}
	text, err := passphrase()
	if err != nil {
		return nil, err
	}
	identity, err := age.NewScryptIdentity(text)
	if err != nil {
		return nil, err
	}
	plain, size, err := age.DecryptReaderAt(file, info.Size(), identity)
	if _, wrong := errors.AsType[*age.NoIdentityMatchError](err); wrong {
		return nil, errors.New("the passphrase is wrong, or the backup is damaged")
	} else if err != nil {
		return nil, damaged(err.Error())
	}
	return io.NewSectionReader(sealedFile{plain}, 0, size), nil
}

// sealedFile words age's errors as those of a file in the clear.
type sealedFile struct{ io.ReaderAt }

func (s sealedFile) ReadAt(p []byte, offset int64) (int, error) {
	n, err := s.ReaderAt.ReadAt(p, offset)
	if err != nil && !errors.Is(err, io.EOF) {
		err = damaged(err.Error())
	}
	return n, err
}
