package e2e

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"sync"

	"github.com/reeve-project/reeve/cmd/controller"
	"github.com/reeve-project/reeve/worker"
)

// saboteurEnv names the socket on which an instrumented controller takes
// orders: "fail NAME", "hold NAME" (fail, and keep failing) or "release NAME".
const saboteurEnv = "REEVE_E2E_SABOTEUR"

var errSabotaged = errors.New("sabotaged")

func saboteur() controller.Wrap {
	if _, err := os.Stat(filepath.Join(os.Args[len(os.Args)-1], "agent.json")); err == nil {
		return nil // A site has one saboteur, which is its first controller's.
	}
	// A victim is locked while it starts, so that one which is held never runs.
	type victim struct {
		sync.Mutex
		held bool
		fail func()
	}
	var victims sync.Map
	lock := func(name string) *victim {
		found, _ := victims.LoadOrStore(name, new(victim))
		v := found.(*victim)
		v.Lock()
		return v
	}
	listen := sync.OnceFunc(func() {
		listener, err := net.Listen("unix", os.Getenv(saboteurEnv))
		if err != nil {
			panic(err)
		}
		go func() {
			for {
				conn, err := listener.Accept()
				if err != nil {
					panic(err)
				}
				var order, name string
				_, _ = fmt.Fscan(conn, &order, &name)
				v := lock(name)
				v.held = order == "hold"
				f := v.fail
				v.Unlock()
				if f != nil && order != "release" {
					f()
				}
				fmt.Fprintln(conn, f != nil)
				conn.Close()
			}
		}()
	})
	return func(name string, start func() (worker.Worker, error)) (worker.Worker, error) {
		listen()
		v := lock(name)
		defer v.Unlock()
		if v.held {
			return nil, errSabotaged
		}
		w, err := start()
		if err != nil {
			return nil, err
		}
		doomed := make(chan struct{})
		wrapped := worker.Go(func(ctx context.Context, _ *worker.Group) error {
			err := worker.Run(ctx, w)
			select {
			case <-doomed:
				return errSabotaged
			default:
				return err
			}
		})
		v.fail = sync.OnceFunc(func() {
			close(doomed)
			_ = worker.Stop(w)
			_ = wrapped.Wait()
		})
		return wrapped, nil
	}
}

// sabotage gives the controller an order, and returns once it is carried out.
func (s *site) sabotage(order, name string) {
	s.T.Helper()
	conn, err := net.Dial("unix", "@"+s.Dir)
	s.Check(err)
	defer conn.Close()
	fmt.Fprintln(conn, order, name)
	if answer, _ := bufio.NewReader(conn).ReadString('\n'); answer != "true\n" {
		s.T.Fatalf("cannot %s worker %s: it has never run", order, name)
	}
}
