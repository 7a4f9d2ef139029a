// Package apiserver serves the controller's API: websocket RPC and a few HTTP
// routes, on one TLS port. It checks access against one table, and turns wire
// types into calls on state.
//
// The server outlives the workers that it relies on. It looks them up for each
// call, holds the call for a few seconds if one is down, and then answers
// "try again".
package apiserver

import (
	"context"
	"crypto/tls"
	"io"
	"log"
	"net"
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/juju/errors"
	"github.com/juju/loggo"

	"github.com/reeve-project/reeve/internal/cloud"
	"github.com/reeve-project/reeve/internal/cluster"
	"github.com/reeve-project/reeve/internal/daemonconf"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/password"
	"github.com/reeve-project/reeve/internal/userdata"
	"github.com/reeve-project/reeve/provider"
	"github.com/reeve-project/reeve/worker"
)

// Config is what the server needs.
type Config struct {
	Controller daemonconf.Controller
	Sources    *Sources
	Cluster    *cluster.View
	// OpenCloud serves to try a credential or an endpoint before it is stored.
	OpenCloud func(cloud.Site, cloud.Credential) (provider.Provider, error)
	// Agent says how to install a machine's, and Binary is the file that it fetches.
	Agent  func(modelUUID, machine, nonce string) (userdata.Agent, error)
	Binary string
	// MongodDir is what a new controller fetches.
	MongodDir string
	// SpoolDir holds uploads while they are checked, and the list of monitors.
	SpoolDir string
	// Report describes the controller's workers.
	Report func(context.Context) worker.Report
	// Unstored returns the log lines that have yet to reach the database.
	Unstored func() []params.LogRecord
	Logger   loggo.Logger
}

type server struct {
	Config
	methods    map[methodKey]method
	store      storeCache
	chunks     *chunkCache
	passwords  *password.Keeper
	attendance attendance
	budgets    budgets
	// audits counts the entries written.
	audits  atomic.Int64
	trimDue chan struct{}
	// requests is held for reading by each one under way, websockets included,
	// which http.Server does not wait for.
	requests sync.RWMutex
	// life ends with the server.
	life context.Context
}

// Start listens, and returns the worker that serves.
func Start(cfg Config) (worker.Worker, error) {
	s := &server{Config: cfg, chunks: newChunkCache(), passwords: password.NewKeeper(), trimDue: make(chan struct{}, 1)}
	s.loadMonitors()
	var err error
	if s.methods, err = indexMethods(methodTable()); err != nil {
		return nil, err
	}
	mux, err := s.newMux(routeTable())
	if err != nil {
		return nil, err
	}
	handler, err := s.newDirector(mux)
	if err != nil {
		return nil, err
	}
	tlsConfig, err := cfg.Controller.CA.ServerTLS(cfg.Controller.Address, cfg.Controller.PublicAddress)
	if err != nil {
		return nil, err
	}
	// A host of its own may be reached by any of its addresses.
	var host string
	if cfg.Controller.Cloud.Type == cloud.Local {
		host = cfg.Controller.Address
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(host, strconv.Itoa(cfg.Controller.APIPort)))
	if err != nil {
		return nil, errors.Annotate(err, "cannot listen for API connections")
	}
	listener = tls.NewListener(newLobby(listener, lobbySize), tlsConfig)
	return worker.Go(func(ctx context.Context, _ *worker.Group) error { return s.serve(ctx, listener, handler) }), nil
}

func (s *server) serve(ctx context.Context, listener net.Listener, mux http.Handler) error {
	defer s.requests.Lock() // Waits for those under way, and admits no more.
	var following sync.WaitGroup
	defer following.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	s.life = ctx
	following.Go(func() { s.followUsers(ctx) })
	following.Go(func() { s.trimAudit(ctx) })
	defer s.Sources.Presence.Listen()()
	httpServer := &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if !s.requests.TryRLock() {
				panic(http.ErrAbortHandler)
			}
			defer s.requests.RUnlock()
			mux.ServeHTTP(w, r)
		}),
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ConnContext:       withVisitor,
		ReadHeaderTimeout: loginTimeout,
		IdleTimeout:       loginTimeout,
		MaxHeaderBytes:    maxLoginFrame,
		// It would log each failed handshake, which any stranger can cause.
		ErrorLog: log.New(io.Discard, "", 0),
	}
	context.AfterFunc(ctx, func() { httpServer.Close() })
	if err := httpServer.Serve(listener); ctx.Err() == nil {
		return errors.Annotate(err, "cannot serve the API")
	}
	return ctx.Err()
}

const (
	// loginTimeout and maxLoginFrame bound what a stranger can cost.
	loginTimeout  = 30 * time.Second
	maxLoginFrame = 64 << 10
	// agentTimeout ends the connection of an agent that has missed its pings.
	agentTimeout = 90 * time.Second
)
