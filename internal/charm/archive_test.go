package charm

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/juju/errors"
)

// refusedEverywhere checks that data is neither read nor unpacked in any part.
func refusedEverywhere(t *testing.T, data []byte, want string) {
	t.Helper()
	_, err := read(data)
	refused(t, err, want)
	parent := t.TempDir()
	refused(t, unpack(data, filepath.Join(parent, "charm")), want)
	equal(t, listing(t, parent), map[string]string{})
}

func TestUnsafeLayoutsAreRefused(t *testing.T) {
	for _, tc := range []struct {
		name  string
		items []item
		want  string
	}{
		{"parent path", []item{file("../x", "")}, "out of the charm's folder"},
		{"parent path further in", []item{file("a/../../x", "")}, "out of the charm's folder"},
		{"absolute path", []item{file("/x", "")}, "out of the charm's folder"},
		{"no name", []item{file("", "")}, "has no name"},
		{"line break in a name", []item{file("a\nb", "")}, "control character"},
		{"long name", []item{file(strings.Repeat("a", 256), "")}, "limit of 255 bytes"},
		{"long path", []item{file(strings.Repeat("a/", 512)+"a", "")}, "limit of 1024 bytes"},
		{"absolute link", []item{link("a", "/x")}, `link "a" leads out`},
		{"link to the parent", []item{link("a/b", "../..")}, `link "a/b" leads out`},
		{"link that escapes through another", []item{link("out", "a/up/.."), link("a/up", "..")}, `link "out" leads out`},
		{"link that escapes through an absent folder", []item{link("a", "gone/../../x")}, `link "a" leads out`},
		{"link loop", []item{link("a", "b"), link("b", "a")}, "loops"},
		{"empty link", []item{link("a", "")}, "broken target"},
		{"long link", []item{link("a", strings.Repeat("a/", 600))}, "broken target"},
		{"file below a link", []item{link("a", "."), file("a/x", "")}, `"a" is a link, yet`},
		{"link above a file", []item{file("a/x", ""), link("a", ".")}, `"a" is a link, yet`},
		{"file below a file", []item{file("a", ""), file("a/x", "")}, `"a" is a file, yet`},
		{"one path spelled twice", []item{file("a/x", ""), file("./a//x", "")}, `"a/x" is in the archive twice`},
		{"pipe", []item{{"a", fs.ModeNamedPipe | 0o644, ""}}, "device, pipe or socket"},
		{"device", []item{{"a", fs.ModeDevice | 0o644, ""}}, "device, pipe or socket"},
		{"revision as a folder", []item{file("revision/x", "")}, "must be a plain file"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			refusedEverywhere(t, zipOf(t, append(tc.items, minimal())...), tc.want)
		})
	}
}

// rawZip returns a charm with one more entry, whose header may lie.
func rawZip(t *testing.T, header zip.FileHeader, content string) []byte {
	return zipWith(t, func(archive *zip.Writer) {
		header.CompressedSize64 = uint64(len(content))
		w, err := archive.CreateRaw(&header)
		must(t, err)
		_, err = io.WriteString(w, content)
		must(t, err)
	}, minimal())
}

func TestDamagedArchivesAreRefused(t *testing.T) {
	sum := crc32.ChecksumIEEE([]byte("data"))
	whole := zipOf(t, minimal())
	for _, tc := range []struct {
		name string
		data []byte
		want string
	}{
		{"empty", nil, "not a zip archive"},
		{"text", []byte("name: app"), "not a zip archive"},
		{"cut short", whole[:len(whole)-10], "not a zip archive"},
		{"wrong checksum", rawZip(t, zip.FileHeader{Name: "a", UncompressedSize64: 4, CRC32: sum + 1}, "data"), `"a" is damaged`},
		{"larger than declared", rawZip(t, zip.FileHeader{Name: "a", UncompressedSize64: 1, CRC32: sum}, "data"), `"a" is damaged`},
		{"smaller than declared", rawZip(t, zip.FileHeader{Name: "a", UncompressedSize64: 9, CRC32: sum}, "data"), `"a" is damaged`},
		{"not deflate data", rawZip(t, zip.FileHeader{Name: "a", Method: zip.Deflate, UncompressedSize64: 4}, "\xff\xff"), `"a" is damaged`},
		{"encrypted", rawZip(t, zip.FileHeader{Name: "a", Flags: 1}, ""), "encrypted"},
		{"bzip2", rawZip(t, zip.FileHeader{Name: "a", Method: 12}, ""), "unsupported method"},
		{"parent path from Windows", rawZip(t, zip.FileHeader{Name: `..\x`}, ""), "out of the charm's folder"},
		{"too large with the rest", rawZip(t, zip.FileHeader{Name: "a", UncompressedSize64: maxUnpackedSize - 1}, ""), "limit of 4 GiB"},
		{"size that overflows", rawZip(t, zip.FileHeader{Name: "a", UncompressedSize64: 1 << 63}, ""), "limit of 4 GiB"},
	} {
		t.Run(tc.name, func(t *testing.T) { refusedEverywhere(t, tc.data, tc.want) })
	}
}

func TestEntriesThatShareDataAreRefused(t *testing.T) {
	data := zipOf(t, minimal(), file("a", strings.Repeat("x", 1000)), file("b", ""))
	// Give b's record in the index the checksum, sizes and offset of a's.
	const record = "PK\x01\x02"
	b := bytes.LastIndex(data, []byte(record))
	a := bytes.LastIndex(data[:b], []byte(record))
	copy(data[b:b+46], data[a:])
	equal(t, binary.LittleEndian.Uint32(data[b+20:]), 1000)
	refusedEverywhere(t, data, "overlap")
}

func TestImpliedFoldersCountAsEntries(t *testing.T) {
	const depth = 500
	items := []item{minimal()}
	for i := range maxEntries / depth {
		items = append(items, file(fmt.Sprint(i)+strings.Repeat("/a", depth), ""))
	}
	refusedEverywhere(t, zipOf(t, items...), "limit of 100000 files and folders")
}

func TestOversizedIndexIsRefused(t *testing.T) {
	comment := strings.Repeat("x", 60_000)
	data := zipWith(t, func(archive *zip.Writer) {
		for i := range maxIndexSize/len(comment) + 1 {
			_, err := archive.CreateHeader(&zip.FileHeader{Name: fmt.Sprint(i), Comment: comment})
			must(t, err)
		}
	})
	refusedEverywhere(t, data, "limit of 32 MiB")
}

type failingReader struct{}

func (failingReader) ReadAt([]byte, int64) (int, error) { return 0, io.ErrClosedPipe }

func TestOversizedArchiveIsRefusedUnread(t *testing.T) {
	_, err := ReadArchive(failingReader{}, MaxArchiveSize+1)
	refused(t, err, "limit of 1 GiB")
}

func TestReadFailureIsNotBlamedOnTheCharm(t *testing.T) {
	if _, err := ReadArchive(failingReader{}, 100); !errors.Is(err, io.ErrClosedPipe) || errors.Is(err, errors.NotValid) {
		t.Errorf("got %v", err)
	}
}

func TestDamageIsRefusedOrUnpacks(t *testing.T) {
	whole := pack(t, folderOf(t, minimal(), file("hooks/install", "#!/bin/sh\n"), link("hooks/start", "install")))
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		data := slices.Clone(whole)
		data[random.IntN(len(data))] = byte(random.Uint32())
		if _, err := read(data); err != nil {
			refused(t, err, "; ")
		} else {
			must(t, unpack(data, t.TempDir()))
		}
	}
}

// The file system is the judge here of where a link leads.
func TestAcceptedLinksStayInside(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	somePath := func(parts ...string) string {
		chosen := make([]string, 1+random.IntN(3))
		for i := range chosen {
			chosen[i] = parts[random.IntN(len(parts))]
		}
		return strings.Join(chosen, "/")
	}
	parent, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	resolved := 0
	for i := range 3000 {
		items := []item{minimal()}
		for range 2 {
			items = append(items, link(somePath("a", "b"), somePath("a", "b", "..", "..", ".")))
		}
		data := zipOf(t, items...)
		if _, err := read(data); err != nil {
			continue
		}
		dir := filepath.Join(parent, fmt.Sprint(i))
		must(t, unpack(data, dir))
		for _, it := range items[1:] {
			if target, err := filepath.EvalSymlinks(filepath.Join(dir, it.name)); err == nil {
				resolved++
				if !strings.HasPrefix(target+"/", dir+"/") {
					t.Fatalf("%v: %s leads to %s", items[1:], it.name, target)
				}
			}
		}
		must(t, os.RemoveAll(dir))
	}
	if resolved < 100 {
		t.Errorf("only %d links were put to the test", resolved)
	}
}
