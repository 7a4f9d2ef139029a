package rpc

import (
	"context"
	"crypto/rand"
	"encoding/json"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/params"
)

// Caller is a connection, or something that finds one for each call.
type Caller interface {
	Call(context.Context, Request) (json.RawMessage, error)
}

// Call makes one typed call. The request has a key of its own, so c may send
// it as often as it needs to.
func Call[P, R any](ctx context.Context, c Caller, m params.Method[P, R], args P) (R, error) {
	var result R
	data, err := json.Marshal(args)
	if err != nil {
		return result, err
	}
	req := Request{Facade: m.Facade, Version: m.Version, Method: m.Name, Params: data}
	// An agent's calls can all be repeated as they are.
	if m.Facade != params.Hello.Facade {
		req.Key = rand.Text()
	}
	data, err = c.Call(ctx, req)
	if err != nil {
		return result, err
	}
	err = Decode(data, &result)
	return result, errors.Annotatef(err, "cannot read the reply to %s.%s", m.Facade, m.Name)
}
