package apiserver

import (
	"context"
	"crypto/tls"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"
)

const (
	// lobbySize bounds the connections that have not logged in.
	lobbySize = 4096
	// lobbyGrace is how long one is safe from newcomers of its own address.
	lobbyGrace = 10 * time.Second
)

// lobby is a listener that bounds the connections that have not logged in. It has
// no limit for one address, behind which may be thousands of agents. Once it is
// full, the address that has the most makes room.
type lobby struct {
	net.Listener
	size int

	mu    sync.Mutex
	count int
	// waiting holds each network's visitors, oldest first.
	waiting map[string][]*visitor
}

type visitor struct {
	net.Conn
	lobby   *lobby
	address string
	network string
	arrived time.Time
}

func newLobby(listener net.Listener, size int) *lobby {
	return &lobby{Listener: listener, size: size, waiting: map[string][]*visitor{}}
}

func (l *lobby) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		address, _, _ := net.SplitHostPort(conn.RemoteAddr().String())
		v := &visitor{Conn: conn, lobby: l, address: address, network: networkOf(address), arrived: time.Now()}
		out := l.enter(v)
		if out != nil {
			out.Close()
		}
		if out != v {
			return v, nil
		}
	}
}

// enter returns who has to go, if anyone does.
func (l *lobby) enter(v *visitor) *visitor {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.waiting[v.network] = append(l.waiting[v.network], v)
	if l.count++; l.count <= l.size {
		return nil
	}
	crowd := l.waiting[v.network]
	for _, other := range l.waiting {
		if len(other) > len(crowd) || len(other) == len(crowd) && other[0].arrived.Before(crowd[0].arrived) {
			crowd = other
		}
	}
	// In a crowd of agents, those that have begun must get to finish.
	if crowd[0].network == v.network && time.Since(crowd[0].arrived) < lobbyGrace {
		return v
	}
	return crowd[0]
}

func (v *visitor) leaveLobby() {
	l := v.lobby
	l.mu.Lock()
	defer l.mu.Unlock()
	if i := slices.Index(l.waiting[v.network], v); i >= 0 {
		l.count--
		if l.waiting[v.network] = slices.Delete(l.waiting[v.network], i, i+1); len(l.waiting[v.network]) == 0 {
			delete(l.waiting, v.network)
		}
	}
}

func (v *visitor) Close() error {
	v.leaveLobby()
	return v.Conn.Close()
}

// networkOf counts an IPv6 /64 as one address, since one host has them all.
func networkOf(address string) string {
	if ip, err := netip.ParseAddr(address); err == nil && ip.Is6() && !ip.Is4In6() {
		return netip.PrefixFrom(ip, 64).Masked().String()
	}
	return address
}

type visitorKey struct{}

// withVisitor is the HTTP server's ConnContext.
func withVisitor(ctx context.Context, conn net.Conn) context.Context {
	if secure, ok := conn.(*tls.Conn); ok {
		conn = secure.NetConn()
	}
	return context.WithValue(ctx, visitorKey{}, conn)
}

// welcome takes the connection of a request out of the lobby.
func welcome(ctx context.Context) {
	if v, ok := ctx.Value(visitorKey{}).(*visitor); ok {
		v.leaveLobby()
	}
}

// hangUp ends the connection of a request.
func hangUp(ctx context.Context) {
	if conn, ok := ctx.Value(visitorKey{}).(net.Conn); ok {
		conn.Close()
	}
}

// addressOf returns where a request came from.
func addressOf(ctx context.Context) string {
	if v, ok := ctx.Value(visitorKey{}).(*visitor); ok {
		return v.address
	}
	return ""
}
