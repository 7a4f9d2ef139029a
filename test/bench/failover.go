package main

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/provider/local"
	"github.com/reeve-project/reeve/test/dbprobe"
	"github.com/reeve-project/reeve/worker"
)

// measureFailover kills the active controller's whole machine, which stays down, and
// times the next write. It fails if a leader changes.
func measureFailover(ctx context.Context, r *rig) ([]row, error) {
	charm, elections := filepath.Join(r.dir, "led"), filepath.Join(r.dir, "elections")
	err := writeCharm(charm, map[string]string{
		"metadata.yaml":        "name: led\n",
		"hooks/leader-elected": "#!/bin/sh\nis-leader >>" + elections + "\n",
	})
	if err != nil {
		return nil, err
	}
	if _, err := r.reeve(ctx, "bootstrap local bench", "enable-ha", "add-model m", "deploy -n 3 "+charm, "wait", "wait -m controller"); err != nil {
		return nil, err
	}
	var hosts []controllerHost
	for _, dir := range r.instances("controller") {
		db, err := dbprobe.Open(filepath.Join(dir, "controller"))
		if err != nil {
			return nil, err
		}
		defer db.Close()
		hosts = append(hosts, controllerHost{dir, db.Machine, db})
	}
	rows := []row{
		{what: "kill -9 of the active controller to the next write", unit: seconds, limit: 10},
		{what: "... in mid-transaction", unit: seconds, limit: 10},
		{what: "... with the MongoDB primary", unit: seconds, limit: 20},
	}
	for range r.runs {
		for i := range rows {
			if err := timeFailover(ctx, r, hosts, i == 1, i == 2, &rows[i].samples); err != nil {
				return nil, err
			}
		}
	}
	if text, _ := os.ReadFile(elections); string(text) != "True\n" {
		return rows, errors.Errorf("a leader has changed: leader-elected noted %q", text)
	}
	return rows, nil
}

func timeFailover(ctx context.Context, r *rig, hosts []controllerHost, midTransaction, withPrimary bool, s *samples) error {
	// Moving the primary can cost the active controller its lease. A write shows that that is over.
	var active controllerHost
	for settled := false; !settled; {
		now, err := arrange(ctx, hosts, withPrimary)
		if err == nil {
			_, err = r.reeve(ctx, "set-model-constraints")
		}
		if err != nil {
			return err
		}
		active, settled = now, now == active
	}
	if midTransaction {
		if err := freezeInTransaction(ctx, r, active, hosts); err != nil {
			return err
		}
	}
	// Its init would otherwise have it back within a second. It is stopped first, since it
	// outlives its init by long enough to take a write.
	if err := cmp.Or(active.signal("daemon.pid", syscall.SIGSTOP), active.signal("init.pid", syscall.SIGKILL)); err != nil {
		return err
	}
	if err := r.timeReeve(ctx, s, "set-model-constraints cores="+strconv.Itoa(len(*s)+1)); err != nil {
		return err
	}
	if _, err := local.New(r.clientDir(), reeveBinary).Boot(ctx, filepath.Base(active.dir)); err != nil {
		return err
	}
	_, err := r.reeve(ctx, "wait -m controller", "wait")
	return err
}

// arrange moves the primary until it is, or is not, on the active controller's machine.
func arrange(ctx context.Context, hosts []controllerHost, together bool) (active controllerHost, err error) {
	var primary controllerHost
	for began := time.Now(); err == nil; err = worker.Sleep(ctx, 500*time.Millisecond) {
		views, secondaries := map[string]dbprobe.View{}, 0
		for _, h := range hosts {
			view, _ := h.db.View(ctx) // One that is starting has no role yet.
			if views[h.machine] = view; view.Primary {
				primary = h
			} else if view.Secondary {
				secondaries++
			}
		}
		for _, h := range hosts {
			if h.machine == views[primary.machine].Holder {
				active = h
			}
		}
		switch {
		case time.Since(began) > time.Minute:
			return active, errors.New("cannot move the primary")
		case secondaries < 2 || !views[primary.machine].Primary || active.db == nil:
		case (active == primary) == together:
			return active, nil
		case together:
			_ = active.db.StepUp(ctx) // It is tried again.
		default:
			_ = primary.db.StepDown(ctx)
		}
	}
	return active, err
}

// freezeInTransaction stops the controller again and again under a stream of writes,
// until it is caught with one open.
func freezeInTransaction(ctx context.Context, r *rig, active controllerHost, hosts []controllerHost) error {
	writing, stop := context.WithCancel(ctx)
	stopped := make(chan struct{})
	defer func() { stop(); <-stopped }()
	go func() {
		defer close(stopped)
		for n := 1; writing.Err() == nil; n++ {
			if _, err := r.reeve(writing, "set-model-constraints mem="+strconv.Itoa(n)); err != nil && writing.Err() == nil {
				fmt.Fprintln(os.Stderr, err)
			}
		}
	}()
	for began := time.Now(); time.Since(began) < time.Minute; {
		if err := active.signal("daemon.pid", syscall.SIGSTOP); err != nil {
			return err
		}
		// A commit that has been sent has time to end.
		if err := worker.Sleep(ctx, 20*time.Millisecond); err != nil {
			return err
		}
		for _, h := range hosts { // The primary may have moved.
			if open, err := h.db.InTransaction(ctx); open || err != nil {
				return err
			}
		}
		if err := active.signal("daemon.pid", syscall.SIGCONT); err != nil {
			return err
		}
		// Any fixed time would fall in step with the writes, and Go's timers are too coarse.
		_ = syscall.Nanosleep(&syscall.Timespec{Nsec: rand.Int64N(int64(2 * time.Millisecond))}, nil)
	}
	return errors.New("cannot catch the controller in a transaction")
}
