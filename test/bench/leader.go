package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/juju/errors"
)

// stamp has a hook leave its time and unit in a file beside the charm's source.
// Its is-leader gives the leader a promise, which must not be waited out.
const stamp = `#!/bin/sh
set -eu
is-leader
echo "$(date +%s%N) $JUJU_UNIT_NAME" >"$(config-get folder)/$JUJU_HOOK_NAME"
`

// measureHandover removes the leader, and times the gap between the end of its
// last hook and the end of its successor's leader-elected.
func measureHandover(ctx context.Context, r *rig) ([]row, error) {
	charm := filepath.Join(r.dir, "stamps")
	err := writeCharm(charm, map[string]string{
		"metadata.yaml":        "name: stamps\n",
		"config.yaml":          "options:\n  folder: {type: string}\n",
		"hooks/remove":         stamp,
		"hooks/leader-elected": stamp,
	})
	if err != nil {
		return nil, errors.Annotate(err, "cannot make the charm")
	}
	if _, err := r.reeve(ctx, "bootstrap local bench", "add-model leaders"); err != nil {
		return nil, err
	}
	if err := r.reeveArgs(ctx, "deploy", charm, "--config", "folder="+r.dir); err != nil {
		return nil, err
	}
	var gap samples
	for range r.runs {
		if err := timeHandover(ctx, r, &gap); err != nil {
			return nil, err
		}
	}
	return []row{{what: "leader's last hook to the next leader", unit: seconds, samples: gap, limit: 1}}, nil
}

func timeHandover(ctx context.Context, r *rig, s *samples) error {
	if _, err := r.reeve(ctx, "add-unit stamps", "wait"); err != nil {
		return err
	}
	_, leader, err := r.readStamp("leader-elected")
	if err != nil {
		return err
	}
	if _, err := r.reeve(ctx, "remove-unit --no-prompt "+leader, "wait"); err != nil {
		return err
	}
	left, _, err := r.readStamp("remove")
	if err != nil {
		return err
	}
	elected, successor, err := r.readStamp("leader-elected")
	if err == nil && successor == leader {
		err = errors.Errorf("%s has no successor", leader)
	}
	s.addTime(elected - left)
	return err
}

func (r *rig) readStamp(hook string) (at time.Duration, unit string, err error) {
	text, err := os.ReadFile(filepath.Join(r.dir, hook))
	if err == nil {
		_, err = fmt.Sscan(string(text), &at, &unit)
	}
	return at, unit, errors.Annotatef(err, "cannot read the time of the last %s hook", hook)
}
