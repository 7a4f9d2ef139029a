package uplink

import (
	"context"

	"github.com/reeve-project/reeve/internal/builds"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/rpc"
)

// NextBuild is for builds.Follower. It waits here, so that the controller holds no call for it.
func (l *Link) NextBuild(ctx context.Context, outcome builds.Outcome) (builds.Order, error) {
	isNew := func(order string) bool { return order != "" && order != outcome.Order }
	for ask := outcome.Order != ""; ; {
		r, changed := l.News()
		if ask || isNew(r.Machine.BuildOrder) {
			if order, err := rpc.Call(ctx, l, params.NextBuild, outcome); err != nil || isNew(order.ID) {
				return order, err
			}
			ask = false
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return builds.Order{}, ctx.Err()
		}
	}
}

// ReadBuild is for builds.Follower.
func (l *Link) ReadBuild(ctx context.Context, sha256 string, n int) ([]byte, error) {
	chunk, err := rpc.Call(ctx, l, params.ReadBuild, params.ReadBuildArgs{SHA256: sha256, Chunk: n})
	return chunk.Data, err
}

// pause keeps new work from beginning.
type pause struct {
	// wanted holds back new runs, but only while there is no task: one may be waiting for a hook.
	wanted bool
	// complete means that nothing is running. New tasks are then kept out of the replica.
	complete bool
	// asking counts the runs that the controller is being asked about.
	asking int
}

// Pause returns once every hook has been committed and every task has finished. No more
// begin until resume is called.
func (l *Link) Pause(ctx context.Context) (resume func(), _ error) {
	resume = func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.pause.wanted, l.pause.complete = false, false
		l.replica.Tasks = l.tasks
		l.signal()
	}
	err := l.until(ctx, func() bool {
		l.pause.wanted = true
		l.pause.complete = len(l.runs)+len(l.replica.Tasks)+l.pause.asking == 0
		return l.pause.complete
	})
	if err != nil {
		resume()
	}
	return resume, err
}

// admit waits until a unit may ask for a run. Call done when it has its answer.
func (l *Link) admit(ctx context.Context, unit string) (done func(), _ error) {
	err := l.until(ctx, func() bool {
		if !l.pause.wanted || len(l.replica.Tasks) > 0 {
			l.pause.asking++
			return true
		}
		if _, abandoned := l.runs[unit]; abandoned {
			delete(l.runs, unit)
			l.signal()
		}
		return false
	})
	return l.answered, err
}

// tryAdmit is admit for one who would rather not ask than wait.
func (l *Link) tryAdmit() (done func(), ok bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.pause.wanted {
		l.pause.asking++
	}
	return l.answered, !l.pause.wanted
}

func (l *Link) answered() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.pause.asking--; l.pause.wanted {
		l.signal()
	}
}

// until calls ready, with the lock held, after each change until it reports true.
func (l *Link) until(ctx context.Context, ready func() bool) error {
	for {
		l.mu.Lock()
		ok := ready()
		changed := l.changed
		l.mu.Unlock()
		if ok {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (l *Link) signal() {
	close(l.changed)
	l.changed = make(chan struct{})
}
