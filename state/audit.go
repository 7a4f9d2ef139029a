package state

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/juju/errors"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/reeve-project/reeve/internal/params"
)

const auditPrefix = "audit"

// Audit is the controller's record of what users have asked for. It stays out of
// memory, and outlives the models. A write does not wait for the journal: the
// commit of the change that it announces does, and that covers all earlier writes.
type Audit struct{ db *DB }

// AuditOf returns a controller's.
func AuditOf(controller *ControllerScope) Audit { return Audit{controller.store.lease.db} }

// auditDoc has, beside the entry, what a query can ask for.
type auditDoc struct {
	ID      string   `bson:"_id"`
	User    string   `bson:"user"`
	Models  []string `bson:"models"`
	Outcome string   `bson:"outcome"`
	Entry   []byte   `bson:"entry"`
}

func auditID(id string) string { return auditPrefix + "/" + id }

// AuditID returns what the ids of entries made at a time begin with. Ids sort by time.
func AuditID(at time.Time) string { return fmt.Sprintf("%016x", max(at.UnixMicro(), 0)) }

// Put stores an entry, in place of any with its id.
func (a Audit) Put(ctx context.Context, e params.AuditEntry) error {
	data, err := json.Marshal(e)
	if err != nil {
		return err
	}
	doc := auditDoc{ID: auditID(e.ID), User: e.User, Outcome: e.Outcome, Entry: data}
	for _, m := range e.Models {
		doc.Models = append(doc.Models, m.UUID, m.Name)
	}
	ctx, cancel := context.WithTimeout(ctx, LeaseLength)
	defer cancel()
	_, err = a.db.logs.ReplaceOne(ctx, bson.M{"_id": doc.ID}, doc, options.Replace().SetUpsert(true))
	return unavailable(err)
}

// Find returns the latest entries that match, newest first.
func (a Audit) Find(ctx context.Context, q params.AuditQuery) ([]params.AuditEntry, error) {
	filter := bson.M{"_id": bson.M{"$gte": auditID(AuditID(q.Since)), "$lt": auditID(cmp.Or(q.Before, "~"))}}
	for field, value := range map[string]string{"user": q.User, "models": q.Model, "outcome": q.Outcome} {
		if value != "" {
			filter[field] = value
		}
	}
	ctx, cancel := context.WithTimeout(ctx, opTimeout)
	defer cancel()
	var docs []auditDoc
	cursor, err := a.db.logs.Find(ctx, filter, options.Find().SetSort(bson.M{"_id": -1}).SetLimit(int64(q.Limit)))
	if err == nil {
		err = cursor.All(ctx, &docs)
	}
	if err != nil {
		return nil, unavailable(err)
	}
	entries := make([]params.AuditEntry, len(docs))
	for i, doc := range docs {
		if err := json.Unmarshal(doc.Entry, &entries[i]); err != nil {
			return nil, errors.Annotatef(err, "cannot read entry %s", doc.ID)
		}
	}
	return entries, nil
}

// Trim leaves at most keep entries, by dropping the oldest of the users who have the
// most. So nobody's flood pushes out another's few. It is for one caller at a time.
func (a Audit) Trim(ctx context.Context, keep int64) error {
	ctx, cancel := context.WithTimeout(ctx, opTimeout)
	defer cancel()
	// This needs only the index.
	if total, err := a.db.logs.CountDocuments(ctx, under(auditPrefix)); err != nil || total <= keep {
		return unavailable(err)
	}
	var users []struct {
		Name  string `bson:"_id"`
		Count int64  `bson:"count"`
	}
	cursor, err := a.db.logs.Aggregate(ctx, bson.A{bson.M{"$match": under(auditPrefix)}, bson.M{"$sortByCount": "$user"}})
	if err == nil {
		err = cursor.All(ctx, &users)
	}
	// From the quietest up, each may have an equal share of the room that is left.
	for i := len(users) - 1; i >= 0 && err == nil; i-- {
		kept := min(users[i].Count, keep/int64(i+1))
		if keep -= kept; kept < users[i].Count {
			err = a.dropOldest(ctx, users[i].Name, users[i].Count-kept)
		}
	}
	return unavailable(err)
}

func (a Audit) dropOldest(ctx context.Context, user string, n int64) error {
	theirs := under(auditPrefix)
	theirs["user"] = user
	var last auditDoc
	err := a.db.logs.FindOne(ctx, theirs, options.FindOne().SetSort(bson.M{"_id": 1}).SetSkip(n-1).SetProjection(bson.M{"_id": 1})).Decode(&last)
	if err == nil {
		_, err = a.db.logs.DeleteMany(ctx, bson.M{"_id": bson.M{"$gte": auditID(""), "$lte": last.ID}, "user": user})
	}
	return err
}
