package apiserver

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/presence"
	"github.com/reeve-project/reeve/internal/rpc"
	"github.com/reeve-project/reeve/state"
	"github.com/reeve-project/reeve/worker"
)

// call is one try at serving a request. A handler may be called again after
// "try again", so each must be safe to repeat.
type call struct {
	*session
	ctx context.Context
	// key is the same for each try, and for each time that a client resends.
	key string
	// id and agent are the session's, as they were when the request came.
	id    identity
	agent *presence.Agent
	// model is set for every call that is not on the connection or controller.
	model Model
}

type methodKey struct {
	facade  string
	version int
	name    string
}

type method struct {
	methodKey
	access
	handle func(*call, json.RawMessage) (any, error)
	// namesUnit is set if the arguments say which unit they are for.
	namesUnit bool
}

type unitArgs interface{ UnitName() string }

// rpcMethod makes one row of the table.
func rpcMethod[P, R any](m params.Method[P, R], who principal, on object, handler func(*call, P) (R, error)) method {
	_, namesUnit := any(*new(P)).(unitArgs)
	return method{
		methodKey: methodKey{m.Facade, m.Version, m.Name}, access: access{who, on}, namesUnit: namesUnit,
		handle: func(c *call, raw json.RawMessage) (any, error) {
			var args P
			if err := rpc.Decode(raw, &args); err != nil {
				return nil, errors.Annotatef(err, "bad arguments for %s.%s", m.Facade, m.Name)
			}
			if on == onOwnMachine {
				if err := c.checkInService(c.model.Snapshot()); err != nil {
					return nil, err
				}
			}
			if on == onOwnUnit {
				if unit, _ := c.model.Snapshot().Unit(any(args).(unitArgs).UnitName()); unit.Machine != c.id.machine {
					return nil, errDenied()
				}
			}
			return handler(c, args)
		},
	}
}

func indexMethods(table []method) (map[methodKey]method, error) {
	methods := map[methodKey]method{}
	for _, m := range table {
		name := m.facade + "." + m.name
		if err := m.validate(name); err != nil {
			return nil, err
		}
		if m.namesUnit != (m.on == onOwnUnit) {
			return nil, errors.Errorf("%s must be checked against a unit exactly if it names one", name)
		}
		for _, version := range append(olderVersions(m.facade), m.version) {
			key := methodKey{m.facade, version, m.name}
			if _, twice := methods[key]; twice {
				return nil, errors.Errorf("%s is listed twice", name)
			}
			methods[key] = m
		}
	}
	return methods, nil
}

func (s *session) dispatch(ctx context.Context, req rpc.Request) (any, error) {
	s.mu.Lock()
	c := &call{session: s, ctx: ctx, id: s.id, agent: s.agent}
	s.mu.Unlock()
	if c.id.machine != "" {
		s.idle.Reset(agentTimeout)
	}
	if c.agent != nil {
		c.agent.Hear()
	}

	m, ok := s.methods[methodKey{req.Facade, req.Version, req.Method}]
	switch {
	case !c.id.known() && m.who != anyone:
		return nil, fault.New(errors.NotImplemented, "log in first, with Admin(3).Login")
	case !ok || !m.inScope(c.id):
		return nil, fault.New(errors.NotImplemented, "%.50s(%d).%.50s is not implemented on this connection", req.Facade, req.Version, req.Method)
	case !m.admits(c.id):
		return nil, errDenied()
	case m.who == machineAgent && c.agent == nil && m.name != params.Hello.Name:
		return nil, fault.New(errors.BadRequest, "call Agent.Hello first")
	}
	c.key = c.id.user.Name + " " + m.facade + "." + m.name + " " + cmp.Or(req.Key, rand.Text())

	return persist(ctx, func() (result any, err error) {
		if m.on != onConnection && m.on != onController {
			if c.model, err = s.model(ctx, c.id.model); err != nil {
				return nil, err
			}
		}
		// A bug in one handler must cost one call, not the controller.
		if bug := worker.Protect(func() error { result, err = m.handle(c, req.Params); return nil }); bug != nil {
			s.Logger.Errorf("%s.%s: %+v", m.facade, m.name, bug)
			return nil, errors.New("internal error; the controller's log has the details")
		}
		return result, err
	})
}

// change makes a user's change to the model, once however often it is sent.
func change[R any](c *call, f func(state.ModelTx) (R, error)) (R, error) {
	return state.Once(c.ctx, c.model.ModelScope, c.key, f)
}

// changeOnly is change for a call with no result.
func changeOnly(c *call, f func(state.ModelTx) error) (params.None, error) {
	return change(c, func(tx state.ModelTx) (params.None, error) { return params.None{}, f(tx) })
}

// changeEach applies f to each item of a bulk call. An item that fails has no
// effect, and harms no other.
func changeEach[P any](c *call, items []P, f func(state.ModelTx, P) error) (params.ErrorResults, error) {
	return change(c, func(tx state.ModelTx) (params.ErrorResults, error) {
		results := make([]params.ErrorResult, len(items))
		for i, item := range items {
			results[i].Error = params.NewError(tx.Try(func(tx state.ModelTx) error { return f(tx, item) }))
		}
		return params.ErrorResults{Results: results}, nil
	})
}
