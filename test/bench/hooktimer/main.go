// Command hooktimer times a hook tool from inside a hook.
//
//	hooktimer CALLS EMPTY TOOL [ARG...]
//
// It starts EMPTY and TOOL in turn, so that both meet the same load, and prints
// a line for each pair: the nanoseconds that each took from start to exit.
package main

import (
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"time"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "ERROR", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) < 3 {
		return fmt.Errorf("got %q; want CALLS EMPTY TOOL [ARG...]", args)
	}
	calls, err := strconv.Atoi(args[0])
	if err != nil {
		return err
	}
	tool, err := exec.LookPath(args[2])
	if err != nil {
		return err
	}
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer null.Close()
	for range calls {
		var took [2]time.Duration
		for i, cmd := range []*exec.Cmd{exec.Command(args[1]), exec.Command(tool, args[3:]...)} {
			cmd.Stdin, cmd.Stdout, cmd.Stderr = null, null, os.Stderr
			began := time.Now()
			if err := cmd.Run(); err != nil {
				return fmt.Errorf("%s: %w", cmd, err)
			}
			took[i] = time.Since(began)
		}
		fmt.Printf("%d %d\n", took[0], took[1])
	}
	return nil
}
