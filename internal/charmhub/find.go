package charmhub

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/google/uuid"
	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/charm"
	"github.com/reeve-project/reeve/internal/fault"
)

// Query asks for a revision, or else for what a channel holds.
type Query struct {
	Name     string
	Channel  Channel
	Revision *int
	// Base must be matched. Without it, Prefer is tried before the store's own choice.
	Base, Prefer charm.Base
	// Arch defaults to OwnArch.
	Arch string
	// OnlyLooking tells the store that nothing is being installed.
	OnlyLooking bool
	// CurrentID and CurrentRevision are those of the charm that is being refreshed, if any.
	CurrentID       string
	CurrentRevision int
}

// Release is what a query found.
type Release struct {
	Entity
	// Channel is the one asked for, with its track. The revision may have come from
	// a more stable one.
	Channel Channel
	// Base is zero if the choice did not depend on one.
	Base charm.Base
}

// Find answers a query. A revision gets the resources of the query's channel.
func (c *Client) Find(ctx context.Context, q Query) (Release, error) {
	q.Arch = cmp.Or(q.Arch, OwnArch())
	if q.Revision == nil {
		return c.findInChannel(ctx, q)
	}
	release, err := c.act(ctx, q, charm.Base{})
	if err != nil {
		return release, c.explain(q, err)
	}
	if len(release.Platforms) > 0 && !slices.ContainsFunc(release.Platforms, func(p Platform) bool { return p.RunsOn(q.Arch) }) {
		return release, fault.New(errors.NotValid, "revision %d of %s is not built for %s; `reeve info %[2]s` lists those that are", *q.Revision, q.Name, q.Arch)
	}
	release.Base = q.Base
	if bases := BasesFor(q.Arch, release.Platforms); len(bases) > 0 && !slices.Contains(bases, q.Prefer) {
		q.Prefer = bases[0]
	}
	q.Revision, q.Base, q.Prefer, q.OnlyLooking, q.CurrentID = nil, charm.Base{}, cmp.Or(q.Base, q.Prefer), true, ""
	head, err := c.findInChannel(ctx, q)
	if errors.Is(err, errors.NotFound) {
		return release, nil // A revision need not be in any channel.
	}
	release.Channel, release.Resources = head.Channel, head.Resources
	return release, err
}

func (c *Client) findInChannel(ctx context.Context, q Query) (Release, error) {
	release, err := c.act(ctx, q, cmp.Or(q.Base, q.Prefer))
	if _, moved := hasCode(err, CodeIDNotFound); moved { // The model has been given another store.
		q.CurrentID = ""
		release, err = c.act(ctx, q, cmp.Or(q.Base, q.Prefer))
	}
	if q.Base != (charm.Base{}) {
		return release, c.explain(q, err)
	}
	if _, missing := hasCode(err, CodeRevisionNotFound, CodeInvalidBase); missing && q.Prefer != (charm.Base{}) {
		release, err = c.act(ctx, q, charm.Base{})
	}
	if p, ok := hasCode(err, CodeInvalidBase); ok {
		if bases := BasesFor(q.Arch, p.Extra.Defaults); len(bases) > 0 {
			release, err = c.act(ctx, q, bases[0])
		}
	}
	if !slices.Contains(BasesFor(q.Arch, release.Platforms), release.Base) {
		release.Base = charm.Base{}
	}
	return release, c.explain(q, err)
}

// act sends one action.
func (c *Client) act(ctx context.Context, q Query, base charm.Base) (Release, error) {
	request := q.request(base)
	body, err := json.Marshal(request)
	if err != nil {
		return Release{}, err
	}
	var response RefreshResponse
	if err := c.ask(ctx, RefreshPath, body, &response); err != nil {
		return Release{}, err
	}
	i := slices.IndexFunc(response.Results, func(r Result) bool { return r.Key == request.Actions[0].Key })
	if i < 0 {
		return Release{}, c.errGarbled()
	}
	result := response.Results[i]
	if result.Problem != nil {
		return Release{}, result.Problem
	} else if e := result.Entity; e == nil || e.Revision.Revision < 0 || q.Revision != nil && *q.Revision != e.Revision.Revision {
		return Release{}, c.errGarbled()
	}
	release := Release{Entity: *result.Entity, Channel: q.Channel, Base: base}
	effective, _ := ParseChannel(result.Channel)
	release.Name, release.ID = q.Name, cmp.Or(release.ID, result.ID)
	release.Channel.Track, release.Channel.Risk = cmp.Or(q.Channel.Track, effective.Track, LatestTrack), cmp.Or(q.Channel.Risk, "stable")
	return release, nil
}

func (q Query) request(base charm.Base) RefreshRequest {
	platform := Platform{Name: cmp.Or(base.Name, Unknown), Channel: cmp.Or(base.Channel, Unknown), Arch: q.Arch}
	action, installed := Action{Action: ActionInstall, Key: uuid.NewString(), Name: q.Name}, []Installed{}
	if q.OnlyLooking {
		action.Action = ActionDownload
	}
	switch {
	case q.Revision != nil:
		action.Revision = q.Revision
	case q.CurrentID != "":
		action.Action, action.ID, action.Name = ActionRefresh, q.CurrentID, ""
		installed = append(installed, Installed{Key: action.Key, ID: q.CurrentID, Revision: q.CurrentRevision, Platform: platform, Channel: q.Channel.String()})
	default:
		action.Channel, action.Platform = q.Channel.String(), &platform
	}
	fields := []string{"bases", "download", "id", "name", "resources", "revision", "type", "version"}
	return RefreshRequest{Context: installed, Actions: []Action{action}, Fields: fields}
}

// explain puts a store's refusal of a query in the operator's terms.
func (c *Client) explain(q Query, err error) error {
	if _, ok := hasCode(err, CodeNameNotFound, CodeNotFound); ok {
		return c.errNoName(q.Name)
	}
	p, ok := hasCode(err, CodeRevisionNotFound, CodeInvalidBase, "channel-not-found", "invalid-channel")
	if !ok {
		return err
	} else if q.Revision != nil {
		return fault.New(errors.NotFound, "the store has no revision %d of %s; `reeve info %[2]s` lists its releases", *q.Revision, q.Name)
	}
	wanted := q.Arch
	if q.Base != (charm.Base{}) {
		wanted = q.Base.String() + " on " + q.Arch
	}
	return fault.New(errors.NotFound, "%s has no release in channel %s for %s; %s", q.Name, q.Channel, wanted, suggest(q, p.Extra.Releases))
}

func suggest(q Query, offers []Offer) string {
	const most = 6
	var choices []string
	for _, offer := range offers {
		channel, err := ParseChannel(offer.Channel)
		choice := channel.String()
		if base, ok := offer.Platform.Base(); ok {
			choice += " for " + base.String()
		}
		if err == nil && offer.Platform.RunsOn(q.Arch) && !slices.Contains(choices, choice) {
			choices = append(choices, choice)
		}
	}
	if len(choices) == 0 || len(choices) > most {
		return fmt.Sprintf("`reeve info %s` lists its releases", q.Name)
	}
	return "it has " + strings.Join(choices, ", ")
}
