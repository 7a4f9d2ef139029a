package state

import (
	"cmp"
	"context"
	"io"
	"slices"

	"github.com/juju/errors"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/reeve-project/reeve/internal/backup"
	"github.com/reeve-project/reeve/internal/harvest"
	"github.com/reeve-project/reeve/internal/modelconfig"
	"github.com/reeve-project/reeve/internal/sshkey"
	"github.com/reeve-project/reeve/internal/task"
	"github.com/reeve-project/reeve/worker"
)

// revisionsPerIncarnation puts a restored scope's revisions past all of an earlier
// incarnation's. Those count seconds, and no scope commits this often in one.
const revisionsPerIncarnation = 1_000_000

// Rebirth is what a restored controller has that its backup lacks.
type Rebirth struct {
	// Seed gives its cloud, its credential, its host and the admin's password.
	Seed
	Incarnation int64
	// Machine is its number, from which every model's counters go on at the least.
	Machine int
	// ClientKey is the public SSH key of the client that restores it, if machines take keys.
	ClientKey string
}

// restoreDoc, in meta, marks a database as a restore's own to fill, or to empty again.
type restoreDoc struct {
	ID          string `bson:"_id"`
	Incarnation int64  `bson:"incarnation"`
	Done        bool   `bson:"done"`
}

// Restore fills an empty database from a backup, and leaves every scope on hold. It
// can be cut short anywhere and repeated.
func Restore(ctx context.Context, lease *Lease, r Rebirth, in io.Reader) error {
	db := lease.db
	if done, err := db.claimForRestore(ctx, r.Incarnation); done || err != nil {
		return err
	}
	manifest, err := db.fill(ctx, in)
	if err := cmp.Or(err, manifest.Check()); err != nil {
		return err
	}
	// An older format is migrated later, as after an upgrade.
	if _, err := db.meta.UpdateByID(ctx, "format", bson.M{"$set": bson.M{"version": manifest.DataFormat}}); err != nil {
		return err
	}
	_, err = db.records.UpdateMany(ctx, bson.M{"epoch": bson.M{"$exists": true}}, bson.M{"$max": bson.M{"rev": r.Incarnation * revisionsPerIncarnation}})
	if err != nil {
		return err
	}
	hold := Restoration{Incarnation: r.Incarnation, Taken: manifest.Taken, Held: true}
	var entries []ModelEntry
	err = amend(ctx, lease, controllerScope, func(t *txn) error {
		t.put(hold)
		entries = editController(t).Models()
		return editController(t).reborn(r)
	})
	for _, entry := range entries {
		if err == nil && !entry.Gone() {
			err = amend(ctx, lease, entry.UUID, func(t *txn) error {
				t.put(hold)
				return editModel(t).reborn(r, entry.Host != nil)
			})
		}
	}
	if err == nil {
		_, err = db.meta.UpdateByID(ctx, "restore", bson.M{"$set": bson.M{"done": true}})
	}
	return err
}

func (db *DB) claimForRestore(ctx context.Context, incarnation int64) (done bool, _ error) {
	var claim restoreDoc
	if err := db.meta.FindOne(ctx, bson.M{"_id": "restore"}).Decode(&claim); err == nil && claim.Incarnation == incarnation {
		return claim.Done, nil
	} else if err != nil && !errors.Is(err, mongo.ErrNoDocuments) {
		return false, err
	}
	if n, err := db.records.CountDocuments(ctx, bson.M{}); err != nil {
		return false, err
	} else if n > 0 || claim.ID != "" {
		return false, errors.New("the database is not empty; name an empty one in --mongo-uri")
	}
	_, err := db.meta.InsertOne(ctx, restoreDoc{ID: "restore", Incarnation: incarnation})
	return false, err
}

// fill replaces the database's content with a backup's.
func (db *DB) fill(ctx context.Context, in io.Reader) (backup.Manifest, error) {
	collections := map[backup.Kind]*mongo.Collection{
		backup.Record: db.records, backup.Blob: db.blobs.Collection, backup.Archive: db.archive.Collection, backup.Audit: db.logs.Collection,
	}
	for _, c := range collections {
		if _, err := c.DeleteMany(ctx, bson.M{}); err != nil {
			return backup.Manifest{}, err
		}
	}
	batches, size := map[backup.Kind][]bson.Raw{}, 0
	flush := func() error {
		for kind, docs := range batches {
			if _, err := collections[kind].InsertMany(ctx, docs); err != nil {
				return err
			}
		}
		clear(batches)
		size = 0
		return nil
	}
	manifest, err := backup.Read(in, func(kind backup.Kind, doc []byte) error {
		batches[kind] = append(batches[kind], doc)
		if size += len(doc); size < maxBatchSize {
			return nil
		}
		return flush()
	})
	if err != nil {
		return manifest, err
	}
	return manifest, flush()
}

// amend makes one change to a scope that has no writer.
func amend(ctx context.Context, lease *Lease, name string, change func(*txn) error) error {
	writer, _, err := openScope(ctx, lease, name, func(s *snapshot) *snapshot { return s }, func(t *txn) *txn { return t }, change)
	if err != nil {
		return errors.Annotatef(err, "scope %s", name)
	}
	return worker.Stop(writer)
}

// reborn lets in whoever has restored it, who holds all its secrets anyway.
func (tx ControllerTx) reborn(r Rebirth) (err error) {
	admin, ok := tx.User(AdminUser)
	if !ok {
		admin = User{Name: AdminUser, DisplayName: AdminUser, CreatedBy: AdminUser, Created: tx.t.now}
	}
	admin.Key, admin.Superuser, admin.Disabled, admin.NoLogin = Key{PasswordHash: r.AdminPasswordHash}, true, false, false
	tx.t.put(admin)

	if u := tx.Upgrade(); u.UnderWay() {
		tx.t.put(Upgrade{Current: u.Current}) // It was for controllers that have gone.
	}

	info := tx.Info()
	if info.Cloud = r.Cloud; r.Credential.AuthType != "" {
		info.Credential = CredentialID{AdminUser, r.Credential.Name}
		if err := tx.SetCredential(r.Box, AdminUser, r.Credential); err != nil {
			return err
		}
	}
	if info.ModelDefaults, err = admitting(info.ModelDefaults, r.ClientKey); err != nil {
		return err
	}
	tx.t.put(info)
	own, err := tx.Model(r.ModelUUID)
	own.Host, own.Credential = &r.Host, info.Credential
	tx.t.put(own)
	return err
}

func admitting(config modelconfig.Config, line string) (modelconfig.Config, error) {
	keys := config.AuthorizedKeys()
	if line == "" || slices.ContainsFunc(keys, func(key sshkey.Key) bool { return key.Is(line) }) {
		return config, nil
	}
	added, err := sshkey.ParseAll(line)
	if err != nil {
		return config, err
	}
	return config.With(map[string]string{modelconfig.AuthorizedKeysKey: sshkey.Join(append(keys, added...))})
}

// reborn distrusts all that was under way, since it may have ended after the backup.
func (tx ModelTx) reborn(r Rebirth, own bool) (err error) {
	info := tx.Info()
	if info.Config, err = admitting(info.Config, r.ClientKey); err != nil {
		return err
	}
	tx.t.put(info)
	tx.jumpCounters(r.Machine)
	for _, t := range list[Task](tx.s, "task/") {
		if !t.Status.Finished() {
			tx.endTask(t, task.Aborted, "the controller was restored from a backup, which does not say how it ended")
		}
	}
	for _, resource := range tx.Ledger().Resources() {
		if resource.IsController && resource.State != harvest.Doomed {
			tx.t.remove(resource.key()) // A survey finds it again, if it is there.
		} else if machine, _ := tx.Machine(resource.Machine); resource.State == harvest.Starting ||
			resource.State == harvest.InUse && (machine.awaited() || machine.deploying()) {
			// What looks like a start that failed may have been at work for days.
			resource.KeepAsked = true
			tx.t.put(resource)
		}
	}
	for _, machine := range tx.Machines() {
		if machine.IsController {
			tx.t.remove(Member{Machine: machine.ID}.key())
			tx.removeAnnotated(machine)
		} else if machine.InstanceID != "" && machine.Life != Dead {
			tx.t.put(absentee{machine.ID})
		}
	}
	if own {
		tx.addControllerMachine(r.Host)
	}
	return nil
}
