package dependency

import (
	"github.com/juju/errors"

	"github.com/reeve-project/reeve/worker"
)

// Wrap returns a decorator of the worker that start makes, or fails the start.
// It calls start at most once. Reports still come from the worker itself.
type Wrap func(name string, start func() (worker.Worker, error)) (worker.Worker, error)

// apply leaves nothing running if it fails.
func (wrap Wrap) apply(name string, start func() (worker.Worker, error)) (worker.Worker, error) {
	if wrap == nil {
		return start()
	}
	d := &decorated{}
	err := worker.Protect(func() (err error) {
		d.Worker, err = wrap(name, func() (_ worker.Worker, err error) {
			d.inner, err = start()
			return d.inner, err
		})
		if err == nil && (d.Worker == nil || d.inner == nil) {
			return errors.New("the engine's Wrap returned neither a worker nor an error")
		}
		return err
	})
	if err != nil {
		if d.inner != nil {
			_ = worker.Stop(d.inner) // Wrap's error came first.
		}
		return nil, err
	}
	return worker.WithReportOf(d, d.inner), nil
}

// decorated is a decorator that cannot end without the worker inside it, which
// would otherwise run on beside its successor.
type decorated struct {
	worker.Worker
	inner worker.Worker
}

func (d *decorated) Wait() error {
	err := d.Worker.Wait()
	_ = worker.Stop(d.inner) // The decorator speaks for it.
	return err
}
