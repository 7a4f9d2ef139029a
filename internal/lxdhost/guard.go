package lxdhost

import (
	"bufio"
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/google/renameio/v2"
	"github.com/juju/errors"
)

//go:embed guard.sh
var guardScript string

// undoneStatus is how guard.sh says that it did not keep the change.
const undoneStatus = 3

// guard makes changes to the network that either prove good or are undone.
type guard struct {
	dir string
	// patience is how long a change has to prove itself.
	patience time.Duration
}

// attempt tries a plan, and keeps it if prove comes to succeed. If ctx ends, it
// carries on alone: the change itself may be what ended the caller's connection.
func (g guard) attempt(ctx context.Context, p plan, prove func(context.Context) error) error {
	boot, err := os.ReadFile("/proc/sys/kernel/random/boot_id")
	if err != nil {
		return err
	}
	trial := fmt.Sprintf("boot=%s\ntry() {\n%s\n}\nundo() {\n%s\n}\nkeep() {\n%s\n}\n", boot, all(p.try), strings.Join(p.undo, "\n"), all(p.keep))
	if err := cmp.Or(os.MkdirAll(g.dir, 0o700), renameio.WriteFile(filepath.Join(g.dir, "trial"), []byte(trial), 0o600)); err != nil {
		return err
	}
	// The margin lets a proof that runs out of time be the one to say why.
	cmd := g.command(strconv.Itoa(int((2 * g.patience).Seconds()) + 1))
	verdict, errIn := cmd.StdinPipe()
	progress, errOut := cmd.StdoutPipe()
	if err := cmp.Or(errIn, errOut); err != nil {
		return err
	}
	disproof := make(chan error, 1)
	go func() {
		defer verdict.Close()
		var err error
		if bufio.NewScanner(progress).Scan() {
			if err = eventually(context.WithoutCancel(ctx), g.patience, prove); err == nil {
				fmt.Fprintln(verdict, "keep")
			}
		}
		disproof <- err
	}()
	err = runToEnd(ctx, cmd, filepath.Join(g.dir, "log"))
	if failed, ok := errors.AsType[*exec.ExitError](err); ok && failed.ExitCode() == undoneStatus {
		return errors.Errorf("%v; the host's network has been put back as it was", cmp.Or(<-disproof, err))
	}
	if err != nil && ctx.Err() == nil {
		// The guard itself was killed, or could not save the change.
		return cmp.Or(g.settle(ctx), err)
	}
	return err
}

// settle finishes an attempt that was cut short, if there is one.
func (g guard) settle(ctx context.Context) error {
	if !exists(filepath.Join(g.dir, "trial")) && !exists(filepath.Join(g.dir, "proven")) {
		return nil
	}
	return errors.Annotate(runToEnd(ctx, g.command(""), filepath.Join(g.dir, "log")), "cannot finish the last change to the host's network")
}

func (g guard) command(seconds string) *exec.Cmd {
	return exec.Command("sh", "-c", guardScript, "reeve-bridge-guard", g.dir, seconds)
}

// runToEnd is for a command that must never be cut off: it runs on if ctx ends or
// the agent dies. Its output goes to a file, since a pipe would die with the agent.
func runToEnd(ctx context.Context, cmd *exec.Cmd, logPath string) error {
	log, err := os.OpenFile(logPath, os.O_WRONLY|os.O_CREATE|os.O_TRUNC|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	if cmd.Stderr = log; cmd.Stdout == nil {
		cmd.Stdout = log
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return err
	}
	done := make(chan error, 1)
	go func() { done <- cmd.Wait() }()
	select {
	case <-ctx.Done():
		return ctx.Err()
	case err = <-done:
	}
	if output, _ := os.ReadFile(logPath); err != nil && len(output) > 0 {
		return fmt.Errorf("%s (%w)", lastLine(output), err)
	}
	return err
}

// eventually repeats a check until it passes, or returns its last failure. Running
// out of patience cuts no check off, which would then say less than it could.
func eventually(ctx context.Context, patience time.Duration, check func(context.Context) error) error {
	began := time.Now()
	for pause := 50 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		err := check(ctx)
		if err == nil || time.Since(began) > patience {
			return err
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(pause):
		}
	}
}

func lastLine(output []byte) string {
	text := strings.TrimSpace(string(output))
	return fmt.Sprintf("%.300s", text[strings.LastIndexAny(text, "\r\n")+1:])
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
