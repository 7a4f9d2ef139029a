package leadership

import (
	"time"

	"github.com/reeve-project/reeve/internal/presence"
)

// tenure is what the manager remembers of one leader's term. All its times are
// monotonic readings.
type tenure struct {
	term int64
	// promisedUntil is when the leader's last promise runs out.
	promisedUntil time.Time
	// silentSince is when the leader's agent was last heard, or could not have been.
	silentSince time.Time
	// agent is its latest connection, which may have ended.
	agent *presence.Agent
}

// excuse moves the start of the leader's silence forward.
func (t *tenure) excuse(until time.Time) {
	if until.After(t.silentSince) {
		t.silentSince = until
	}
}

func (t *tenure) silent(now time.Time, grace time.Duration) bool {
	return now.Sub(t.silentSince) >= grace
}

// over reports whether the leader may be replaced. removed means that its
// unit's record has gone without its last hook having run.
func (t *tenure) over(now time.Time, removed bool, grace time.Duration) bool {
	return !now.Before(t.promisedUntil) && (removed || t.silent(now, grace))
}
