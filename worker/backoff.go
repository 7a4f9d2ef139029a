package worker

import (
	"cmp"
	"math"
	"math/rand/v2"
	"time"
)

const (
	defaultMinDelay = 100 * time.Millisecond
	defaultMaxDelay = 30 * time.Second
	jitterFraction  = 0.1
)

// Backoff spaces out retries. The zero value is ready to use.
type Backoff struct {
	// Min is the delay after the first failure (100ms if zero). It doubles with
	// each further failure, up to Max (30s if zero).
	Min, Max time.Duration
	// Jitter returns a number from 0 to 1, which moves a delay by -10% to +10%;
	// 0.5 leaves it as it is. Nil means random. Calls may be concurrent.
	Jitter func() float64
}

// Delay returns how long to wait after the nth failure in a row, counting from 1.
func (b Backoff) Delay(n int) time.Duration {
	jitter := b.Jitter
	if jitter == nil {
		jitter = rand.Float64
	}
	// Floats saturate where a shifted integer would wrap.
	delay := float64(cmp.Or(b.Min, defaultMinDelay)) * math.Exp2(float64(max(n, 1)-1))
	delay = min(delay, float64(cmp.Or(b.Max, defaultMaxDelay)))
	return time.Duration(math.Round(delay * (1 + jitterFraction*(2*jitter()-1))))
}
