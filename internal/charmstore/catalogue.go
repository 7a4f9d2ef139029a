package charmstore

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/charmhub"
)

// catalogue is what a folder held at one moment.
type catalogue []*item

// add refuses a file that would make a name or a revision mean two things.
func (c *catalogue) add(it *item) error {
	for _, other := range *c {
		switch {
		case other.name != it.name || other.resource != it.resource:
		case other.kind != it.kind:
			return errors.Errorf("%s has the same name; a charm and a bundle cannot share one", other.path)
		case other.Revision.Revision == it.Revision.Revision && other.Download != it.Download:
			return errors.Errorf("%s is revision %d too; end this one's name with _rN.%s, for another N", other.path, it.Revision.Revision, it.kind)
		}
	}
	*c = append(*c, it)
	return nil
}

// where lists the items that pass a test, the highest revision first.
func (c catalogue) where(passes func(*item) bool) catalogue {
	found := slices.DeleteFunc(slices.Clone(c), func(it *item) bool { return !passes(it) })
	slices.SortStableFunc(found, func(a, b *item) int { return cmp.Compare(b.Revision.Revision, a.Revision.Revision) })
	return found
}

// revisionsOf lists those of a charm or a bundle or, given its name, of a charm's resource.
func (c catalogue) revisionsOf(name, resource string) catalogue {
	return c.where(func(it *item) bool { return it.name == name && it.resource == resource })
}

// idOf derives an id from a name, so that it survives a restart.
func idOf(name string) string {
	sum := sha256.Sum256([]byte(name))
	return hex.EncodeToString(sum[:16])
}

// byChannel orders the latest track first, then the others from the highest down, and
// within each from the most stable risk.
func byChannel(a, b *item) int {
	rank := func(it *item) int { return min(1, len(strings.TrimPrefix(it.channel.Track, charmhub.LatestTrack))) }
	risk := func(it *item) int { return slices.Index(charmhub.Risks(), it.channel.Risk) }
	return cmp.Or(
		cmp.Compare(rank(a), rank(b)), cmp.Compare(len(b.channel.Track), len(a.channel.Track)), cmp.Compare(b.channel.Track, a.channel.Track),
		cmp.Compare(risk(a), risk(b)), cmp.Compare(a.channel.Branch, b.channel.Branch),
	)
}

// inChannel narrows one charm's revisions to those that a channel offers, the best
// first. What a channel lacks comes from the more stable ones of its track.
func (c catalogue) inChannel(channel charmhub.Channel) catalogue {
	channel.Track = cmp.Or(channel.Track, slices.MinFunc(c, byChannel).channel.Track)
	var found catalogue
	take := func(channel charmhub.Channel) {
		found = append(found, c.where(func(it *item) bool { return it.channel == channel })...)
	}
	if channel.Branch != "" {
		take(channel)
	}
	for i := slices.Index(charmhub.Risks(), channel.Risk); i >= 0; i-- {
		take(charmhub.Channel{Track: channel.Track, Risk: charmhub.Risks()[i]})
	}
	return found
}

// fits reports whether an item is for a platform. An unknown base fits only an item
// that takes any.
func (it *item) fits(wanted charmhub.Platform) bool {
	want, _ := wanted.Base()
	return slices.ContainsFunc(it.Platforms, func(p charmhub.Platform) bool {
		base, particular := p.Base()
		return p.RunsOn(wanted.Arch) && (!particular || base == want)
	})
}

// resourcesOf lists, of each resource that a charm declares, the highest revision in
// the charm's channel or a more stable one, or else the highest anywhere.
func (c catalogue) resourcesOf(ch *item, origin string) []charmhub.Resource {
	resources := []charmhub.Resource{}
	for _, name := range slices.Sorted(maps.Keys(ch.meta.Resources)) {
		if all := c.revisionsOf(ch.name, name); len(all) > 0 {
			resources = append(resources, append(all.inChannel(ch.channel), all...)[0].asResource(ch, origin))
		}
	}
	return resources
}

func (it *item) asResource(ch *item, origin string) charmhub.Resource {
	declared := ch.meta.Resources[it.resource]
	return charmhub.Resource{
		Name: it.resource, Type: cmp.Or(declared.Type, "file"), Filename: declared.Filename, Description: declared.Description,
		Revision: it.Revision.Revision, Download: it.asRevision(origin).Download,
	}
}

// asRevision describes an item to a client that knows the store as origin.
func (it *item) asRevision(origin string) charmhub.Revision {
	r := it.Revision
	r.Download.URL = origin + downloadPath + r.Download.SHA256
	return r
}

func (c catalogue) published(it *item, platform charmhub.Platform, origin string) charmhub.Published {
	p := charmhub.Published{Revision: it.asRevision(origin), Resources: c.resourcesOf(it, origin)}
	p.Channel.Name, p.Channel.Track, p.Channel.Risk = it.channel.String(), it.channel.Track, it.channel.Risk
	p.Channel.Platform, p.Channel.ReleasedAt = platform, it.CreatedAt
	return p
}

// channelMap gives the highest of one charm's revisions for each channel and platform.
func (c catalogue) channelMap(revisions catalogue, origin string) []charmhub.Published {
	var list []charmhub.Published
	seen := map[charmhub.Offer]bool{}
	for _, it := range slices.SortedStableFunc(slices.Values(revisions), byChannel) {
		for _, platform := range it.Platforms {
			if offer := (charmhub.Offer{Channel: it.channel.String(), Platform: platform}); !seen[offer] {
				p := c.published(it, platform, origin)
				p.Revision.MetadataYAML, p.Revision.ConfigYAML, p.Revision.BundleYAML = "", "", ""
				list, seen[offer] = append(list, p), true
			}
		}
	}
	return list
}
