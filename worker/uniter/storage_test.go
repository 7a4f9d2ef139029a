package uniter

import (
	"os"
	"testing"

	"github.com/reeve-project/reeve/internal/storage"
	"github.com/reeve-project/reeve/worker/uniter/disks"
)

func TestADismissedAgentFreesTheStorageOfEveryUnit(t *testing.T) {
	m := &machine{Config: Config{Dir: t.TempDir()}}
	if err := FreeStorage(t.Context(), m.Dir); err != nil {
		t.Fatalf("with no units: %v", err)
	}
	var locations []string
	for _, unit := range []string{"db/0", "web/1"} {
		location, err := disks.Of(m.unitDir(unit)).Ensure(t.Context(), storage.Spec{ID: "data/0", Kind: storage.Filesystem}, nil)
		if err != nil {
			t.Fatal(err)
		}
		locations = append(locations, location)
	}
	if err := FreeStorage(t.Context(), m.Dir); err != nil {
		t.Fatal(err)
	}
	for _, location := range locations {
		if _, err := os.Stat(location); !os.IsNotExist(err) {
			t.Errorf("%s: got %v", location, err)
		}
	}
}
