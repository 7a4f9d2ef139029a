package uniter

import (
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/juju/errors"
	"github.com/juju/loggo"
	"golang.org/x/sys/unix"

	"github.com/reeve-project/reeve/internal/hook"
	"github.com/reeve-project/reeve/internal/hooktool"
	"github.com/reeve-project/reeve/internal/proc"
	"github.com/reeve-project/reeve/worker"
)

const (
	// stopGrace is how long a hook has between SIGTERM and SIGKILL.
	stopGrace = 3 * time.Second
	// drainGrace is how long output is still awaited after a hook has ended. Only
	// a daemon that it left behind keeps the pipes open that long.
	drainGrace = 100 * time.Millisecond
)

// findHook returns the file to run for a hook, if the charm has one.
func findHook(charmDir string, h hook.Hook) (string, bool) {
	return findEntry(charmDir, "hooks/"+h.Name())
}

// findEntry does the same for the dispatch path of a hook or an action.
func findEntry(charmDir, dispatchPath string) (string, bool) {
	for _, name := range []string{"dispatch", dispatchPath} {
		// A dangling link is a hook that fails, not one that is missing.
		path := filepath.Join(charmDir, name)
		if _, err := os.Lstat(path); !errors.Is(err, os.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
			return path, true
		}
	}
	return "", false
}

// runProcess runs a hook's file to its end, logging its output. The error says
// why the outcome is not Done.
func runProcess(ctx context.Context, path, dir string, env []string, logger loggo.Logger) (hook.Outcome, error) {
	stdout, stderr := newLineLog(logger, loggo.DEBUG), newLineLog(logger, loggo.WARNING)
	state, err := process{[]string{path}, dir, env, stdout, stderr}.run(ctx)
	stdout.flush()
	stderr.flush()
	outcome, err := judge(ctx, state, err)
	if outcome == hook.Interrupted && state != nil {
		// The hook will run again, and must not meet what is left of this run.
		killGroup(state)
	}
	return outcome, err
}

// process is a hook's or a task's.
type process struct {
	args           []string
	dir            string
	env            []string
	stdout, stderr io.Writer
}

// errNoPipe is the agent's own trouble, for which no hook is to blame.
const errNoPipe = errors.ConstError("cannot make a pipe")

// run waits for the process, which is ended if ctx is, and for its output. The
// state is nil if it never started.
func (p process) run(ctx context.Context) (*os.ProcessState, error) {
	var readers sync.WaitGroup
	defer readers.Wait()
	var pipes [2]*os.File
	for i, sink := range []io.Writer{p.stdout, p.stderr} {
		r, w, err := os.Pipe()
		if err != nil {
			return nil, errors.WithType(err, errNoPipe)
		}
		pipes[i] = w
		readers.Go(func() {
			defer r.Close()
			_, _ = io.Copy(sink, &output{pipe: r}) // Trouble only ends the output.
		})
		defer func() {
			w.Close()
			_ = r.SetReadDeadline(time.Now().Add(drainGrace)) // It may be closed already.
		}()
	}

	var cmd *exec.Cmd
	var err error
	// A file that was just unpacked is "busy" while a fork elsewhere in the
	// agent still holds the descriptor that wrote it.
	for try := 0; try == 0 || errors.Is(err, syscall.ETXTBSY) && try < 100 && worker.Sleep(ctx, 10*time.Millisecond) == nil; try++ {
		cmd = exec.CommandContext(ctx, p.args[0], p.args[1:]...)
		cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = p.dir, p.env, pipes[0], pipes[1]
		cmd.SysProcAttr, cmd.WaitDelay = &syscall.SysProcAttr{Setpgid: true}, stopGrace
		cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
		err = cmd.Start()
	}
	if err == nil {
		err = cmd.Wait()
	}
	return cmd.ProcessState, err
}

func killGroup(leader *os.ProcessState) {
	_ = syscall.Kill(-leader.Pid(), syscall.SIGKILL) // The group may be empty.
}

// judge says how a process ended. state is nil if it never started.
func judge(ctx context.Context, state *os.ProcessState, err error) (hook.Outcome, error) {
	switch {
	case err == nil:
		return hook.Done, nil
	case ctx.Err() != nil:
		return hook.Interrupted, errors.New("the agent is stopping it")
	case errors.Is(err, errNoPipe):
		return hook.Interrupted, err
	case state == nil:
		return hook.Failed, errors.Annotate(err, "cannot start it; check its #! line and its execute bit")
	}
	if signal := state.Sys().(syscall.WaitStatus).Signal(); signal == syscall.SIGTERM || signal == syscall.SIGKILL {
		return hook.Interrupted, err
	}
	return hook.Failed, err
}

// output reads a hook's pipe. Past the pipe's deadline it still yields what the
// pipe held then, so that a slow log loses none of a hook's last words.
type output struct {
	pipe *os.File
	rest io.Reader
}

func (o *output) Read(p []byte) (int, error) {
	if o.rest == nil {
		if n, err := o.pipe.Read(p); !errors.Is(err, os.ErrDeadlineExceeded) {
			return n, err
		}
		held := 0
		if raw, err := o.pipe.SyscallConn(); err == nil {
			_ = raw.Control(func(fd uintptr) { held, _ = unix.IoctlGetInt(int(fd), unix.TIOCINQ) }) // At worst, none.
		}
		_ = o.pipe.SetReadDeadline(time.Time{}) // The next read reports any trouble.
		o.rest = io.LimitReader(o.pipe, int64(held))
	}
	return o.rest.Read(p)
}

// killStrays ends the processes of a hook or task that outlived its agent, so that they
// cannot overlap with the next. They are known by their environment, which
// unlike a process id cannot have been reused.
func killStrays(contextID string) {
	killed := map[int]bool{}
	// One may fork while the others are being found, so look until none is left.
	for found := true; found; {
		strays, _ := proc.Scan(func(pid int) bool { return !killed[pid] && proc.HasEnv(pid, hooktool.ContextEnv+"="+contextID) })
		for _, pid := range strays {
			killed[pid] = true
			_ = syscall.Kill(pid, syscall.SIGKILL) // It may have just ended.
		}
		found = len(strays) > 0
	}
}
