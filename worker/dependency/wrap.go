package dependency

import (
	"github.com/juju/errors"

	"github.com/reeve-project/reeve/worker"
)

// wrap applies [Config.Wrap] to w, keeping w's report. If it fails, it stops w.
func wrap(name string, w worker.Worker, decorate func(string, worker.Worker) (worker.Worker, error)) (worker.Worker, error) {
	d := &decorated{inner: w}
	err := worker.Protect(func() (err error) {
		d.Worker, err = decorate(name, w)
		if err == nil && d.Worker == nil {
			return errors.New("the engine's Wrap returned neither a worker nor an error")
		}
		return err
	})
	if err != nil {
		_ = worker.Stop(w) // Wrap's error came first.
		return nil, err
	}
	if reporter, ok := w.(worker.Reporter); ok {
		return worker.WithReport(d, reporter.Report), nil
	}
	return d, nil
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
