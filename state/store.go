package state

import (
	"cmp"
	"context"
	"strings"

	"github.com/juju/errors"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
)

// errFenced means that the scope has been loaded again since this store's load.
const errFenced = errors.ConstError("a newer writer has taken over")

// store is one writer's hold on a scope in MongoDB.
type store struct {
	lease *Lease
	// prefix begins the _id of each record, and alone is the _id of the head.
	prefix     string
	epoch, rev int64
	journal    journal
	// session is never ended. That would return it to the driver's pool, where
	// a successor killing it would hit whoever had it next.
	session *mongo.Session
}

// headDoc is the fence that each of a scope's commits must pass.
type headDoc struct {
	Epoch int64 `bson:"epoch"`
	Rev   int64 `bson:"rev"`
	// Term and Session are those of the epoch's writer.
	Term    int64    `bson:"term"`
	Session bson.Raw `bson:"session"`
}

// recordDoc holds a record as JSON text, so that MongoDB never sees a charm's
// keys as field names or operators.
type recordDoc struct {
	ID   string `bson:"_id"`
	Rev  int64  `bson:"rev"`
	JSON string `bson:"json"`
}

// takeOver fences out a scope's earlier writers.
func takeOver(ctx context.Context, lease *Lease, prefix string, session *mongo.Session) (*store, error) {
	s := &store{lease: lease, prefix: prefix, session: session}
	head, err := s.raiseEpoch(ctx)
	if err != nil {
		return nil, err
	}
	s.epoch, s.rev = head.Epoch, head.Rev
	return s, s.readJournal(ctx)
}

// load takes a scope over, and then reads it.
func load(ctx context.Context, lease *Lease, name string) (*store, *snapshot, error) {
	session, err := lease.db.client.StartSession()
	if err != nil {
		return nil, nil, err
	}
	s, err := takeOver(ctx, lease, name+"/", session)
	if err != nil {
		return nil, nil, err
	}
	cursor, err := lease.db.records.Find(ctx, s.documents())
	if err != nil {
		return nil, nil, err
	}
	defer cursor.Close(ctx)
	loaded := emptySnapshot()
	loaded.rev = s.rev
	take := func(key string, doc recordDoc) error {
		r, err := decodeRecord(key, []byte(doc.JSON))
		if err != nil {
			return errors.Annotatef(err, "record %s%s", s.prefix, key)
		}
		for _, key := range keysOf(r) {
			loaded.tree.set(key, entry{r, doc.Rev})
		}
		return nil
	}
	for err == nil && cursor.Next(ctx) {
		var doc recordDoc
		err = cursor.Decode(&doc)
		key := strings.TrimPrefix(doc.ID, s.prefix)
		if _, overlaid := s.journal.latest[key]; err == nil && !overlaid {
			err = take(key, doc)
		}
	}
	for key, doc := range s.journal.latest {
		if err == nil && doc.JSON != "" {
			err = take(key, doc)
		}
	}
	return s, loaded, cmp.Or(err, cursor.Err())
}

// documents matches those of the scope's records: not its head, nor its journal.
func (s *store) documents() bson.M {
	return bson.M{"_id": bson.M{"$gt": s.prefix, "$lt": s.prefix + journalMark}}
}

func inOrder() *options.FindOptionsBuilder { return options.Find().SetSort(bson.M{"_id": 1}) }

func (s *store) raiseEpoch(ctx context.Context) (headDoc, error) {
	ctx, cancel := s.lease.bound(ctx)
	defer cancel()
	db := s.lease.db
	head, err := db.head(ctx, s.prefix)
	if err = cmp.Or(s.lease.Check(), err); err != nil {
		return head, err
	}
	if head.Term > s.lease.term {
		// The session is a successor's, and not this controller's to end.
		return head, errFenced
	}
	if err := db.endSession(ctx, head); err != nil {
		return head, err
	}
	// The term keeps a deposed controller from fencing out its successor.
	err = db.records.FindOneAndUpdate(ctx,
		bson.M{"_id": s.prefix, "term": bson.M{"$lte": s.lease.term}},
		bson.M{
			"$inc":         bson.M{"epoch": int64(1)},
			"$set":         bson.M{"term": s.lease.term, "session": s.session.ID()},
			"$setOnInsert": bson.M{"rev": int64(0)},
		},
		options.FindOneAndUpdate().SetUpsert(true).SetReturnDocument(options.After)).Decode(&head)
	if mongo.IsDuplicateKeyError(err) {
		err = errFenced
	}
	return head, err
}

// head returns a scope's head, which is zero if the scope is new.
func (db *DB) head(ctx context.Context, prefix string) (headDoc, error) {
	var head headDoc
	err := db.records.FindOne(ctx, bson.M{"_id": prefix}).Decode(&head)
	if errors.Is(err, mongo.ErrNoDocuments) {
		err = nil
	}
	return head, err
}

// endSession aborts any transaction that a scope's last writer left open,
// which would otherwise hold the head for a minute.
func (db *DB) endSession(ctx context.Context, head headDoc) error {
	if head.Session == nil {
		return nil
	}
	err := db.client.Database("admin").RunCommand(ctx, bson.M{"killSessions": bson.A{head.Session}}).Err()
	return errors.Annotate(err, "cannot end the last writer's session")
}

type idFilter struct {
	ID string `bson:"_id"`
}

// commit stores the next revision in one transaction. After an error the store must
// not be used again; the next load aborts what it left open.
func (s *store) commit(ctx context.Context, writes map[string][]byte) (err error) {
	// Standbys read the controller's own documents.
	if len(s.journal.pages) > 0 || len(writes) > manyWrites && s.prefix != controllerScope+"/" {
		err = s.appendPages(ctx, writes)
	} else {
		records := make([]recordDoc, 0, len(writes))
		for key, data := range writes {
			records = append(records, recordDoc{ID: key, Rev: s.rev + 1, JSON: string(data)})
		}
		ops, deleted := s.asDocuments(records)
		err = s.transact(ctx, "rev", ops, deleted)
	}
	if err == nil {
		s.rev++
	}
	return err
}

// asDocuments takes writes as a page has them.
func (s *store) asDocuments(writes []recordDoc) (upserts []mongo.WriteModel, deleted []string) {
	for _, doc := range writes {
		if doc.ID = s.prefix + doc.ID; doc.JSON == "" {
			deleted = append(deleted, doc.ID)
		} else {
			upserts = append(upserts, mongo.NewReplaceOneModel().SetUpsert(true).SetFilter(idFilter{doc.ID}).SetReplacement(doc))
		}
	}
	return upserts, deleted
}

// transact writes only if it passes the fence, where it raises one of the head's counters.
func (s *store) transact(ctx context.Context, counter string, upserts []mongo.WriteModel, deleted []string) error {
	ctx, cancel := s.lease.bound(ctx)
	defer cancel()
	ctx = mongo.NewSessionContext(ctx, s.session)

	ops := append([]mongo.WriteModel{mongo.NewUpdateOneModel().
		SetFilter(bson.M{"_id": s.prefix, "epoch": s.epoch, "rev": s.rev}).
		SetUpdate(bson.M{"$inc": bson.M{counter: int64(1)}})}, upserts...)
	// An upsert always counts, so one too few means that the head did not match.
	want := int64(len(ops))
	if deleted != nil {
		ops = append(ops, mongo.NewDeleteManyModel().SetFilter(bson.M{"_id": bson.M{"$in": deleted}}))
	}

	if err := s.session.StartTransaction(); err != nil {
		return err
	}
	result, err := s.lease.db.records.BulkWrite(ctx, ops)
	if err == nil && result.MatchedCount+result.UpsertedCount != want {
		err = errFenced
	}
	if err != nil {
		// The successor may have loaded already, and must not find records locked.
		_ = s.session.AbortTransaction(ctx)
		return err
	}
	return s.session.CommitTransaction(ctx)
}
