// Package leadership is the lease manager: it picks each application's leader
// among the units whose agents are connected, and replaces it when it is safe.
//
// Who leads, and in which term, is stored with the model. Promises are not:
// keeping a lease costs no write, and a manager that has just started assumes
// that every leader has just been given one. A single goroutine both promises
// and deposes, so the two can never cross.
package leadership

import (
	"context"
	"slices"
	"time"

	"github.com/juju/errors"
	"github.com/juju/loggo"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/metrics"
	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/presence"
	"github.com/reeve-project/reeve/state"
	"github.com/reeve-project/reeve/worker"
)

// PromiseLength is a few seconds more than the 30 that is-leader promises a
// charm, so that an agent can answer most calls by itself.
const PromiseLength = 35 * time.Second

// Config is what a manager needs.
type Config struct {
	Model         *state.ModelScope
	Agents        *presence.Model
	Logger        loggo.Logger
	PromiseLength time.Duration
	// Tick is how often silence is checked while there are leaders.
	Tick time.Duration
}

// Manager is the lease manager of one model.
type Manager struct {
	Config
	claims  chan claim
	done    chan struct{}
	tenures map[string]*tenure
}

type claim struct {
	unit  string
	reply chan<- params.Promise
}

// Start returns a manager and its worker.
func Start(cfg Config) (worker.Worker, *Manager) {
	m := &Manager{Config: cfg, claims: make(chan claim), done: make(chan struct{}), tenures: map[string]*tenure{}}
	return worker.Go(func(ctx context.Context, _ *worker.Group) error { return m.run(ctx) }), m
}

// Promise tells a unit whether it leads and, if so, for how long that is sure.
// "No" is an ordinary answer.
func (m *Manager) Promise(ctx context.Context, unit string) (params.Promise, error) {
	reply := make(chan params.Promise, 1)
	for claims := m.claims; ; {
		select {
		case claims <- claim{unit, reply}:
			claims = nil
		case promise := <-reply:
			return promise, nil
		case <-m.done:
			return params.Promise{}, fault.New(fault.TryAgain, "the lease manager is restarting")
		case <-ctx.Done():
			return params.Promise{}, ctx.Err()
		}
	}
}

func (m *Manager) run(ctx context.Context) error {
	defer close(m.done)
	changes := m.Model.Watch(state.Units, state.Leaderships)
	defer changes.Close()
	for _, l := range m.Model.Snapshot().Leaderships() {
		if l.Holder != "" {
			m.tenure(l).promisedUntil = time.Now().Add(m.PromiseLength)
		}
	}

	var tick, rested <-chan time.Time
	seen, lastReview := m.Agents.Changed(), time.Now()
	records, agents := changes.Changes(), seen
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case c := <-m.claims:
			if err := m.answer(ctx, c); err != nil {
				return err
			}
			continue
		case <-rested:
			records, agents = changes.Changes(), seen
			continue
		case <-records:
		case <-agents:
		case <-tick:
		}
		seen = m.Agents.Changed()
		now, deafUntil := time.Now(), m.Agents.DeafUntil()
		if now.Sub(lastReview) > 2*m.Tick {
			// The process was held up, and so were the heartbeats.
			deafUntil = now
		}
		lastReview = now
		due := m.review(now, deafUntil)
		rest := min(worker.RestAfter(now), m.Tick/4)
		if err := m.elect(ctx, due...); err != nil {
			return err
		}
		if records, agents, tick = changes.Changes(), seen, nil; rest > 0 {
			// Claims are still answered meanwhile.
			records, agents, rested = nil, nil, time.After(rest)
		}
		if len(m.tenures) > 0 {
			tick = time.After(m.Tick)
		}
	}
}

func (m *Manager) answer(ctx context.Context, c claim) error {
	app := names.ApplicationOf(c.unit)
	if m.Model.Snapshot().Leadership(app).Holder == "" {
		// A first unit should not be told "no" for asking a moment too soon.
		if err := m.elect(ctx, election{unit: c.unit}); err != nil {
			return err
		}
	}
	var promise params.Promise
	model := m.Model.Snapshot()
	// A leader that was forced out must not put off its successor.
	_, removed := model.Unit(c.unit)
	if l := model.Leadership(app); l.Holder == c.unit && removed == nil {
		promise = params.Promise{Term: l.Term, Lasts: m.PromiseLength}
		m.tenure(l).promisedUntil = time.Now().Add(m.PromiseLength)
	}
	// Checked last: the promise was then made before any successor began.
	if err := m.Model.Check(); err != nil {
		return err
	}
	c.reply <- promise
	return nil
}

// tenure returns the record of a leadership's current term.
func (m *Manager) tenure(l state.Leadership) *tenure {
	if t := m.tenures[l.Application]; t == nil || t.term != l.Term {
		m.tenures[l.Application] = &tenure{term: l.Term, silentSince: time.Now()}
	}
	return m.tenures[l.Application]
}

// election puts a unit in place of the leader with the given term, 0 for none.
type election struct {
	unit      string
	replacing int64
}

// review returns the elections that are due.
func (m *Manager) review(now, deafUntil time.Time) []election {
	model := m.Model.Snapshot()
	grace := model.Info().Config.LeadershipGrace()
	held := map[string]*tenure{}
	var due []election
	for _, l := range model.Leaderships() {
		var holder state.Unit
		if l.Holder != "" {
			t := m.tenure(l)
			held[l.Application] = t
			var err error
			if holder, err = model.Unit(l.Holder); err == nil {
				m.listen(t, holder.Machine, now, deafUntil, grace)
			}
			if !t.over(now, errors.Is(err, errors.NotFound), grace) {
				continue
			}
		}
		candidates := slices.DeleteFunc(model.UnitsOf(l.Application), func(u state.Unit) bool {
			return u.Life != state.Alive || u.Machine == holder.Machine || !m.Agents.Connected(u.Machine)
		})
		if len(candidates) > 0 {
			first := slices.MinFunc(candidates, func(a, b state.Unit) int { return names.Compare(a.Name, b.Name) })
			due = append(due, election{first.Name, l.Term})
		}
	}
	m.tenures = held
	return due
}

// listen brings a tenure's silence up to date.
func (m *Manager) listen(t *tenure, machine string, now, deafUntil time.Time, grace time.Duration) {
	current := m.Agents.Agent(machine)
	if current != nil {
		t.agent = current
	}
	if t.agent != nil {
		t.excuse(t.agent.LastHeard())
	}
	t.excuse(deafUntil)
	if current != nil && t.silent(now, grace) {
		// It now shows as lost, and is no candidate until it is back.
		current.Drop()
	}
}

func (m *Manager) elect(ctx context.Context, due ...election) error {
	if len(due) == 0 {
		return nil
	}
	var elected []election
	err := m.Model.Change(ctx, func(tx state.ModelTx) error {
		for _, e := range due {
			if tx.Elect(e.unit, e.replacing) {
				elected = append(elected, e)
			}
		}
		return nil
	})
	if err != nil {
		return errors.Annotate(err, "cannot elect a leader")
	}
	for _, e := range elected {
		m.Logger.Infof("%s is now the leader of %s", e.unit, names.ApplicationOf(e.unit))
		cause := "vacant"
		if e.replacing != 0 {
			cause = "lost"
		}
		metrics.LeadershipChanges.WithLabelValues(cause).Inc()
	}
	return nil
}
