package providertest

import (
	"cmp"
	"context"
	stderrors "errors"
	"fmt"
	"slices"
	"sync"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/harvest"
	"github.com/reeve-project/reeve/provider"
)

// Call is one call on a cloud.
type Call struct {
	// Op is "Start", "Instances", "Instance", "Destroy" or "Mark".
	Op string
	// ID is empty for Start and Instances.
	ID string
	// Tags holds what the call gave: all of them for Start, the Controller for
	// Instances, and the Marks for Mark.
	Tags provider.Tags
}

// Kind is a way for a call to go wrong.
type Kind int

// The kinds of fault.
const (
	None Kind = iota
	// FailBefore returns the error, and has no effect.
	FailBefore
	// FailAfter takes effect, and then returns the error.
	FailAfter
	// Hang waits. If its context ends it has no effect; after Release it proceeds.
	Hang
	// Crash takes effect, calls what was given to OnCrash, and waits for its
	// context to end. The caller never sees the result.
	Crash
	// LandLate makes a Start time out at once, and take effect at Land. Any other
	// call only times out.
	LandLate
)

func (k Kind) String() string {
	return [...]string{"None", "FailBefore", "FailAfter", "Hang", "Crash", "LandLate"}[k]
}

// Fault is what is to befall a call.
type Fault struct {
	Kind Kind
	// Err is for FailBefore, FailAfter and LandLate. The default is transient.
	Err error
}

const errInjected = errors.ConstError("the cloud failed, as the test planned")

// Faulty is a cloud whose calls go wrong to plan. To use it in a synctest
// bubble, make it there.
type Faulty struct {
	cloud    provider.Provider
	planning sync.Mutex

	mu       sync.Mutex
	plan     func(Call) Fault
	onCrash  func()
	calls    []Call
	released chan struct{}
	late     []func() (provider.Instance, error)
}

var _ provider.Provider = (*Faulty)(nil)

// NewFaulty wraps a cloud. Until it has a plan, nothing goes wrong.
func NewFaulty(p provider.Provider) *Faulty {
	return &Faulty{cloud: p, released: make(chan struct{})}
}

// SetPlan has plan decide each later call's fault; nil means none. It is asked
// about one call at a time, so it needs no lock of its own, and must not block.
func (f *Faulty) SetPlan(plan func(Call) Fault) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.plan = plan
}

// OnCrash sets what a Crash calls. That runs inside the call, so it should end
// the caller's context, and must not wait for the caller.
func (f *Faulty) OnCrash(crash func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.onCrash = crash
}

// Calls returns the calls that have begun, in order.
func (f *Faulty) Calls() []Call {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.calls)
}

// Count returns how many calls of op have begun.
func (f *Faulty) Count(op string) int {
	return len(slices.DeleteFunc(f.Calls(), func(c Call) bool { return c.Op != op }))
}

// Release lets every Hang that has begun proceed. Later ones hang afresh.
func (f *Faulty) Release() {
	f.mu.Lock()
	defer f.mu.Unlock()
	close(f.released)
	f.released = make(chan struct{})
}

// Land makes, and returns, the instances of the starts that LandLate has held back.
func (f *Faulty) Land() (landed []provider.Instance, err error) {
	f.mu.Lock()
	late := f.late
	f.late = nil
	f.mu.Unlock()
	for _, start := range late {
		if inst, startErr := start(); startErr != nil {
			err = stderrors.Join(err, startErr)
		} else {
			landed = append(landed, inst)
		}
	}
	return landed, err
}

// Start implements provider.Provider.
func (f *Faulty) Start(ctx context.Context, spec provider.Spec) (provider.Instance, error) {
	fault, released := f.begin(Call{Op: "Start", Tags: spec.Tags})
	if fault.Kind == LandLate {
		f.mu.Lock()
		f.late = append(f.late, func() (provider.Instance, error) { return f.cloud.Start(context.WithoutCancel(ctx), spec) })
		f.mu.Unlock()
	}
	return suffer(ctx, f, fault, released, func() (provider.Instance, error) { return f.cloud.Start(ctx, spec) })
}

// Instances implements provider.Provider.
func (f *Faulty) Instances(ctx context.Context, controllerUUID string) ([]provider.Instance, error) {
	fault, released := f.begin(Call{Op: "Instances", Tags: provider.Tags{Controller: controllerUUID}})
	return suffer(ctx, f, fault, released, func() ([]provider.Instance, error) { return f.cloud.Instances(ctx, controllerUUID) })
}

// Instance implements provider.Provider.
func (f *Faulty) Instance(ctx context.Context, id string) (provider.Instance, error) {
	fault, released := f.begin(Call{Op: "Instance", ID: id})
	return suffer(ctx, f, fault, released, func() (provider.Instance, error) { return f.cloud.Instance(ctx, id) })
}

// Destroy implements provider.Provider.
func (f *Faulty) Destroy(ctx context.Context, id string) error {
	fault, released := f.begin(Call{Op: "Destroy", ID: id})
	_, err := suffer(ctx, f, fault, released, func() (any, error) { return nil, f.cloud.Destroy(ctx, id) })
	return err
}

// Mark implements provider.Provider.
func (f *Faulty) Mark(ctx context.Context, id string, marks harvest.Marks) error {
	fault, released := f.begin(Call{Op: "Mark", ID: id, Tags: provider.Tags{Marks: marks}})
	_, err := suffer(ctx, f, fault, released, func() (any, error) { return nil, f.cloud.Mark(ctx, id, marks) })
	return err
}

// begin records a call and decides its fault. The channel is taken first, so
// that whoever has seen the call can release it.
func (f *Faulty) begin(call Call) (fault Fault, released <-chan struct{}) {
	f.planning.Lock()
	defer f.planning.Unlock()
	f.mu.Lock()
	f.calls = append(f.calls, call)
	plan, released := f.plan, f.released
	f.mu.Unlock()
	if plan != nil {
		fault = plan(call)
	}
	return fault, released
}

// suffer makes a call go wrong as fault says.
func suffer[T any](ctx context.Context, f *Faulty, fault Fault, released <-chan struct{}, call func() (T, error)) (T, error) {
	var none T
	switch fault.Kind {
	case FailAfter:
		_, _ = call()
		fallthrough
	case FailBefore:
		return none, cmp.Or[error](fault.Err, errInjected)
	case LandLate:
		return none, cmp.Or(fault.Err, fmt.Errorf("the cloud did not answer: %w", context.DeadlineExceeded))
	case Crash:
		_, _ = call()
		f.mu.Lock()
		crash := f.onCrash
		f.mu.Unlock()
		if crash != nil {
			crash()
		}
		<-ctx.Done()
		return none, ctx.Err()
	case Hang:
		select {
		case <-ctx.Done():
		case <-released:
		}
		if err := ctx.Err(); err != nil {
			return none, err
		}
	}
	return call()
}
