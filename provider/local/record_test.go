package local

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/provider"
)

func TestAnUnreadableInstanceIsNeverTakenForGone(t *testing.T) {
	write := func(content string) func(string) error {
		return func(path string) error { return os.WriteFile(path, []byte(content), 0o600) }
	}
	for name, damage := range map[string]func(path string) error{
		"cut short": write("{"),
		"empty":     write(""),
		"no tags":   write(`{"version":1}`),
		"newer":     write(`{"version":2,"tags":[]}`),
		"missing":   os.Remove,
		"a folder": func(path string) error {
			check(t, os.Remove(path))
			return os.Mkdir(path, 0o700)
		},
	} {
		t.Run(name, func(t *testing.T) {
			c, ctx := newCloud(t), t.Context()
			sound, broken := create(t, c, ""), create(t, c, "")
			_, err := c.Create(provider.Tags{Controller: "c2"})
			check(t, err)
			path := filepath.Join(c.Dir(broken), recordName)
			check(t, damage(path))
			before := read(path)

			listed, listErr := c.Instances(ctx, "c1")
			if len(listed) != 1 || listed[0].ID != sound {
				t.Errorf("listed %v, want the sound %s", listed, sound)
			}
			_, lookupErr := c.Instance(ctx, broken)
			_, bootErr := c.Boot(ctx, broken)
			for op, err := range map[string]error{"Instances": listErr, "Instance": lookupErr, "Boot": bootErr, "Mark": c.Mark(ctx, broken, kept)} {
				if err == nil || errors.Is(err, errors.NotFound) || !strings.Contains(err.Error(), path) {
					t.Errorf("%s: %v; want an error that names the file", op, err)
				}
			}
			if read(path) != before {
				t.Errorf("the record was overwritten with %s", read(path))
			}
			if listed, err := c.Instances(ctx, "c2"); err != nil || len(listed) != 1 {
				t.Errorf("another controller lists %v, %v", listed, err)
			}

			err = c.Destroy(ctx, broken)
			if spared := name == "newer"; errors.Is(err, errNewerFormat) != spared || isGone(c.Dir(broken)) == spared {
				t.Errorf("Destroy: %v; only a newer release's instance must be left alone", err)
			}
		})
	}
}

func TestWhatNoControllerMadeStopsNoListing(t *testing.T) {
	c := newCloud(t)
	sound := create(t, c, "")
	check(t, os.Mkdir(c.Dir("local-000001"), 0o700))
	check(t, os.WriteFile(c.Dir("local-000002"), nil, 0o600))
	check(t, os.WriteFile(filepath.Join(c.root, "notes.txt"), nil, 0o600))
	if got, err := c.Instances(t.Context(), "c1"); err != nil || len(got) != 1 || got[0].ID != sound {
		t.Errorf("got %v, %v; want only %s", got, err, sound)
	}
}

func TestAnInstanceThatCouldBeAnyonesStopsEveryListing(t *testing.T) {
	c := newCloud(t)
	id := create(t, c, "")
	// Folders, because root reads a file whatever its mode.
	for _, name := range []string{recordName, ownerName} {
		check(t, os.Remove(filepath.Join(c.Dir(id), name)))
		check(t, os.Mkdir(filepath.Join(c.Dir(id), name), 0o700))
	}
	if _, err := c.Instances(t.Context(), "c2"); err == nil || !strings.Contains(err.Error(), id) {
		t.Errorf("got %v, want an error that names %s", err, id)
	}
}
