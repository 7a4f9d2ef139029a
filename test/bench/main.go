// Command bench drives bin/reeve as an operator would, and prints each figure
// beside its floor, measured in the same run, and its target. Run it from the
// root of the repository:
//
//	make bench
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
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/charmhub"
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
}

func main() {
	os.Setenv(charmhub.URLEnv, "http://127.0.0.1:1") // So that no benchmark reaches the real store.
	runs := flag.Int("runs", 5, "how many times to run each scenario")
	only := flag.String("only", "", "the `groups` to run, with commas between: "+groupNames())
	flag.Parse()
	chosen, err := choose(*only)
	switch {
	case flag.NArg() > 0:
		err = errors.Errorf("unexpected argument %q; pick groups with -only", flag.Arg(0))
	case *runs < 1:
		err = errors.New("-runs must be at least 1")
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "ERROR", err)
		os.Exit(2)
	}
	if err := run(chosen, *runs); err != nil {
		fmt.Fprintln(os.Stderr, "ERROR", err)
		os.Exit(1)
	}
}

// run prints what it has measured, even if a later group fails.
func run(chosen []group, runs int) error {
	// Neither a second Ctrl-C nor a closed pipe may cut the clean-up short.
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	var table []row
	defer func() {
		if len(table) > 0 {
			fmt.Printf("\n%s/%s, %d cores, -runs %d\n\n", runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), runs)
			printTable(os.Stdout, table)
		}
	}()
	for _, g := range chosen {
		fmt.Fprintln(os.Stderr, "Measuring", g.name)
		r, err := newRig(ctx, runs)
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
	for name := range strings.SplitSeq(only, ",") {
		i := slices.IndexFunc(groups, func(g group) bool { return g.name == name })
		if i < 0 {
			return nil, errors.Errorf("there is no group %q; choose from %s", name, groupNames())
		}
		chosen = append(chosen, groups[i])
	}
	return chosen, nil
}

func groupNames() string {
	var names []string
	for _, g := range groups {
		names = append(names, g.name)
	}
	return strings.Join(names, ", ")
}
