package maas

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/provider"
)

// lateness is how long MAAS may go on trying a request whose sender has gone.
const lateness = 95 * time.Second

// allocate takes a node by the first of some choices that any node matches.
func (c *Cloud) allocate(ctx context.Context, spec provider.Spec, choices []url.Values) (holding, error) {
	a := allocator{Cloud: c, tags: spec.Tags}
	var h holding
	var err error
	for _, choice := range choices {
		form := maps.Clone(choice)
		form.Set("agent_name", agentName(spec.Tags.Controller))
		form.Set("comment", comment(spec.Tags))
		if h, err = a.take(ctx, form); !wrongState(err) {
			break
		}
	}
	if err == nil {
		if a.lost {
			a.releaseTwins(ctx, h)
		}
		return h, nil
	}

	f := failureOf(err)
	switch {
	case wrongState(err):
		err = noMatch(spec)
	case f.fields["tags"] != "":
		err = permanent("MAAS refuses the tags constraint: %s; correct it, or create the tag in MAAS", f.fields["tags"])
	case f.fields["zone"] != "":
		err = permanent("MAAS refuses the zone: %s; choose one that MAAS lists", f.fields["zone"])
	case f.status == http.StatusBadRequest:
		err = fmt.Errorf("cannot allocate a node: %w; correct the constraints", err)
	default:
		err = errors.Annotate(err, "cannot allocate a node")
	}
	if a.unsure {
		h, found := a.lastLook(ctx)
		if found {
			return holding{}, c.giveBack(ctx, h, err)
		}
		a.lost = true
	}
	if a.lost && !errors.Is(err, ctx.Err()) {
		err = errors.New(err.Error()) // A class would promise that nothing more will land.
	}
	return holding{}, err
}

// An allocator sees one Start through MAAS's allocate, which takes another node
// each time that it is repeated.
type allocator struct {
	*Cloud
	tags provider.Tags
	// unsure means that a request may have taken a node, and nobody has looked.
	unsure bool
	// patience is when the last request can no longer be running in MAAS.
	patience time.Time
	// lost means that some request's end was never seen.
	lost bool
}

func (a *allocator) take(ctx context.Context, form url.Values) (h holding, err error) {
	err = retry(ctx, func() error {
		for pause := time.Second; a.unsure; pause = min(2*pause, 15*time.Second) {
			last := !time.Now().Before(a.patience)
			taken, err := a.taken(ctx)
			switch {
			case err != nil:
				return err
			case len(taken) > 0:
				h = taken[0]
				return nil
			case last:
				a.unsure = false
			case !sleep(ctx, pause):
				return ctx.Err()
			}
		}
		n, err := a.api.post(ctx, "", "allocate", form)
		h = holding{n, a.tags}
		f := failureOf(err)
		if a.unsure = f.mayHaveActed(); f.mayYetAct() {
			a.lost, a.patience = true, time.Now().Add(lateness)
		}
		return err
	})
	return h, err
}

// taken lists the nodes that were allocated with the start's token.
func (a *allocator) taken(ctx context.Context) ([]holding, error) {
	nodes, err := a.owned(ctx, url.Values{"agent_name": {agentName(a.tags.Controller)}, "status": {"allocated"}})
	if err != nil {
		return nil, err
	}
	var taken []holding
	for _, n := range nodes {
		h, ok, err := a.identify(ctx, n, false)
		if err != nil {
			return nil, err
		}
		if ok && sameStart(h.tags, a.tags) {
			taken = append(taken, h)
		}
	}
	return taken, nil
}

// lastLook finds what the last request took, though ctx may have ended.
func (a *allocator) lastLook(ctx context.Context) (holding, bool) {
	ctx, cancel := outlast(ctx)
	defer cancel()
	if taken, _ := a.taken(ctx); len(taken) > 0 {
		return taken[0], true
	}
	return holding{}, false
}

// releaseTwins frees what lost requests took beside the node that is used. Any
// that it misses still has the token, and so shows in the controller's list.
func (a *allocator) releaseTwins(ctx context.Context, used holding) {
	taken, err := a.taken(ctx)
	for _, h := range taken {
		if h.ID != used.ID {
			err = cmp.Or(a.release(ctx, h, !a.tags.Kept), err)
		}
	}
	if err != nil && !errors.Is(err, errors.NotFound) {
		logger().Warningf("a second node may be allocated for machine %s: %v", a.tags.Machine, err)
	}
}
