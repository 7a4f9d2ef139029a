package uplink

import (
	"context"
	"encoding/json"
	"maps"

	"github.com/reeve-project/reeve/internal/hook"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/rpc"
)

// Begin asks whether a unit may start a run. If so, the controller knows of the
// run until it is committed, through any number of reconnections.
func (l *Link) Begin(ctx context.Context, unit string, run hook.Run) (bool, error) {
	done, err := l.admit(ctx, unit)
	if err != nil {
		return false, err
	}
	defer done()
	for {
		call := &traced{Link: l}
		verdict, err := rpc.Call(ctx, persistent{call}, params.BeginRun, params.BeginRunArgs{UnitRef: params.UnitRef{Unit: unit}, Run: run})
		if err != nil || verdict.Refusal != "" {
			return false, err
		}
		// A connection made meanwhile has not heard of the run, so ask again.
		if l.noteRun(call.on, unit, run) {
			return true, nil
		}
	}
}

// Commit stores a run, and returns once the replica shows it, if that takes no update.
// The verdict's Begun is as good as a Begin of args.Next. news is the channel that came with
// the replica from which that was chosen.
func (l *Link) Commit(ctx context.Context, args params.CommitRunArgs, news <-chan struct{}) (params.Verdict, error) {
	if args.Next != nil {
		if done, ok := l.tryAdmit(); ok {
			defer done()
			args.Seen = l.updatesAt(news)
		} else {
			args.Next = nil
		}
	}
	call := &traced{Link: l}
	verdict, err := rpc.Call(ctx, persistent{call}, params.CommitRun, args)
	if err == nil && verdict.Current > 0 {
		err = l.until(ctx, func() bool {
			// A later connection begins from a later snapshot.
			if l.latest != call.on {
				return true
			} else if call.on.updates < verdict.Current {
				return false
			}
			l.advance(args.Unit, args.Result.Seq)
			return true
		})
	}
	verdict.Begun = verdict.Begun && args.Next != nil && l.noteRun(call.on, args.Unit, *args.Next)
	return verdict, err
}

func (l *Link) updatesAt(news <-chan struct{}) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.news != news || l.latest == nil {
		return 0
	}
	return l.latest.updates
}

// Withdraw calls off a run that was allowed, and has not started.
func (l *Link) Withdraw(ctx context.Context, unit string) error {
	l.mu.Lock()
	delete(l.runs, unit)
	l.signal()
	l.mu.Unlock()
	_, err := rpc.Call(ctx, l, params.WithdrawRun, params.UnitRef{Unit: unit})
	return err
}

// noteRun reports false if the connection that allowed the run has been replaced.
func (l *Link) noteRun(on *connection, unit string, run hook.Run) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.latest == on {
		l.runs[unit] = run
	}
	return l.latest == on
}

// advance needs the lock.
func (l *Link) advance(name string, seq int64) {
	if unit, ok := l.replica.Units[name]; ok && unit.Seq < seq {
		unit.Seq, l.replica.Units = seq, maps.Clone(l.replica.Units)
		l.replica.Units[name] = unit
		l.moved()
	}
}

// traced makes a call on whichever connection there is, or next will be, and notes which.
type traced struct {
	*Link
	on *connection
}

func (t *traced) Call(ctx context.Context, req rpc.Request) (reply json.RawMessage, err error) {
	if t.on, err = t.conn.Await(ctx, ""); err != nil {
		return nil, err
	}
	return t.on.call(ctx, req)
}
