package apiserver

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"unique"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/recent"
	"github.com/reeve-project/reeve/internal/task"
	"github.com/reeve-project/reeve/state"
)

const (
	// taskLookback is how many ids back a new watcher begins, so that a client that has
	// had to reconnect still hears of the task that it is waiting for.
	taskLookback = 20
	// tasksAtOnce bounds what one look may read from the archive.
	tasksAtOnce = 500
)

// deltaFeed works out one model's deltas for one watcher. It looks only at what a
// change concerns, and holds no snapshot.
type deltaFeed struct {
	wake            chan<- struct{}
	scope           *state.ModelScope
	records, agents *recent.Follower

	// sent is what the client has, less finished tasks, which never change. The text
	// is shared among all watchers.
	sent map[state.Subject]unique.Handle[string]
	// queue is what has yet to be looked at. It is emptied before it is filled again,
	// so that no entity waits for ever behind busier ones.
	queue []state.Subject
	// again holds what is to be looked at in the next batch.
	again state.Subjects

	// These two are as last seen. They bear on the model's entity and on its machines.
	entry state.Lifecycle
	cloud state.Survey
	// A task may come and go between two looks, so tasks are found by counting:
	// nextTask is the first id not yet queued, and firstTask the first that is news.
	nextTask, firstTask int
}

func newDeltaFeed(wake chan<- struct{}) *deltaFeed {
	return &deltaFeed{wake: wake, sent: map[state.Subject]unique.Handle[string]{}, again: state.Subjects{}}
}

// close stops following. The next fill compares everything with what was sent.
func (f *deltaFeed) close() {
	f.records.Close()
	f.agents.Close()
	f.scope = nil
}

// fill adds as much news as fits.
func (f *deltaFeed) fill(ctx context.Context, b *deltaBatch, s *server, entry state.ModelEntry, model Model) error {
	if f.scope != model.ModelScope {
		f.close()
		f.scope, f.records, f.agents = model.ModelScope, model.Recent.Follow(f.wake), model.Agents.Recent.Follow(f.wake)
	}
	v := deltaView{server: s, entry: entry, agents: model.Agents}
	if len(f.queue) == 0 {
		v.model = f.refill(entry)
	} else {
		// What has changed meanwhile has yet to be taken, and may have no wake left.
		v.model, b.more = model.Snapshot(), true
	}
	b.more = b.more || f.nextTask < v.model.NextTaskID()
	for ; len(f.queue) > 0; f.queue = f.queue[1:] {
		var fitted bool
		var err error
		if subject := f.queue[0]; subject.Kind == state.TaskSubject {
			fitted, err = f.sendTask(ctx, b, v, model.Archive, subject)
		} else {
			fitted = f.send(b, subject, v.render(subject))
		}
		if !fitted {
			return err
		}
	}
	f.queue = nil
	return nil
}

// refill queues all that may have changed, and returns a snapshot that shows it.
func (f *deltaFeed) refill(entry state.ModelEntry) state.Model {
	keys, allKeys := f.records.Take()
	machines, allMachines := f.agents.Take()
	m := f.scope.Snapshot()
	if f.nextTask == 0 {
		f.firstTask = m.NextTaskID()
		f.nextTask = max(1, f.firstTask-taskLookback)
	}
	cloud := m.Ledger().Survey()
	cloud.Due = false

	var subjects state.Subjects
	if allKeys && allMachines && cloud == f.cloud && entry.Lifecycle == f.entry {
		subjects = m.Concerned(keys, machines)
		maps.DeleteFunc(subjects, func(s state.Subject, _ bool) bool {
			_, open := f.sent[s]
			return s.Kind == state.TaskSubject && !open
		})
	} else {
		subjects = m.Subjects()
		maps.DeleteFunc(subjects, func(s state.Subject, _ bool) bool { return s.Kind == state.TaskSubject && s.Number() >= f.nextTask })
		for s := range f.sent {
			subjects[s] = true
		}
	}
	for end := min(m.NextTaskID(), f.nextTask+tasksAtOnce); f.nextTask < end; f.nextTask++ {
		subjects[state.SubjectOfTask(f.nextTask)] = true
	}
	maps.Copy(subjects, f.again)
	clear(f.again)
	f.entry, f.cloud = entry.Lifecycle, cloud
	f.enqueue(subjects, func(s state.Subject) bool { return s.Kind == state.TaskSubject || m.Has(s) })
	return m
}

// enqueue puts each entity after those that it rests on, and its removal before theirs.
func (f *deltaFeed) enqueue(subjects state.Subjects, exists func(state.Subject) bool) {
	var gone []state.Subject
	for _, s := range slices.SortedFunc(maps.Keys(subjects), compareSubjects) {
		if exists(s) {
			f.queue = append(f.queue, s)
		} else {
			gone = append(gone, s)
		}
	}
	slices.Reverse(gone)
	f.queue = append(f.queue, gone...)
}

func compareSubjects(a, b state.Subject) int {
	return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name))
}

// send brings the client up to date on an entity, which is empty if it has gone.
// It reports false if the batch has no room.
func (f *deltaFeed) send(b *deltaBatch, subject state.Subject, entity string) bool {
	old, known := f.sent[subject]
	switch {
	case entity == "" && !known, known && old.Value() == entity:
	case entity == "":
		if !b.add(subject.Kind, true, old.Value()) {
			return false
		}
		delete(f.sent, subject)
	default:
		if !b.add(subject.Kind, false, entity) {
			return false
		}
		f.sent[subject] = unique.Make(entity)
	}
	return true
}

func (f *deltaFeed) sendTask(ctx context.Context, b *deltaBatch, v deltaView, archive state.Archive, subject state.Subject) (bool, error) {
	t, err := archive.TaskOutline(ctx, v.model, subject.Number())
	if errors.Is(err, errors.NotFound) {
		// The id is an operation's, or the task has been pruned.
		return f.send(b, subject, ""), nil
	} else if err != nil {
		return false, err
	}
	if _, known := f.sent[subject]; !known && t.ID >= f.firstTask && t.Status != task.Pending {
		// Clients expect to meet a new task as it was enqueued, however quickly it ran.
		t = state.Task{ID: t.ID, Machine: t.Machine, Unit: t.Unit, Name: t.Name, Status: task.Pending, Enqueued: t.Enqueued}
		fitted := f.send(b, subject, v.action(t))
		if fitted {
			f.again[subject] = true
		}
		return fitted, nil
	}
	fitted := f.send(b, subject, v.action(t))
	if fitted && t.Status.Finished() {
		delete(f.sent, subject)
	}
	return fitted, nil
}

// sayFarewell removes all that the client has of a model that has gone, and reports
// whether it all fitted.
func (f *deltaFeed) sayFarewell(b *deltaBatch) bool {
	for _, subject := range slices.Backward(slices.SortedFunc(maps.Keys(f.sent), compareSubjects)) {
		if !f.send(b, subject, "") {
			return false
		}
	}
	return true
}
