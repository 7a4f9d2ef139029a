package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/juju/errors"
)

// callsPerRun is how many are timed for one sample, which is their median.
const callsPerRun = 300

// measureHookTool times config-get inside a real hook. Each run sets an option
// to a file's name, and the config-changed hook leaves its timings there.
func measureHookTool(ctx context.Context, r *rig) ([]row, error) {
	charm := filepath.Join(r.dir, "timer")
	if err := writeTimerCharm(ctx, charm); err != nil {
		return nil, errors.Annotate(err, "cannot make the charm")
	}
	if _, err := r.reeve(ctx, "bootstrap local bench", "add-model hooks"); err != nil {
		return nil, err
	}
	if err := r.reeveArgs(ctx, "deploy", charm); err != nil {
		return nil, err
	}
	if _, err := r.reeve(ctx, "wait"); err != nil {
		return nil, err
	}
	var empty, tool samples
	for run := range r.runs {
		output := filepath.Join(r.dir, fmt.Sprint("timings-", run))
		if err := r.reeveArgs(ctx, "config", "timer", "output="+output); err != nil {
			return nil, err
		}
		if _, err := r.reeve(ctx, "wait"); err != nil {
			return nil, err
		}
		starts, calls, err := readTimings(output)
		if err != nil {
			return nil, errors.Annotate(err, "cannot read the hook's timings")
		}
		empty, tool = append(empty, starts.median()), append(tool, calls.median())
	}
	return []row{
		{what: "hook tool call: config-get", unit: seconds, samples: tool, floorName: "empty Go program", floor: empty, limitRatio: 4},
	}, nil
}

func writeTimerCharm(ctx context.Context, dir string) error {
	err := writeCharm(dir, map[string]string{
		"metadata.yaml": "name: timer\nsummary: Times a hook tool\ndescription: Times a hook tool.\n",
		"config.yaml":   "options:\n  output: {type: string, default: '', description: The file for the timings.}\n",
		"hooks/config-changed": fmt.Sprintf(`#!/bin/sh
set -eu
output=$(config-get output)
[ -z "$output" ] || ./hooktimer %d ./empty config-get output >"$output"
`, callsPerRun),
	})
	if err != nil {
		return err
	}
	if err := build(ctx, "empty", dir); err != nil {
		return err
	}
	return build(ctx, "hooktimer", dir)
}

func readTimings(path string) (empty, tool samples, err error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, nil, err
	}
	for line := range strings.Lines(string(text)) {
		var start, call time.Duration
		if _, err := fmt.Sscan(line, &start, &call); err != nil {
			return nil, nil, err
		}
		empty.addTime(start)
		tool.addTime(call)
	}
	if len(tool) != callsPerRun {
		return nil, nil, errors.Errorf("found %d, not %d", len(tool), callsPerRun)
	}
	return empty, tool, nil
}
