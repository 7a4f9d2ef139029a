package hookenv

import (
	"fmt"
	"regexp"
	"testing"

	"github.com/reeve-project/reeve/internal/hook"
	"github.com/reeve-project/reeve/internal/storage"
	"github.com/reeve-project/reeve/worker/uniter/disks"
)

func TestStorageTools(t *testing.T) {
	dir := t.TempDir()
	location, err := disks.Of(dir).Ensure(t.Context(), storage.Spec{ID: "data/0", Kind: storage.Filesystem}, nil)
	if err != nil {
		t.Fatal(err)
	}
	in := func(h hook.Hook, attached ...string) *Context {
		return New(Config{Unit: "db/0", Dir: dir, Hook: h, Progress: hook.Progress{Storage: attached}})
	}
	attaching := in(hook.Hook{Kind: hook.StorageAttached, Storage: "data/0"})
	detaching := in(hook.Hook{Kind: hook.StorageDetaching, Storage: "data/0"}, "data/0")
	other := in(hook.Hook{Kind: hook.Start}, "data/0", "logs/1")
	for _, tc := range []struct {
		c            *Context
		script, want string
	}{
		{attaching, "storage-list; storage-get location", "data/0\n" + location},
		{detaching, "storage-list data; storage-get --format=json", "data/0\n" + `{"kind":"filesystem","location":"` + location + `"}`},
		{other, "storage-list --format=json; storage-list logs; storage-list x --format=json", "[\"data/0\",\"logs/1\"]\nlogs/1\n[]"},
		{other, "storage-get -s data/0 kind --format=json", `"filesystem"`},
		{other, "storage-get", "ERROR no storage instance specified; name one with -s, as in -s data/0\nexit 2"},
		{other, "storage-get -s data/7", "ERROR invalid value \"data/7\" for option -s: storage not found\nexit 2"},
		{attaching, "storage-get size", "ERROR invalid storage attribute \"size\"; use kind or location\nexit 1"},
		{other, "storage-add logs data=2; storage-add logs=2", ""},
		{other, "storage-add logs data=1G", "ERROR \"data=1G\" is not a store and a count; write one as in data=2, with no pool or size\nexit 2"},
		{other, "storage-add logs=62", "ERROR a unit can have at most 64 pieces of storage; ask for fewer\nexit 1"},
	} {
		if got := shell(t, tc.c, tc.script); got != tc.want {
			t.Errorf("%s:\n got %s\nwant %s", tc.script, got, tc.want)
		}
	}
	if got := fmt.Sprint(other.Effects().Storage); got != "map[data:2 logs:3]" {
		t.Errorf("storage-add buffered %s", got)
	}
	if help := shell(t, attaching, "storage-get --help"); !regexp.MustCompile(`(?m)^-s +\(= data/0\)$`).MatchString(help) {
		t.Errorf("ops would not find the id in:\n%s", help)
	}
}
