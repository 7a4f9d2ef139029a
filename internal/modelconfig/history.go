package modelconfig

import "time"

// StatusHistoryLimits bound the age of a past status, and the bytes of all that are kept.
func (c Config) StatusHistoryLimits() (maxAge time.Duration, maxSize int64) {
	return c.duration("max-status-history-age"), c.size("max-status-history-size")
}
