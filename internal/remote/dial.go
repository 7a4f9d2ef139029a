// Package remote runs scripts as root on other hosts, over SSH. It never trusts
// a host whose key it was not given, and puts no script in a process's arguments.
package remote

import (
	"context"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/juju/errors"
	"golang.org/x/crypto/ssh"

	"github.com/reeve-project/reeve/internal/fault"
)

// ErrNoAnswer means that no connection was made, so there was no login to refuse.
const ErrNoAnswer = errors.ConstError("no answer")

const (
	connectTimeout   = 10 * time.Second
	handshakeTimeout = time.Minute
)

// Dialer says how to log in, and how to know the host.
type Dialer struct {
	// Key is Reeve's own. It may be nil.
	Key ssh.Signer
	// AsOperator also offers the keys that ssh would: the agent's, and ~/.ssh/id_*.
	AsOperator bool
	// KeyFile names a private key to offer before all others.
	KeyFile string
	// HostKeys are those that the host may have. With none, known_hosts decides.
	HostKeys []ssh.PublicKey
	// Via, if it is set, is the login through which the host is reached.
	Via *Conn
}

// Dial logs in, with one try.
func (d Dialer) Dial(ctx context.Context, t Target) (*Conn, error) {
	keys, err := d.keyring()
	if err != nil {
		return nil, err
	}
	defer keys.close()
	trust, err := d.trust(t)
	if err != nil {
		return nil, err
	}
	dial := (&net.Dialer{Timeout: connectTimeout}).DialContext
	if d.Via != nil {
		dial = d.Via.client.DialContext
	}
	tcp, err := dial(ctx, "tcp", t.address())
	if ctx.Err() != nil && err != nil {
		return nil, ctx.Err()
	} else if err != nil {
		return nil, fault.New(ErrNoAnswer, "cannot reach SSH at %s: %v", t.address(), fault.Root(err))
	}

	config := &ssh.ClientConfig{
		User:              t.User,
		Auth:              []ssh.AuthMethod{ssh.PublicKeys(keys.signers...)},
		HostKeyAlgorithms: trust.algorithms,
		HostKeyCallback:   trust.check,
	}
	limited, cancel := context.WithTimeout(ctx, handshakeTimeout)
	defer cancel()
	// An agent that waits for its user would hold up the handshake too.
	inTime := context.AfterFunc(limited, func() { tcp.Close(); keys.close() })
	conn, channels, requests, err := ssh.NewClientConn(tcp, t.address(), config)
	if inTime() && err == nil {
		return &Conn{Target: t, client: ssh.NewClient(conn, channels, requests)}, nil
	}
	tcp.Close()
	if distrust, ok := errors.AsType[distrust](err); ok {
		return nil, distrust
	}
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case limited.Err() != nil:
		return nil, fmt.Errorf("cannot log in to %s: it did not finish the login in %v", t, handshakeTimeout)
	case strings.Contains(err.Error(), "unable to authenticate"): // The library gives this no type.
		return nil, fmt.Errorf("cannot log in to %s: %s", t, keys.refusal)
	}
	return nil, errors.Annotatef(err, "cannot log in to %s", t)
}
