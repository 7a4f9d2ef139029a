package modelconfig

import (
	"time"

	"github.com/reeve-project/reeve/internal/storage"
)

// ActionResultsAge is how long a finished operation is kept.
func (c Config) ActionResultsAge() time.Duration { return c.duration("max-action-results-age") }

// ActionResultsSize bounds all that are kept, in bytes.
func (c Config) ActionResultsSize() int64 { return c.size("max-action-results-size") }

func (c Config) size(name string) int64 {
	mib, _ := storage.ParseSize(c.Get(name)) // Checked when it was set.
	return int64(mib) << 20
}
