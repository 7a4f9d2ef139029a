package uniter

import (
	"bytes"
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/durable"
	"github.com/reeve-project/reeve/internal/hook"
)

// journal records a unit's latest run on its own disk, in one line as it starts
// and one as it ends. It is what a restarted agent knows of a run that the
// controller has not stored.
type journal string

const (
	// journalFormat is the version of a line.
	journalFormat = 1
	// syncDelay spares a quick run two syncs, which would cost more than its commit.
	// A crash of the agent loses no line. A power cut may lose one this young, and
	// the hook then runs again.
	syncDelay = 20 * time.Millisecond
)

// journalEntry is one line.
type journalEntry struct {
	Format int `json:"format"`
	// Context marks the processes of a run that has not ended.
	Context string      `json:"context,omitempty"`
	Result  hook.Result `json:"result"`
}

func journalIn(unitDir string) journal { return journal(filepath.Join(unitDir, "journal")) }

// begin records a run as failed, which is how it stands if the agent dies
// before end: the charm may have done half its work.
func (j journal) begin(run hook.Run, contextID string) error {
	if !run.Hook.Swaps() {
		j.clear()
	}
	return j.amend(hook.Result{Run: run, Outcome: hook.Failed}, contextID)
}

// beginSwap records a run as interrupted, before the charm's files are touched for it.
func (j journal) beginSwap(run hook.Run) error {
	j.clear()
	return cmp.Or(j.end(hook.Result{Run: run, Outcome: hook.Interrupted}), j.sync())
}

// clear does not truncate, since ext4 would then write the next line out at once.
func (j journal) clear() {
	_ = os.Remove(string(j)) // If it stays, only its last line counts.
}

func (j journal) end(result hook.Result) error { return j.amend(result, "") }

// amend says how the run stands now. contextID is set while it has processes.
func (j journal) amend(result hook.Result, contextID string) error {
	line, err := json.Marshal(journalEntry{Format: journalFormat, Context: contextID, Result: result})
	if err != nil {
		return err
	}
	file, err := os.OpenFile(string(j), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err == nil {
		defer file.Close()
		_, err = file.Write(append(line, '\n'))
	}
	return errors.Annotate(err, "cannot write the hook journal")
}

func (j journal) sync() error {
	file, err := os.Open(string(j))
	if err == nil {
		defer file.Close()
		err = cmp.Or(file.Sync(), durable.SyncDir(filepath.Dir(string(j))))
	}
	return errors.Annotate(err, "cannot write the hook journal")
}

// syncSoon has the journal synced after syncDelay, unless it is called off first.
func (j journal) syncSoon() (callOff func() bool) {
	return time.AfterFunc(syncDelay, func() { _ = j.sync() }).Stop // A run with no hook has no journal.
}

// last returns the last whole line; a crash may have torn one after it.
func (j journal) last() (journalEntry, error) {
	var last journalEntry
	data, err := os.ReadFile(string(j))
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return last, errors.Annotate(err, "cannot read the hook journal")
	}
	for line := range bytes.Lines(data) {
		var entry journalEntry
		err := json.Unmarshal(line, &entry)
		if entry.Format > journalFormat {
			return journalEntry{}, errors.Errorf("the hook journal %s was written by a newer Reeve; run that version again", j)
		} else if err == nil {
			last = entry
		}
	}
	return last, nil
}
