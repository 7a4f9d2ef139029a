package cli

import (
	"fmt"
	"strings"
	"testing"
)

func TestStorageDirectivesTakeTheirPartsInAnyOrder(t *testing.T) {
	for text, want := range map[string]string{
		"data":                "map[data:{ 0 0}]",
		"data=loop,2,10G":     "map[data:{loop 2 10240}]",
		"data=1.5GiB,,tmpfs":  "map[data:{tmpfs 0 1536}]",
		"a=3 wal_log=512MB":   "map[a:{ 3 0} wal_log:{ 0 512}]",
		"=1G":                 "does not begin with the name of a store",
		"data=1 data=2":       "given twice",
		"data=0":              `"0" is not a count`,
		"data=-1":             `"-1" is not a count`,
		"data=10g":            `"10g" is not a size`,
		"data=2P":             "up to 1P",
		"data=0G":             "holds nothing",
		"data=1G,2G":          "more than one size",
		"data=loop,rootfs,1G": "more than one pool",
	} {
		directives, err := parseStorage(strings.Fields(text))
		if got := fmt.Sprint(directives, err); !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}
