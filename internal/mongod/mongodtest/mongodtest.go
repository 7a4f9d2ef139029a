// Package mongodtest runs a real, throwaway mongod for tests.
package mongodtest

import (
	"context"
	"crypto/rand"
	"net"
	"os"
	"strconv"
	"syscall"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/mongod"
)

const (
	loopback     = "127.0.0.1"
	startTimeout = 2 * time.Minute
)

// Server is a mongod whose replica set has not been initiated.
type Server struct {
	// HostPort is where it listens.
	HostPort string
	// Key is the password of the user __system in the database "local".
	Key string
	// Process is there to be frozen or killed.
	Process *mongod.Process
	// Config starts it again on the same data. Assign the result to Process,
	// so that Stop ends the right one.
	Config mongod.Config
}

// Start runs a mongod in a temporary folder, on a free loopback port. It dies
// with the test process, however that ends. Start never installs mongod.
func Start() (Server, error) {
	dir, err := os.MkdirTemp("", "reeve-mongod-")
	if err != nil {
		return Server{}, err
	}
	s, err := start(dir)
	if err != nil {
		_ = os.RemoveAll(dir)
	}
	return s, err
}

func start(dir string) (Server, error) {
	cfg, err := NewConfig(dir)
	if err != nil {
		return Server{}, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), startTimeout)
	defer cancel()
	p, err := mongod.Start(ctx, cfg)
	if err != nil {
		return Server{}, err
	}
	return Server{
		HostPort: net.JoinHostPort(cfg.Address, strconv.Itoa(cfg.Port)),
		Key:      cfg.Key,
		Process:  p,
		Config:   cfg,
	}, nil
}

// Stop ends the server and removes its data.
func (s Server) Stop() {
	// A clean shutdown would spend time on data that is about to go.
	_ = s.Process.Signal(syscall.SIGKILL)
	_ = s.Process.Stop()
	_ = os.RemoveAll(s.Config.Dir)
}

// NewConfig describes a mongod in dir that dies with the test process, for
// tests that start it themselves.
func NewConfig(dir string) (mongod.Config, error) {
	binary, err := mongod.Find()
	if err != nil {
		return mongod.Config{}, err
	}
	port, err := reservePort()
	if err != nil {
		return mongod.Config{}, errors.Annotate(err, "cannot find a free port")
	}
	return mongod.Config{Binary: binary, Dir: dir, Address: loopback, Port: port, Key: rand.Text(), DieWithParent: true}, nil
}

// reservePort binds a socket that never listens, and keeps it for the life of
// the process. The kernel then gives its port to nobody who asks for a free
// one, even between runs of mongod, while mongod can still bind it by number.
func reservePort() (int, error) {
	fd, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return 0, err
	}
	var bound syscall.Sockaddr
	err = syscall.SetsockoptInt(fd, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1)
	if err == nil {
		err = syscall.Bind(fd, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}})
	}
	if err == nil {
		bound, err = syscall.Getsockname(fd)
	}
	if err != nil {
		_ = syscall.Close(fd)
		return 0, err
	}
	return bound.(*syscall.SockaddrInet4).Port, nil
}
