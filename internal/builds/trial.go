package builds

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/durable"
)

// The files beside an installed binary.
const (
	// CandidateSuffix marks a build that has yet to prove itself.
	CandidateSuffix = ".next"
	draftSuffix     = ".download"
	trialSuffix     = ".trial"
)

// maxStarts is more than one since a candidate that was killed looks like one that crashed.
const maxStarts = 3

// Installation is the binary that a daemon's init starts.
//
// It stays in place until a candidate has proved itself. Each time that it is started it
// turns into the candidate, leaving a watchdog to kill one that takes too long. So going
// back asks nothing of the candidate, and only a restart of the init. One step ends a
// trial: the candidate's file is either renamed over the installed one, or removed.
type Installation struct{ Path string }

// Installed returns that of this process.
func Installed() (Installation, error) {
	path, err := os.Executable()
	return At(path), err
}

// At returns that of a process which was started from the file.
func At(executable string) Installation {
	return Installation{strings.TrimSuffix(executable, CandidateSuffix)}
}

// trial is the record of the latest.
type trial struct {
	Order  Order `json:"order"`
	Starts int   `json:"starts,omitempty"`
	// Watchdog is a process, and a child of the candidate's.
	Watchdog int `json:"watchdog,omitempty"`
	// LastWords are those of a candidate that ended with an error.
	LastWords string `json:"last-words,omitempty"`
	Failure   string `json:"failure,omitempty"`
}

func (in Installation) candidate() string { return in.Path + CandidateSuffix }

// trial takes a damaged record for none.
func (in Installation) trial() (t trial) {
	if data, err := os.ReadFile(in.Path + trialSuffix); err != nil || json.Unmarshal(data, &t) != nil {
		return trial{}
	}
	return t
}

func (in Installation) save(t trial) error {
	data, err := json.Marshal(t)
	if err != nil {
		return err
	}
	return durable.WriteFile(in.Path+trialSuffix, data)
}

// OnTrial reports whether this process is a candidate.
func (in Installation) OnTrial() bool {
	path, _ := os.Executable()
	return path == in.candidate()
}

func (in Installation) staged() bool {
	_, err := os.Stat(in.candidate())
	return err == nil
}

// The signal that ends a daemon with its init belongs to its first thread, and an exec on
// any other would shed it. Only an init function can keep main on that thread.
func init() {
	if in, err := Installed(); err == nil && in.staged() && !in.OnTrial() {
		runtime.LockOSThread()
	}
}

// Resume is the first thing that a daemon's main goroutine does. If there is a candidate with
// a start left, it does not return: the process goes on as that one, with the same arguments.
func (in Installation) Resume(args []string, log io.Writer) {
	if !in.staged() || in.OnTrial() {
		return
	}
	t := in.trial()
	switch {
	case t.Order.ID == "" || t.Failure != "":
	case t.Starts >= maxStarts:
		t.Failure = fmt.Sprintf("it ended %d times before it got in touch: %s", t.Starts, cmp.Or(t.LastWords, "the daemon's log has its last words"))
	default:
		fmt.Fprintf(log, "trying Reeve %s\n", t.Order.Build)
		t.Failure = "it cannot be started: " + in.become(t, args).Error()
	}
	fmt.Fprintf(log, "giving up on Reeve %s: %s\n", t.Order.Build, t.Failure)
	// The candidate goes first, which makes room on a full disk.
	if err := cmp.Or(os.Remove(in.candidate()), in.save(t)); err != nil {
		fmt.Fprintln(log, "cannot record that:", err)
	}
}

func (in Installation) become(t trial, args []string) error {
	watchdog := exec.Command(Running, watchdogCommand, in.Path, strconv.Itoa(os.Getpid()))
	watchdog.Args[0], watchdog.Stderr = args[0], os.Stderr
	if err := watchdog.Start(); err != nil {
		return err
	}
	t.Starts, t.Watchdog = t.Starts+1, watchdog.Process.Pid
	err := in.save(t)
	if err == nil {
		err = syscall.Exec(in.candidate(), args, os.Environ())
	}
	_, _ = watchdog.Process.Kill(), watchdog.Wait()
	return err
}

// watch kills its parent, the candidate, unless the trial ends in time.
func (in Installation) watch(parent string) error {
	pid, err := strconv.Atoi(parent)
	if err != nil {
		return err
	}
	patience := in.trial().Order.Patience
	for began := time.Now(); os.Getppid() == pid && in.staged(); time.Sleep(50 * time.Millisecond) {
		if time.Since(began) < patience {
			continue
		}
		if err := os.Remove(in.candidate()); errors.Is(err, os.ErrNotExist) {
			return nil // It has proved itself after all.
		}
		t := in.trial()
		t.Failure = fmt.Sprintf("it did not get in touch within %v", patience)
		if t.LastWords != "" {
			t.Failure += ": " + t.LastWords
		}
		fmt.Fprintf(os.Stderr, "giving up on Reeve %s: %s\n", t.Order.Build, t.Failure)
		if err = in.save(t); os.Getppid() == pid {
			err = cmp.Or(syscall.Kill(pid, syscall.SIGKILL), err)
		}
		return err
	}
	return nil
}

// Confess records what a candidate fails with, for the build that it would have replaced to report.
func (in Installation) Confess(cause error) {
	if t := in.trial(); in.OnTrial() && t.Failure == "" {
		t.LastWords, _, _ = strings.Cut(cause.Error(), "\n")
		_ = in.save(t) // The log has them too.
	}
}

// Prove installs this process's binary, if that is on trial.
func (in Installation) Prove() error {
	if !in.OnTrial() {
		return nil
	}
	if err := os.Rename(in.candidate(), in.Path); err != nil {
		return errors.Annotate(err, "cannot install this build")
	}
	_ = os.WriteFile("/proc/self/comm", []byte(filepath.Base(in.Path)), 0) // It is only what ps shows.
	if pid := in.trial().Watchdog; pid > 0 {
		go syscall.Wait4(pid, nil, 0, nil) //nolint:errcheck // It ends at once, and must not stay a zombie.
	}
	return durable.SyncDir(filepath.Dir(in.Path))
}

// download fetches and checks the build that is ordered.
func (in Installation) download(ctx context.Context, order Order, binary io.Reader) error {
	_, err := Receive(ctx, in.Path+draftSuffix, binary, order.Build.SHA256)
	return err
}

// stage makes the download the candidate of the next start.
func (in Installation) stage(order Order) error {
	if err := in.save(trial{Order: order}); err != nil {
		return err
	}
	return cmp.Or(os.Rename(in.Path+draftSuffix, in.candidate()), durable.SyncDir(filepath.Dir(in.Path)))
}
