package cloud

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// MergeCloud adds the login's cloud to f or, if f has one with its endpoint,
// the regions and certificates that this lacks. It returns the cloud as it now
// is, and what it added to one that was there.
func (l Login) MergeCloud(f *CloudsFile) (c Cloud, isNew bool, added []string) {
	// Of several with the endpoint, the one with the login's name is best.
	for _, name := range append([]string{l.Cloud.Name}, f.Names()...) {
		c, _ = f.Cloud(name)
		if c.Type != OpenStack || !slices.ContainsFunc(c.AllRegions(), func(r Region) bool { return sameKeystone(r.Endpoint, l.Cloud.Endpoint) }) {
			continue
		}
		for _, r := range l.Cloud.Regions {
			if _, err := c.Region(r.Name); err == nil {
				continue
			}
			if len(c.Regions) == 0 { // A controller may be in it.
				c.Regions = Regions{{Name: DefaultRegion}}
			}
			if !sameKeystone(c.Endpoint, l.Cloud.Endpoint) {
				r.Endpoint = l.Cloud.Endpoint
			}
			c.Regions, added = append(c.Regions, r), append(added, "region "+quote(r.Name))
		}
		for _, certificate := range l.Cloud.CACertificates {
			if !strings.Contains(strings.Join(c.CACertificates, ""), strings.TrimSpace(certificate)) {
				c.CACertificates, added = append(c.CACertificates, certificate), append(added, "a CA certificate")
			}
		}
		f.Put(c)
		return c, false, slices.Compact(added)
	}
	c = l.Cloud
	c.Name = unused(c.Name, func(name string) bool {
		_, taken := f.Cloud(name)
		return taken || IsBuiltIn(name) || name == Manual
	})
	f.Put(c)
	return c, true, nil
}

func sameKeystone(a, b string) bool {
	root := func(url string) string { return strings.TrimSuffix(strings.TrimRight(url, "/"), "/v3") }
	return strings.EqualFold(root(a), root(b))
}

// NameAmong returns the name that the login's credential has, or should have,
// among a cloud's. If that name is in use, it is for the same user and project,
// though perhaps with another secret.
func (l Login) NameAmong(own Credentials) string {
	var namesake string
	for _, old := range own.All() {
		switch {
		case old.Same(l.Credential):
			return old.Name
		case namesake == "" && old.AuthType == l.Credential.AuthType && maps.Equal(inEffect(old.Public()), inEffect(l.Credential.Public())):
			namesake = old.Name
		}
	}
	taken := func(name string) bool {
		_, ok := own.Get(name)
		return ok || CheckCredentialName(name) != nil
	}
	name := l.Credential.Name
	if project := l.Credential.Attributes["tenant-name"]; taken(name) && project != "" {
		name = nameFrom(name+"-"+project, credentialPunctuation, name)
	}
	return cmp.Or(namesake, unused(name, taken))
}
