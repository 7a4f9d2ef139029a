package state_test

import (
	"bytes"
	"crypto/rand"
	"io"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/state"
	"github.com/reeve-project/reeve/state/statetest"
	"github.com/reeve-project/reeve/worker"
)

func stored(t *testing.T, db *state.DB, model string) [3]int64 {
	t.Helper()
	n, err := db.Stored(t.Context(), model)
	check(t, err)
	return n
}

func TestLinesThatWaitTogetherAreStoredTogether(t *testing.T) {
	t.Parallel()
	db := statetest.NewController(t).DB
	log, err := db.OpenLog(t.Context(), "model", state.MaxLogSize)
	check(t, err)
	first, second := log.Begin([]params.LogRecord{{Message: "a"}}), log.Begin([]params.LogRecord{{Message: "b"}, {Message: "c"}})
	check(t, second(t.Context()))
	end, _ := log.End()
	check(t, first(t.Context()))
	later, _ := log.End()
	equal(t, "the end, once the first caller has finished too", later, end)
	var got []string
	for record, err := range log.Read(t.Context(), 0, end, false) {
		check(t, err)
		got = append(got, record.Message)
	}
	equal(t, "the lines", got, []string{"a", "b", "c"})
}

func TestTheLogKeepsItsNewestLinesInOrder(t *testing.T) {
	t.Parallel()
	db := statetest.NewController(t).DB
	const limit, batches = 4 << 10, 60
	log, err := db.OpenLog(t.Context(), "model", limit)
	check(t, err)
	_, grown := log.End()
	for i := range batches {
		check(t, log.Append(t.Context(), []params.LogRecord{{Message: strconv.Itoa(2 * i)}, {Message: strconv.Itoa(2*i + 1)}}))
	}
	<-grown
	end, grown := log.End()
	log.Close()
	<-grown
	isKind(t, log.Append(t.Context(), []params.LogRecord{{}}), fault.TryAgain)

	log, err = db.OpenLog(t.Context(), "model", limit)
	check(t, err)
	resumed, _ := log.End()
	equal(t, "the end after reopening", resumed, end)
	read := func(backwards bool) (lines []int) {
		for record, err := range log.Read(t.Context(), 0, end, backwards) {
			check(t, err)
			n, _ := strconv.Atoi(record.Message)
			lines = append(lines, n)
		}
		return lines
	}
	lines := read(false)
	if kept := int64(len(lines)) * end / (2 * batches); kept < limit*3/4 || kept > limit*5/4 {
		t.Errorf("it keeps %d bytes, for a limit of %d", kept, limit)
	}
	for i, n := range lines {
		equal(t, "a line", n, 2*batches-len(lines)+i)
	}
	slices.Reverse(lines)
	equal(t, "backwards", read(true), lines)
}

// cutOff ends as a request's body does when its sender goes away.
type cutOff struct{ failed bool }

func (c *cutOff) Read([]byte) (int, error) {
	if c.failed {
		return 0, io.EOF
	}
	c.failed = true
	return 0, io.ErrUnexpectedEOF
}

func TestABlobIsStoredWholeOrNotAtAll(t *testing.T) {
	t.Parallel()
	db := statetest.NewController(t).DB
	blobs := db.Blobs("model")
	for _, size := range []int{0, 1, state.ChunkSize, 2*state.ChunkSize + 1} {
		data := make([]byte, size)
		_, _ = rand.Read(data)
		id, err := blobs.Put(t.Context(), bytes.NewReader(data))
		check(t, err)
		var got []byte
		for n := 0; err == nil; n++ {
			var chunk []byte
			chunk, err = blobs.Chunk(t.Context(), id, n)
			got = append(got, chunk...)
		}
		isKind(t, err, errors.NotFound)
		equal(t, "the same bytes", bytes.Equal(got, data), true)
		isKind(t, errOf(db.Blobs("other").Chunk(t.Context(), id, 0)), errors.NotFound)
		check(t, blobs.Delete(t.Context(), id))

		isKind(t, errOf(blobs.Put(t.Context(), io.MultiReader(bytes.NewReader(data), &cutOff{}))), io.ErrUnexpectedEOF)
		equal(t, "what is left", stored(t, db, "model"), [3]int64{})
	}
}

func TestPurgeTouchesNoOtherModel(t *testing.T) {
	t.Parallel()
	c := statetest.NewController(t)
	for _, uuid := range []string{"m", "m-", "m0"} { // These sort on both sides of "m/".
		writer, _, err := state.OpenModel(t.Context(), c.Lease, state.ModelEntry{UUID: uuid})
		check(t, err)
		check(t, worker.Stop(writer))
		log, err := c.DB.OpenLog(t.Context(), uuid, state.MaxLogSize)
		check(t, err)
		check(t, log.Append(t.Context(), []params.LogRecord{{}}))
		check(t, errOf(c.DB.Blobs(uuid).Put(t.Context(), strings.NewReader("blob"))))
	}
	for range 2 {
		check(t, c.DB.Purge(t.Context(), "m"))
	}
	equal(t, "the purged model", stored(t, c.DB, "m"), [3]int64{})
	equal(t, "the model before", stored(t, c.DB, "m-"), [3]int64{2, 1, 1})
	equal(t, "the model after", stored(t, c.DB, "m0"), [3]int64{2, 1, 1})
}

func TestPurgeDoesNotWaitForAWriterThatWasStoppedMidCommit(t *testing.T) {
	t.Parallel()
	m := statetest.New(t)
	finish := relayed(t, m).during(false, func() error { return m.Scope.Change(t.Context(), addMachine) })
	_ = worker.Stop(m.Writer)
	check(t, m.Controller.DB.Purge(promptly(t), m.Entry.UUID))
	isKind(t, finish(), state.ErrInDoubt)
	equal(t, "what is left", stored(t, m.Controller.DB, m.Entry.UUID), [3]int64{})
}

func TestOnlyUnusedCharmsMakeRoomForNewOnes(t *testing.T) {
	t.Parallel()
	m := statetest.New(t)
	m.Deploy("db", 0)
	add := func(tx tx, blob string) (state.Upload, error) {
		return tx.AddCharm(state.Charm{Meta: statetest.Meta("db"), Blob: blob}, "")
	}
	m.Change(func(tx tx) error { return errOf(add(tx, "oldest")) })
	m.Change(func(tx tx) error {
		for range state.MaxUnusedCharms {
			if _, err := add(tx, "newer"); err != nil {
				return err
			}
		}
		return nil
	})
	equal(t, "dropped", m.Snapshot().StaleBlobs(), []string{"oldest"})
	check(t, errOf(m.Snapshot().Charm("local:db-0")))
}
