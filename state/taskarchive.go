package state

import (
	"context"
	"encoding/json"
	"iter"
	"slices"
	"time"

	"github.com/juju/errors"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/task"
)

// A task is put on its shelf before its record loses anything, so a reader who
// looks at a snapshot and then at the archive misses none.

func (a Archive) tasks() Shelf[Task]           { return shelfOf[Task](a, "task") }
func (a Archive) operations() Shelf[Operation] { return shelfOf[Operation](a, "operation") }

// Task returns all of one, from m or else from the archive.
func (a Archive) Task(ctx context.Context, m Model, id int) (Task, error) {
	if t, ok := m.task(id); ok && t.Shelved == 0 {
		return m.withLog(t), nil
	}
	t, err := a.tasks().Get(ctx, ordinal(id))
	if errors.Is(err, errors.NotFound) {
		err = fault.New(errors.NotFound, "task %d not found; `reeve operations` lists those that are kept", id)
	}
	return t, err
}

// Operation returns one, from m or else from the archive.
func (a Archive) Operation(ctx context.Context, m Model, id int) (Operation, error) {
	if o, ok := get[Operation](m.s, Operation{ID: id}.key()); ok {
		return m.withTasks(o), nil
	}
	o, err := a.operations().Get(ctx, ordinal(id))
	if errors.Is(err, errors.NotFound) {
		err = fault.New(errors.NotFound, "operation %d not found; `reeve operations` lists those that are kept", id)
	}
	return o, err
}

// Operations yields those of m and of the archive, newest first.
func (a Archive) Operations(ctx context.Context, m Model) iter.Seq2[Operation, error] {
	return func(yield func(Operation, error) bool) {
		live := list[Operation](m.s, operations)
		slices.Reverse(live)
		for shelved, err := range a.operations().Newest(ctx) {
			if err != nil {
				yield(Operation{}, err)
				return
			}
			for ; len(live) > 0 && live[0].ID >= shelved.ID; live = live[1:] {
				if live[0].ID != shelved.ID && !yield(m.withTasks(live[0]), nil) {
					return
				}
			}
			if !yield(shelved, nil) {
				return
			}
		}
		for _, o := range live {
			if !yield(m.withTasks(o), nil) {
				return
			}
		}
	}
}

// maxShelvedAtOnce keeps the change that follows small.
const maxShelvedAtOnce = 200

// ShelveTasks moves some of the finished tasks out of memory, and the operations
// that they complete. It reports whether there were any, and can be repeated
// after any failure.
func (a Archive) ShelveTasks(ctx context.Context, scope *ModelScope) (bool, error) {
	m := scope.Snapshot()
	stubs, touched := map[int]Task{}, map[int]bool{}
	for r := range scan[record](m.s, string(FinishedTasks), "") {
		switch r := r.(type) {
		case Operation:
			touched[r.ID] = true
		case Task:
			stub, err := a.shelveTask(ctx, m.withLog(r))
			if err != nil {
				return false, err
			}
			stubs[r.ID], touched[r.Operation] = stub, true
		}
		if len(stubs) >= maxShelvedAtOnce {
			break
		}
	}
	if len(touched) == 0 {
		return false, nil
	}
	var finished []Operation
	for id := range touched {
		o, _ := get[Operation](m.s, Operation{ID: id}.key())
		o = m.withTasks(o)
		for i, t := range o.Tasks {
			if stub, ok := stubs[t.ID]; ok {
				o.Tasks[i] = stub
			}
		}
		if !slices.ContainsFunc(o.Tasks, func(t Task) bool { return t.Shelved == 0 }) {
			if err := a.operations().Put(ctx, ordinal(id), o); err != nil {
				return false, err
			}
			finished = append(finished, o)
		}
	}
	return true, scope.Change(ctx, func(tx ModelTx) error {
		for id, stub := range stubs {
			tx.t.put(stub)
			for _, line := range list[taskLine](tx.s, logOfTask(id)) {
				tx.t.remove(line.key())
			}
		}
		for _, o := range finished {
			tx.t.remove(o.key())
			for _, t := range o.Tasks {
				tx.t.remove(t.key())
			}
		}
		return nil
	})
}

// shelveTask returns what is to stay of a task for as long as its operation does.
func (a Archive) shelveTask(ctx context.Context, t Task) (Task, error) {
	data, err := json.Marshal(t)
	if err == nil {
		err = shelfOf[json.RawMessage](a, "task").Put(ctx, ordinal(t.ID), data)
	}
	t.Shelved, t.Attempt, t.Group, t.Params, t.Message, t.Output, t.Log = len(data), "", "", nil, "", task.Output{}, nil
	return t, err
}

// Retention says which finished operations are kept: the newest, up to each limit.
type Retention struct {
	Age   time.Duration
	Bytes int64
	Count int
	// Grace is how long any is kept, so that whoever waits for it gets its results.
	Grace time.Duration
}

// HasHadTasks reports whether the model's archive may hold any.
func (m Model) HasHadTasks() bool { return m.s.revOf(sequence{Name: taskSequence}.key()) != 0 }

// PruneTasks drops the operations that are not to be kept, with their tasks. It
// returns when the next will be due, or the zero time if none is left.
func (a Archive) PruneTasks(ctx context.Context, keep Retention, now time.Time) (next time.Time, _ error) {
	// The ids in [from, to) are dropped together. The tasks go first, so that
	// whatever a failure leaves is found again.
	var from, to int
	drop := func() error {
		if err := a.tasks().dropBetween(ctx, from, to); err != nil {
			return err
		}
		return a.operations().dropBetween(ctx, from, to)
	}
	for o, err := range a.operations().Newest(ctx) {
		if err != nil {
			return next, err
		}
		keep.Count--
		keep.Bytes -= int64(len(o.Summary) + len(o.Fail))
		for _, t := range o.Tasks {
			keep.Bytes -= int64(t.Shelved)
		}
		life := max(keep.Age, keep.Grace)
		if keep.Count < 0 || keep.Bytes < 0 {
			life = keep.Grace
		}
		_, completed := o.Times()
		if due := completed.Add(life); due.After(now) {
			if next.IsZero() || due.Before(next) {
				next = due
			}
			continue
		}
		if end := o.ID + o.Count + 1; end != from {
			if err := drop(); err != nil {
				return next, err
			}
			to = end
		}
		from = o.ID
	}
	return next, drop()
}

// dropBetween deletes the values whose keys are the ordinals in [from, to).
func (s Shelf[V]) dropBetween(ctx context.Context, from, to int) error {
	if from >= to {
		return nil
	}
	_, err := s.db.archive.DeleteMany(ctx, bson.M{"_id": bson.M{"$gte": s.prefix + "/" + ordinal(from), "$lt": s.prefix + "/" + ordinal(to)}})
	return unavailable(err)
}

// NextTaskID is more than the id of any task that the model has had.
func (m Model) NextTaskID() int {
	s, _ := get[sequence](m.s, sequence{Name: taskSequence}.key())
	return max(s.Next, 1)
}

// TaskOutline is Task for a caller who needs no parameters, log or output. It seldom
// has to read the archive.
func (a Archive) TaskOutline(ctx context.Context, m Model, id int) (Task, error) {
	if t, ok := m.task(id); ok && (t.Shelved == 0 || t.Status == task.Completed) {
		return t, nil
	}
	if _, ok := get[Operation](m.s, Operation{ID: id}.key()); ok {
		return Task{}, errors.NotFound
	}
	return a.Task(ctx, m, id)
}
