package hostlink

import (
	"context"
	"sync"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/rpc"
	"github.com/reeve-project/reeve/provider"
)

// Serve returns the handler of a controller's calls on a machine's containers.
func Serve(containers provider.Provider) rpc.Handler { return (&server{containers: containers}).handle }

type server struct {
	containers provider.Provider
	// starts holds, by token, a func that ends a start and waits for it.
	starts sync.Map
}

func (s *server) handle(ctx context.Context, req rpc.Request) (any, error) {
	if req.Facade != facade || req.Version != version {
		return nil, errors.NotImplemented
	}
	var args request
	if err := rpc.Decode(req.Params, &args); err != nil {
		return nil, err
	}
	switch req.Method {
	case start:
		instance, err := s.start(ctx, args)
		return newReply(err, instance), nil
	case stopStart:
		if stop, ok := s.starts.Load(args.Tags.Token); ok {
			stop.(func())()
		}
		return reply{}, nil
	case list:
		instances, err := s.containers.Instances(ctx, args.Tags.Controller)
		return newReply(err, instances...), nil
	case lookUp:
		instance, err := s.containers.Instance(ctx, args.ID)
		return newReply(err, instance), nil
	case destroy:
		return newReply(s.containers.Destroy(ctx, args.ID)), nil
	case mark:
		return newReply(s.containers.Mark(ctx, args.ID, args.Tags.Marks)), nil
	}
	return nil, errors.NotImplemented
}

func (s *server) start(ctx context.Context, args request) (provider.Instance, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	ended := make(chan struct{})
	defer close(ended)
	s.starts.Store(args.Tags.Token, func() {
		cancel()
		<-ended
	})
	defer s.starts.Delete(args.Tags.Token)
	return s.containers.Start(ctx, provider.Spec{
		Tags: args.Tags, UserData: args.UserData, Seed: args.Seed, Base: args.Base, Constraints: args.Constraints, Settings: args.Settings, NICs: args.NICs,
	})
}
