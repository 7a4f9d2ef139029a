package lxdhost

import (
	"context"
	"path/filepath"
	"testing"
	"time"

	"github.com/juju/errors"
)

func TestAChangeThatCutsOffItsCallerIsStillProvenAndKept(t *testing.T) {
	g := guard{dir: t.TempDir(), patience: time.Minute}
	ctx, hangUp := context.WithCancel(t.Context())
	left := make(chan struct{})
	err := g.attempt(ctx, plan{try: []string{"true"}, undo: []string{"echo undone >end"}, keep: []string{"echo kept >end"}}, func(ctx context.Context) error {
		hangUp()
		<-left
		return ctx.Err()
	})
	close(left)
	if !errors.Is(err, context.Canceled) {
		t.Errorf("the caller got %v", err)
	}
	must(t, g.settle(t.Context()))
	wantWords(t, readFile(filepath.Join(g.dir, "end")), "kept")
}

func TestATrialFromBeforeARebootIsNotUndoneAgain(t *testing.T) {
	g := guard{dir: t.TempDir()}
	putFile(t, filepath.Join(g.dir, "trial"), "boot=earlier\nundo() { echo undone >end; }")
	must(t, g.settle(t.Context()))
	if exists(filepath.Join(g.dir, "end")) || exists(filepath.Join(g.dir, "trial")) {
		t.Error("want the trial dropped, and the network left as the boot made it")
	}
}
