package hooktool

import (
	"bytes"
	"io"
	"os"
	"strings"
	"syscall"

	"github.com/juju/errors"
)

// Main runs a hook tool, and returns its exit code.
func Main(name string, args []string) int {
	code, err := converse(name, args)
	if err != nil {
		os.Stderr.WriteString("ERROR " + name + ": " + err.Error() + "\n")
		return 1
	}
	return code
}

func converse(name string, args []string) (int, error) {
	agent, err := dial(os.Getenv(SocketEnv))
	if err != nil {
		return 0, errors.New("no hook is running here; a hook tool works only inside the hook that it was started from")
	}
	defer agent.Close()
	err = WriteFrame(agent, FrameArgs, []byte(strings.Join(append([]string{os.Getenv(ContextEnv), name}, args...), "\x00")))
	if errors.Is(err, syscall.EPIPE) || errors.Is(err, syscall.ECONNRESET) {
		// The agent refuses without reading, and has left its reason.
		err = nil
	}
	for err == nil {
		var kind byte
		var payload []byte
		if kind, payload, err = ReadFrame(agent); err != nil {
			break
		}
		if kind == FrameExit && len(payload) > 0 {
			os.Stderr.Write(payload[1:])
			return int(payload[0]), nil
		}
		if data, failure := perform(kind, payload); failure != nil {
			err = WriteFrame(agent, FrameError, []byte(failure.Error()))
		} else {
			err = WriteFrame(agent, FrameData, data)
		}
	}
	return 0, errors.Annotate(err, "the agent did not answer")
}

// dial makes a blocking socket: package net would set up its poller, which
// takes longer than the rest of a tool's work.
func dial(address string) (*os.File, error) {
	fd, err := syscall.Socket(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	if err := syscall.Connect(fd, &syscall.SockaddrUnix{Name: address}); err != nil {
		syscall.Close(fd)
		return nil, err
	}
	return os.NewFile(uintptr(fd), "agent"), nil
}

func perform(kind byte, payload []byte) ([]byte, error) {
	if kind == FrameWrite {
		path, data, _ := bytes.Cut(payload, []byte{0})
		if len(path) == 0 {
			_, err := os.Stdout.Write(data)
			return nil, err
		}
		return nil, os.WriteFile(string(path), data, 0o644)
	}
	file := os.Stdin
	if path := string(payload); path != "-" {
		var err error
		if file, err = os.Open(path); err != nil {
			return nil, err
		}
		defer file.Close()
	}
	data, err := io.ReadAll(io.LimitReader(file, MaxFrame+1))
	if len(data) > MaxFrame {
		return nil, errTooLarge
	}
	return data, err
}
