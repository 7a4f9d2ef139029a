package charm

import (
	"archive/zip"
	"bytes"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

func pack(t *testing.T, dir string) []byte {
	t.Helper()
	var data bytes.Buffer
	must(t, Pack(dir, &data))
	return data.Bytes()
}

// packedFiles packs a charm with the named files, and returns those it kept.
func packedFiles(t *testing.T, ignore string, names []string) []string {
	t.Helper()
	items := []item{minimal(), file(".jujuignore", ignore)}
	for _, name := range names {
		items = append(items, file(name, ""))
	}
	data := pack(t, folderOf(t, items...))
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	must(t, err)
	var kept []string
	for _, f := range archive.File {
		if f.Mode().IsRegular() && f.Name != metadataFile {
			kept = append(kept, f.Name)
		}
	}
	return kept
}

func TestPackThenUnpackGivesTheFolderBack(t *testing.T) {
	source := folderOf(t,
		minimal(),
		item{"bin/", fs.ModeDir | 0o750, ""},
		item{"bin/run é", 0o750, "#!/bin/sh\n"},
		folder("empty"),
		folder("hooks"),
		link("hooks/install", "../bin/run é"),
		link("lib", "bin"),
		file("revision", "7"),
	)
	data, dir := pack(t, source), t.TempDir()
	meta, err := read(data)
	must(t, err)
	equal(t, meta.Revision, 7)
	must(t, unpack(data, dir))
	equal(t, listing(t, dir), listing(t, source))
}

func TestPackDependsOnlyOnContent(t *testing.T) {
	first := folderOf(t, minimal(), file("a", "1"), file("b", "2"))
	second := folderOf(t, file("b", "2"), file("a", "1"), minimal())
	must(t, os.Chtimes(filepath.Join(second, "a"), time.Time{}, time.Unix(1e9, 0)))
	linked := filepath.Join(folderOf(t, link("charm", second)), "charm")
	equal(t, pack(t, linked), pack(t, first))
}

func TestPackLeavesOutWhatIsIgnored(t *testing.T) {
	for _, tc := range []struct {
		ignore        string
		dropped, kept []string
	}{
		{"", []string{".git/HEAD", "lib/.git", ".hg/x", "build/x", ".tox/x"}, []string{".gitignore", "lib/build/x"}},
		{"!/build/", nil, []string{"build/x"}},
		{"# *\n/\n\n*.py[cod]\n!keep.pyc", []string{"a.pyc", "b/c.pyo"}, []string{"a.py", "b/keep.pyc"}},
		{"\ufeff/venv\r\ncache/ \r\n", []string{"venv/x", "a/cache/x"}, []string{"a/venv/x", "cache"}},
		{"\xff\xfea\x00\r\x00\n\x00", []string{"a"}, []string{"b"}},
		{"docs/*.md", []string{"docs/a.md"}, []string{"a/docs/a.md", "docs/b/a.md"}},
		{"a/**/z", []string{"a/z", "a/b/c/z"}, []string{"a/b/y", "z"}},
		{"a/**\n!a/keep", []string{"a/x", "a/b/c"}, []string{"a/keep"}},
		{"[!am]*", []string{"b"}, []string{"a"}},
	} {
		t.Run(tc.ignore, func(t *testing.T) {
			equal(t, packedFiles(t, tc.ignore, slices.Concat(tc.dropped, tc.kept)), tc.kept)
		})
	}
}

func TestPackRefusesBeforeWriting(t *testing.T) {
	withPipe := func(name string, items ...item) string {
		dir := folderOf(t, items...)
		must(t, syscall.Mkfifo(filepath.Join(dir, name), 0o644))
		return dir
	}
	huge := folderOf(t, minimal(), file("sparse", ""))
	must(t, os.Truncate(filepath.Join(huge, "sparse"), maxUnpackedSize))

	for want, dir := range map[string]string{
		// A walk would have found the pipe first.
		"there is no metadata.yaml":            withPipe("a"),
		`"metadata.yaml" is a device, pipe`:    withPipe("metadata.yaml"),
		".jujuignore must be a plain file":     withPipe(".jujuignore", minimal()),
		"charmcraft pack":                      folderOf(t, file("charmcraft.yaml", "")),
		"the charm has no name":                folderOf(t, file("metadata.yaml", "")),
		`link "a" leads out`:                   folderOf(t, minimal(), link("a", "../x")),
		".jujuignore leaves out metadata.yaml": folderOf(t, minimal(), file(".jujuignore", "*.yaml")),
		`.jujuignore: line 2: pattern "[a"`:    folderOf(t, minimal(), file(".jujuignore", "\n[a")),
		".jujuignore is not UTF-8":             folderOf(t, minimal(), file(".jujuignore", "caf\xe9")),
		"limit of 4 GiB":                       huge,
	} {
		var written strings.Builder
		refused(t, Pack(dir, &written), want)
		equal(t, written.Len(), 0)
	}
}

func TestPackStopsAtTheArchiveLimit(t *testing.T) {
	root, err := os.OpenRoot(folderOf(t, minimal()))
	must(t, err)
	defer root.Close()
	tree, err := listFolder(root)
	must(t, err)
	refused(t, writeArchive(tree, &limitedWriter{w: io.Discard, left: 10}), "larger than the limit")
}

func TestPackNoticesAFileThatChanges(t *testing.T) {
	root, err := os.OpenRoot(folderOf(t, minimal(), file("log", "a")))
	must(t, err)
	defer root.Close()
	tree, err := listFolder(root)
	must(t, err)
	must(t, root.WriteFile("log", []byte("ab"), 0o644))
	if err := writeArchive(tree, io.Discard); err == nil || !strings.Contains(err.Error(), `"log": it changed`) {
		t.Errorf("got %v", err)
	}
}
