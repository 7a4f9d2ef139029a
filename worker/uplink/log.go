package uplink

import (
	"context"

	"github.com/reeve-project/reeve/internal/logqueue"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/rpc"
	"github.com/reeve-project/reeve/worker"
)

// SendLog returns the worker that passes a machine's log on to its model's.
func (l *Link) SendLog(log *logqueue.Queue) worker.Worker {
	return worker.Go(func(ctx context.Context, _ *worker.Group) error {
		return log.Drain(ctx, func(ctx context.Context, records []params.LogRecord) error {
			_, err := rpc.Call(ctx, l, params.WriteLog, params.LogBatch{Records: records})
			return err
		})
	})
}
