package initd

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"

	"github.com/juju/errors"
)

// replyFD is the pipe on which the init or its monitor says how booting went.
const replyFD = 3

// Any other reply is the text of an error.
const (
	replyStarted = "started"
	replyRunning = "running"
)

// Boot starts the instance in dir with the given binary, and returns once its
// daemon, if it has one, has been started. Of several concurrent calls, one
// reports started. An instance that is on its way down is waited for and
// started again.
func Boot(ctx context.Context, dir, binary string) (started bool, err error) {
	if isUp(dir) {
		return false, nil
	}
	cmd := exec.CommandContext(ctx, binary, dir)
	cmd.Args[0] = launcherName
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), BootIDEnv+"="+rand.Text())
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	out, err := cmd.Output()
	reply, _, _ := strings.Cut(string(out), "\n")
	switch {
	case reply == replyStarted || reply == replyRunning:
		return reply == replyStarted, nil
	case ctx.Err() != nil:
		return false, ctx.Err()
	case reply != "":
		return false, errors.New(reply)
	case err != nil:
		return false, err
	}
	return false, errors.New("its init ended before starting anything")
}

// launch starts the init and exits, which leaves Boot's caller with no child
// to reap.
func launch(dir string) int {
	reply, err := startInit(dir)
	if err != nil {
		fmt.Print(err)
		return 1
	}
	fmt.Print(reply)
	return 0
}

func startInit(dir string) (reply string, err error) {
	if err := withholdDescriptors(); err != nil {
		return "", err
	}
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return "", err
	}
	defer null.Close()
	r, w, err := os.Pipe()
	if err != nil {
		return "", err
	}
	defer r.Close()
	pid, err := spawn("/proc/self/exe", []string{initName, dir}, 0, null.Fd(), null.Fd(), null.Fd(), w.Fd())
	w.Close()
	if err != nil {
		return "", err
	}
	// Stay its parent until it holds its lock. An enclosing instance that
	// adopted it sooner could not tell it from one of its own processes.
	out, err := io.ReadAll(r)
	if err == nil && string(out) != replyStarted {
		// A retry must not take the failed init for a running one.
		_, err = syscall.Wait4(pid, nil, 0, nil)
	}
	return string(out), err
}

// withholdDescriptors keeps inherited descriptors from the instance, which
// would hold a caller's pipe or lock open for as long as it ran.
func withholdDescriptors() error {
	entries, err := os.ReadDir("/proc/self/fd")
	for _, e := range entries {
		if fd, err := strconv.Atoi(e.Name()); err == nil && fd > syscall.Stderr {
			syscall.CloseOnExec(fd)
		}
	}
	return err
}
