package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/juju/errors"
)

// lifecycle is the times to start and to stop one unit or task, and a hundred.
type lifecycle struct{ startOne, stopOne, startMany, stopMany samples }

const manyUnits = 100

// measureProcesses has real agents run real hooks, beside Nomad starting as many tasks.
// Both have their one machine ready. A task is one process, where a unit has four hooks
// on its way in and two on its way out.
func measureProcesses(ctx context.Context, r *rig) ([]row, error) {
	charm := filepath.Join(r.dir, "task")
	if err := writeCharm(charm, map[string]string{"metadata.yaml": "name: task\n", "dispatch": "#!/bin/sh\n"}); err != nil {
		return nil, err
	}
	// The anchor keeps the machine from going with its last unit.
	if _, err := r.reeve(ctx, "bootstrap local bench", "add-model m", "deploy "+charm+" anchor", "wait"); err != nil {
		return nil, err
	}
	var reeve, nomad lifecycle
	live := func(units int, start, stop *samples) error {
		if err := r.timeReeve(ctx, start, fmt.Sprintf("deploy %s -n %d --to %s", charm, units, strings.Repeat(",0", units)[1:]), "wait"); err != nil {
			return err
		}
		return r.timeReeve(ctx, stop, "remove-application task --no-prompt", "wait")
	}
	for range r.runs {
		if err := nomad.sampleNomad(ctx); err != nil {
			return nil, err
		}
		if err := live(1, &reeve.startOne, &reeve.stopOne); err != nil {
			return nil, err
		}
		if err := live(manyUnits, &reeve.startMany, &reeve.stopMany); err != nil {
			return nil, err
		}
	}
	beside := func(what string, own, peer samples, ratio float64) row {
		return row{what: what, unit: seconds, samples: own, floorName: "Nomad", floor: peer, limitRatio: ratio}
	}
	return []row{
		beside("one real unit to settled", reeve.startOne, nomad.startOne, 0.5),
		beside("  its removal", reeve.stopOne, nomad.stopOne, 1),
		beside("100 real units on one machine to settled", reeve.startMany, nomad.startMany, 0.5),
		beside("  their removal", reeve.stopMany, nomad.stopMany, 1),
	}, nil
}

func (l *lifecycle) sampleNomad(ctx context.Context) error {
	nomad, err := exec.LookPath("nomad")
	if err != nil || os.Geteuid() != 0 {
		fmt.Fprintln(os.Stderr, "  Nomad is left out: it must be on PATH, and needs root for its network namespace")
		return nil //nolint:nilerr // Reeve's own figures still stand.
	}
	cmd := exec.CommandContext(ctx, "test/bench/peer-nomad", nomad, fmt.Sprint(manyUnits))
	cmd.Stderr, cmd.Cancel = os.Stderr, func() error { return cmd.Process.Signal(os.Interrupt) }
	output, err := cmd.Output()
	var took struct{ One, Many struct{ Start, Stop float64 } }
	if err == nil {
		err = json.Unmarshal(output, &took)
	}
	l.startOne, l.stopOne = append(l.startOne, took.One.Start), append(l.stopOne, took.One.Stop)
	l.startMany, l.stopMany = append(l.startMany, took.Many.Start), append(l.stopMany, took.Many.Stop)
	return errors.Annotate(err, "cannot time Nomad")
}
