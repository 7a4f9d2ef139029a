package mongod

import (
	"archive/tar"
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"debug/elf"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
)

// BundledProgram is where a Bundle has mongod.
const BundledProgram = "bin/mongod"

// Bundle is a mongod to be sent to another host, with the libraries that it
// takes from its own prefix. The host must have the rest.
type Bundle struct {
	Machine elf.Machine
	// Files are open, and are keyed by their places under a new prefix.
	Files map[string]*os.File
}

// Close closes the files.
func (b Bundle) Close() {
	for _, f := range b.Files {
		f.Close()
	}
}

// OpenBundle returns the bundle of an installed mongod.
func OpenBundle(binary string) (Bundle, error) {
	resolved, err := filepath.EvalSymlinks(binary)
	if err != nil {
		return Bundle{}, err
	}
	b, err := gather(resolved, os.Open)
	return b, errors.Annotatef(err, "cannot send %s to another host", binary)
}

// OpenArchive returns the bundle in a tar file, gzipped or not, that has
// bin/mongod: MongoDB's own tarball, or one of a conda prefix.
func OpenArchive(ctx context.Context, archive string) (_ Bundle, err error) {
	defer func() { err = errors.Annotatef(err, "cannot use the archive %s", archive) }()
	f, err := os.Open(archive)
	if err != nil {
		return Bundle{}, fault.Root(err)
	}
	defer f.Close()
	defer context.AfterFunc(ctx, func() { f.Close() })()
	// Nothing is run from here, and the open files outlive the folder.
	dir, err := os.MkdirTemp("", "reeve-mongod-")
	if err != nil {
		return Bundle{}, err
	}
	defer os.RemoveAll(dir)
	root, err := os.OpenRoot(dir)
	if err != nil {
		return Bundle{}, err
	}
	defer root.Close()
	program, err := extract(f, root)
	if err != nil {
		return Bundle{}, cmp.Or(ctx.Err(), err)
	}
	return gather(program, root.Open)
}

// extract writes an archive's mongod and libraries into root, and returns the
// name of the mongod.
func extract(archive io.Reader, root *os.Root) (program string, err error) {
	const remedy = "give MongoDB's .tgz for the host's system, or a .tar or .tar.gz of a prefix that has bin/mongod"
	buffered := bufio.NewReader(archive)
	archive = buffered
	if magic, _ := buffered.Peek(2); bytes.Equal(magic, []byte{0x1f, 0x8b}) {
		if archive, err = gzip.NewReader(buffered); err != nil {
			return "", invalid("it is damaged (%v); %s", err, remedy)
		}
	}
	for entries := tar.NewReader(archive); ; {
		entry, err := entries.Next()
		switch {
		case err == io.EOF && program == "":
			return "", invalid("it holds no %s; %s", BundledProgram, remedy)
		case err == io.EOF:
			return program, nil
		case err != nil:
			return "", invalid("it is damaged, or no tar file (%v); %s", err, remedy)
		}
		name := path.Clean("/" + entry.Name)
		if strings.HasSuffix(name, "/"+BundledProgram) {
			// A prefix may hold others, such as its packages' own.
			if program == "" || len(name) <= len(program) {
				program = name[1:]
			}
		} else if path.Base(path.Dir(name)) != "lib" || !strings.Contains(path.Base(name), ".so") {
			continue
		}
		if err := extractEntry(root, name[1:], entry, entries); err != nil {
			return "", errors.Annotatef(err, "cannot unpack %q", entry.Name)
		}
	}
}

func extractEntry(root *os.Root, name string, entry *tar.Header, content io.Reader) error {
	if err := root.MkdirAll(path.Dir(name), 0o700); err != nil {
		return err
	}
	switch entry.Typeflag {
	case tar.TypeSymlink:
		return root.Symlink(entry.Linkname, name)
	case tar.TypeLink:
		return root.Link(path.Clean("/" + entry.Linkname)[1:], name)
	case tar.TypeReg:
		f, err := root.Create(name)
		if err != nil {
			return err
		}
		_, err = io.Copy(f, content)
		return cmp.Or(err, f.Close())
	}
	return nil
}

// gather opens a program, and all that it needs from the lib beside its bin.
func gather(program string, open func(string) (*os.File, error)) (_ Bundle, err error) {
	f, err := open(program)
	if err != nil {
		return Bundle{}, err
	}
	b := Bundle{Files: map[string]*os.File{BundledProgram: f}}
	defer func() {
		if err != nil {
			b.Close()
		}
	}()
	header, err := elf.NewFile(f)
	if err != nil {
		return Bundle{}, invalid("its mongod is a script, or not for Linux; give a real one with --mongod-archive")
	}
	b.Machine = header.Machine
	if !searchesOwnPrefix(header) {
		return b, nil
	}
	needed, err := header.ImportedLibraries()
	for i := 0; err == nil && i < len(needed); i++ {
		name := "lib/" + path.Base(needed[i])
		if b.Files[name] != nil {
			continue
		}
		library, missing := open(path.Join(program, "../..", name))
		if errors.Is(missing, os.ErrNotExist) {
			continue // It is the system's.
		} else if missing != nil {
			return Bundle{}, missing
		}
		b.Files[name] = library
		var more []string
		more, err = importsOf(library)
		needed = append(needed, more...)
	}
	return b, err
}

func importsOf(library *os.File) ([]string, error) {
	header, err := elf.NewFile(library)
	if err != nil {
		return nil, errors.Annotatef(err, "cannot read %s", filepath.Base(library.Name()))
	}
	return header.ImportedLibraries()
}

// searchesOwnPrefix reports whether a program would find libraries that moved with it.
func searchesOwnPrefix(program *elf.File) bool {
	rpath, _ := program.DynString(elf.DT_RPATH) // A static program has neither.
	runpath, _ := program.DynString(elf.DT_RUNPATH)
	dirs := filepath.SplitList(strings.Join(append(rpath, runpath...), ":"))
	return slices.ContainsFunc(dirs, func(dir string) bool {
		return path.Clean(strings.NewReplacer("$ORIGIN", "/prefix/bin", "${ORIGIN}", "/prefix/bin").Replace(dir)) == "/prefix/lib"
	})
}

// Judge returns the reason that a mongod will not do on another host, if any,
// given the output and the shell's status of `mongod --version` there, and that
// host's Linux release.
func Judge(output string, status int, kernel string) error {
	const sigill = 128 + 4
	_, number, _ := strings.Cut(output, "db version v")
	switch first, _, _ := strings.Cut(strings.TrimSpace(output), "\n"); {
	case status == sigill:
		return errNeedsAVX
	case status != 0 || parseVersion(number) == version{}:
		return errors.Errorf("it does not run (%.300s); give a build for that system with --mongod-archive, or use a newer base", cmp.Or(first, "it says nothing"))
	}
	return suitable(parseVersion(number), parseVersion(kernel))
}
