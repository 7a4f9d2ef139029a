// Package deploywait follows instances while their cloud installs them, for the
// deploy waiter and for bootstrap alike. It counts no polls: a wait ends when the
// cloud says so, or at its caller's deadline.
package deploywait

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/provider"
)

const (
	// PollEvery is the pause between two polls.
	PollEvery = 2 * time.Second
	// maxNodes is how many may fail to deploy for one machine before it gives up.
	maxNodes = 3
	// pollTimeout keeps one lost reply from ending all news.
	pollTimeout = time.Minute
)

// ErrFailed means that an instance will never come to run.
const ErrFailed = errors.ConstError("deployment failed")

// IsLastTry reports whether no other node is to be tried if a spec's next one fails.
func IsLastTry(spec provider.Spec) bool { return spec.NamesInstance() || len(spec.Avoid)+1 >= maxNodes }

// News is the answer to one poll.
type News map[string]provider.Instance

// Poll asks about some instances, all at once.
func Poll(ctx context.Context, cloud provider.Deployer, controllerUUID string, ids []string) (News, error) {
	ctx, cancel := context.WithTimeout(ctx, pollTimeout)
	defer cancel()
	listed, err := cloud.Deployments(ctx, controllerUUID, ids)
	news := make(News, len(listed))
	for _, instance := range listed {
		news[instance.ID] = instance
	}
	return news, err
}

// Of returns what has become of one start. It has Failed if its instance is
// another's now, or nobody's.
func (n News) Of(id, token string) provider.Instance {
	if instance, ok := n[id]; ok && instance.Tags.Token == token {
		return instance
	}
	return provider.Instance{ID: id, Phase: provider.Failed, Message: "someone else released it, or marked it broken"}
}

// Await returns a started instance once it runs, and passes on each new message
// of the cloud's. If ctx ends first, the error wraps its error.
func Await(ctx context.Context, cloud provider.Provider, started provider.Instance, progress func(message string)) (provider.Instance, error) {
	deployer, ok := provider.As[provider.Deployer](cloud)
	if !ok || started.Phase == provider.Running {
		return started, nil
	}
	node, last, said := Name(started.ID, started.Name), started.Message, ""
	for {
		news, err := Poll(ctx, deployer, started.Tags.Controller, []string{started.ID})
		message := last
		switch instance := news.Of(started.ID, started.Tags.Token); {
		case ctx.Err() != nil:
		case err != nil:
			message = WhileUnheard(last, err)
		case instance.Phase == provider.Running:
			return instance, nil
		case instance.Phase == provider.Failed:
			return started, fault.New(ErrFailed, "%s", Failure(node, instance.Message))
		default:
			last, message = instance.Message, instance.Message
		}
		if message != said && ctx.Err() == nil {
			said = message
			progress(message)
		}
		select {
		case <-time.After(PollEvery):
		case <-ctx.Done():
			return started, unfinished{Unfinished(node, cmp.Or(said, last)), ctx.Err()}
		}
	}
}

type unfinished struct {
	text  string
	cause error
}

func (u unfinished) Error() string { return u.text }
func (u unfinished) Unwrap() error { return u.cause }

// Name is how a message refers to an instance.
func Name(id, name string) string {
	if name == "" {
		return "node " + id
	}
	return fmt.Sprintf("node %s (%s)", name, id)
}

// Failure words the end of a deployment that failed.
func Failure(node, reason string) string { return node + " did not deploy: " + reason }

// Unfinished words the end of a wait that ran out.
func Unfinished(node, last string) string {
	return fmt.Sprintf("%s has not finished deploying; its last status was %q", node, cmp.Or(last, "Deploying"))
}

// WhileUnheard words the last message while polls fail.
func WhileUnheard(last string, err error) string {
	return fmt.Sprintf("%s (no news since: %v)", cmp.Or(last, "Deploying"), err)
}
