package hookenv

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/hook"
	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/rpc"
	"github.com/reeve-project/reeve/internal/yamlfile"
)

// maxBuffered bounds all of one hook's relation writes, so that its commit
// fits in one request however the text is escaped.
const maxBuffered = 2 << 20

// RelationID is the form in which charms see a relation's id: "db:3".
func RelationID(r hook.Relation) string { return r.Endpoint + ":" + strconv.Itoa(r.ID) }

func relationFlag(in *invocation) *string {
	return in.StringP("relation", "r", "", "the relation's id; by default that of the hook")
}

// parseRelation is parse for a tool that needs a relation.
func (c *Context) parseRelation(in *invocation, synopsis string, least, most int) (hook.Relation, error) {
	flag := relationFlag(in)
	switch err := in.parse(synopsis, least, most); {
	case err != nil:
		return hook.Relation{}, err
	case *flag != "":
		return c.findRelation(*flag)
	case !c.Hook.IsRelation():
		return hook.Relation{}, usage("no relation id specified; use -r outside a relation hook")
	}
	return c.Hook.Relation, nil
}

// findRelation returns the one that the value of -r names.
func (c *Context) findRelation(flag string) (hook.Relation, error) {
	id, err := strconv.Atoi(flag[strings.LastIndexByte(flag, ':')+1:])
	if err != nil {
		return hook.Relation{}, usage("invalid value %.100q for option -r: invalid relation id", flag)
	}
	if c.Hook.IsRelation() && id == c.Hook.Relation.ID {
		return c.Hook.Relation, nil
	}
	if known, ok := c.told.Relations[id]; ok {
		return known.Relation, nil
	}
	return hook.Relation{}, usage("invalid value %.100q for option -r: relation not found", flag)
}

func (c *Context) relationIDs(in *invocation) error {
	if err := in.parse("[endpoint]", 0, 1); err != nil {
		return err
	}
	endpoint := cmp.Or(in.Arg(0), c.Hook.Relation.Endpoint)
	if endpoint == "" {
		return usage("no endpoint specified; name one outside a relation hook")
	}
	ids := []string{}
	for _, id := range slices.Sorted(maps.Keys(c.told.Relations)) {
		known := c.told.Relations[id]
		now, exists := c.Replica.Relations[id]
		if known.Endpoint == endpoint && (exists && !now.Dying || len(known.Members) > 0) {
			ids = append(ids, RelationID(known.Relation))
		}
	}
	return in.print(ids)
}

func (c *Context) relationList(in *invocation) error {
	app := in.Bool("app", false, "print the remote application in place of its units")
	r, err := c.parseRelation(in, "", 0, 0)
	if err != nil {
		return err
	}
	if *app {
		return in.print(r.RemoteApp)
	}
	units := slices.AppendSeq([]string{}, maps.Keys(c.told.Relations[r.ID].Members))
	slices.SortFunc(units, names.Compare)
	return in.print(units)
}

// relationModelGet always names the unit's own model, since no relation crosses to another.
func (c *Context) relationModelGet(in *invocation) error {
	if _, err := c.parseRelation(in, "", 0, 0); err != nil {
		return err
	}
	return in.print(map[string]string{"uuid": c.ModelUUID})
}

func (c *Context) relationGet(in *invocation) error {
	app := in.Bool("app", false, "read an application's bag")
	r, err := c.parseRelation(in, "[key|-] [unit|application]", 0, 2)
	if err != nil {
		return err
	}
	owner := in.Arg(1)
	if owner == "" {
		if owner = r.RemoteApp; names.ApplicationOf(c.Hook.RemoteUnit) == owner {
			owner = c.Hook.RemoteUnit
		}
	}
	if *app {
		owner = names.ApplicationOf(owner)
	}
	c.mu.Lock()
	settings, err := c.readBag(in.ctx, r, owner)
	c.mu.Unlock()
	if err != nil {
		return err
	}
	return in.printSetting(settings, in.Arg(0))
}

// readBag returns a bag with the hook's own writes. The caller holds c.mu.
func (c *Context) readBag(ctx context.Context, r hook.Relation, owner string) (hook.Settings, error) {
	key := bagKey{r.ID, owner}
	if _, read := c.bags[key]; !read {
		settings, err := c.fetchBag(ctx, r, owner)
		if err != nil {
			return nil, err
		}
		c.bags[key] = settings
	}
	return c.bags[key].With(c.writes[key]), nil
}

func (c *Context) fetchBag(ctx context.Context, r hook.Relation, owner string) (hook.Settings, error) {
	bag, held := c.Replica.Bags[r.ID][owner]
	_, exists := c.Replica.Relations[r.ID]
	switch app := names.ApplicationOf(owner); {
	case app != c.app && app != r.RemoteApp:
		return nil, fault.New(errors.Unauthorized, "permission denied: %.100q is not in relation %s", owner, RelationID(r))
	case owner == c.app:
		return c.ownApplicationsBag(ctx, r)
	case owner == c.Unit && !held:
		// The unit enters the relation as its created hook commits.
		return hook.InitialSettings(c.addressOn(r.Endpoint), c.Replica.Machine.ModelConfig.EgressSubnets()), nil
	case owner == app || owner == c.Unit || !exists:
		return bag.Settings, nil
	case app != r.RemoteApp:
		// Copying each fellow unit's bag to every machine would cost the square of
		// their number, and few charms read them.
		var err error
		if bag, err = rpc.Call(ctx, c.Controller, params.ReadBag, params.ReadBagArgs{UnitRef: c.ref, Relation: r.ID, Owner: owner}); err != nil {
			return nil, err
		}
		held = true
	}
	if container := cmp.Or(c.Replica.Units[c.Unit].Principal, c.Unit); !held || bag.Container != "" && bag.Container != container {
		return nil, fault.New(errors.NotFound, "unit %.100s has no settings in relation %d", owner, r.ID)
	}
	return bag.Settings, nil
}

// ownApplicationsBag asks for no promise if the replica says that the unit leads:
// what it led then, it may read.
func (c *Context) ownApplicationsBag(ctx context.Context, r hook.Relation) (hook.Settings, error) {
	if !r.Peer && (c.follower || c.Replica.Leaders[c.app].Holder != c.Unit) {
		if leads, err := c.leads(ctx); err != nil || !leads {
			return nil, cmp.Or(err, fault.New(errors.Unauthorized, "permission denied: only the leader can read its application's bag"))
		}
	}
	if c.term != 0 {
		return c.led.Bags[r.ID][c.app].Settings, nil
	}
	return c.Replica.Bags[r.ID][c.app].Settings, nil
}

func (c *Context) relationSet(in *invocation) error {
	app := in.Bool("app", false, "write the application's bag; for the leader only")
	file := in.String("file", "", "a YAML or JSON file of settings, or - for standard input")
	r, err := c.parseRelation(in, "key=value...", 0, many)
	if err != nil {
		return err
	}
	changes, err := readChanges(in, *file)
	if err != nil {
		return err
	}
	key := bagKey{r.ID, c.Unit}
	if *app {
		if _, err := c.mustLead(in.ctx, "cannot write relation settings"); err != nil {
			return err
		}
		key.owner = c.app
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	settings, err := c.readBag(in.ctx, r, key.owner)
	if err := cmp.Or(err, settings.With(changes).CheckSize()); err != nil {
		return err
	}
	writes := maps.Clone(c.writes)
	writes[key] = hook.Settings{}
	maps.Copy(writes[key], c.writes[key])
	maps.Copy(writes[key], changes)
	size := 0
	for _, changes := range writes {
		size += changes.Size()
	}
	if size > maxBuffered {
		return fault.New(errors.QuotaLimitExceeded, "one hook can write at most %d MiB of relation settings; store less", maxBuffered>>20)
	}
	c.writes = writes
	return nil
}

// readChanges reads the settings in a file, if one is named, and then those in
// the arguments.
func readChanges(in *invocation, file string) (hook.Settings, error) {
	arguments, err := in.pairs()
	if err != nil || file == "" {
		return arguments, err
	}
	data, err := in.call.ReadFile(file)
	if err != nil {
		return nil, err
	}
	var values map[string]yamlfile.Text
	if err := yamlfile.Decode(data, &values); err != nil {
		return nil, errors.Annotatef(err, "cannot read settings from %q", file)
	}
	changes := hook.Settings{}
	for key, text := range values {
		if key == "" {
			return nil, errors.Errorf("cannot read settings from %q: a key is empty; give each a name", file)
		}
		if changes[key] = text.Value; text.Null {
			changes[key] = ""
		}
	}
	maps.Copy(changes, arguments)
	return changes, nil
}
