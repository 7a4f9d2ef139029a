package state

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"
)

func TestEveryTypeOfRecordHasItsOwnKind(t *testing.T) {
	listed := map[string]int{}
	table, err := os.ReadFile("kinds.go")
	if err != nil {
		t.Fatal(err)
	}
	for _, kind := range regexp.MustCompile(`case "(.*)":`).FindAllSubmatch(table, -1) {
		listed[typeOf(string(kind[1])).Name()]++
	}
	files, _ := filepath.Glob("*.go")
	for _, file := range files {
		source, _ := os.ReadFile(file)
		for _, method := range regexp.MustCompile(`(?m)^func \((?:\w+ )?(\w+)\) key\(\) string`).FindAllSubmatch(source, -1) {
			if name := string(method[1]); listed[name] != 1 {
				t.Errorf("%s, in %s, is the type of %d kinds", name, file, listed[name])
			}
		}
	}
	if _, err := encodeRecord("unit/a/0", Machine{}); err == nil {
		t.Error("a machine was stored under a unit's key")
	}
}
