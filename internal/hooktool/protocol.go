// Package hooktool carries a hook tool's command line to the agent that runs
// the hook, and its output back. The tool's process only does I/O: the agent
// never opens a path that a caller supplied.
package hooktool

import (
	"encoding/binary"
	"io"
	"slices"

	"github.com/juju/errors"
)

// The variables that lead a tool to its hook.
const (
	ContextEnv = "JUJU_CONTEXT_ID"
	SocketEnv  = "JUJU_AGENT_SOCKET_ADDRESS"
)

// MaxFrame bounds a tool's input and output.
const MaxFrame = 16 << 20

// Names lists every hook tool of Juju's for machine charms. Those that Reeve
// lacks exist too, to say so.
func Names() []string {
	return []string{
		"action-fail", "action-get", "action-log", "action-set", "add-metric", "application-version-set",
		"close-port", "config-get", "credential-get", "goal-state", "is-leader", "juju-log", "juju-reboot",
		"leader-get", "leader-set", "network-get", "open-port", "opened-ports",
		"payload-register", "payload-status-set", "payload-unregister",
		"relation-get", "relation-ids", "relation-list", "relation-model-get", "relation-set", "resource-get",
		"secret-add", "secret-get", "secret-grant", "secret-ids", "secret-info-get", "secret-remove", "secret-revoke", "secret-set",
		"state-delete", "state-get", "state-set", "status-get", "status-set", "storage-add", "storage-get", "storage-list", "unit-get",
	}
}

// IsTool reports whether a program's name is that of a hook tool.
func IsTool(name string) bool { return slices.Contains(Names(), name) }

// A frame is one of these bytes, a 32-bit length, and that many bytes.
const (
	// From the tool.
	FrameArgs  = 'A' // The context id, the tool's name and its arguments, joined by NULs.
	FrameData  = 'D' // Success, with the file's content if one was asked for.
	FrameError = 'E'
	// From the agent.
	FrameRead  = 'R' // A path, or "-" for standard input.
	FrameWrite = 'W' // A path, or nothing for standard output; a NUL; the content.
	FrameExit  = 'X' // The exit code in one byte, then standard error.
)

// WriteFrame sends one.
func WriteFrame(w io.Writer, kind byte, payload []byte) error {
	_, err := w.Write(append(binary.BigEndian.AppendUint32([]byte{kind}, uint32(len(payload))), payload...))
	return err
}

// ReadFrame receives one.
func ReadFrame(r io.Reader) (kind byte, payload []byte, err error) {
	var head [5]byte
	if _, err := io.ReadFull(r, head[:]); err != nil {
		return 0, nil, err
	}
	size := binary.BigEndian.Uint32(head[1:])
	if size > MaxFrame {
		return 0, nil, errTooLarge
	}
	payload = make([]byte, size)
	_, err = io.ReadFull(r, payload)
	return head[0], payload, err
}

const errTooLarge = errors.ConstError("the data is larger than a hook tool's limit of 16 MiB")
