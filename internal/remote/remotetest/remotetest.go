// Package remotetest is an SSH server on loopback, for tests.
package remotetest

import (
	"bufio"
	"bytes"
	"crypto/ed25519"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/juju/errors"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/reeve-project/reeve/internal/remote"
)

// Session is one command that a client has asked for.
type Session struct {
	Command        string
	Stdin          *bufio.Reader
	Stdout, Stderr io.Writer
}

// Script reads the script that the session was given, and leaves its input.
func (s Session) Script() string {
	var script strings.Builder
	for !strings.HasSuffix(script.String(), "\nexit\n}\n") {
		line, err := s.Stdin.ReadString('\n')
		if script.WriteString(line); err != nil {
			break
		}
	}
	return script.String()
}

// Server lets one key in, and runs nothing itself.
type Server struct {
	Target remote.Target

	mu       sync.Mutex
	hostKeys []ssh.Signer
	tries    int
	nextKeys []ssh.Signer
	nextAt   int
}

// NewKey returns a new ed25519 key.
func NewKey(t testing.TB) ssh.Signer {
	_, private, _ := ed25519.GenerateKey(nil) // It cannot fail.
	signer, err := ssh.NewSignerFromKey(private)
	if err != nil {
		t.Fatal(err)
	}
	return signer
}

// Start runs a server until the test ends. handle returns a session's exit status.
func Start(t testing.TB, admitted ssh.PublicKey, handle func(Session) int) *Server {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	s := &Server{
		Target:   remote.Target{User: "ubuntu", Host: "127.0.0.1", Port: listener.Addr().(*net.TCPAddr).Port},
		hostKeys: []ssh.Signer{NewKey(t)},
	}
	t.Cleanup(func() { listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go s.serve(conn, admitted, handle)
		}
	}()
	return s
}

// HostKey returns the first of the server's.
func (s *Server) HostKey() ssh.PublicKey {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.hostKeys[0].PublicKey()
}

// SetHostKeysAfter replaces the server's, once it has had so many tries.
func (s *Server) SetHostKeysAfter(tries int, keys ...ssh.Signer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.nextKeys, s.nextAt = keys, tries
}

// Tries counts the connections that have been made.
func (s *Server) Tries() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.tries
}

// Trust gives the test a home of its own, whose known_hosts has the server's key.
func (s *Server) Trust(t testing.TB) (sshDir string) {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("SSH_AUTH_SOCK", "")
	sshDir = filepath.Join(os.Getenv("HOME"), ".ssh")
	_, address, _ := strings.Cut(s.Target.String(), "@")
	if err := os.Mkdir(sshDir, 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(sshDir, "known_hosts"), []byte(knownhosts.Line([]string{address}, s.HostKey())+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	return sshDir
}

func (s *Server) serve(conn net.Conn, admitted ssh.PublicKey, handle func(Session) int) {
	defer conn.Close()
	config := &ssh.ServerConfig{PublicKeyCallback: func(_ ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
		if !bytes.Equal(key.Marshal(), admitted.Marshal()) {
			return nil, errors.Unauthorized
		}
		return nil, nil
	}}
	s.mu.Lock()
	if s.tries++; s.nextKeys != nil && s.tries > s.nextAt {
		s.hostKeys = s.nextKeys
	}
	for _, key := range s.hostKeys {
		config.AddHostKey(key)
	}
	s.mu.Unlock()
	_, channels, requests, err := ssh.NewServerConn(conn, config)
	if err != nil {
		return
	}
	go ssh.DiscardRequests(requests)
	for opening := range channels {
		if channel, requests, err := opening.Accept(); err == nil {
			go run(channel, requests, handle)
		}
	}
}

func run(channel ssh.Channel, requests <-chan *ssh.Request, handle func(Session) int) {
	defer channel.Close()
	var exec struct{ Command string }
	request, ok := <-requests
	if !ok || ssh.Unmarshal(request.Payload, &exec) != nil || request.Reply(true, nil) != nil {
		return
	}
	go ssh.DiscardRequests(requests)
	status := handle(Session{exec.Command, bufio.NewReader(channel), channel, channel.Stderr()})
	_, _ = channel.SendRequest("exit-status", false, ssh.Marshal(struct{ Status uint32 }{uint32(status)})) // The client may have gone.
}
