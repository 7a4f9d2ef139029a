package builds

import (
	"bytes"
	"cmp"
	"context"
	"debug/buildinfo"
	"debug/elf"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"runtime"
	"runtime/debug"
	"strings"
	"syscall"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
)

// The commands by which one build has another play a part.
const (
	describeCommand = "describe-build"
	watchdogCommand = "upgrade-watchdog"
)

// describeTimeout is far more than a build needs to start and print a line.
const describeTimeout = 30 * time.Second

// Handles reports whether args is a command line for Main.
func Handles(args []string) bool {
	return len(args) == 2 && args[1] == describeCommand || len(args) == 4 && args[1] == watchdogCommand
}

// Main plays the part that args name.
func Main(args []string) error {
	if args[1] == watchdogCommand {
		return Installation{args[2]}.watch(args[3])
	}
	return json.NewEncoder(os.Stdout).Encode(description())
}

// Receive writes a binary to path, and describes it if it is a build of Reeve that
// runs on this machine. If want is a checksum, a binary with another is not run.
func Receive(ctx context.Context, path string, binary io.Reader, want string) (b Build, err error) {
	defer func() {
		if err != nil {
			_ = os.Remove(path)
		}
	}()
	sum, size, err := write(path, io.LimitReader(binary, MaxSize+1))
	switch {
	case err != nil:
		return b, errors.Annotate(err, "cannot receive the binary")
	case size > MaxSize:
		return b, fault.New(errors.QuotaLimitExceeded, "the file is larger than the limit of %d MiB; give Reeve's binary", MaxSize>>20)
	case want != "" && sum != want:
		return b, fault.New(errors.NotValid, "the binary that arrived does not have its checksum; try again")
	}
	if err := checkHeader(path); err != nil {
		return b, err
	}
	if b, err = describe(ctx, path); err != nil {
		return b, cmp.Or(ctx.Err(), fault.New(errors.NotValid, "the binary does not run there (%.300s); build it with `make build`", err.Error()))
	}
	b.SHA256, b.Size = sum, size
	return b, nil
}

func write(path string, content io.Reader) (sum string, size int64, err error) {
	_ = os.Remove(path) // One that a crash has left may still be running.
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o700)
	if err != nil {
		return "", 0, err
	}
	sum, size, err = Sum(io.TeeReader(content, f))
	// Hooks may call their tools as another user.
	return sum, size, cmp.Or(err, f.Chmod(0o755), f.Sync(), f.Close())
}

func checkHeader(path string) error {
	built, errBuilt := buildinfo.ReadFile(path)
	header, errELF := elf.Open(path)
	if errELF == nil {
		defer header.Close()
	}
	if here, ok := debug.ReadBuildInfo(); errBuilt != nil || errELF != nil || ok && built.Main.Path != here.Main.Path {
		return fault.New(errors.NotValid, "the file is not a Linux build of Reeve; give one with --agent-binary")
	}
	for _, s := range built.Settings {
		if s.Key == "GOARCH" && s.Value != runtime.GOARCH {
			return fault.New(errors.NotValid, "the binary is for %.20s, and the controller is %s; give one for %[2]s with --agent-binary", s.Value, runtime.GOARCH)
		}
	}
	return nil
}

func describe(ctx context.Context, path string) (b Build, err error) {
	ctx, cancel := context.WithTimeout(ctx, describeTimeout)
	defer cancel()
	for {
		var stderr bytes.Buffer
		cmd := exec.CommandContext(ctx, path, describeCommand)
		cmd.Stderr, cmd.WaitDelay = &stderr, time.Second
		out, err := cmd.Output()
		// A child that was forked while the file was being written holds it open until its exec.
		if errors.Is(err, syscall.ETXTBSY) {
			time.Sleep(10 * time.Millisecond)
			continue
		} else if err != nil {
			said, _, _ := strings.Cut(stderr.String(), "\n")
			return b, errors.New(cmp.Or(said, fault.Root(err).Error()))
		}
		if json.Unmarshal(out, &b) != nil || b.Version == "" || len(b.Version) > 100 {
			return b, errors.New("it does not say which version it is")
		}
		return b, nil
	}
}
