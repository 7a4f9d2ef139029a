package cli

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/charm"
	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/rpc"
	"github.com/reeve-project/reeve/internal/task"
	"github.com/reeve-project/reeve/internal/yamlfile"
)

// readParams returns an action's parameters as YAML reads them, and as they were typed.
func (a *app) readParams(file string, pairs []string, asText bool) (values, typed map[string]any, err error) {
	if file != "" {
		data, err := a.readFile(file)
		if err != nil {
			return nil, nil, errors.Annotate(err, "cannot read the parameters")
		}
		if err := yamlfile.Decode(data, &values); err != nil {
			return nil, nil, errors.Annotate(err, file)
		}
		all, _ := yamlfile.AsTyped(data)                   // It has just been read.
		if typed, _ = all.(map[string]any); typed == nil { // Most likely a failed export, which must not pass for the defaults.
			return nil, nil, errors.Errorf("%s is empty; write the parameters in it, or leave it out", file)
		}
	}
	for _, pair := range pairs {
		key, text, ok := strings.Cut(pair, "=")
		if !ok || slices.Contains(strings.Split(key, "."), "") {
			return nil, nil, usagef("%.64q is not a parameter; write it as in key=value or key.key=value", key)
		}
		if !utf8.ValidString(pair) {
			return nil, nil, usagef("the value of %.64q is not UTF-8 text; encode it, with base64 for example", key)
		}
		// To YAML, what begins with # is only a comment.
		var value, written any = text, text
		if !asText && text != "" && text[0] != '#' {
			if value = nil; yamlfile.Decode([]byte(text), &value) != nil {
				return nil, nil, usagef("the value of %.64q is not valid YAML; to pass it as text, use --string-args", key)
			}
			written, _ = yamlfile.AsTyped([]byte(text))
		}
		values, typed = task.With(values, key, value), task.With(typed, key, written)
	}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if _, err := json.Marshal(values[key]); err != nil {
			return nil, nil, usagef("the value of %.64q has a number that is not finite; to pass it as text, put it in quotes", key)
		}
	}
	return values, typed, nil
}

// keepText sends as typed each parameter that an action wants as text, so that a version
// 1.10 needs no quotes. Where there is no schema to be had, enqueueing will say why.
func keepText(ctx context.Context, m *model, actions []params.Action, typed map[string]any) {
	known := map[string]map[string]params.ActionSpec{}
	for i, action := range actions {
		app := strings.TrimSuffix(action.Receiver, "/leader")
		if unit, err := names.Unit.Parse(action.Receiver); err == nil {
			app = names.ApplicationOf(unit)
		}
		if _, asked := known[app]; !asked {
			reply, _ := rpc.Call(ctx, m.api, params.GetCharmActions, params.Entities{Entities: []params.Entity{{Tag: names.Application.Tag(app)}}})
			if known[app] = nil; len(reply.Results) == 1 {
				known[app] = reply.Results[0].Actions
			}
		}
		actions[i].Parameters, _ = charm.KeepText(known[app][action.Name].Params, action.Parameters, typed).(map[string]any)
	}
}
