package state

import "github.com/reeve-project/reeve/internal/replica"

func decodeTaskRecord(kind string, data []byte) (record, error) { return nil, nil }

// tasksOn lists the unfinished tasks of a machine and its units, oldest first.
func (m Model) tasksOn(machine string) []replica.Task { return nil }

// taskTopics covers all that tasksOn reads.
func taskTopics(machine string) []Topic { return nil }

// taskBusy says what a unit or machine is doing for a task, if anything.
func (m Model) taskBusy(receiver string) string { return "" }

// endTasksOf ends those of a unit or machine that has been removed.
func (tx ModelTx) endTasksOf(receiver string) {}
