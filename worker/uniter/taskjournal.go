package uniter

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strconv"

	"github.com/google/renameio/v2"
	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/params"
)

// taskJournal is the folder of a task that was begun, and whose end the
// controller has not stored.
type taskJournal string

// taskEntry is the state of such a task.
type taskEntry struct {
	// Context marks its processes, until it has Ended.
	Context string                 `json:"context,omitempty"`
	Ended   *params.FinishTaskArgs `json:"ended,omitempty"`
}

func (m *machine) tasksDir() string { return filepath.Join(m.Dir, "tasks") }

func (m *machine) taskJournal(id int) taskJournal {
	return taskJournal(filepath.Join(m.tasksDir(), strconv.Itoa(id)))
}

func (m *machine) journalledTasks() (ids []int) {
	entries, _ := os.ReadDir(m.tasksDir()) // It is made for the first task.
	for _, entry := range entries {
		if id, err := strconv.Atoi(entry.Name()); err == nil {
			ids = append(ids, id)
		}
	}
	return ids
}

func (j taskJournal) path(name string) string { return filepath.Join(string(j), name) }

func (j taskJournal) write(entry taskEntry) error {
	data, err := json.Marshal(entry)
	if err == nil {
		err = os.MkdirAll(string(j), 0o700)
	}
	if err == nil {
		err = renameio.WriteFile(j.path("journal"), data, 0o600, renameio.WithTempDir(string(j)))
	}
	return errors.Annotate(err, "cannot write the task's journal")
}

// read reports whether the task was begun. An entry that cannot be read is
// empty, which counts as cut off.
func (j taskJournal) read() (entry taskEntry, begun bool) {
	if data, err := os.ReadFile(j.path("journal")); err != nil || json.Unmarshal(data, &entry) != nil {
		_, err := os.Stat(string(j))
		return taskEntry{}, err == nil
	}
	return entry, true
}

// remove may fail: reporting an end twice does no harm.
func (j taskJournal) remove() { _ = os.RemoveAll(string(j)) }
