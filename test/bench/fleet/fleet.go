// Package fleet simulates thousands of machine agents, in a process of their own.
// Each has the real link, log and unit cycle, on a TLS websocket of its own. Only the
// hooks' processes and the disk are left out, so every hook is empty.
package fleet

import (
	"context"
	"io"
	"net/rpc"
	"os"
	"os/exec"
	"runtime/debug"
	"runtime/pprof"
	"sync"
	"syscall"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/daemonconf"
)

// Arg is the argument for which a program that uses Start must call Serve.
const Arg = "serve-fleet"

// Event is something that the agents count.
type Event struct{ Kind, Of string }

// The kinds of event.
const (
	// Connected is an agent's first replica on a connection, and Dismissed its end.
	Connected = "connected"
	Dismissed = "dismissed"
	// Committed is a hook, of an application or, with no Of, of any.
	Committed = "committed"
	// Configured is an agent's seeing a value of the option Mark.
	Configured = "configured"
	// Wrote is a leader's copying that value to its relations, and Heard a remote agent's seeing it.
	Wrote = "wrote"
	Heard = "heard"
)

// Mark is the one option that the simulated charms know.
const Mark = "mark"

// Fleet is the benchmark's hold on the process.
type Fleet struct {
	cmd    *exec.Cmd
	client *rpc.Client
}

type pipes struct {
	io.Reader
	io.WriteCloser
}

// Start runs this program again, as a fleet with no agents.
func Start(ctx context.Context) (*Fleet, error) {
	cmd := exec.CommandContext(ctx, "/proc/self/exe", Arg)
	cmd.Stderr, cmd.SysProcAttr = os.Stderr, &syscall.SysProcAttr{Setpgid: true}
	in, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	out, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, errors.Annotate(err, "cannot start the fleet")
	}
	return &Fleet{cmd, rpc.NewClient(pipes{out, in})}, nil
}

// PID is that of the process.
func (f *Fleet) PID() int { return f.cmd.Process.Pid }

// Close ends the process, and so all its agents.
func (f *Fleet) Close() {
	_ = f.client.Close() // The end of its input ends it.
	_ = f.cmd.Wait()
}

// Add starts an agent for each seed.
func (f *Fleet) Add(seeds []daemonconf.Agent) error {
	return f.client.Call("Fleet.Add", seeds, new(int))
}

// Profile has the fleet write its own profile of the next seconds to a file.
func (f *Fleet) Profile(path string, seconds int) error {
	return f.client.Call("Fleet.Profile", Recording{path, seconds}, new(int))
}

// Recording asks for a profile.
type Recording struct {
	Path    string
	Seconds int
}

// Count returns how often an event has happened.
func (f *Fleet) Count(e Event) (n int, err error) { return n, f.client.Call("Fleet.Count", e, &n) }

// Await returns when an event happened for the nth time, counting from 1.
func (f *Fleet) Await(ctx context.Context, e Event, n int) (at time.Time, _ error) {
	select {
	case call := <-f.client.Go("Fleet.Await", Nth{e, n}, &at, nil).Done:
		return at, call.Error
	case <-ctx.Done():
		return time.Time{}, errors.Annotatef(context.Cause(ctx), "waiting for %d of %v", n, e)
	}
}

// Nth is one time that an event happens.
type Nth struct {
	Event
	N int
}

// Serve is the fleet's process. It ends with its standard input.
func Serve() error {
	// Real agents have memory and cores of their own; these take the controller's.
	debug.SetGCPercent(400)
	server, s := rpc.NewServer(), &service{times: map[Event][]time.Time{}, waiting: map[Nth]chan struct{}{}}
	if err := server.RegisterName("Fleet", s); err != nil {
		return err
	}
	input, feed := io.Pipe()
	go server.ServeConn(pipes{input, os.Stdout})
	_, err := io.Copy(feed, os.Stdin)
	return err
}

// service has the methods that net/rpc serves.
type service struct {
	mu      sync.Mutex
	times   map[Event][]time.Time
	waiting map[Nth]chan struct{}
}

func (s *service) note(kind, of string) {
	e, now := Event{kind, of}, time.Now()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.times[e] = append(s.times[e], now)
	if happened, ok := s.waiting[Nth{e, len(s.times[e])}]; ok {
		close(happened)
	}
}

func (s *service) Add(seeds []daemonconf.Agent, _ *int) error {
	for _, seed := range seeds {
		go runAgent(seed, s.note)
	}
	return nil
}

func (s *service) Profile(r Recording, _ *int) error {
	file, err := os.Create(r.Path)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := pprof.StartCPUProfile(file); err != nil {
		return err
	}
	time.Sleep(time.Duration(r.Seconds) * time.Second)
	pprof.StopCPUProfile()
	return nil
}

func (s *service) Count(e Event, n *int) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	*n = len(s.times[e])
	return nil
}

func (s *service) Await(nth Nth, at *time.Time) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.times[nth.Event]) < nth.N {
		happened := make(chan struct{})
		s.waiting[nth] = happened
		s.mu.Unlock()
		<-happened
		s.mu.Lock()
	}
	*at = s.times[nth.Event][nth.N-1]
	return nil
}
