package manual

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/harvest"
	"github.com/reeve-project/reeve/provider"
)

const id = "manual:host"

func install(t *testing.T, record string) provider.Provider {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, recordName), []byte(record), 0o600); err != nil {
		t.Fatal(err)
	}
	return Inside(dir)
}

func ofController(uuid string) string {
	return line(heading{Format: format, ID: id, Tags: provider.Tags{Controller: uuid}})
}

func TestAHostIsOnlyItsOwnControllersInstance(t *testing.T) {
	c := install(t, ofController("c1"))
	for uuid, want := range map[string]int{"c1": 1, "c2": 0} {
		if listed, err := c.Instances(t.Context(), uuid); err != nil || len(listed) != want {
			t.Errorf("%s has %v, %v", uuid, listed, err)
		}
	}
	if _, err := c.Instance(t.Context(), "manual:other"); !errors.Is(err, errors.NotFound) {
		t.Errorf("another host: %v", err)
	}
	if _, err := c.Start(t.Context(), provider.Spec{}); !errors.Is(err, provider.ErrPermanent) {
		t.Errorf("a start: %v", err)
	}
}

func TestMarksOutliveATornWriteAndKeptIsNeverCleared(t *testing.T) {
	c := install(t, ofController("c1")+"\n{\"harvest-mode\":\"al")
	for _, marks := range []harvest.Marks{{Kept: true, Stray: true}, {Mode: harvest.ModeNone}} {
		if err := c.Mark(t.Context(), id, marks); err != nil {
			t.Fatal(err)
		}
	}
	if got, err := c.Instance(t.Context(), id); err != nil || got.Tags.Marks != (harvest.Marks{Mode: harvest.ModeNone, Kept: true}) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestARecordThatCannotBeReadIsNotAnEmptyCloud(t *testing.T) {
	for _, record := range []string{"{", line(heading{Format: format + 1, ID: id})} {
		if listed, err := install(t, record).Instances(t.Context(), "c1"); err == nil {
			t.Errorf("%q: got %v", record, listed)
		}
	}
}
