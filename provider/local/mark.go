package local

import (
	"context"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/durable"
	"github.com/reeve-project/reeve/internal/harvest"
	"github.com/reeve-project/reeve/provider"
)

// draftPrefix begins the name of a record that is still being written.
const draftPrefix = recordName + ".new-"

// errOvertaken means that another caller has deleted this one's draft.
const errOvertaken = errors.ConstError("overtaken by another change")

// Mark implements provider.Provider.
func (c *Cloud) Mark(ctx context.Context, id string, marks harvest.Marks) error {
	if err := checkID(id); err != nil {
		return err
	}
	dir := c.Dir(id)
	err := mark(ctx, dir, marks)
	if err != nil && isGone(dir) {
		return notFound(id)
	}
	return classify(errors.Annotatef(err, "cannot mark instance %s", id))
}

func mark(ctx context.Context, dir string, marks harvest.Marks) error {
	for began := time.Now(); ctx.Err() == nil; {
		if err := tryMark(dir, marks); err == nil {
			return durable.SyncDir(dir)
		} else if !errors.Is(err, errOvertaken) {
			return err
		}
		// Rivals overtake each other until they have spread out.
		select {
		case <-ctx.Done():
		case <-time.After(rand.N(time.Since(began) + time.Millisecond)):
		}
	}
	return ctx.Err()
}

// tryMark replaces the record, unless another does so meanwhile.
//
// It takes no lock, which a frozen controller could hold against
// kill-controller. Instead each caller makes a draft, deletes all other drafts,
// and only then reads the record. Of two callers, the later therefore either
// reads what the earlier wrote, or has left it nothing to rename.
func tryMark(dir string, marks harvest.Marks) error {
	if tags, err := readTags(dir); err != nil || provider.Marked(tags, marks) == tags {
		return err
	}
	draft, err := os.CreateTemp(dir, draftPrefix)
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	defer draft.Close()
	if err := deleteRivals(draft.Name()); err != nil {
		return err
	}
	tags, err := readTags(dir)
	if err != nil {
		return err
	}
	if _, err := draft.Write(encodeRecord(provider.Marked(tags, marks))); err != nil {
		return err
	}
	if err := draft.Sync(); err != nil {
		return err
	}
	err = os.Rename(draft.Name(), filepath.Join(dir, recordName))
	if errors.Is(err, fs.ErrNotExist) {
		return errOvertaken
	}
	return err
}

// deleteRivals deletes the other drafts beside this one, those that crashes
// have left included.
func deleteRivals(draft string) error {
	dir, own := filepath.Split(draft)
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, e := range entries {
		if e.Name() == own || !strings.HasPrefix(e.Name(), draftPrefix) {
			continue
		}
		if err := os.Remove(filepath.Join(dir, e.Name())); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
