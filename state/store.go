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
	prefix string
	epoch  int64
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

// load fences out a scope's earlier writers, and then reads it.
func load(ctx context.Context, lease *Lease, name string) (*store, *snapshot, error) {
	session, err := lease.db.client.StartSession()
	if err != nil {
		return nil, nil, err
	}
	s := &store{lease: lease, prefix: name + "/", session: session}
	head, err := s.raiseEpoch(ctx)
	if err != nil {
		return nil, nil, err
	}
	s.epoch = head.Epoch

	cursor, err := lease.db.records.Find(ctx, under(name))
	if err != nil {
		return nil, nil, err
	}
	defer cursor.Close(ctx)
	loaded := emptySnapshot()
	loaded.rev = head.Rev
	for cursor.Next(ctx) {
		var doc recordDoc
		if err := cursor.Decode(&doc); err != nil {
			return nil, nil, err
		}
		if doc.ID == s.prefix {
			continue
		}
		r, err := decodeRecord(strings.TrimPrefix(doc.ID, s.prefix), []byte(doc.JSON))
		if err != nil {
			return nil, nil, errors.Annotatef(err, "record %s", doc.ID)
		}
		for _, key := range keysOf(r) {
			loaded.tree.Set(key, entry{r, doc.Rev})
		}
	}
	return s, loaded, cursor.Err()
}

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

// commit stores revision rev in one transaction. After an error the store must
// not be used again; the next load aborts what it left open.
func (s *store) commit(ctx context.Context, rev int64, writes map[string][]byte) error {
	ctx, cancel := s.lease.bound(ctx)
	defer cancel()
	ctx = mongo.NewSessionContext(ctx, s.session)

	ops := []mongo.WriteModel{mongo.NewUpdateOneModel().
		SetFilter(bson.M{"_id": s.prefix, "epoch": s.epoch, "rev": rev - 1}).
		SetUpdate(bson.M{"$set": bson.M{"rev": rev}})}
	var deleted []string
	for key, data := range writes {
		if id := s.prefix + key; data == nil {
			deleted = append(deleted, id)
		} else {
			ops = append(ops, mongo.NewReplaceOneModel().SetUpsert(true).
				SetFilter(bson.M{"_id": id}).SetReplacement(recordDoc{ID: id, Rev: rev, JSON: string(data)}))
		}
	}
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
