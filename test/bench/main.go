// Command bench drives bin/reeve as an operator would, and prints each figure
// beside its floor, measured in the same run, and its target. Run it from the
// root of the repository:
//
//	make bench
//	make bench-scale
//	go run ./test/bench -runs 3 -only demo,hook
//
// A missed target is a result, so only a failure to measure exits with 1.
//
// To add a figure, return one more [row] from a group. To add a group, give it
// a file and a line in [groups].
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/charmhub"
	"github.com/reeve-project/reeve/test/bench/fleet"
)

// A group is the rows that come from one scenario.
type group struct {
	name    string
	measure func(context.Context, *rig) ([]row, error)
}

var groups = []group{
	{"bootstrap", measureBootstrap},
	{"demo", measureDemo},
	{"bundle", measureBundle},
	{"hook", measureHookTool},
	{"turnaround", measureTurnaround},
	{"leader", measureHandover},
	{"failover", measureFailover},
	{"teardown", measureTeardown},
	{"reach", measureReach},
	{"crowd", measureCrowd},
	{"processes", measureProcesses},
}

// largeGroups take minutes each, and the last an hour.
var largeGroups = []group{
	{"estate", measureEstate},
	{"models", measureModels},
	{"churn", measureChurn},
}

// settings are the flags that groups heed.
type settings struct {
	runs, pairs int
	idle, churn time.Duration
	profiles    string
}

func main() {
	if slices.Equal(os.Args[1:], []string{fleet.Arg}) {
		if err := fleet.Serve(); err != nil {
			log.Fatal(err)
		}
		return
	}
	os.Setenv(charmhub.URLEnv, "http://127.0.0.1:1") // So that no benchmark reaches the real store.
	var s settings
	flag.IntVar(&s.runs, "runs", 5, "how many times to run each scenario")
	flag.IntVar(&s.pairs, "pairs", 100, "the estate's size, in hundreds of units")
	flag.DurationVar(&s.idle, "idle", time.Minute, "how long to watch the idle estate")
	flag.DurationVar(&s.churn, "churn", time.Hour, "how long to churn")
	flag.StringVar(&s.profiles, "profiles", "", "a `folder` for profiles, where agents are simulated")
	only := flag.String("only", "", "the `groups` to run, with commas between: "+groupNames())
	flag.Parse()
	chosen, err := choose(*only)
	switch {
	case flag.NArg() > 0:
		err = errors.Errorf("unexpected argument %q; pick groups with -only", flag.Arg(0))
	case s.runs < 1 || s.pairs < 10 || s.idle < time.Second || s.churn < time.Minute:
		err = errors.New("-runs must be at least 1, -pairs 10, -idle 1s and -churn 1m")
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "ERROR", err)
		os.Exit(2)
	}
	if err := run(chosen, s); err != nil {
		fmt.Fprintln(os.Stderr, "ERROR", err)
		os.Exit(1)
	}
}

// run prints what it has measured, even if a later group fails.
func run(chosen []group, s settings) error {
	// Neither a second Ctrl-C nor a closed pipe may cut the clean-up short.
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	var table []row
	defer func() {
		if len(table) > 0 {
			fmt.Printf("\n%s/%s, %d cores, -runs %d\n\n", runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), s.runs)
			printTable(os.Stdout, table)
		}
	}()
	for _, g := range chosen {
		fmt.Fprintln(os.Stderr, "Measuring", g.name)
		r, err := newRig(ctx, s)
		if err != nil {
			return err
		}
		rows, err := g.measure(ctx, r)
		table = append(table, rows...)
		if ctx.Err() != nil {
			err = errors.New("interrupted")
		}
		if closeErr := r.close(); closeErr != nil {
			if err != nil {
				return errors.Errorf("%s: %v; then %v", g.name, err, closeErr)
			}
			return closeErr
		}
		if err != nil {
			return errors.Annotate(err, g.name)
		}
	}
	return nil
}

func choose(only string) ([]group, error) {
	if only == "" {
		return groups, nil
	}
	var chosen []group
	all := slices.Concat(groups, largeGroups)
	for name := range strings.SplitSeq(only, ",") {
		i := slices.IndexFunc(all, func(g group) bool { return g.name == name })
		if i < 0 {
			return nil, errors.Errorf("there is no group %q; choose from %s", name, groupNames())
		}
		chosen = append(chosen, all[i])
	}
	return chosen, nil
}

func groupNames() string {
	var names []string
	for _, g := range slices.Concat(groups, largeGroups) {
		names = append(names, g.name)
	}
	return strings.Join(names, ", ")
}
