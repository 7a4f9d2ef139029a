package api

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/gorilla/websocket"
	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/pki"
)

// headStart is how long an address has to itself, before the next is tried beside it.
const headStart = 500 * time.Millisecond

// attempt is how the dial of one address ended.
type attempt struct {
	address string
	ws      *websocket.Conn
	err     error
	// instead is the address to which a standby has sent the caller.
	instead string
}

// dialSocket opens a websocket on whichever address answers first. They are begun in
// order, so one that has frozen or swallows packets costs only its head start.
func dialSocket(ctx context.Context, info Info, path string, header http.Header) (*websocket.Conn, string, error) {
	tlsConfig, err := pki.ClientTLS(info.CACert)
	if err != nil {
		return nil, "", err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	dialer := websocket.Dialer{TLSClientConfig: tlsConfig, HandshakeTimeout: dialTimeout}
	ended := make(chan attempt)
	failure := fault.New(ErrUnreachable, "no address of the controller is known")
	waiting, begun, pending := info.Addresses, []string(nil), 0
	for {
		var next <-chan time.Time
		if waiting = without(waiting, begun); len(waiting) > 0 {
			begun, pending, next = append(begun, waiting[0]), pending+1, time.After(headStart)
			go dialOne(ctx, dialer, waiting[0], path, header, ended)
		} else if pending == 0 {
			return nil, "", failure
		}
		select {
		case <-ctx.Done():
			return nil, "", ctx.Err()
		case <-next:
		case a := <-ended:
			if pending--; !IsOutage(a.err) {
				return a.ws, a.address, a.err
			}
			// A controller that has answered knows more than one that has not.
			if errors.Is(failure, ErrUnreachable) || !errors.Is(a.err, ErrUnreachable) {
				failure = a.err
			}
			if a.instead != "" {
				waiting = append([]string{a.instead}, waiting...)
			}
		}
	}
}

func without(addresses, others []string) []string {
	return slices.DeleteFunc(slices.Clone(addresses), func(address string) bool { return slices.Contains(others, address) })
}

func dialOne(ctx context.Context, dialer websocket.Dialer, address, path string, header http.Header, ended chan<- attempt) {
	ws, response, err := dialer.DialContext(ctx, "wss://"+address+path, header)
	a := attempt{address: address, ws: ws}
	if response != nil {
		defer response.Body.Close()
	}
	switch {
	case err == nil:
	case response != nil:
		a.err, a.instead = httpError(response), response.Header.Get(params.ActiveHeader)
	default:
		a.err = fmt.Errorf("%w at %s: %w", ErrUnreachable, address, fault.Root(err))
	}
	select {
	case ended <- a:
	case <-ctx.Done():
		if ws != nil {
			ws.Close()
		}
	}
}
