package apiserver

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"math"
	"sync"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/throttle"
	"github.com/reeve-project/reeve/worker"
)

// What one user or one machine may ask for, over all its connections.
const (
	callsPerSecond = 2000
	callBurst      = 10_000
	maxOpenCalls   = 4096
	maxOpenBytes   = 64 << 20
	// maxItems bounds each list in a user's call, since every item gets an answer of its own.
	maxItems = 10_000
	// maxStrangerCalls ends a connection that calls and calls without logging in.
	maxStrangerCalls = 16
)

// budgets keeps one caller's flood from costing the others. The zero value is ready.
type budgets struct {
	mu      sync.Mutex
	spent   map[spender]*budget
	pruneAt int
}

type spender struct{ user, model, machine string }

// spenderOf is zero for a stranger.
func spenderOf(id identity) spender {
	if id.machine != "" {
		return spender{model: id.model, machine: id.machine}
	}
	return spender{user: id.user.Name}
}

type budget struct {
	calls, bytes int
	pace         throttle.Bucket
}

// spend slows a caller that is too quick, and refuses one that has too much under way.
func (b *budgets) spend(ctx context.Context, who spender, size int) (done func(), _ error) {
	own, wait, err := b.take(who, size)
	if err != nil {
		return nil, err
	}
	done = func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		own.calls, own.bytes = own.calls-1, own.bytes-size
	}
	if wait > 0 {
		if err := worker.Sleep(ctx, wait); err != nil {
			done()
			return nil, err
		}
	}
	return done, nil
}

func (b *budgets) take(who spender, size int) (*budget, time.Duration, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.spent == nil {
		b.spent = map[spender]*budget{}
	} else if len(b.spent) > b.pruneAt {
		maps.DeleteFunc(b.spent, func(_ spender, own *budget) bool { return own.calls == 0 && own.pace.Idle() })
		b.pruneAt = 2*len(b.spent) + 64
	}
	own := b.spent[who]
	if own == nil {
		own = new(budget)
		b.spent[who] = own
	}
	if own.calls >= maxOpenCalls || own.bytes+size > maxOpenBytes {
		return nil, 0, fault.New(fault.TryAgain, "you have more than %d calls or %d MiB of them under way; let some finish", maxOpenCalls, maxOpenBytes>>20)
	}
	rate := throttle.Rate{Every: time.Second / callsPerSecond, Burst: callBurst}
	wait := own.pace.Wait(rate)
	own.pace.Count(rate)
	own.calls, own.bytes = own.calls+1, own.bytes+size
	return own, wait, nil
}

// checkLists comes before decoding, which makes a whole struct of each "{}".
func checkLists(args json.RawMessage) error {
	if len(args) < 2*maxItems {
		return nil
	}
	d := json.NewDecoder(bytes.NewReader(args))
	d.UseNumber()
	// room has how many more values each open list or object may hold.
	for room := []int{math.MaxInt}; ; {
		token, err := d.Token()
		last := len(room) - 1
		switch {
		case err != nil:
			return nil // It is the end, since the whole frame has been parsed.
		case token == json.Delim(']') || token == json.Delim('}'):
			room = room[:last]
			continue
		case room[last] == 0:
			return fault.New(errors.QuotaLimitExceeded, "a list in one call can have %d items at most; make several calls", maxItems)
		case token == json.Delim('['):
			room = append(room, maxItems)
		case token == json.Delim('{'):
			room = append(room, math.MaxInt)
		}
		room[last]--
	}
}
