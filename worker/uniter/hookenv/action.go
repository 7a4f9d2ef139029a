package hookenv

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/rpc"
	"github.com/reeve-project/reeve/internal/task"
	"github.com/reeve-project/reeve/internal/yamlfile"
)

// maxKeyDepth bounds the parts of a result's key.
const maxKeyDepth = 32

// Task is what the tools of a running task read and write.
type Task struct {
	ID     int
	Params json.RawMessage

	mu      sync.Mutex
	results map[string]any
	failure string

	// logging is held while a line is sent, so that they arrive in order.
	logging sync.Mutex
	logged  int
}

// Results returns what action-set has set, and what action-fail said if it was called.
func (t *Task) Results() (results map[string]any, failure string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.results, t.failure
}

// parseInTask is parse for a tool that needs a task.
func (c *Context) parseInTask(in *invocation, synopsis string, least, most int) error {
	err := in.parse(synopsis, least, most)
	if err == nil && c.Task == nil {
		return errors.New("not running an action")
	}
	return err
}

func (c *Context) actionGet(in *invocation) error {
	if err := c.parseInTask(in, "[key[.key...]]", 0, 1); err != nil {
		return err
	}
	// Read as YAML, integers stay exact and print as numbers in every format.
	var value any
	if err := yamlfile.Decode(c.Task.Params, &value); err != nil {
		return errors.Annotate(err, "cannot read the parameters")
	}
	if in.Arg(0) != "" {
		for part := range strings.SplitSeq(in.Arg(0), ".") {
			values, _ := value.(map[string]any)
			value = values[part]
		}
	}
	return in.print(value)
}

func (c *Context) actionSet(in *invocation) error {
	if err := c.parseInTask(in, "key[.key...]=value...", 0, many); err != nil {
		return err
	}
	c.Task.mu.Lock()
	defer c.Task.mu.Unlock()
	results := c.Task.results
	// In order, since "a=1 a.b=2" is not "a.b=2 a=1".
	for _, arg := range in.Args() {
		key, value, err := parseResult(arg)
		if err != nil {
			return err
		}
		results = task.With(results, key, value)
	}
	if data, _ := json.Marshal(results); len(data) > task.MaxResults {
		return errors.Errorf("the results would pass the limit of %d MiB; write them to a file, and set its path", task.MaxResults>>20)
	}
	c.Task.results = results
	return nil
}

func parseResult(arg string) (key, value string, err error) {
	key, value, ok := strings.Cut(arg, "=")
	parts := strings.Split(key, ".")
	switch {
	case !ok:
		err = usage(`expected "key=value", got %.100q`, arg)
	case slices.ContainsFunc(parts, func(part string) bool { return !task.IsName(part) }):
		err = usage("key %.100q must start and end with lowercase alphanumeric, and contain only lowercase alphanumeric, hyphens and periods", key)
	case len(parts) > maxKeyDepth:
		err = usage("key %.100q has more than the limit of %d parts; use fewer", key, maxKeyDepth)
	case slices.Contains([]string{"stdout", "stdout-encoding", "stderr", "stderr-encoding"}, parts[0]):
		err = usage("cannot set reserved action key %q", parts[0])
	case !utf8.ValidString(value):
		err = usage("the value of %.100q is not UTF-8 text; encode it, with base64 for example", key)
	}
	return key, value, err
}

func (c *Context) actionFail(in *invocation) error {
	if err := c.parseInTask(in, "[message]", 0, 1); err != nil {
		return err
	}
	c.Task.mu.Lock()
	defer c.Task.mu.Unlock()
	c.Task.failure = task.Clip(cmp.Or(in.Arg(0), "the action failed, and gave no reason"))
	return nil
}

func (c *Context) actionLog(in *invocation) error {
	if err := c.parseInTask(in, "message...", 1, many); err != nil {
		return err
	}
	t := c.Task
	t.logging.Lock()
	defer t.logging.Unlock()
	line := params.LogTaskArgs{ID: t.ID, Number: t.logged, Message: task.Clip(strings.Join(in.Args(), " "))}
	t.logged++
	_, err := rpc.Call(in.ctx, c.Controller, params.LogTask, line)
	return err
}
