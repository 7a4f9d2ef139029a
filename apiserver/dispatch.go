package apiserver

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"slices"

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
	// object is the id of the watcher that the call is made on.
	object string
	// id and agent are the session's, as they were when the request came.
	id    identity
	agent *presence.Agent
	// model is set for every call that is not on the connection or controller.
	model Model
	// logged is set once a try has stored the lines that came with the request.
	logged bool
}

type methodKey struct {
	facade  string
	version int
	name    string
}

type method struct {
	methodKey
	// fullName reads as "Client.FullStatus".
	fullName string
	access
	effect
	// findsModel and inOutage are set by patient and diagnoses.
	findsModel, inOutage bool
	// modelTags is set if the arguments can name models.
	modelTags func(json.RawMessage) []string
	handle    func(*call, json.RawMessage) (any, error)
	// namesUnit is set if the arguments say which unit they are for.
	namesUnit bool
}

type unitArgs interface{ UnitName() string }

type modelArgs interface{ ModelTags() []string }

// rpcMethod makes one row of the table.
func rpcMethod[P, R any](m params.Method[P, R], who principal, on object, handler func(*call, P) (R, error)) method {
	_, namesUnit := any(*new(P)).(unitArgs)
	var modelTags func(json.RawMessage) []string
	if _, ok := any(*new(P)).(modelArgs); ok {
		modelTags = func(raw json.RawMessage) []string {
			var args P
			_ = rpc.Decode(raw, &args) // The handler's own decoding reports it.
			return any(args).(modelArgs).ModelTags()
		}
	}
	return method{
		fullName: m.Facade + "." + m.Name, effect: effectOf(who, m.Name), modelTags: modelTags,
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
		name := m.fullName
		if err := m.validate(name); err != nil {
			return nil, err
		}
		if m.namesUnit != (m.on == onOwnUnit) {
			return nil, errors.Errorf("%s must be checked against a unit exactly if it names one", name)
		}
		if m.on == onNamedModels && m.modelTags == nil {
			return nil, errors.Errorf("%s must name the models that it is checked against", name)
		}
		for _, version := range slices.Compact(append(olderVersions(m.facade), m.version)) {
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
	c := &call{session: s, ctx: ctx, object: req.Object, id: s.id, agent: s.agent}
	s.mu.Unlock()

	m, ok := s.methods[methodKey{req.Facade, req.Version, req.Method}]
	switch {
	case !c.id.known() && m.who != anyone:
		return nil, fault.New(errors.NotImplemented, "log in first, with Admin(3).Login")
	case !ok || !m.inScope(c.id):
		return nil, fault.New(errors.NotImplemented, "%.50s(%d).%.50s is not implemented on this connection", req.Facade, req.Version, req.Method)
	case m.who == machineAgent && c.id.machine != "" && c.agent == nil && m.name != params.Hello.Name:
		return nil, fault.New(errors.BadRequest, "call Agent.Hello first")
	}
	r := request{access: m.access, effect: m.effect, id: c.id, name: m.fullName, args: req.Params}
	if c.id.machine == "" {
		c.key = c.id.user.Name + " " + r.name + " " + cmp.Or(req.Key, rand.Text())
	}
	if c.id.user.Name != "" && m.inOutage {
		r.id = s.lastKnown(c.id)
	} else if c.id.user.Name != "" {
		err := checkLists(req.Params)
		if err == nil {
			r.id, err = s.renew(ctx, c.id)
		}
		for m.findsModel && errors.Is(err, fault.TryAgain) {
			r.id, err = s.renew(ctx, c.id)
		}
		if err != nil {
			return nil, err
		}
	}
	if c.id = r.id; m.on == onNamedModels {
		r.models = modelsNamed(m.modelTags(req.Params))
	} else if c.id.model != "" {
		r.models = []string{c.id.model}
	}
	return s.perform(ctx, r, func() (any, error) { return c.serve(m, req.Params) })
}

func (c *call) serve(m method, args json.RawMessage) (any, error) {
	return persist(c.ctx, func() (result any, err error) {
		if c.id.model != "" && m.on != onConnection && !m.findsModel {
			if c.model, err = c.server.model(c.ctx, c.id.model); err != nil {
				return nil, err
			}
		}
		// A bug in one handler must cost one call, not the controller.
		if bug := worker.Protect(func() error { result, err = m.handle(c, args); return nil }); bug != nil {
			c.Logger.Errorf("%s.%s: %+v", m.facade, m.name, bug)
			return nil, errors.New("internal error; the controller's log has the details")
		}
		return result, err
	})
}

// change makes a user's change to the model, once however often it is sent.
func change[R any](c *call, f func(state.ModelTx) (R, error)) (R, error) {
	return state.Once(c.ctx, c.model.ModelScope, c.key, func(tx state.ModelTx) (result R, _ error) {
		err := c.id.checkTrust(tx, func() (err error) {
			result, err = f(tx)
			return err
		})
		return result, err
	})
}

// changeOnly is change for a call with no result.
func changeOnly(c *call, f func(state.ModelTx) error) (params.None, error) {
	return change(c, func(tx state.ModelTx) (params.None, error) { return params.None{}, f(tx) })
}

// changeEach applies f to each item of a bulk call. An item that fails has no
// effect, and harms no other.
func changeEach[P any](c *call, items []P, f func(state.ModelTx, P) error) (params.ErrorResults, error) {
	return changeChosen(c, func(state.ModelTx) []P { return items }, f)
}

// changeChosen is changeEach for items that depend on the model, which may have moved
// on from any snapshot.
func changeChosen[P any](c *call, choose func(state.ModelTx) []P, f func(state.ModelTx, P) error) (params.ErrorResults, error) {
	return change(c, func(tx state.ModelTx) (params.ErrorResults, error) {
		items := choose(tx)
		results := make([]params.ErrorResult, len(items))
		for i, item := range items {
			results[i].Error = params.NewError(tx.Try(func(tx state.ModelTx) error { return f(tx, item) }))
		}
		return params.ErrorResults{Results: results}, nil
	})
}
