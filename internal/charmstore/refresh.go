package charmstore

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/reeve-project/reeve/internal/charmhub"
)

func problemf(code, format string, args ...any) *charmhub.Problem {
	return &charmhub.Problem{Code: code, Message: fmt.Sprintf(format, args...)}
}

// answer serves one action of a refresh request.
func (c catalogue) answer(a charmhub.Action, context []charmhub.Installed, origin string) charmhub.Result {
	it, problem := c.choose(a, context, origin)
	if problem != nil {
		return charmhub.Result{Key: a.Key, Result: "error", ID: a.ID, Name: a.Name, Problem: problem}
	}
	entity := &charmhub.Entity{Type: it.kind, ID: idOf(it.name), Name: it.name, Revision: it.asRevision(origin), Resources: []charmhub.Resource{}}
	result := charmhub.Result{Key: a.Key, Result: a.Action, ID: entity.ID, Name: it.name, Entity: entity}
	if a.Revision == nil {
		result.Channel, entity.Resources = it.channel.String(), c.resourcesOf(it, origin)
	}
	return result
}

func (c catalogue) choose(a charmhub.Action, context []charmhub.Installed, origin string) (*item, *charmhub.Problem) {
	switch i := slices.IndexFunc(context, func(in charmhub.Installed) bool { return in.Key == a.Key }); {
	case a.Action == charmhub.ActionInstall || a.Action == charmhub.ActionDownload:
	case a.Action != charmhub.ActionRefresh:
		return nil, problemf("bad-argument", "There is no action %.60q.", a.Action)
	case i < 0:
		return nil, problemf("missing-context", "A refresh needs a context with its instance key.")
	default:
		a.Channel, a.Platform = cmp.Or(a.Channel, context[i].Channel), cmp.Or(a.Platform, &context[i].Platform)
	}
	revisions := c.where(func(it *item) bool {
		return it.resource == "" && (it.name == a.Name || a.Name == "" && idOf(it.name) == a.ID)
	})
	switch {
	case len(revisions) == 0 && a.Name == "":
		return nil, problemf(charmhub.CodeIDNotFound, "Nothing here has the id %.100q.", a.ID)
	case len(revisions) == 0:
		return nil, problemf(charmhub.CodeNameNotFound, "Nothing here is called %.100q.", a.Name)
	case a.Revision != nil:
		if found := revisions.where(func(it *item) bool { return it.Revision.Revision == *a.Revision }); len(found) > 0 {
			return found[0], nil
		}
		return nil, problemf(charmhub.CodeRevisionNotFound, "There is no revision %d.", *a.Revision)
	case a.Platform == nil:
		return nil, problemf("missing-charm-base", "A channel needs a base.")
	}
	channel, err := charmhub.ParseChannel(a.Channel)
	if err != nil {
		return nil, problemf("invalid-channel", "%v", err)
	}
	return c.chooseIn(revisions, channel, *a.Platform, origin)
}

func (c catalogue) chooseIn(revisions catalogue, channel charmhub.Channel, wanted charmhub.Platform, origin string) (*item, *charmhub.Problem) {
	for _, it := range revisions.inChannel(channel) {
		if it.fits(wanted) {
			return it, nil
		}
		if wanted.Name == charmhub.Unknown && len(charmhub.BasesFor(wanted.Arch, it.Platforms)) > 0 {
			problem := problemf(charmhub.CodeInvalidBase, "Choose one of the default bases.")
			problem.Extra.Defaults = it.Platforms
			return nil, problem
		}
	}
	problem := problemf(charmhub.CodeRevisionNotFound, "That channel has no revision for that base.")
	for _, p := range c.channelMap(revisions, origin) {
		problem.Extra.Releases = append(problem.Extra.Releases, charmhub.Offer{Channel: p.Channel.Name, Platform: p.Channel.Platform})
	}
	return nil, problem
}
