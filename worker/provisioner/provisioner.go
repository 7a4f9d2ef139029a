// Package provisioner brings the cloud into line with a ledger: it starts an
// instance for each machine, destroys those that are doomed, marks the others,
// and looks for instances that the ledger lacks or has lost.
//
// Each start is recorded, with a token of its own, before the cloud is called.
// A start whose end was not recorded is never resumed: it is doomed, and made
// again under a new token, so a crash at any step leaves exactly one instance.
package provisioner

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/juju/errors"
	"github.com/juju/loggo"

	"github.com/reeve-project/reeve/internal/modelconfig"
	"github.com/reeve-project/reeve/internal/presence"
	"github.com/reeve-project/reeve/provider"
	"github.com/reeve-project/reeve/state"
	"github.com/reeve-project/reeve/worker"
)

// Config is what a provisioner needs.
type Config struct {
	Cloud  provider.Provider
	Logger loggo.Logger
	Pace   Pace
}

// Pace is a provisioner's timing. The zero value is that of production.
type Pace struct {
	// Backoff spaces out the tries of one machine or resource.
	Backoff worker.Backoff
	// SurveyEvery is the longest time between two surveys.
	SurveyEvery time.Duration
	// CallTimeout bounds any call but a start, which the model's settings do.
	CallTimeout time.Duration
}

func (p Pace) withDefaults() Pace {
	p.Backoff.Min = cmp.Or(p.Backoff.Min, time.Second)
	p.SurveyEvery = cmp.Or(p.SurveyEvery, time.Minute)
	p.CallTimeout = cmp.Or(p.CallTimeout, 2*time.Minute)
	return p
}

// Model is what a provisioner needs in order to give a model's machines instances.
type Model struct {
	*state.ModelScope
	Agents *presence.Model
	// Equip adds to a spec what it takes to run the machine's agent, and reach it.
	Equip func(spec *provider.Spec, nonce string) error
}

type provisioner struct {
	Config
	books state.Books
	// model is nil in the sweeper.
	model *Model
	began time.Time

	// These are all that it remembers. The first two are by the key of a task.
	running  map[string]job
	retries  map[string]retry
	surveyAt time.Time
}

type job struct {
	action action
	cancel context.CancelFunc
}

type retry struct {
	failures int
	at       time.Time
}

// Start returns the provisioner of one model.
func Start(cfg Config, model Model) worker.Worker { return launch(cfg, model, &model) }

// StartSweeper returns the provisioner of what models have left behind.
func StartSweeper(cfg Config, controller *state.ControllerScope) worker.Worker {
	return launch(cfg, controller, nil)
}

func launch(cfg Config, books state.Books, model *Model) worker.Worker {
	cfg.Pace = cfg.Pace.withDefaults()
	p := &provisioner{Config: cfg, books: books, model: model, began: time.Now(), running: map[string]job{}, retries: map[string]retry{}}
	return worker.Go(p.run)
}

// outcome is how the cloud answered a task, as already recorded.
type outcome struct {
	task task
	err  error
}

func (p *provisioner) run(ctx context.Context, children *worker.Group) error {
	changes := p.books.Watch(state.UnstartedMachines, state.Resources, state.TheSurvey, state.TheModel)
	defer changes.Close()
	outcomes := make(chan outcome)
	left := p.agentLeft()
	var later <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-changes.Changes():
		case <-later:
		case <-left:
			// It may have gone with its instance. Many that go together get one survey.
			left = p.agentLeft()
			if soon := time.Now().Add(p.Pace.SurveyEvery / 20); soon.Before(p.surveyAt) {
				p.surveyAt = soon
			}
		case o := <-outcomes:
			for more := true; more; {
				p.note(o)
				select {
				case o = <-outcomes:
				default:
					more = false
				}
			}
		}
		due, next := p.due(time.Now())
		for _, t := range due {
			p.begin(t, children, outcomes)
		}
		if later = nil; !next.IsZero() {
			later = time.After(time.Until(next))
		}
	}
}

func (p *provisioner) agentLeft() <-chan struct{} {
	if p.model == nil {
		return nil
	}
	return p.model.Agents.Left()
}

func (p *provisioner) begin(t task, children *worker.Group, outcomes chan<- outcome) {
	if t.action == interrupt {
		p.running[t.key()].cancel()
		return
	}
	wanted, cancel := context.WithCancel(context.Background())
	p.running[t.key()] = job{t.action, cancel}
	children.Add(worker.Go(func(ctx context.Context, _ *worker.Group) error {
		defer cancel()
		cloudErr, err := p.do(ctx, wanted, t)
		if err != nil {
			return err
		}
		select {
		case outcomes <- outcome{t, cloudErr}:
		case <-ctx.Done():
		}
		return nil
	}))
}

// note spaces out the tries of a task that failed. It stops no other.
func (p *provisioner) note(o outcome) {
	key := o.task.key()
	delete(p.running, key)
	if o.task.action == survey {
		p.surveyAt = time.Now().Add(p.Pace.SurveyEvery)
	}
	if o.err == nil {
		delete(p.retries, key)
		return
	}
	failures := 1
	if o.task.troubled {
		failures += p.retries[key].failures
	}
	if errors.Is(o.err, provider.ErrCapacity) {
		// Room is not made in a second.
		failures = max(failures, 5)
	}
	p.retries[key] = retry{failures, time.Now().Add(p.Pace.Backoff.Delay(failures))}
	if !o.task.troubled {
		p.Logger.Warningf("%v", o.err)
	}
}

// due returns the tasks to begin now, and when to look again unprompted.
func (p *provisioner) due(now time.Time) (due []task, next time.Time) {
	ledger, config := p.books.Ledger(), modelconfig.Config{}
	var unstarted, awaited []state.Machine
	if p.model != nil {
		model := p.model.Snapshot()
		ledger, config, unstarted = model.Ledger(), model.Info().Config, model.Unstarted()
		awaited = model.Awaited()
	}
	// isLater also makes sure of another look by then.
	isLater := func(at time.Time) bool {
		if at.After(now) && (next.IsZero() || at.Before(next)) {
			next = at
		}
		return at.After(now)
	}
	// An agent could not enrol while the controller was down, so it gets a moment now.
	timeout := config.ProvisioningTimeout()
	late := slices.DeleteFunc(awaited, func(m state.Machine) bool {
		return isLater(m.Began.Add(timeout)) || isLater(p.began.Add(min(timeout, p.Pace.SurveyEvery)))
	})
	// Each action has room of its own, so that wedged destroys stop no start.
	room, used, wanted := config.ProvisionWorkers(), map[action]int{}, map[string]bool{}
	for key, j := range p.running {
		used[j.action]++
		wanted[key] = true
	}
	running := func(t task) bool { return p.running[t.key()].cancel != nil }
	for _, t := range plan(ledger, unstarted, late, !isLater(p.surveyAt), running) {
		wanted[t.key()] = true
		if t.troubled && isLater(p.retries[t.key()].at) {
			continue
		}
		if t.action == interrupt || used[t.action] < room {
			used[t.action]++
			due = append(due, t)
		}
	}
	// Paused tasks keep their back-off: a credential that can list may do no more.
	if !ledger.Survey().Rejected {
		maps.DeleteFunc(p.retries, func(key string, _ retry) bool { return !wanted[key] })
	}
	return due, next
}
