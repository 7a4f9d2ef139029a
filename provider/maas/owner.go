package maas

import (
	"context"
	"net/url"
	"slices"
	"strconv"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/provider"
)

// maxIDs keeps a list's URL near 3 KB, well inside what any proxy takes.
const maxIDs = 300

// A holding is a node that is proven to have been allocated by a Start.
type holding struct {
	node
	tags provider.Tags
}

// owned lists the nodes that match a filter and belong to the key's user. An
// administrator's key sees everybody's.
func (c *Cloud) owned(ctx context.Context, filter url.Values) ([]node, error) {
	user, err := c.api.whoami(ctx)
	if err != nil {
		return nil, err
	}
	var nodes []node
	if err := c.api.get(ctx, "machines/", filter, &nodes); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(nodes, func(n node) bool { return n.Owner != user || n.Status == ready }), nil
}

// holdings lists a controller's nodes: those among ids or, if that is nil, all.
// It leaves out any that is Releasing.
func (c *Cloud) holdings(ctx context.Context, controllerUUID string, ids []string) ([]holding, error) {
	var held []holding
	missing := slices.Clone(ids)
	// A release clears agent_name even if it then fails, so there are two places to
	// look. In this order, a node that moves meanwhile is seen in one at least.
	for _, agent := range []string{agentName(controllerUUID), ""} {
		if ids != nil && len(missing) == 0 {
			break
		}
		nodes, err := c.underAgent(ctx, agent, missing)
		if err != nil {
			return nil, err
		}
		for _, n := range nodes {
			if ids != nil && !slices.Contains(missing, n.ID) {
				continue
			}
			held = slices.DeleteFunc(held, func(h holding) bool { return h.ID == n.ID })
			claimed := n.annotated().Controller == controllerUUID
			// Nothing is deployed before it is annotated, so strangers' deployed nodes cost no call.
			candidate := claimed || agent != "" || n.Status == allocated || n.Status == failedReleasing
			if !candidate || n.Status == releasing {
				continue
			}
			h, ok, err := c.identify(ctx, n, claimed && agent != "")
			if err != nil {
				return nil, err
			}
			if ok && h.tags.Controller == controllerUUID {
				held = append(held, h)
				missing = slices.DeleteFunc(missing, func(id string) bool { return id == n.ID })
			}
		}
	}
	return held, nil
}

// underAgent lists the user's nodes that have an agent name. It may give more
// than ids.
func (c *Cloud) underAgent(ctx context.Context, agent string, ids []string) ([]node, error) {
	filter := url.Values{"agent_name": {agent}}
	if len(ids) > 0 && len(ids) <= maxIDs {
		filter["id"] = ids
	} else if agent == "" {
		// This only spares MAAS from sending every idle node. Before 3.3 it is refused.
		user, err := c.api.whoami(ctx)
		if err != nil {
			return nil, err
		}
		nodes, err := c.owned(ctx, url.Values{"agent_name": {agent}, "owner": {user}})
		if failureOf(err).fields["owner"] == "" {
			return nodes, err
		}
	}
	return c.owned(ctx, filter)
}

// lookup finds who holds a node, even while it is Releasing. It uses the list,
// since a 403 or 404 for one node could as well come from a proxy.
func (c *Cloud) lookup(ctx context.Context, id string) (holding, error) {
	if id == "" {
		return holding{}, gone(id)
	}
	nodes, err := c.owned(ctx, url.Values{"id": {id}})
	if err != nil {
		return holding{}, err
	}
	i := slices.IndexFunc(nodes, func(n node) bool { return n.ID == id })
	if i < 0 {
		return holding{}, gone(id)
	}
	n, vouched := nodes[i], false
	if claim := n.annotated(); claim.Controller != "" {
		if n.Status == releasing { // There is nothing to do to it but wait.
			return holding{n, claim}, nil
		}
		nodes, err := c.owned(ctx, url.Values{"id": {id}, "agent_name": {agentName(claim.Controller)}})
		if err != nil {
			return holding{}, err
		}
		if len(nodes) == 1 {
			n, vouched = nodes[0], nodes[0].annotated().Controller == claim.Controller
		}
	}
	h, ok, err := c.identify(ctx, n, vouched)
	if err == nil && !ok {
		err = gone(id)
	}
	return h, err
}

// confirm reads a node again. It is gone unless the same start still holds it.
func (c *Cloud) confirm(ctx context.Context, was holding) (holding, error) {
	h, err := c.lookup(ctx, was.ID)
	if err == nil && !sameStart(h.tags, was.tags) {
		err = gone(was.ID)
	}
	return h, err
}

func gone(id string) error {
	return fault.New(errors.NotFound, "node %.40q is no longer allocated to Reeve", id)
}

// identify finds a node's tags. Its annotations are enough if its agent name
// vouches for them, and a Start has been past the step that writes them.
func (c *Cloud) identify(ctx context.Context, n node, vouched bool) (holding, bool, error) {
	if vouched && n.Status != allocated {
		return holding{n, n.annotated()}, true, nil
	}
	tags, ok, err := c.allocation(ctx, n.ID)
	if ok && n.bears(tags) {
		tags = n.annotated() // These have the marks of today.
	}
	return holding{n, tags}, ok, err
}

type event struct {
	ID          int64  `json:"id"`
	Level       string `json:"level"`
	Type        string `json:"type"`
	Description string `json:"description"`
}

const eventPage = 200

// events returns a page of a node's events, newest first. before is an event's
// id, or 0.
func (c *Cloud) events(ctx context.Context, id, level string, before int64) ([]event, error) {
	query := url.Values{"op": {"query"}, "id": {id}, "level": {level}, "limit": {strconv.Itoa(eventPage)}}
	if before > 0 {
		query.Set("before", strconv.FormatInt(before, 10))
	}
	var reply struct{ Events []event }
	err := c.api.get(ctx, "events/", query, &reply)
	return reply.Events, err
}

// allocation returns the tags with which a node was last allocated, if that was
// by a Start and it has not been released since. Commissioning, testing and
// rescue mode all give a free node an owner without allocating it.
func (c *Cloud) allocation(ctx context.Context, id string) (provider.Tags, bool, error) {
	for before := int64(0); ; {
		events, err := c.events(ctx, id, "DEBUG", before)
		if err != nil {
			return provider.Tags{}, false, err
		}
		for _, e := range events {
			switch before = e.ID; e.Type {
			case "Released":
				return provider.Tags{}, false, nil
			case "User acquiring node":
				tags, ok := tagsOfEvent(e.Description)
				return tags, ok, nil
			}
		}
		if len(events) < eventPage {
			return provider.Tags{}, false, nil
		}
	}
}
