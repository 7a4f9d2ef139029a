package state

import (
	"context"
	"io"
	"os"
	"strings"
	"time"

	"github.com/juju/errors"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/reeve-project/reeve/internal/builds"
	"github.com/reeve-project/reeve/internal/fault"
)

const (
	// StoredBuilds is the topic of their records.
	StoredBuilds Topic = "build/"
	// libraryName begins the _id of each chunk, which goes on with its build's checksum.
	libraryName = "builds"
	// UploadGrace is how long a build is kept though nothing uses it, for the command
	// that uploaded it.
	UploadGrace = 10 * time.Minute
)

type storedBuild struct {
	Build builds.Build `json:"build"`
	// Wanted is when it was last uploaded or asked for.
	Wanted time.Time `json:"wanted"`
}

func (b storedBuild) key() string { return string(StoredBuilds) + b.Build.SHA256 }

// Build looks a stored one up.
func (c Controller) Build(sha256 string) (builds.Build, bool) {
	b, ok := get[storedBuild](c.s, string(StoredBuilds)+sha256)
	return b.Build, ok
}

// Builds counts the stored ones.
func (c Controller) Builds() int { return len(list[storedBuild](c.s, string(StoredBuilds))) }

func errNoBuild(sha256 string) error {
	return fault.New(errors.NotFound, "the controller does not have build %.8s; have one of its administrators upload it", sha256)
}

// Library holds the binaries that controllers and agents run.
type Library struct{ scope *ControllerScope }

// LibraryOf returns a controller's.
func LibraryOf(scope *ControllerScope) Library { return Library{scope} }

func (l Library) db() *DB      { return l.scope.store.lease.db }
func (l Library) blobs() Blobs { return l.db().Blobs(libraryName) }

// Add stores the binary at path unless it is stored, and keeps it from being pruned for now.
func (l Library) Add(ctx context.Context, b builds.Build, path string) error {
	l.db().library.Lock()
	defer l.db().library.Unlock()
	if _, ok := l.scope.Snapshot().Build(b.SHA256); !ok {
		binary, err := os.Open(path)
		if err != nil {
			return err
		}
		defer binary.Close()
		// Not on a stale snapshot, which may lack a record that was stored after all.
		if err := l.scope.Check(); err != nil {
			return err
		}
		if err := l.blobs().Delete(ctx, b.SHA256); err != nil {
			return err
		}
		if err := l.blobs().put(ctx, b.SHA256, binary); err != nil {
			return err
		}
	}
	return l.scope.Change(ctx, func(tx ControllerTx) error {
		tx.t.put(storedBuild{b, tx.t.now})
		return nil
	})
}

// Hold keeps a stored build from being pruned while a model is told to use it.
func (l Library) Hold(ctx context.Context, sha256 string) error {
	return l.scope.Change(ctx, func(tx ControllerTx) error {
		b, ok := tx.Build(sha256)
		if !ok {
			return errNoBuild(sha256)
		}
		tx.t.put(storedBuild{b, tx.t.now})
		return nil
	})
}

// Chunk returns one part of a build, counting from 0.
func (l Library) Chunk(ctx context.Context, sha256 string, n int) ([]byte, error) {
	if _, ok := l.scope.Snapshot().Build(sha256); !ok {
		return nil, errNoBuild(sha256)
	}
	ctx, cancel := l.scope.store.lease.bound(ctx)
	defer cancel()
	return l.blobs().Chunk(ctx, sha256, n)
}

// Open returns a build's content.
func (l Library) Open(ctx context.Context, b builds.Build) io.Reader {
	return builds.Reader(b, func(n int) ([]byte, error) { return l.Chunk(ctx, b.SHA256, n) })
}

// Prune deletes the builds that nothing uses, and that nobody has wanted for as long as
// grace. It does nothing unless model finds every one.
func (l Library) Prune(ctx context.Context, grace time.Duration, model func(uuid string) (Model, bool)) error {
	l.db().library.Lock()
	defer l.db().library.Unlock()
	err := l.scope.Change(ctx, func(tx ControllerTx) error {
		tx.pruneBuilds(grace, model)
		return nil
	})
	if err != nil {
		return err
	}
	// This also finds what an upload that was cut short has left.
	var ids []string
	if err := l.db().blobs.Distinct(ctx, "_id", bson.M{"_id": bson.M{"$regex": "^" + libraryName + "/[^/]*/0$"}}).Decode(&ids); err != nil {
		return unavailable(err)
	}
	for _, id := range ids {
		sha256 := strings.Split(id, "/")[1]
		if _, kept := l.scope.Snapshot().Build(sha256); !kept {
			if err := l.blobs().Delete(ctx, sha256); err != nil {
				return err
			}
		}
	}
	return nil
}

func (tx ControllerTx) pruneBuilds(grace time.Duration, model func(uuid string) (Model, bool)) {
	used := map[builds.Build]bool{tx.Upgrade().Current: true, tx.Upgrade().Order.Build: true}
	for _, entry := range tx.Models() {
		m, ok := model(entry.UUID)
		if !ok {
			return
		}
		// The controller's own model is mostly controllers, and then needs no build of its own.
		if entry.Host != nil && !m.HasAgents() && m.agentBuild().Order.ID == "" {
			tx.t.remove(modelBuild{Model: entry.UUID}.key())
		}
		for _, b := range append(m.buildsInUse(), tx.BuildOf(m)) {
			used[b] = true
		}
	}
	for _, left := range list[modelBuild](tx.s, modelBuild{}.key()) {
		if _, err := tx.Model(left.Model); err != nil {
			tx.t.remove(left.key())
		}
	}
	for _, b := range list[storedBuild](tx.s, string(StoredBuilds)) {
		if !used[b.Build] && tx.t.now.Sub(b.Wanted) >= grace {
			tx.t.remove(b.key())
		}
	}
}
