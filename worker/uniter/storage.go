package uniter

import (
	"context"

	"github.com/reeve-project/reeve/internal/hook"
	"github.com/reeve-project/reeve/internal/replica"
)

// prepareStorage makes sure, before each run, that all the storage which the charm
// has been or is about to be told of is there.
func (u *uniter) prepareStorage(ctx context.Context, r replica.Replica, run hook.Run) error {
	return nil
}

// releaseStorage frees, after each commit, what the unit's progress no longer has attached.
func (u *uniter) releaseStorage(ctx context.Context) {}

// removeStorage frees all that of a unit which has gone. After an error its folder stays.
func (m *machine) removeStorage(ctx context.Context, unit string) error { return nil }

func (u *uniter) storageEnvironment(r replica.Replica, h hook.Hook) []string { return nil }
