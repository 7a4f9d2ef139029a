package mongod

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"time"

	"github.com/juju/errors"
	"golang.org/x/sys/unix"

	"github.com/reeve-project/reeve/internal/disk"
)

const (
	// startPoll is short because bootstrap waits for every bit of it.
	startPoll = 2 * time.Millisecond
	// claimTimeout bounds the wait for a lock whose holder is no mongod that
	// we can see: ordinarily one that is just being born, or just dying.
	claimTimeout = 30 * time.Second
)

// Start adopts the mongod that is running on cfg.Dir, or else starts one, and
// returns as soon as it accepts connections. One that is running with another
// address, port or key is stopped and replaced. Concurrent callers, in any
// process, get the same mongod.
//
// The context bounds only the start. If it ends first, a mongod that this call
// started is stopped again, and one that was already running is left alone.
func Start(ctx context.Context, cfg Config) (*Process, error) {
	p, err := start(ctx, cfg)
	return p, errors.Annotate(err, "cannot start mongod")
}

func start(ctx context.Context, cfg Config) (*Process, error) {
	err := cfg.validate()
	if err != nil {
		return nil, err
	}
	if cfg.Dir, err = filepath.Abs(cfg.Dir); err != nil {
		return nil, err
	}
	if cfg.Binary, err = filepath.Abs(cfg.Binary); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(cfg.path(dataDir), 0o700); err != nil {
		return nil, err
	}
	// mongod inherits this lock, so it is held from before the fork until the
	// process has gone. mongod's own lock file names no process until crash
	// recovery is over, and is let go before the end.
	lock, err := os.OpenFile(cfg.path(lockFile), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	defer lock.Close()

	for deadline := time.Now().Add(claimTimeout); time.Now().Before(deadline); {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		err := unix.Flock(int(lock.Fd()), unix.LOCK_EX|unix.LOCK_NB)
		if err == nil {
			return launch(ctx, cfg, lock)
		}
		if !errors.Is(err, unix.EWOULDBLOCK) {
			return nil, errors.Annotatef(err, "cannot lock %s", lock.Name())
		}
		p, err := adopt(ctx, cfg, lock)
		switch {
		case errors.Is(err, errGone):
			deadline = time.Now().Add(claimTimeout)
		case errors.Is(err, errors.NotFound):
			time.Sleep(startPoll)
		default:
			return p, err
		}
	}
	return nil, errors.Errorf("%s is locked by a process that this user cannot see; stop that process first", lock.Name())
}

// launch starts a new mongod, hands it the lock and waits until it listens.
func launch(ctx context.Context, cfg Config, lock *os.File) (*Process, error) {
	// It would only die again, and have no room in its log to say why.
	if err := disk.Need(cfg.Dir, disk.Least); err != nil {
		return nil, err
	}
	if err := cmp.Or(writeSecret(cfg.path(keyFile), []byte(cfg.Key)), cfg.WriteCertificate()); err != nil {
		return nil, err
	}
	log, err := beginLog(cfg.path(logFile))
	if err != nil {
		return nil, err
	}
	defer log.Close()

	cmd := exec.Command(cfg.Binary, cfg.args()...)
	cmd.Dir = cfg.Dir
	// A file, not a pipe, which would break when this process died.
	cmd.Stdout, cmd.Stderr = log.w, log.w
	cmd.ExtraFiles = []*os.File{lock}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if cfg.DieWithParent {
		cmd.SysProcAttr.Pdeathsig = syscall.SIGKILL
	}
	p, err := spawn(cmd, cfg.path(logFile))
	if err != nil {
		return nil, err
	}
	// Ask the log, not the port, where some other server might answer.
	if err := p.await(ctx, log.saysListening); err != nil {
		_ = p.Stop() // The reason for stopping is the error that matters.
		return nil, err
	}
	return p, nil
}

// WriteCertificate issues the one that mongod will read at its next start or reload.
func (c Config) WriteCertificate() error {
	if c.CA.Cert == "" {
		return nil
	}
	text, err := c.CA.Issue(c.Address)
	if err != nil {
		return err
	}
	return cmp.Or(writeSecret(c.path(caFile), []byte(c.CA.Cert)), writeSecret(c.path(certFile), text))
}

// writeSecret makes a file afresh, since mongod refuses a key that others
// can read. Every start writes it, so it need not be synced.
func writeSecret(path string, data []byte) error {
	if err := os.Remove(path); err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	return os.WriteFile(path, data, 0o600)
}

// spawn starts cmd, and reaps it whenever it ends.
func spawn(cmd *exec.Cmd, logPath string) (*Process, error) {
	p := newProcess(logPath)
	started := make(chan error)
	go func() {
		// The kernel takes the forking thread to be the parent, so that
		// thread must last as long as the child.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		p.proc = cmd.Process
		started <- err
		if err != nil {
			return
		}
		how := "exit status 0"
		if err := cmd.Wait(); err != nil {
			how = err.Error()
		}
		p.finish(how)
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	return p, nil
}
