package hookenv

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/hook"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/rpc"
	"github.com/reeve-project/reeve/internal/vault"
)

// maxBufferedSecrets bounds one hook's changes as they are sent, so that its
// commit fits in one request. Content takes under twice its size there.
const maxBufferedSecrets = 3 << 20

// secretBuffer holds the secrets that a hook has changed, by id. Like the
// functions in this file, it needs c.mu held.
type secretBuffer map[string]draft

// draft is a secret as the hook has left it. New content gets its revision only
// with the commit, as in Juju.
type draft struct {
	vault.Secret
	// content is nil unless the hook has set it.
	content vault.Content
	// granted is the grants that the hook found.
	granted []vault.Grant
	change  hook.SecretChange
	size    int
}

// gone reports whether the commit will remove the secret.
func (d draft) gone() bool {
	return d.change.Remove || len(d.Revisions) == 0 && (d.content == nil || d.change.NewOwner != "")
}

func (b secretBuffer) changes() (changes []hook.SecretChange) {
	for _, id := range slices.Sorted(maps.Keys(b)) {
		changes = append(changes, b[id].change)
	}
	return changes
}

// keep buffers a draft.
func (c *Context) keep(d draft) error {
	d.change.ID, d.change.Grant, d.change.Revoke = d.ID, lacking(d.granted, d.Grants), lacking(d.Grants, d.granted)
	data, err := json.Marshal(d.change)
	if err != nil {
		return err
	}
	d.size = len(data)
	total := d.size - c.secrets[d.ID].size
	for _, other := range c.secrets {
		total += other.size
	}
	if total > maxBufferedSecrets {
		return fault.New(errors.QuotaLimitExceeded, "one hook can write about 1.5 MiB of secrets; store less")
	}
	if c.secrets == nil {
		c.secrets = secretBuffer{}
	}
	c.secrets[d.ID] = d
	return nil
}

// lacking returns the grants in others that list does not have.
func lacking(list, others []vault.Grant) []vault.Grant {
	return slices.DeleteFunc(slices.Clone(others), func(g vault.Grant) bool { return slices.Contains(list, g) })
}

// ownedSecret returns one of the unit's or its application's.
func (c *Context) ownedSecret(ctx context.Context, id string) (draft, error) {
	if d, ok := c.secrets[id]; ok {
		return d, nil
	}
	reply, err := rpc.Call(ctx, c.Controller, params.OwnedSecrets, params.OwnedSecretsArgs{UnitRef: c.ref, ID: id})
	if err != nil {
		return draft{}, err
	}
	for _, s := range reply.Results {
		return draft{Secret: s, granted: s.Grants}, nil
	}
	return draft{}, vault.NotFound(id)
}

// ownedSecrets lists the unit's and its application's by id. A label, if given,
// is one that they must have.
func (c *Context) ownedSecrets(ctx context.Context, label string) ([]vault.Secret, error) {
	reply, err := rpc.Call(ctx, c.Controller, params.OwnedSecrets, params.OwnedSecretsArgs{UnitRef: c.ref, Label: label})
	owned := slices.DeleteFunc(reply.Results, func(s vault.Secret) bool { return c.secrets[s.ID].ID != "" })
	for _, d := range c.secrets {
		if !d.gone() && (label == "" || d.Label == label) {
			owned = append(owned, d.Secret)
		}
	}
	slices.SortFunc(owned, func(a, b vault.Secret) int { return strings.Compare(a.ID, b.ID) })
	return owned, err
}

// manages reports whether the unit may change one of those.
func (c *Context) manages(ctx context.Context, s vault.Secret) (bool, error) {
	if s.Owner == c.Unit {
		return true, nil
	}
	return c.leads(ctx)
}

// editSecret buffers what edit does to a secret, unless that fails.
func (c *Context) editSecret(ctx context.Context, d draft, edit func(*draft) error) error {
	if d.change.Remove {
		return vault.NotFound(d.ID)
	}
	if ok, err := c.manages(ctx, d.Secret); err != nil {
		return err
	} else if !ok {
		return fault.New(fault.NotLeader, "cannot change the application's secrets: this unit is not the leader")
	}
	if d.Owner != c.Unit {
		d.change.Term = c.term
	}
	if err := edit(&d); err != nil {
		return err
	}
	return c.keep(d)
}

// update adds to what the hook has already set. Empty content leaves that as it was.
func (c *Context) update(ctx context.Context, d *draft, u vault.Update, content vault.Content) error {
	if u.Label != nil && *u.Label != d.Label {
		others, err := c.ownedSecrets(ctx, *u.Label)
		if err != nil {
			return err
		}
		for _, other := range others {
			return vault.LabelTaken(*u.Label, other.ID)
		}
	}
	if len(content) > 0 {
		sealed, err := rpc.Call(ctx, c.Controller, params.SealSecret, params.SealSecretArgs{UnitRef: c.ref, ID: d.ID, Content: content})
		if err != nil {
			return err
		}
		d.content, d.change.Content = content, &sealed
	}
	d.Secret, d.change.Update = d.With(u, time.Now().UTC()), d.change.Then(u)
	return nil
}

// readSecret answers a query from the hook's own changes if it can.
func (c *Context) readSecret(ctx context.Context, q vault.Query) (vault.Content, error) {
	for _, d := range c.secrets {
		if q.ID == "" && d.Label == q.Label && !d.gone() {
			q.ID = d.ID
		}
	}
	if d, changed := c.secrets[q.ID]; changed {
		return c.readDraft(ctx, d, q)
	}
	reading, err := rpc.Call(ctx, c.Controller, params.ReadSecret, params.ReadSecretArgs{UnitRef: c.ref, Query: q})
	d, changed := c.secrets[reading.ID]
	switch {
	case !changed:
		return reading.Content, err
	case d.gone() || d.change.Label != nil:
		return nil, vault.NotFound(q.Label)
	}
	// The label is one that the unit chose before it came to lead.
	return c.readDraft(ctx, d, vault.Query{ID: d.ID, Peek: q.Peek, Refresh: q.Refresh})
}

func (c *Context) readDraft(ctx context.Context, d draft, q vault.Query) (vault.Content, error) {
	if d.gone() {
		return nil, vault.NotFound(d.ID)
	}
	if label := q.Label; label != "" && label != d.Label {
		if err := c.update(ctx, &d, vault.Update{Label: &label}, nil); err != nil {
			return nil, err
		}
	}
	d.change.Track = d.content != nil && (d.change.Track || q.Refresh || d.change.NewOwner != "")
	if d.change.Track || d.content != nil && q.Peek {
		return d.content, c.keep(d)
	}
	q.Label = ""
	reading, err := rpc.Call(ctx, c.Controller, params.ReadSecret, params.ReadSecretArgs{UnitRef: c.ref, Query: q})
	if err != nil {
		return nil, err
	}
	if reading.First && d.content != nil {
		reading.Content, d.change.Track = d.content, true
	}
	return reading.Content, c.keep(d)
}
