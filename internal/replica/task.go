package replica

import "github.com/reeve-project/reeve/internal/task"

// Task is an action or a command that has not finished. Its parameters, which
// may be large, come only when it starts.
type Task struct {
	ID int `json:"id"`
	// Unit is empty for a command on the machine itself.
	Unit   string      `json:"unit,omitempty"`
	Name   string      `json:"name"`
	Status task.Status `json:"status"`
	// Parallel tasks take no hook lock.
	Parallel bool `json:"parallel,omitempty"`
	// Group, if set, is shared by the machine's tasks that must not overlap.
	Group string `json:"group,omitempty"`
}

// Task looks up one that has not finished.
func (r Replica) Task(id int) (Task, bool) {
	for _, t := range r.Tasks {
		if t.ID == id {
			return t, true
		}
	}
	return Task{}, false
}
