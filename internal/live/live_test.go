package live

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/worker"
)

func TestValueIsListedWhileItsWorkerRuns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var table Table[int]
		publish := func(key string, value int) worker.Worker {
			return table.Publish(key, value, worker.Go(func(context.Context, *worker.Group) error {
				time.Sleep(time.Second)
				return errors.NotValid
			}))
		}
		for value := 1; value <= 2; value++ {
			got := make(chan int)
			go func() {
				v, _ := table.Await(t.Context(), "a")
				got <- v
			}()
			synctest.Wait()
			_ = publish("b", 9).Wait()
			w := publish("a", value)
			if v := <-got; v != value {
				t.Errorf("awaited %d, want %d", v, value)
			}
			err := w.Wait()
			if _, listed := table.Get("a"); listed || !errors.Is(err, errors.NotValid) {
				t.Errorf("after %v, listed is %v", err, listed)
			}
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if _, err := table.Await(ctx, "a"); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v", err)
		}
	})
}
