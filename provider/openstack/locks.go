package openstack

import (
	"context"
	"sync"
)

// locks has a lock for each key, whose waiters can give up.
type locks struct {
	held sync.Map // of channels, each closed on release
}

func (l *locks) lock(ctx context.Context, key string) (unlock func(), err error) {
	mine := make(chan struct{})
	for {
		theirs, taken := l.held.LoadOrStore(key, mine)
		if !taken {
			return func() {
				l.held.Delete(key)
				close(mine)
			}, nil
		}
		select {
		case <-theirs.(chan struct{}):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}
