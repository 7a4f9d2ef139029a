package hookenv

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/juju/errors"
	"github.com/spf13/pflag"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/hook"
	"github.com/reeve-project/reeve/internal/hooktool/toolserver"
	"github.com/reeve-project/reeve/internal/yamlfile"
)

// Handle runs one tool.
func (c *Context) Handle(ctx context.Context, call toolserver.Call) error {
	tool, ok := map[string]func(*Context, *invocation) error{
		"action-fail":             (*Context).actionFail,
		"action-get":              (*Context).actionGet,
		"action-log":              (*Context).actionLog,
		"action-set":              (*Context).actionSet,
		"application-version-set": (*Context).applicationVersionSet,
		"close-port":              (*Context).closePort,
		"config-get":              (*Context).configGet,
		"credential-get":          (*Context).credentialGet,
		"goal-state":              (*Context).goalState,
		"is-leader":               (*Context).isLeader,
		"juju-log":                (*Context).jujuLog,
		"juju-reboot":             (*Context).jujuReboot,
		"leader-get":              (*Context).leaderGet,
		"leader-set":              (*Context).leaderSet,
		"network-get":             (*Context).networkGet,
		"open-port":               (*Context).openPort,
		"opened-ports":            (*Context).openedPorts,
		"relation-get":            (*Context).relationGet,
		"relation-ids":            (*Context).relationIDs,
		"relation-list":           (*Context).relationList,
		"relation-model-get":      (*Context).relationModelGet,
		"relation-set":            (*Context).relationSet,
		"resource-get":            (*Context).resourceGet,
		"secret-add":              (*Context).secretAdd,
		"secret-get":              (*Context).secretGet,
		"secret-grant":            (*Context).secretGrant,
		"secret-ids":              (*Context).secretIDs,
		"secret-info-get":         (*Context).secretInfoGet,
		"secret-remove":           (*Context).secretRemove,
		"secret-revoke":           (*Context).secretRevoke,
		"secret-set":              (*Context).secretSet,
		"state-delete":            (*Context).stateDelete,
		"state-get":               (*Context).stateGet,
		"state-set":               (*Context).stateSet,
		"status-get":              (*Context).statusGet,
		"status-set":              (*Context).statusSet,
		"storage-add":             (*Context).storageAdd,
		"storage-get":             (*Context).storageGet,
		"storage-list":            (*Context).storageList,
		"unit-get":                (*Context).unitGet,
	}[call.Name]
	if !ok {
		return fault.New(errors.NotSupported, "the hook tool %s is not supported", call.Name)
	}
	in := &invocation{FlagSet: pflag.NewFlagSet(call.Name, pflag.ContinueOnError), ctx: ctx, call: call}
	in.SetOutput(io.Discard)
	// Tools that print nothing accept these too, as Juju's do.
	in.StringVar(&in.format, "format", "smart", "the format of the output: smart, json or yaml")
	in.StringVarP(&in.output, "output", "o", "", "a file to write in place of standard output")
	err := tool(c, in)
	if errors.Is(err, pflag.ErrHelp) {
		return call.WriteFile("", fmt.Appendf(nil, "Usage: %s [options] %s\n\n%s", call.Name, in.synopsis, in.FlagUsages()))
	}
	return err
}

// invocation is a tool's command line, and the way to its output.
type invocation struct {
	*pflag.FlagSet
	ctx            context.Context
	call           toolserver.Call
	format, output string
	synopsis       string
}

const many = 1 << 30

// parse reads the flags that the tool has declared, and counts what is left.
func (in *invocation) parse(synopsis string, least, most int) error {
	in.synopsis = synopsis
	if err := in.Parse(in.call.Args); err != nil {
		return errors.WithType(err, toolserver.ErrUsage)
	}
	if in.NArg() < least || in.NArg() > most {
		return usage("wrong number of arguments; use %s", strings.TrimSpace(in.call.Name+" "+synopsis))
	}
	if in.format != "smart" && in.format != "json" && in.format != "yaml" {
		return usage("invalid value %q for option --format: use smart, json or yaml", in.format)
	}
	return nil
}

func usage(format string, args ...any) error { return fault.New(toolserver.ErrUsage, format, args...) }

// pairs reads key=value arguments.
func (in *invocation) pairs() (hook.Settings, error) {
	settings := hook.Settings{}
	for _, arg := range in.Args() {
		key, value, ok := strings.Cut(arg, "=")
		if !ok || key == "" {
			return nil, usage(`expected "key=value", got %.100q`, arg)
		}
		if !utf8.ValidString(arg) {
			return nil, usage("the value of %.100q is not UTF-8 text; encode it, with base64 for example", key)
		}
		settings[key] = value
	}
	return settings, nil
}

// printSetting prints one of the settings, or all for no key or "-".
func (in *invocation) printSetting(settings hook.Settings, key string) error {
	if key == "" || key == "-" {
		return in.print(settings.With(nil))
	}
	if value, ok := settings[key]; ok {
		return in.print(value)
	}
	return in.print(nil)
}

func (in *invocation) print(value any) error {
	data, err := render(value, in.format)
	if err != nil {
		return err
	}
	return in.call.WriteFile(in.output, data)
}

func render(value any, format string) ([]byte, error) {
	if format == "json" {
		data, err := json.Marshal(value)
		return append(data, '\n'), err
	}
	if value == nil {
		return nil, nil
	}
	if format == "smart" {
		switch value := value.(type) {
		case string:
			return line(value), nil
		case []string:
			return line(strings.Join(value, "\n")), nil
		case bool:
			if value {
				return line("True"), nil
			}
			return line("False"), nil
		}
	}
	return yamlfile.Encode(value)
}

func line(text string) []byte {
	if text == "" {
		return nil
	}
	return []byte(text + "\n")
}
