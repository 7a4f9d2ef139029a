package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/worker"
)

// crowdSize is how many remote units the timed one meets. Each is two hooks.
const crowdSize = 50

// measureTurnaround times a row of empty hooks: the joined and changed of a new
// unit, for each unit of a crowd. What the same program takes when a bare loop runs
// it is the hook's own start and exit, and the rest is the agent's.
func measureTurnaround(ctx context.Context, r *rig) ([]row, error) {
	if err := deployCrowd(ctx, r); err != nil {
		return nil, err
	}
	var floor mongodFloor
	var period, bare, cost samples
	for run := range r.runs {
		if err := floor.sample(ctx, r); err != nil {
			return nil, err
		}
		hooks, err := timeHooks(ctx, r, run+1)
		if err != nil {
			return nil, err
		}
		loop, err := timeBareLoop(ctx, r)
		if err != nil {
			return nil, err
		}
		period, bare, cost = append(period, hooks), append(bare, loop), append(cost, hooks-loop)
	}
	return []row{
		{what: "an empty hook's start to the next one's", unit: seconds, samples: period, floorName: "in a bare loop", floor: bare},
		{what: "the agent's own cost per hook", unit: seconds, samples: cost, floorName: "transaction", floor: floor.transaction, limitRatio: 3},
	}, nil
}

func deployCrowd(ctx context.Context, r *rig) error {
	timed, crowd := filepath.Join(r.dir, "timed"), filepath.Join(r.dir, "crowd")
	const config = "options:\n  folder: {type: string}\n"
	err := writeCharm(crowd, map[string]string{
		"metadata.yaml": "name: crowd\nprovides: {out: {interface: pipe}}\n", "config.yaml": config,
		"hooks/out-relation-changed": "#!/bin/sh\necho >>\"$(config-get folder)/met-${JUJU_REMOTE_UNIT#*/}\"\n",
	})
	if err == nil {
		err = writeCharm(timed, map[string]string{
			"metadata.yaml": "name: timed\nrequires: {in: {interface: pipe}}\n", "config.yaml": config,
			// The timed hooks follow start, which waits until the crowd has run all of its own.
			"hooks/start": fmt.Sprintf(`#!/bin/sh
[ -n "$(relation-ids in)" ] || exit 0
met=$(config-get folder)/met-${JUJU_UNIT_NAME#*/}
until [ -e "$met" ] && [ "$(wc -l <"$met")" -ge %d ]; do sleep 0.1; done
sleep 0.2
`, crowdSize),
			"hooks/stop": "#!/bin/sh\n[ ! -e stamps ] || mv stamps \"$(config-get folder)\"\n",
		})
	}
	if err == nil {
		err = build(ctx, "stamp", timed)
	}
	for _, hook := range []string{"in-relation-joined", "in-relation-changed"} {
		if err == nil {
			err = os.Symlink("../stamp", filepath.Join(timed, "hooks", hook))
		}
	}
	if err != nil {
		return errors.Annotate(err, "cannot make the charms")
	}
	if _, err := r.reeve(ctx, "bootstrap local bench", "add-model hooks", "add-machine"); err != nil {
		return err
	}
	if err := r.reeveArgs(ctx, "deploy", crowd, "--config", "folder="+r.dir, "-n", strconv.Itoa(crowdSize), "--to", strings.Repeat(",0", crowdSize)[1:]); err != nil {
		return err
	}
	if err := r.reeveArgs(ctx, "deploy", timed, "--config", "folder="+r.dir); err != nil {
		return err
	}
	_, err = r.reeve(ctx, "remove-unit --no-prompt timed/0", "wait", "integrate timed crowd", "wait")
	return err
}

// timeHooks has one more unit live its life, and returns the median of its hooks' periods.
func timeHooks(ctx context.Context, r *rig, unit int) (float64, error) {
	if _, err := r.reeve(ctx, "add-unit timed"); err != nil {
		return 0, err
	}
	if err := awaitStamps(ctx, r, unit); err != nil {
		return 0, errors.Annotate(err, "the timed hooks have not all run")
	}
	if _, err := r.reeve(ctx, fmt.Sprint("remove-unit --no-prompt timed/", unit), "wait"); err != nil {
		return 0, err
	}
	return takeStamps(r)
}

// awaitStamps stands in for `reeve wait`, which would have the controller look at
// the whole model after each hook.
func awaitStamps(ctx context.Context, r *rig, unit int) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		for _, dir := range r.instances("agent") {
			text, _ := os.ReadFile(filepath.Join(dir, "agent", "units", fmt.Sprint("unit-timed-", unit), "charm", "stamps"))
			if strings.Count(string(text), "\n") >= 2*crowdSize {
				return nil
			}
		}
		if err := worker.Sleep(ctx, 250*time.Millisecond); err != nil {
			return err
		}
	}
}

func timeBareLoop(ctx context.Context, r *rig) (float64, error) {
	for range 2 * crowdSize {
		cmd := exec.CommandContext(ctx, filepath.Join(r.dir, "timed", "stamp"))
		cmd.Dir = r.dir
		if err := cmd.Run(); err != nil {
			return 0, errors.Annotate(err, "cannot run the empty hook")
		}
	}
	return takeStamps(r)
}

// takeStamps removes the file of stamps, and returns the median time between two.
func takeStamps(r *rig) (float64, error) {
	path := filepath.Join(r.dir, "stamps")
	text, err := os.ReadFile(path)
	if err != nil {
		return 0, err
	}
	var gaps samples
	var last time.Duration
	for line := range strings.Lines(string(text)) {
		var at time.Duration
		if _, err := fmt.Sscan(line, &at); err != nil {
			return 0, err
		}
		if last != 0 {
			gaps.addTime(at - last)
		}
		last = at
	}
	if len(gaps) != 2*crowdSize-1 {
		return 0, errors.Errorf("found the stamps of %d hooks, not %d", len(gaps)+1, 2*crowdSize)
	}
	return gaps.median(), os.Remove(path)
}
