// Package lxdtest is a stand-in for LXD's API, whose instances run nothing. The
// provider's tests run on both it and the real LXD of the lab.
package lxdtest

import (
	"crypto/tls"
	"encoding/pem"
	"io"
	"log"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"testing"

	"github.com/reeve-project/reeve/internal/constraints"
	"github.com/reeve-project/reeve/internal/pki"
)

type (
	config  = map[string]string
	devices = map[string]config
	object  = map[string]any
)

// Fake is one server. It lasts as long as its test.
type Fake struct {
	// Dir is for LXD_DIR, and holds Socket. URL is on the loopback.
	Dir, Socket, URL string

	mux        *http.ServeMux
	serverCert []byte

	mu        sync.Mutex
	serial    int
	config    config
	profile   devices
	pools     []string
	bridges   map[string]bool // Whether each is managed.
	images    config          // Fingerprints by alias.
	instances map[string]*Instance
	trusted   config // Names by fingerprint.
	tokens    config // Names by token.
	results   config // Errors by operation.
	intercept func(http.ResponseWriter, *http.Request) bool
}

// Instance is what the server holds of one.
type Instance struct {
	Name, Type, Status, Description string
	Source, Config                  config
	Devices                         devices

	serial, revision int
}

// New returns a server as `lxd init --auto` leaves one, with Juju's aliases for
// ubuntu@22.04, ubuntu@24.04 and debian@12.
func New(t testing.TB) *Fake {
	f := NewBare(t)
	f.pools, f.bridges["lxdbr0"] = []string{"default"}, true
	f.profile = devices{
		"root": {"type": "disk", "path": "/", "pool": "default"},
		"eth0": {"type": "nic", "name": "eth0", "network": "lxdbr0"},
	}
	for _, base := range []string{"ubuntu@22.04", "ubuntu@24.04", "debian@12"} {
		f.AddImage("juju/" + base + "/" + constraints.ArchOf(runtime.GOARCH))
	}
	return f
}

// NewBare returns a server that has only just been installed.
func NewBare(t testing.TB) *Fake {
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	// The test's own folder may have too long a name for a socket.
	dir, err := os.MkdirTemp("", "lxd")
	must(err)
	t.Cleanup(func() { must(os.RemoveAll(dir)) })
	f := &Fake{
		Dir: dir, Socket: filepath.Join(dir, "unix.socket"), config: config{}, profile: devices{}, bridges: map[string]bool{},
		images: config{}, instances: map[string]*Instance{}, trusted: config{}, tokens: config{}, results: config{},
	}
	f.route()

	listener, err := net.Listen("unix", f.Socket)
	must(err)
	local := &httptest.Server{Listener: listener, Config: &http.Server{Handler: f}}
	local.Start()
	t.Cleanup(local.Close)

	cert, key, err := pki.NewClientCertificate("lxd")
	must(err)
	pair, err := tls.X509KeyPair([]byte(cert), []byte(key))
	must(err)
	f.serverCert = pair.Certificate[0]
	remote := httptest.NewUnstartedServer(f)
	remote.TLS = &tls.Config{Certificates: []tls.Certificate{pair}, ClientAuth: tls.RequestClientCert, MinVersion: tls.VersionTLS13}
	remote.Config.ErrorLog = log.New(io.Discard, "", 0)
	remote.StartTLS()
	t.Cleanup(remote.Close)
	f.URL = remote.URL
	return f
}

func (f *Fake) certificate() string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: f.serverCert}))
}

// AddImage imports an image.
func (f *Fake) AddImage(alias string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.images[alias] = fingerprintOf([]byte(alias))
}

// AddBridge gives the host a bridge that LXD does not manage.
func (f *Fake) AddBridge(name string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.bridges[name] = false
}

// Names lists the instances in order.
func (f *Fake) Names() []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Sorted(maps.Keys(f.instances))
}

// Instance returns a copy of one, which is zero if there is none.
func (f *Fake) Instance(name string) (i Instance) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if held := f.instances[name]; held != nil {
		i = *held
		i.Config = maps.Clone(i.Config)
	}
	return i
}

// Intercept shows each request to a function, which reports whether it has answered.
func (f *Fake) Intercept(answer func(http.ResponseWriter, *http.Request) bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.intercept = answer
}
