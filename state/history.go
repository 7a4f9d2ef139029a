package state

import (
	"cmp"
	"context"
	"encoding/json"
	"hash/crc32"
	"maps"
	"slices"
	"strconv"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
)

// PastStatus is one entry in an entity's status history.
type PastStatus struct {
	Kind string `json:"kind"`
	Status
}

// HistoryBatch is statuses that are stored together. The zero value is empty.
type HistoryBatch struct {
	byEntity map[string][]PastStatus
	size     int64
	latest   time.Time
	// text counts the bytes of the messages.
	text int
}

// statusOverhead is about what storing a status takes, beyond its message.
const statusOverhead = 160

func (b *HistoryBatch) add(entity string, s PastStatus) {
	if b.byEntity == nil {
		b.byEntity = map[string][]PastStatus{}
	}
	b.byEntity[entity] = append(b.byEntity[entity], s)
	b.size += int64(statusOverhead + len(s.Message))
	if b.text += len(s.Message); s.Since.After(b.latest) {
		b.latest = s.Since
	}
}

// Size is roughly its bytes.
func (b *HistoryBatch) Size() int64 { return b.size }

// Entities counts those of which it has statuses.
func (b *HistoryBatch) Entities() int { return len(b.byEntity) }

// Full reports whether it should grow no more. One entity may have it all, in one document.
func (b *HistoryBatch) Full() bool { return b.size > 4<<20 || b.text > 1<<20 }

// batchIndex says what a batch holds. Start and End are offsets in all that was stored.
type batchIndex struct {
	Start   int64     `json:"start"`
	End     int64     `json:"end"`
	Latest  time.Time `json:"latest"`
	Shelves []int     `json:"shelves"`
}

// A batch is split over 256 shelves by a hash of the entity, so that it takes few documents
// however many units are busy, and reading one's history passes over few others'. Its index
// goes on one more shelf, for pruning. All have the batch's Start as their key.
func (a Archive) statusShelf(n int) Shelf[map[string][]PastStatus] {
	return shelfOf[map[string][]PastStatus](a, "status/"+strconv.Itoa(n))
}

func shelfFor(entity string) int { return int(crc32.ChecksumIEEE([]byte(entity)) % 256) }

// statusDoc is a shelfDoc that says whose statuses it has.
type statusDoc struct {
	ID       string   `bson:"_id"`
	Value    []byte   `bson:"value"`
	Entities []string `bson:"entities,omitempty"`
}

func (a Archive) batchIndexes() Shelf[batchIndex] { return shelfOf[batchIndex](a, "status-batch") }

func idOf[V any](s Shelf[V], start int64) string { return s.prefix + "/" + sortable(start) }

// HistoryQuery chooses among an entity's past statuses.
type HistoryQuery struct {
	Kinds []string
	// Exclude lists messages.
	Exclude []string
	Since   time.Time
	// Limit keeps the newest.
	Limit int
}

// Statuses returns an entity's past statuses, oldest first.
func (a Archive) Statuses(ctx context.Context, entity string, q HistoryQuery) ([]PastStatus, error) {
	var found []PastStatus
	// A restarted controller notes each status anew, and only the first counts.
	later := map[string]Status{}
	for statuses, err := range a.statusShelf(shelfFor(entity)).newest(ctx, bson.M{"entities": entity}) {
		if err != nil {
			return nil, err
		}
		inRange := false
		for _, s := range slices.Backward(statuses[entity]) {
			if next := later[s.Kind]; next.same(s.Status) {
				found = slices.DeleteFunc(found, func(f PastStatus) bool { return f == PastStatus{s.Kind, next} })
			}
			later[s.Kind] = s.Status
			if !s.Since.Before(q.Since) && slices.Contains(q.Kinds, s.Kind) && !slices.Contains(q.Exclude, s.Message) {
				found = append(found, s)
			}
			inRange = inRange || !s.Since.Before(q.Since)
		}
		if !inRange || len(found) > q.Limit+len(q.Kinds) {
			break
		}
	}
	slices.Reverse(found)
	// That a unit is idle is noted a little after it became so.
	slices.SortStableFunc(found, func(a, b PastStatus) int { return a.Since.Compare(b.Since) })
	return found[max(0, len(found)-q.Limit):], nil
}

// HistoryWriter adds to a model's status history, and prunes it. A model has one.
type HistoryWriter struct {
	archive Archive
	end     int64
	// oldest is zero while nothing is stored.
	oldest batchIndex
}

// OpenHistory finds where the history begins and ends.
func (a Archive) OpenHistory(ctx context.Context) (*HistoryWriter, error) {
	oldest, errOldest := a.firstIndexes(ctx, 1, 1)
	newest, errNewest := a.firstIndexes(ctx, -1, 1)
	w := &HistoryWriter{archive: a}
	if len(oldest) > 0 && len(newest) > 0 {
		w.oldest, w.end = oldest[0], newest[0].End
	}
	return w, cmp.Or(errOldest, errNewest)
}

func (a Archive) firstIndexes(ctx context.Context, order int, limit int64) ([]batchIndex, error) {
	var docs []shelfDoc
	cursor, err := a.db.archive.Find(ctx, under(a.batchIndexes().prefix), options.Find().SetSort(bson.M{"_id": order}).SetLimit(limit))
	if err == nil {
		err = cursor.All(ctx, &docs)
	}
	indexes := make([]batchIndex, len(docs))
	for i, doc := range docs {
		err = cmp.Or(err, json.Unmarshal(doc.Value, &indexes[i]))
	}
	return indexes, unavailable(err)
}

// Append stores a batch in one exchange. After a failure, the same batch may be
// appended again, even if it has grown.
func (w *HistoryWriter) Append(ctx context.Context, b HistoryBatch) error {
	if b.size == 0 {
		return nil
	}
	shelves := map[int]map[string][]PastStatus{}
	for entity, statuses := range b.byEntity {
		n := shelfFor(entity)
		if shelves[n] == nil {
			shelves[n] = map[string][]PastStatus{}
		}
		shelves[n][entity] = statuses
	}
	index := batchIndex{Start: w.end, End: w.end + b.size, Latest: b.latest, Shelves: slices.Collect(maps.Keys(shelves))}
	var writes []mongo.WriteModel
	put := func(id string, value any, entities ...string) {
		data, _ := json.Marshal(value) // It is text, numbers and the clock's times.
		writes = append(writes, mongo.NewReplaceOneModel().SetUpsert(true).SetFilter(idFilter{id}).SetReplacement(statusDoc{id, data, entities}))
	}
	// The index goes first, so that nothing is stored which pruning cannot find.
	put(idOf(w.archive.batchIndexes(), index.Start), index)
	for n, statuses := range shelves {
		put(idOf(w.archive.statusShelf(n), index.Start), statuses, slices.Collect(maps.Keys(statuses))...)
	}
	if _, err := w.archive.db.archive.BulkWrite(ctx, writes); err != nil {
		return unavailable(err)
	}
	if w.end = index.End; w.oldest.End == 0 {
		w.oldest = index
	}
	return nil
}

// NextPrune returns when Prune will have work, if ever.
func (w *HistoryWriter) NextPrune(maxAge time.Duration, maxSize int64) (at time.Time, ok bool) {
	switch {
	case w.oldest.End == 0:
		return at, false
	case w.end-w.oldest.Start > maxSize:
		return at, true
	}
	// A little late, so that many batches go together.
	return w.oldest.Latest.Add(maxAge).Add(maxAge / 64), true
}

// Prune deletes some of the oldest batches. NextPrune says whether more are due.
func (w *HistoryWriter) Prune(ctx context.Context, now time.Time, maxAge time.Duration, maxSize int64) error {
	const maxBatches, maxDocuments = 256, 10_000
	indexes, err := w.archive.firstIndexes(ctx, 1, maxBatches+1)
	if err != nil {
		return err
	}
	ids, dropped := []string{}, 0
	for _, index := range indexes[:min(len(indexes), maxBatches)] {
		tooOld, tooMuch := now.Sub(index.Latest) > maxAge, w.end-index.Start > maxSize-maxSize/16
		if !tooOld && !tooMuch || len(ids) > maxDocuments {
			break
		}
		for _, n := range index.Shelves {
			ids = append(ids, idOf(w.archive.statusShelf(n), index.Start))
		}
		dropped++
	}
	if dropped > 0 {
		if _, err := w.archive.db.archive.DeleteMany(ctx, bson.M{"_id": bson.M{"$in": ids}}); err != nil {
			return unavailable(err)
		}
		if err := w.archive.batchIndexes().DropBefore(ctx, sortable(indexes[dropped-1].End)); err != nil {
			return err
		}
	}
	if w.oldest = (batchIndex{}); dropped < len(indexes) {
		w.oldest = indexes[dropped]
	}
	return nil
}
