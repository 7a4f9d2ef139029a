package apiserver

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gorilla/websocket"
	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/presence"
	"github.com/reeve-project/reeve/internal/rpc"
	"github.com/reeve-project/reeve/internal/version"
	"github.com/reeve-project/reeve/state"
	"github.com/reeve-project/reeve/worker"
)

// session is one RPC connection.
type session struct {
	*server
	conn *rpc.Conn
	// drop ends it.
	drop func()
	// idle ends it if nobody logs in, or an agent falls silent.
	idle *time.Timer
	// strangerCalls counts those made before a login.
	strangerCalls atomic.Int64

	mu    sync.Mutex
	id    identity
	agent *presence.Agent

	feed     feed
	watchers watchers
}

// writeBuffers spares each of thousands of quiet connections one of its own.
var writeBuffers sync.Pool

func upgrade(w http.ResponseWriter, r *http.Request) (*websocket.Conn, error) {
	// Any origin will do: there are no cookies, so a page gains nothing by it.
	upgrader := websocket.Upgrader{CheckOrigin: func(*http.Request) bool { return true }, ReadBufferSize: 1024, WriteBufferPool: &writeBuffers}
	return upgrader.Upgrade(w, r, nil)
}

// serveRPC lets the request end, and with it the buffers and the deep stack that HTTP and
// the handshake needed. They would be most of what a connection costs.
func (s *server) serveRPC(w http.ResponseWriter, r *http.Request) error {
	ws, err := upgrade(w, r)
	if err != nil {
		return nil // The upgrader has answered.
	}
	if !s.requests.TryRLock() {
		ws.Close()
		return nil
	}
	ctx, cancel := context.WithCancel(context.WithValue(s.life, visitorKey{}, r.Context().Value(visitorKey{})))
	stop := context.AfterFunc(reignOf(r.Context()), cancel)
	sess := &session{server: s, conn: rpc.New(ws), drop: cancel, id: identity{model: r.PathValue("uuid")}}
	go func() {
		defer s.requests.RUnlock()
		defer stop()
		sess.run(ctx)
	}()
	return nil
}

func (s *session) run(ctx context.Context) {
	defer s.drop()
	s.idle = time.AfterFunc(loginTimeout, s.drop)
	defer s.idle.Stop()
	s.conn.SetReadLimit(maxLoginFrame)
	// Serve only says how the connection ended. A bug in it must cost no more than that.
	if bug := worker.Protect(func() error { _ = s.conn.Serve(ctx, s.receive); return nil }); bug != nil {
		s.Logger.Errorf("%+v", bug)
		s.conn.Close()
	}
	s.watchers.stopAll()
	if s.agent != nil {
		s.agent.Disconnect()
		s.feed.Close()
	}
}

// receive does an agent's waiting while the call's stack is still small.
func (s *session) receive(ctx context.Context, req rpc.Request) (_ any, err error) {
	defer s.countCall(req, time.Now(), &err)
	s.mu.Lock()
	who, agent := spenderOf(s.id), s.agent
	s.mu.Unlock()
	if who.machine != "" {
		s.idle.Reset(agentTimeout)
	}
	if agent != nil {
		agent.Hear()
	}
	if who != (spender{}) {
		done, err := s.budgets.spend(ctx, who, len(req.Params))
		if err != nil {
			return nil, err
		}
		defer done()
	} else if s.strangerCalls.Add(1) > maxStrangerCalls {
		s.drop()
		return nil, errDenied()
	}
	if agent != nil && req.Facade == params.Hello.Facade {
		switch req.Method {
		case params.NextUpdate.Name:
			s.feed.awaitNews(ctx)
		case params.CommitRun.Name:
			leave, err := agent.Queue(ctx)
			if err != nil {
				return nil, err
			}
			defer leave()
		}
		growStack(0)
	}
	return s.dispatch(ctx, req)
}

// growStack makes room for a handler at one stroke. Go would double the stack three times
// on the way down, and copy every frame each time.
//
//go:noinline
func growStack(zero int) byte {
	if zero == 0 {
		return 0 // The frame is made, and never touched.
	}
	var room [16 << 10]byte
	return room[zero]
}

func (c *call) login(req params.LoginRequest) (result params.LoginResult, err error) {
	var id identity
	if machine, tagErr := names.Machine.Parse(req.AuthTag); tagErr == nil {
		id, err = c.authenticateMachine(c.ctx, c.id.model, machine, req.Credentials, req.Nonce)
	} else {
		id, err = c.authenticateUser(c.ctx, c.id.model, req.AuthTag, req.Credentials)
	}
	if err != nil {
		return result, err
	}
	if err := c.admit(c.ctx, id); err != nil {
		return result, err
	}

	controller := c.Controller
	result = params.LoginResult{
		ServerVersion: version.Juju,
		ControllerTag: names.Controller.Tag(controller.UUID),
		Servers:       c.servers(),
		Facades:       c.facades(id),
	}
	if id.machine == "" {
		result.UserInfo = &params.UserInfo{
			Identity: names.User.Tag(id.user.Name), DisplayName: cmp.Or(id.user.DisplayName, id.user.Name), ControllerAccess: string(id.user.ControllerAccess()),
		}
		if id.model != "" {
			result.UserInfo.ModelAccess = string(id.view.ModelAccess(id.user, id.model))
		}
	}
	if id.machine != "" {
		result.Incarnation = controller.Incarnation
	}
	if id.model != "" {
		result.ModelTag = names.Model.Tag(id.model)
	}
	return result, nil
}

// admit lifts the limits on strangers.
func (s *session) admit(ctx context.Context, id identity) error {
	if id.machine == "" && id.model != "" && !id.mayOn(id.model, state.Read) {
		return errDenied()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.id.known() {
		return fault.New(errors.BadRequest, "already logged in; open another connection to log in as someone else")
	}
	if id.machine == "" {
		if err := s.attend(ctx, id, s.drop); err != nil {
			return err
		}
	}
	welcome(ctx)
	s.id = id
	s.id.view = state.Controller{} // Each call takes its own.
	s.conn.SetReadLimit(rpc.MaxRequest)
	if s.idle.Stop(); id.machine != "" {
		s.idle.Reset(agentTimeout)
	}
	return nil
}

// facades lists those in which id may call something, given the rights. A user
// who lacks them should hear so, and not that the facade is missing.
func (s *server) facades(id identity) []params.FacadeVersions {
	id.user.Superuser = id.user.Name != ""
	versions := map[string]map[int]bool{}
	for key, m := range s.methods {
		if m.inScope(id) && m.admits(id) {
			if versions[key.facade] == nil {
				versions[key.facade] = map[int]bool{}
			}
			versions[key.facade][key.version] = true
		}
	}
	var facades []params.FacadeVersions
	for _, name := range slices.Sorted(maps.Keys(versions)) {
		facades = append(facades, params.FacadeVersions{Name: name, Versions: slices.Sorted(maps.Keys(versions[name]))})
	}
	return facades
}

func (c *call) ping(params.None) (params.None, error) { return params.None{}, nil }
