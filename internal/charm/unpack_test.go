package charm

import (
	"archive/zip"
	"bytes"
	"io"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"testing"
)

func TestUnpackKeepsModesAndMakesHooksRunnable(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "unit", "charm")
	must(t, unpack(zipOf(t,
		folder("."),
		file("./dispatch", "d"),
		item{"actions/backup", 0o600, "b"},
		link("hooks/install", "../src/charm.py"),
		link("hooks/stop", "gone"),
		file("src/charm.py", "c"),
		item{"src/", fs.ModeDir | 0o550, ""},
		item{"setuid", fs.ModeSetuid | fs.ModeSetgid | 0o777, "s"},
		item{"private", 0o400, "p"},
		item{`mnt\x2ddata.mount`, 0, "m"},
		file("revision", "1"),
	), dir))
	equal(t, listing(t, dir), map[string]string{
		"dispatch":          "-rwxr-xr-x d",
		"actions":           "drwxr-xr-x",
		"actions/backup":    "-rwx------ b",
		"hooks":             "drwxr-xr-x",
		"hooks/install":     "-> ../src/charm.py",
		"hooks/stop":        "-> gone",
		"src":               "drwxr-x---",
		"src/charm.py":      "-rwxr-xr-x c",
		"setuid":            "-rwxrwxr-x s",
		"private":           "-r-------- p",
		`mnt\x2ddata.mount`: "-rw-r--r-- m",
		"revision":          "-rw-r--r-- 7",
	})
}

func TestUnpackReadsArchivesMadeOnWindows(t *testing.T) {
	dir := t.TempDir()
	must(t, unpack(zipWith(t, func(archive *zip.Writer) {
		for _, it := range []item{file(`hooks\`, ""), file(`hooks\install`, "i"), file("README", "r")} {
			w, err := archive.Create(it.name)
			must(t, err)
			_, err = io.WriteString(w, it.content)
			must(t, err)
		}
	}), dir))
	equal(t, listing(t, dir), map[string]string{
		"hooks":         "drwxr-xr-x",
		"hooks/install": "-rwxr-xr-x i",
		"README":        "-rw-r--r-- r",
		"revision":      "-rw-r--r-- 7",
	})
}

func TestUnpackOverwritesButNeverWipes(t *testing.T) {
	dir := folderOf(t,
		file(".unit-state.db", "state"),
		item{"lib/old", 0o400, "old"},
		file("lib/cache", "cache"),
		file("was-file", ""),
		folder("was-folder"),
	)
	data := zipOf(t, file("lib/old", "new"), file("was-file/x", "x"), link("was-folder", "lib"))
	for range 2 {
		must(t, unpack(data, dir))
		equal(t, listing(t, dir), map[string]string{
			".unit-state.db": "-rw-r--r-- state",
			"lib":            "drwxr-xr-x",
			"lib/old":        "-rw-r--r-- new",
			"lib/cache":      "-rw-r--r-- cache",
			"was-file":       "drwxr-xr-x",
			"was-file/x":     "-rw-r--r-- x",
			"was-folder":     "-> lib",
			"revision":       "-rw-r--r-- 7",
		})
	}
}

func TestUnpackNeverWritesThroughAnOldLink(t *testing.T) {
	outside := folderOf(t, file("x", "outside"))
	dir := folderOf(t,
		link("a", outside), link("revision", outside+"/x"),
		file("state/x", "kept"), link("b", "state/x"), link("c", "state"),
	)
	must(t, unpack(zipOf(t, file("a/x", "new"), file("b", "new"), file("c/x", "new")), dir))
	equal(t, listing(t, outside), map[string]string{"x": "-rw-r--r-- outside"})
	got := listing(t, dir)
	equal(t, []string{got["a/x"], got["b"], got["state/x"]}, []string{"-rw-r--r-- new", "-rw-r--r-- new", "-rw-r--r-- kept"})
}

func TestUnpackMovesAsideAFolderThatIsInTheWay(t *testing.T) {
	dir := folderOf(t, file("data/db", "kept"))
	must(t, unpack(zipOf(t, file("data", "new")), dir))
	moved, _ := filepath.Glob(filepath.Join(dir, "displaced-*"))
	equal(t, len(moved), 1)
	equal(t, listing(t, moved[0]), map[string]string{"db": "-rw-r--r-- kept"})
	equal(t, listing(t, dir)["data"], "-rw-r--r-- new")
}

func TestPruneRemovesOnlyWhatTheOldArchiveAloneHad(t *testing.T) {
	pathsOf := func(data []byte) []string {
		paths, err := Paths(bytes.NewReader(data), int64(len(data)))
		must(t, err)
		return paths
	}
	had := pathsOf(zipOf(t, file("both", ""), file("gone/deep/x", ""), file("gone-too", ""), file("used/x", ""), file("linked/x", ""), file("absent", "")))
	next := zipOf(t, file("both", "new"), link("gone", "state"))
	dir := folderOf(t,
		file("both", "old"), file("gone/deep/x", ""), file("gone-too", ""), file("used/x", ""),
		// These are the work of hooks.
		file("used/cache", "kept"), file("state/x", "kept"), file("state/deep/x", "kept"), link("linked", "state"),
	)
	// The second time is as after a crash.
	for range 2 {
		must(t, Prune(dir, had, pathsOf(next)))
		must(t, unpack(next, dir))
		equal(t, slices.Sorted(maps.Keys(listing(t, dir))),
			[]string{"both", "gone", "revision", "state", "state/deep", "state/deep/x", "state/x", "used", "used/cache"})
	}
}
