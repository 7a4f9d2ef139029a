package logqueue

import (
	"context"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/params"
)

// drain empties the queue.
func drain(t *testing.T, q *Queue) (all []params.LogRecord) {
	ctx, cancel := context.WithCancel(t.Context())
	go func() { q.Flush(ctx); cancel() }()
	_ = q.Drain(ctx, func(_ context.Context, records []params.LogRecord) error {
		all = append(all, records...)
		return nil
	})
	return all
}

func TestLinesKeepTheirEntityAndSurviveAFailedSend(t *testing.T) {
	q := New("machine-0", io.Discard)
	unit := q.UnitLogger("my-db/1").Child("install")
	unit.Debugf("hidden")
	q.Configure("unit=DEBUG")
	unit.Debugf("a")
	q.Logger("reeve").Debugf("hidden")
	q.Logger("reeve").Infof("b")
	q.Configure("")
	unit.Debugf("hidden")
	if err := q.Drain(t.Context(), func(context.Context, []params.LogRecord) error { return io.EOF }); !errors.Is(err, io.EOF) {
		t.Fatalf("got %v", err)
	}
	var got []string
	for _, r := range drain(t, q) {
		got = append(got, r.Entity+" "+r.Level+" "+r.Message)
	}
	if !slices.Equal(got, []string{"unit-my-db-1 DEBUG a", "machine-0 INFO b"}) {
		t.Errorf("got %q", got)
	}
}

func TestALoanThatWasNotSentKeepsItsPlace(t *testing.T) {
	q := New("machine-0", io.Discard)
	q.Logger("reeve").Infof("sent")
	_, done := q.Lend(maxBatchSize)
	done(true)
	q.Logger("reeve").Infof("lent")
	_, done = q.Lend(maxBatchSize)
	q.Logger("reeve").Infof("later")
	done(false)
	if got := drain(t, q); len(got) != 2 || got[0].Message != "lent" || got[1].Message != "later" {
		t.Errorf("got %+v", got)
	}
}

func TestFullQueueCountsWhatItDrops(t *testing.T) {
	const fit = maxQueueSize / MaxMessageSize
	q := New("machine-0", io.Discard)
	for range fit + 3 {
		q.Logger("reeve").Infof("%s", strings.Repeat("x", MaxMessageSize+1))
	}
	got := drain(t, q)
	if len(got) != fit+1 || len(got[0].Message) != MaxMessageSize || !strings.HasPrefix(got[fit].Message, "3 lines") {
		t.Errorf("got %d lines, the last %.50q", len(got), got[len(got)-1].Message)
	}
}
