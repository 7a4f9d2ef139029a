package uniter

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/hook"
)

// journal records a unit's latest run on its own disk, in one line as it starts
// and one as it ends. It is what a restarted agent knows of a run that the
// controller has not stored.
type journal string

// journalFormat is the version of a line.
const journalFormat = 1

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
	return j.write(os.O_TRUNC, journalEntry{Context: contextID, Result: hook.Result{Run: run, Outcome: hook.Failed}})
}

// beginSwap records a run as interrupted, before the charm's files are touched for it.
func (j journal) beginSwap(run hook.Run) error {
	return j.write(os.O_TRUNC, journalEntry{Result: hook.Result{Run: run, Outcome: hook.Interrupted}})
}

// amend changes how a run stands while its processes are still there.
func (j journal) amend(result hook.Result, contextID string) error {
	return j.write(os.O_APPEND, journalEntry{Context: contextID, Result: result})
}

func (j journal) end(result hook.Result) error {
	return j.write(os.O_APPEND, journalEntry{Result: result})
}

func (j journal) write(flag int, entry journalEntry) error {
	entry.Format = journalFormat
	line, err := json.Marshal(entry)
	if err != nil {
		return err
	}
	file, err := os.OpenFile(string(j), os.O_WRONLY|os.O_CREATE|flag, 0o600)
	if err == nil {
		defer file.Close()
		if _, err = file.Write(append(line, '\n')); err == nil {
			err = file.Sync()
		}
	}
	return errors.Annotate(err, "cannot write the hook journal")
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
