// Package toolserver is the agent's end of package hooktool. It is apart so that a tool
// need initialise none of what it imports.
package toolserver

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"net"
	"os"
	"strings"
	"syscall"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/hooktool"
	"github.com/reeve-project/reeve/worker"
)

// ErrUsage marks an error in a tool's flags or arguments, which exits with 2.
const ErrUsage = errors.ConstError("bad usage")

// Call is one invocation of a tool.
type Call struct {
	Name string
	Args []string
	conn net.Conn
}

// ReadFile has the tool read a file, or standard input for "-".
func (c Call) ReadFile(path string) ([]byte, error) { return c.ask(hooktool.FrameRead, []byte(path)) }

// WriteFile has the tool write a file, or standard output for "".
func (c Call) WriteFile(path string, data []byte) error {
	_, err := c.ask(hooktool.FrameWrite, append([]byte(path+"\x00"), data...))
	return err
}

func (c Call) ask(kind byte, payload []byte) ([]byte, error) {
	if err := hooktool.WriteFrame(c.conn, kind, payload); err != nil {
		return nil, err
	}
	kind, payload, err := hooktool.ReadFrame(c.conn)
	if err == nil && kind != hooktool.FrameData {
		return nil, errors.New(string(payload))
	}
	return payload, err
}

// Handler runs a tool. Calls may overlap.
type Handler func(context.Context, Call) error

// Serve answers the tools of one hook until the worker is stopped, and returns
// the address of its socket. It admits only this user's processes that know
// the context id.
func Serve(contextID string, handle Handler) (w worker.Worker, address string, err error) {
	// An abstract name has no file to clean up, and no limit on a folder's length.
	address = "@reeve/hook/" + rand.Text()
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: address})
	if err != nil {
		return nil, "", errors.Annotate(err, "cannot listen for hook tools")
	}
	return worker.Go(func(ctx context.Context, children *worker.Group) error {
		defer listener.Close()
		context.AfterFunc(ctx, func() { listener.Close() })
		for {
			conn, err := listener.AcceptUnix()
			if ctx.Err() != nil && err != nil {
				return ctx.Err()
			} else if err != nil {
				return errors.Annotate(err, "cannot accept a hook tool")
			}
			children.Add(worker.Go(func(ctx context.Context, _ *worker.Group) error {
				defer conn.Close()
				defer context.AfterFunc(ctx, func() { conn.Close() })()
				_ = hooktool.WriteFrame(conn, hooktool.FrameExit, exit(serveCall(ctx, conn, contextID, handle))) // The tool may have been killed.
				return nil
			}))
		}
	}), address, nil
}

func serveCall(ctx context.Context, conn *net.UnixConn, contextID string, handle Handler) error {
	if !sameUser(conn) {
		return errors.New("permission denied: hook tools work only for the user who runs the hook")
	}
	kind, payload, err := hooktool.ReadFrame(conn)
	if err != nil {
		return err
	}
	words := strings.Split(string(payload), "\x00")
	if kind != hooktool.FrameArgs || len(words) < 2 || subtle.ConstantTimeCompare([]byte(words[0]), []byte(contextID)) != 1 {
		return errors.New("permission denied: " + hooktool.ContextEnv + " is not that of the running hook")
	}
	return handle(ctx, Call{Name: words[1], Args: words[2:], conn: conn})
}

func exit(err error) []byte {
	switch {
	case err == nil:
		return []byte{0}
	case errors.Is(err, ErrUsage):
		return []byte("\x02ERROR " + err.Error() + "\n")
	}
	return []byte("\x01ERROR " + err.Error() + "\n")
}

func sameUser(conn *net.UnixConn) bool {
	raw, err := conn.SyscallConn()
	same := false
	return err == nil && raw.Control(func(fd uintptr) {
		peer, err := syscall.GetsockoptUcred(int(fd), syscall.SOL_SOCKET, syscall.SO_PEERCRED)
		same = err == nil && int(peer.Uid) == os.Geteuid()
	}) == nil && same
}
