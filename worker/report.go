package worker

import (
	"context"
	"runtime/pprof"
	"strings"
	"time"
)

// The values of [Report.State].
const (
	StateStarting = "starting"
	StateStarted  = "started"
	StateStopping = "stopping"
	StateStopped  = "stopped"
)

// Report describes a worker and, through Workers, those that it supervises. Its
// keys are part of the API and of the command line's output.
type Report struct {
	State string `json:"state,omitempty" yaml:"state,omitempty"`
	// Inputs names every input, required or optional.
	Inputs []string `json:"inputs,omitempty" yaml:"inputs,omitempty"`
	// MissingInputs names the required inputs that are not running.
	MissingInputs []string `json:"missing-inputs,omitempty" yaml:"missing-inputs,omitempty"`
	// StartCount counts successful starts, and StartedAt is the time of the latest.
	StartCount int       `json:"start-count,omitempty" yaml:"start-count,omitempty"`
	StartedAt  time.Time `json:"started-at,omitzero" yaml:"started-at,omitempty"`
	// NextRetry is set while the worker waits out a delay.
	NextRetry time.Time `json:"next-retry,omitzero" yaml:"next-retry,omitempty"`
	// LastError is one line. It outlasts a successful restart.
	LastError   string    `json:"last-error,omitempty" yaml:"last-error,omitempty"`
	LastErrorAt time.Time `json:"last-error-at,omitzero" yaml:"last-error-at,omitempty"`
	// Details and Workers come from the worker's own [Reporter].
	Details map[string]string `json:"details,omitempty" yaml:"details,omitempty"`
	Workers map[string]Report `json:"workers,omitempty" yaml:"workers,omitempty"`
}

// Reporter is a worker with something to say about itself. Its supervisor takes
// Details and Workers from the answer and fills in the rest. Report may be
// called from any goroutine, also while the worker stops; an answer that comes
// after ctx has ended is dropped.
type Reporter interface {
	Report(ctx context.Context) Report
}

// WithReport returns w as a [Reporter] that answers with report.
func WithReport(w Worker, report func(context.Context) Report) Worker {
	return &reporting{w, report}
}

// WithReportOf returns w with the report, if any, of the worker that it stands for.
func WithReportOf(w, inner Worker) Worker {
	if reporter, ok := inner.(Reporter); ok {
		return WithReport(w, reporter.Report)
	}
	return w
}

type reporting struct {
	Worker
	report func(context.Context) Report
}

func (r *reporting) Report(ctx context.Context) Report { return r.report(ctx) }

const (
	// reportTimeout bounds the wait for workers' own reports.
	reportTimeout = time.Second
	// reportErrorKey is the detail that stands in for a report that never came.
	reportErrorKey = "report-error"
)

// ReportSlots reports on each slot. It asks all running workers for their own
// reports at once, and gives up on the slow ones after a second at most.
func ReportSlots(ctx context.Context, slots map[string]*Slot) map[string]Report {
	timeout := reportTimeout
	if deadline, ok := ctx.Deadline(); ok {
		// Give up before the caller does. Otherwise one slow worker would cost
		// the reports of all the supervisors above it.
		timeout = min(timeout, time.Until(deadline)*3/4)
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()

	type answer struct {
		name string
		own  Report
	}
	answers := make(chan answer, len(slots))
	reports := make(map[string]Report, len(slots))
	asked := 0
	for name, slot := range slots {
		report, reporter := slot.snapshot()
		if reporter != nil {
			report.Details = map[string]string{reportErrorKey: "the worker did not answer in time"}
			asked++
			go func() {
				if own := ask(ctx, reporter); ctx.Err() == nil {
					answers <- answer{name, own}
				}
			}()
		}
		reports[name] = report
	}
	for range asked {
		select {
		case a := <-answers:
			report := reports[a.name]
			report.Details, report.Workers = a.own.Details, a.own.Workers
			reports[a.name] = report
		case <-ctx.Done():
			return reports
		}
	}
	return reports
}

func ask(ctx context.Context, r Reporter) (own Report) {
	err := Protect(func() error {
		own = r.Report(ctx)
		return nil
	})
	if err != nil {
		own.Details = map[string]string{reportErrorKey: oneLine(err)}
	}
	return own
}

// Goroutines describes those of the process. Equal stacks are counted, and none shows
// its arguments, which could be secret.
func Goroutines() string {
	var text strings.Builder
	_ = pprof.Lookup("goroutine").WriteTo(&text, 1) // A Builder never fails.
	return text.String()
}

// oneLine returns err's text on one line, without a panic's stack.
func oneLine(err error) string {
	text, _, _ := strings.Cut(err.Error(), stackHeading)
	lines := strings.FieldsFunc(text, func(r rune) bool { return r == '\n' || r == '\r' })
	return strings.Join(lines, "; ")
}
