package hookenv

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/hook"
	"github.com/reeve-project/reeve/internal/hooktool/toolserver"
	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/vault"
)

// ops takes "not found" in any of these tools' errors to mean that the secret
// does not exist, so only vault.NotFound may say it.

// asUsage makes what was written wrongly exit with 2.
func asUsage(err error) error {
	if errors.Is(err, errors.NotValid) {
		return errors.WithType(err, toolserver.ErrUsage)
	}
	return err
}

// secretInput is the command line of secret-add or secret-set.
type secretInput struct {
	owner   string
	update  vault.Update
	content vault.Content
}

// parseSecretInput reads content from the arguments that follow the first few.
func parseSecretInput(in *invocation, synopsis string, first int) (input secretInput, err error) {
	in.StringVar(&input.owner, "owner", "application", "who owns a new secret: application, for the leader only, or unit")
	label := in.String("label", "", "the owner's name for the secret")
	description := in.String("description", "", "what the secret is for")
	expire := in.String("expire", "", "when the revision expires: an RFC 3339 time, or a duration such as 24h")
	rotate := in.String("rotate", "", "never, hourly, daily, weekly, monthly, quarterly or yearly")
	file := in.String("file", "", "a YAML or JSON file of content, or - for standard input")
	if err := in.parse(synopsis, first, many); err != nil {
		return input, err
	}
	if input.owner != "application" && input.owner != "unit" {
		return input, usage("invalid value %.40q for option --owner: use application or unit", input.owner)
	}
	input.update.Rotation = vault.Rotation(*rotate)
	if *label != "" {
		input.update.Label = label
	}
	if *description != "" {
		input.update.Description = description
	}
	input.update.Expires, err = parseExpiry(*expire)
	if err := cmp.Or(err, input.update.Check()); err != nil {
		return input, asUsage(err)
	}
	input.content, err = vault.Read(*file, in.Args()[first:], in.call.ReadFile)
	return input, asUsage(err)
}

func parseExpiry(text string) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	if after, err := time.ParseDuration(text); err == nil && after > 0 {
		return time.Now().Add(after).Round(time.Second).UTC(), nil
	}
	// ops 2 gives a time with no zone if the charm did. It is taken as UTC.
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05"} {
		if at, err := time.Parse(layout, text); err == nil {
			return at.Round(time.Second).UTC(), nil
		}
	}
	return time.Time{}, usage("invalid value %.40q for option --expire: use a time such as 2030-01-31T12:00:00Z, or a positive duration such as 24h", text)
}

func (c *Context) secretAdd(in *invocation) error {
	input, err := parseSecretInput(in, "key[#base64|#file]=value...", 0)
	if err := cmp.Or(err, asUsage(input.content.Check())); err != nil {
		return err
	}
	s := vault.Secret{ID: vault.NewID(), Owner: c.app}.Revised(0, time.Now())
	if input.owner == "unit" {
		s.Owner = c.Unit
	}
	c.mu.Lock()
	err = c.editSecret(in.ctx, draft{Secret: s, change: hook.SecretChange{NewOwner: s.Owner}}, func(d *draft) error {
		return c.update(in.ctx, d, input.update, input.content)
	})
	c.mu.Unlock()
	if err != nil {
		return err
	}
	return in.print(vault.Scheme + "//" + c.ModelUUID + "/" + s.ID)
}

// editNamedSecret edits the secret that the first argument names.
func (c *Context) editNamedSecret(in *invocation, edit func(*draft) error) error {
	id, err := vault.ParseURI(in.Arg(0), c.ModelUUID)
	if err != nil {
		return asUsage(err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	d, err := c.ownedSecret(in.ctx, id)
	if err != nil {
		return err
	}
	return c.editSecret(in.ctx, d, edit)
}

// secretSet ignores --owner, which ops always sends.
func (c *Context) secretSet(in *invocation) error {
	input, err := parseSecretInput(in, "uri [key[#base64|#file]=value...]", 1)
	if err != nil {
		return err
	}
	return c.editNamedSecret(in, func(d *draft) error { return c.update(in.ctx, d, input.update, input.content) })
}

func (c *Context) secretRemove(in *invocation) error {
	revision := in.Int("revision", 0, "remove only this revision")
	if err := in.parse("uri", 1, 1); err != nil {
		return err
	}
	if in.Changed("revision") && *revision < 1 {
		return usage("invalid value %d for option --revision: revisions count from 1", *revision)
	}
	return c.editNamedSecret(in, func(d *draft) error {
		// One that has already gone is no error, since any hook may run twice.
		if d.change.Remove = *revision == 0; d.Has(*revision) {
			d.Secret, d.change.RemoveRevisions = d.Without(*revision), append(slices.Clip(d.change.RemoveRevisions), *revision)
		}
		return nil
	})
}

// grantRelation returns the relation that the value of -r names, or else the hook's.
func (c *Context) grantRelation(flag string) (hook.Relation, error) {
	if flag == "" {
		if !c.Hook.IsRelation() {
			return hook.Relation{}, usage("no relation id specified; use -r outside a relation hook")
		}
		return c.Hook.Relation, nil
	}
	r, err := c.findRelation(flag)
	if err != nil {
		return r, usage("invalid value %.100q for option -r: this unit has no such relation", flag)
	}
	return r, nil
}

func (c *Context) secretGrant(in *invocation) error {
	flag, unit := relationFlag(in), in.String("unit", "", "grant it to this remote unit only")
	if err := in.parse("uri", 1, 1); err != nil {
		return err
	}
	r, err := c.grantRelation(*flag)
	if err != nil {
		return err
	}
	if *unit != "" && (!names.IsUnit(*unit) || names.ApplicationOf(*unit) != r.RemoteApp) {
		return usage("invalid value %.100q for option --unit: name a unit of %s, the other side of relation %s", *unit, r.RemoteApp, RelationID(r))
	}
	return c.editNamedSecret(in, func(d *draft) error {
		d.Secret = d.Granted(vault.Grant{Subject: cmp.Or(*unit, r.RemoteApp), Relation: r.ID})
		return nil
	})
}

func (c *Context) secretRevoke(in *invocation) error {
	flag, unit := relationFlag(in), in.String("unit", "", "revoke this unit's grant")
	var app string
	in.StringVar(&app, "app", "", "revoke this application's grant")
	in.StringVar(&app, "application", "", "the same as --app")
	switch err := in.parse("uri", 1, 1); {
	case err != nil:
		return err
	case *unit != "" && app != "":
		return usage("use either --unit or --app")
	case *unit != "" && !names.IsUnit(*unit) || app != "" && !names.IsApplication(app):
		return usage("%.100q is not a valid name; write a unit as db/0, and an application as db", *unit+app)
	}
	subject := *unit + app
	revoked := func(g vault.Grant) bool { return g.Subject == subject }
	if *flag != "" || subject == "" {
		r, err := c.grantRelation(*flag)
		if err != nil {
			return err
		}
		revoked = func(g vault.Grant) bool { return g.Subject == cmp.Or(subject, r.RemoteApp) && g.Relation == r.ID }
	}
	return c.editNamedSecret(in, func(d *draft) error {
		d.Secret = d.Revoked(revoked)
		return nil
	})
}

// parseSecretQuery is parse for the tools that find a secret by its URI or its
// label. It returns the arguments that follow the URI.
func (c *Context) parseSecretQuery(in *invocation, q *vault.Query, synopsis string, most int) (rest []string, err error) {
	in.StringVar(&q.Label, "label", "", "this unit's name for the secret")
	in.format, in.Lookup("format").DefValue = "yaml", "yaml"
	if err := in.parse(synopsis, 0, most); err != nil {
		return nil, err
	}
	if in.NArg() == 0 && q.Label == "" {
		return nil, usage("name the secret by its URI, or with --label")
	}
	if in.NArg() > 0 {
		q.ID, err = vault.ParseURI(in.Arg(0), c.ModelUUID)
		rest = in.Args()[1:]
	}
	if err != nil && q.Label != "" && in.NArg() < most && !strings.HasPrefix(in.Arg(0), vault.Scheme) {
		rest, err = in.Args(), nil // The URI was left out.
	}
	return rest, asUsage(cmp.Or(err, vault.CheckLabel(q.Label)))
}

func (c *Context) secretGet(in *invocation) error {
	var q vault.Query
	in.BoolVar(&q.Peek, "peek", false, "read the latest revision, this once")
	in.BoolVar(&q.Refresh, "refresh", false, "read the latest revision, and track it from now on")
	keys, err := c.parseSecretQuery(in, &q, "[uri] [key[#base64]]", 2)
	if err != nil {
		return err
	}
	if q.Peek && q.Refresh {
		return usage("use either --peek or --refresh")
	}
	c.mu.Lock()
	content, err := c.readSecret(in.ctx, q)
	c.mu.Unlock()
	if err != nil {
		return err
	}
	values := content.Text()
	if len(keys) == 0 {
		return in.print(values)
	}
	key, encoded := strings.CutSuffix(keys[0], "#base64")
	if encoded {
		values = content.Base64()
	}
	if _, ok := values[key]; !ok {
		return errors.Errorf("the secret has no key %.64q", key)
	}
	return in.print(values[key])
}

// managedSecrets lists those of ownedSecrets that the unit may change.
func (c *Context) managedSecrets(in *invocation, q vault.Query) (managed []vault.Secret, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	var owned []vault.Secret
	if q.ID == "" {
		owned, err = c.ownedSecrets(in.ctx, q.Label)
	} else if d, err := c.ownedSecret(in.ctx, q.ID); err != nil && !errors.Is(err, errors.Unauthorized) {
		return nil, err
	} else if err == nil && !d.gone() {
		owned = append(owned, d.Secret)
	}
	for _, s := range owned {
		if ok, err := c.manages(in.ctx, s); err != nil {
			return nil, err
		} else if ok {
			managed = append(managed, s)
		}
	}
	return managed, err
}

func (c *Context) secretIDs(in *invocation) error {
	if err := in.parse("", 0, 0); err != nil {
		return err
	}
	managed, err := c.managedSecrets(in, vault.Query{})
	if err != nil {
		return err
	}
	ids := []string{}
	for _, s := range managed {
		ids = append(ids, s.ID)
	}
	return in.print(ids)
}

type secretInfo struct {
	Revision    int            `json:"revision" yaml:"revision"`
	Label       string         `json:"label" yaml:"label"`
	Owner       string         `json:"owner" yaml:"owner"`
	Description string         `json:"description,omitempty" yaml:"description,omitempty"`
	Rotation    vault.Rotation `json:"rotation,omitempty" yaml:"rotation,omitempty"`
	Expiry      time.Time      `json:"expiry,omitzero" yaml:"expiry,omitempty"`
	Rotates     time.Time      `json:"rotates,omitzero" yaml:"rotates,omitempty"`
	Access      []secretAccess `json:"access,omitempty" yaml:"access,omitempty"`
}

type secretAccess struct {
	Target string `json:"target" yaml:"target"`
	Scope  string `json:"scope" yaml:"scope"`
	Role   string `json:"role" yaml:"role"`
}

func (c *Context) secretInfoGet(in *invocation) error {
	var q vault.Query
	if _, err := c.parseSecretQuery(in, &q, "[uri]", 1); err != nil {
		return err
	}
	if q.ID != "" && q.Label != "" {
		return usage("name the secret by its URI or with --label, not both")
	}
	managed, err := c.managedSecrets(in, q)
	if err != nil || len(managed) == 0 {
		return cmp.Or(err, vault.NotFound(q.ID+q.Label))
	}
	s := managed[0]
	info := secretInfo{
		Revision: cmp.Or(s.Latest().Number, s.Numbered), Label: s.Label, Owner: "application", Description: s.Description,
		Rotation: s.Rotation, Expiry: s.Latest().Expires, Rotates: s.Rotate.At.Truncate(time.Second),
	}
	if s.Owner == c.Unit {
		info.Owner = "unit"
	}
	c.mu.Lock()
	if c.secrets[s.ID].change.NewOwner != "" { // As in Juju, a new secret has no such time until the hook is committed.
		info.Rotates = time.Time{}
	}
	c.mu.Unlock()
	for _, g := range s.Grants {
		if r, exists := c.Replica.Relations[g.Relation]; exists {
			info.Access = append(info.Access, secretAccess{vault.Tag(g.Subject), hook.GrantScope(r.Sides), "view"})
		}
	}
	return in.print(map[string]secretInfo{s.ID: info})
}
