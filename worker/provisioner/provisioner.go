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
	"slices"
	"time"

	"github.com/juju/errors"
	"github.com/juju/loggo"

	"github.com/reeve-project/reeve/internal/harvest"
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
	// Successor, if it is set, names the instance in a listing whose controller was
	// restored from this one's backup, if there is one.
	Successor func(context.Context, harvest.Listing) (string, error)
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
	// reserving holds a token for each reservation that is being asked for.
	reserving chan struct{}

	// These are all that it remembers. The first two are by the key of a task.
	running map[string]job
	retries map[string]retry
	// surveyAt is by host, and has the cloud's under none.
	surveyAt map[string]time.Time
}

type job struct {
	lane   lane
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
	p := &provisioner{
		Config: cfg, books: books, model: model, began: time.Now(), reserving: make(chan struct{}, maxReserving),
		running: map[string]job{}, retries: map[string]retry{}, surveyAt: map[string]time.Time{},
	}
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
	var arrived <-chan struct{}
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-changes.Changes():
		case <-later:
		case <-arrived:
		case <-left:
			// It may have gone with its instance. Many that go together get one survey.
			left = p.agentLeft()
			p.hastenSurveys()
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
		if p.model != nil {
			arrived = p.model.Agents.Changed()
		}
		began := time.Now()
		due, next, hostAway := p.due(began)
		rest := worker.RestAfter(began)
		if !hostAway {
			arrived = nil // Thousands of agents may come, and few are awaited.
		}
		for _, t := range due {
			p.begin(t, children, outcomes)
		}
		if later = nil; !next.IsZero() {
			later = time.After(time.Until(next))
		}
		if err := worker.Sleep(ctx, rest); err != nil {
			return err
		}
	}
}

// hastenSurveys brings forward the cloud's, and those of the hosts that have a
// container whose agent is away.
func (p *provisioner) hastenSurveys() {
	soon, model := time.Now().Add(p.Pace.SurveyEvery/20), p.model.Snapshot()
	away := func(m state.Machine) bool { return m.Life != state.Dead && m.Enrolled() && !p.connected(m.ID) }
	for host, at := range p.surveyAt {
		if soon.Before(at) && (host == "" || slices.ContainsFunc(model.ContainersOn(host), away)) {
			p.surveyAt[host] = soon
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
	p.running[t.key()] = job{t.lane(), cancel}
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
		p.surveyAt[o.task.host] = time.Now().Add(p.Pace.SurveyEvery)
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
