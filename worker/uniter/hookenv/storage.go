package hookenv

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/juju/errors"
	"github.com/spf13/pflag"

	"github.com/reeve-project/reeve/internal/storage"
	"github.com/reeve-project/reeve/worker/uniter/disks"
)

// attachedStorage includes the subject of an attached or a detaching hook.
func (c *Context) attachedStorage() []string {
	if slices.Contains(c.Progress.Storage, c.Hook.Storage) {
		return c.Progress.Storage
	}
	return c.told.Storage
}

func (c *Context) storageList(in *invocation) error {
	if err := in.parse("[name]", 0, 1); err != nil {
		return err
	}
	ids := []string{}
	for _, id := range c.attachedStorage() {
		if in.Arg(0) == "" || in.Arg(0) == storage.NameOf(id) {
			ids = append(ids, id)
		}
	}
	return in.print(ids)
}

// storageGetHelp keeps Juju's layout for -s, from which ops learns a hook's storage.
const storageGetHelp = `Usage: storage-get [options] [kind|location]

--format  (= smart)
    the format of the output: smart, json or yaml
-o, --output  (= "")
    a file to write in place of standard output
-s  (= %s)
    the id of the storage, such as data/0
`

func (c *Context) storageGet(in *invocation) error {
	id := in.StringP("storage", "s", c.Hook.Storage, "")
	switch err := in.parse("[kind|location]", 0, 1); {
	case errors.Is(err, pflag.ErrHelp):
		return in.call.WriteFile("", fmt.Appendf(nil, storageGetHelp, c.Hook.Storage))
	case err != nil:
		return err
	case *id == "":
		return usage("no storage instance specified; name one with -s, as in -s data/0")
	case !slices.Contains(c.attachedStorage(), *id):
		return usage("invalid value %.100q for option -s: storage not found", *id)
	}
	disk, err := disks.Of(c.Dir).Find(*id)
	if err != nil {
		return err
	}
	values := map[string]string{"kind": string(disk.Kind), "location": disk.Location}
	if in.Arg(0) == "" {
		return in.print(values)
	}
	value, ok := values[in.Arg(0)]
	if !ok {
		return errors.Errorf("invalid storage attribute %.100q; use kind or location", in.Arg(0))
	}
	return in.print(value)
}

// storageAdd is buffered. The controller checks it against the charm at the commit.
func (c *Context) storageAdd(in *invocation) error {
	if err := in.parse("name[=count]...", 1, many); err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	added := maps.Clone(c.addedStorage)
	for _, arg := range in.Args() {
		name, text, counted := strings.Cut(arg, "=")
		if !counted {
			text = "1"
		}
		count, err := strconv.ParseUint(text, 10, 16)
		if err != nil || count == 0 || !storage.IsName(name) {
			return usage("%.100q is not a store and a count; write one as in data=2, with no pool or size", arg)
		}
		if added[name] += int(count); added[name] > storage.MaxPerUnit || len(added) > storage.MaxPerUnit {
			return errors.Errorf("a unit can have at most %d pieces of storage; ask for fewer", storage.MaxPerUnit)
		}
	}
	c.addedStorage = added
	return nil
}
