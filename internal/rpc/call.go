package rpc

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"strings"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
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
	return result, errors.Annotatef(Decode(data, &result), "cannot read the reply to %s.%s", m.Facade, m.Name)
}

// leadingID finds the request id in the start of a frame, so that the caller
// of an oversized request hears the refusal. It is 0 if the id comes later.
func leadingID(data []byte) uint64 {
	d := json.NewDecoder(bytes.NewReader(data))
	if _, err := d.Token(); err != nil {
		return 0
	}
	for {
		var value json.RawMessage
		key, err := d.Token()
		if err != nil || d.Decode(&value) != nil {
			return 0
		}
		var id uint64
		if name, _ := key.(string); strings.EqualFold(name, "request-id") && json.Unmarshal(value, &id) == nil {
			return id
		}
	}
}

func tooLarge(limit int64) error {
	return fault.New(errors.BadRequest, "the request is larger than the limit of %d KiB; send less at a time", limit>>10)
}
