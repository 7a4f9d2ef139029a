package state

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/juju/errors"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
)

// A document costs mongod far more than its bytes do, and a storm of hooks writes the same
// records again and again. So a model's large batch is stored as one document, a page of
// its journal. Later the pages are folded: each record's last value goes to its own document.
// What a scope holds is its records' documents, overlaid by the pages that remain, in order.

const (
	// journalMark follows a scope's prefix in the id of a page, and sorts after every key.
	journalMark = "~"
	// A batch of more than manyWrites begins a journal. All that follow go there too, until it is empty.
	manyWrites = 32
	// Folding waits for a lull, unless the journal has passed one of these.
	lull                            = 250 * time.Millisecond
	maxJournalSize, maxJournalPages = 64 << 20, 4096
	// foldStep is how many documents one transaction takes, and so how long a change may wait.
	foldStep = 256
)

// pageDoc is all or part of one revision.
type pageDoc struct {
	ID  string `bson:"_id"`
	Rev int64  `bson:"rev"`
	// Writes has each key and then its JSON, both after their lengths as uvarints. No JSON deletes the key.
	Writes []byte `bson:"writes"`
}

func appendField[T string | []byte](to []byte, field T) []byte {
	return append(binary.AppendUvarint(to, uint64(len(field))), field...)
}

func cutField(data []byte) (field string, rest []byte, ok bool) {
	size, n := binary.Uvarint(data)
	if n <= 0 || size > uint64(len(data)-n) {
		return "", nil, false
	}
	return string(data[n:][:size]), data[n:][size:], true
}

// journal is what a store knows of its pages.
type journal struct {
	// pages are oldest first. The first folding of them are being folded.
	pages   []page
	folding int
	size    int
	// latest has each key's last write, until that has been folded. Its ID is the key.
	latest map[string]recordDoc
	// todo is the keys that were in latest, at revision frozen, as the folding began.
	todo   []string
	frozen int64
	grown  time.Time
}

type page struct {
	id   string
	size int
}

func (j *journal) add(doc pageDoc) error {
	if j.latest == nil {
		j.latest = map[string]recordDoc{}
	}
	for rest := doc.Writes; len(rest) > 0; {
		var ok bool
		w := recordDoc{Rev: doc.Rev}
		if w.ID, rest, ok = cutField(rest); ok {
			w.JSON, rest, ok = cutField(rest)
		}
		if !ok {
			return errors.Errorf("page %s of the journal is damaged", doc.ID)
		}
		j.latest[w.ID] = w
	}
	j.pages, j.size, j.grown = append(j.pages, page{doc.ID, len(doc.Writes)}), j.size+len(doc.Writes), time.Now()
	return nil
}

// foldDue delivers when the next step should be taken, if there is one.
func (j *journal) foldDue() <-chan time.Time {
	switch {
	case len(j.pages) == 0:
		return nil
	case j.size > maxJournalSize || len(j.pages) > maxJournalPages:
		return time.After(0)
	}
	return time.After(time.Until(j.grown.Add(lull)))
}

// appendPages is commit, by way of the journal.
func (s *store) appendPages(ctx context.Context, writes map[string][]byte) error {
	var pages []pageDoc
	total := 0
	for key, data := range writes {
		total += len(key) + len(data) + 4
	}
	for key, data := range writes {
		if n := len(pages); n == 0 || len(pages[n-1].Writes) >= maxBatchSize {
			id := fmt.Sprintf("%s%s%s.%d", s.prefix, journalMark, sortable(s.rev+1), n)
			pages = append(pages, pageDoc{ID: id, Rev: s.rev + 1, Writes: make([]byte, 0, min(total, maxBatchSize))})
		}
		last := &pages[len(pages)-1]
		last.Writes = appendField(appendField(last.Writes, key), data)
	}
	var ops []mongo.WriteModel
	for _, doc := range pages {
		// An upsert shares its exchange with the fence, where an insert would not.
		ops = append(ops, mongo.NewReplaceOneModel().SetUpsert(true).SetFilter(idFilter{doc.ID}).SetReplacement(doc))
	}
	err := s.transact(ctx, "rev", ops, nil)
	for _, doc := range pages {
		err = cmp.Or(err, s.journal.add(doc))
	}
	return err
}

// fold takes one step, which changes nothing that a load would see. Pages go only once
// their records are folded, and oldest first, so those that remain are safe to overlay.
func (s *store) fold(ctx context.Context) error {
	j := &s.journal
	if j.folding == 0 {
		j.folding, j.frozen, j.todo = len(j.pages), s.rev, slices.Sorted(maps.Keys(j.latest))
	}
	var records []recordDoc
	size := 0
	for ; len(j.todo) > 0 && len(records) < foldStep && size < maxBatchSize; j.todo = j.todo[1:] {
		// One that has been written again is in a later page, and will be folded with that.
		if w := j.latest[j.todo[0]]; w.Rev <= j.frozen {
			records, size = append(records, w), size+len(w.JSON)
			delete(j.latest, w.ID)
		}
	}
	ops, deleted := s.asDocuments(records)
	for len(j.todo) == 0 && j.folding > 0 && len(deleted) < foldStep && size < maxBatchSize {
		p := j.pages[0]
		deleted, size = append(deleted, p.id), size+p.size
		j.pages, j.folding, j.size = j.pages[1:], j.folding-1, j.size-p.size
	}
	if len(j.pages) == 0 {
		*j = journal{}
	}
	return errors.Annotate(s.transact(ctx, "folds", ops, deleted), "cannot fold the journal")
}

// readJournal is for a store whose epoch has just been raised.
func (s *store) readJournal(ctx context.Context) error {
	cursor, err := s.lease.db.records.Find(ctx, bson.M{"_id": bson.M{"$gte": s.prefix + journalMark, "$lt": strings.TrimSuffix(s.prefix, "/") + "0"}}, inOrder())
	if err != nil {
		return err
	}
	defer cursor.Close(ctx)
	for cursor.Next(ctx) {
		var doc pageDoc
		if err := cursor.Decode(&doc); err != nil {
			return errors.Annotate(err, "cannot read the journal")
		} else if err := s.journal.add(doc); err != nil {
			return err
		}
	}
	return cursor.Err()
}
