package statetest

import (
	"cmp"
	"strconv"
	"strings"
	"testing"

	"github.com/reeve-project/reeve/internal/charm"
	"github.com/reeve-project/reeve/internal/harvest"
	"github.com/reeve-project/reeve/internal/hook"
	"github.com/reeve-project/reeve/internal/replica"
	"github.com/reeve-project/reeve/internal/secret"
	"github.com/reeve-project/reeve/state"
	"github.com/reeve-project/reeve/worker"
)

// Model is one model's scope, with no worker but its writer. Its methods end
// the test if they fail.
type Model struct {
	t          testing.TB
	Controller *Controller
	Entry      state.ModelEntry
	Scope      *state.ModelScope
	Writer     worker.Worker
}

// New returns the empty model "test" of a new controller.
func New(t testing.TB) *Model {
	t.Helper()
	return NewController(t).AddModel(t, "test")
}

// Reload replaces Scope and Writer with a new load, which fences the old.
func (m *Model) Reload() {
	m.t.Helper()
	writer, scope, err := state.OpenModel(m.t.Context(), m.Controller.Lease, m.Entry)
	Check(m.t, err)
	m.Writer, m.Scope = Own(m.t, writer), scope
}

// Snapshot returns the records as last stored.
func (m *Model) Snapshot() state.Model { return m.Scope.Snapshot() }

// Change makes a change that must succeed.
func (m *Model) Change(f func(state.ModelTx) error) {
	m.t.Helper()
	Check(m.t, m.Scope.Change(m.t.Context(), f))
}

// Meta describes a charm with the options "port" (an int, by default 80) and
// "motd". Each endpoint reads "role name interface", as in "requirer db sql".
func Meta(name string, endpoints ...string) charm.Meta {
	meta := charm.Meta{Name: name, Options: map[string]charm.Option{
		"port": {Type: "int", Default: new("80")},
		"motd": {Type: "string"},
	}}
	for _, text := range append([]string{"provider juju-info juju-info"}, endpoints...) {
		f := strings.Fields(text)
		meta.Endpoints = append(meta.Endpoints, charm.Endpoint{Role: charm.Role(f[0]), Name: f[1], Interface: f[2], Scope: charm.ScopeGlobal})
	}
	return meta
}

// AddCharm adds a charm that has no archive, and returns its URL.
func (m *Model) AddCharm(meta charm.Meta) string {
	m.t.Helper()
	var upload state.Upload
	m.Change(func(tx state.ModelTx) (err error) {
		upload, err = tx.AddCharm(state.Charm{Meta: meta}, "")
		return err
	})
	return upload.URL
}

// Deploy adds Meta(name, endpoints...) and deploys it, each unit on a new machine.
func (m *Model) Deploy(name string, units int, endpoints ...string) {
	m.t.Helper()
	url := m.AddCharm(Meta(name, endpoints...))
	m.Change(func(tx state.ModelTx) error { return tx.Deploy(state.Deployment{CharmURL: url, NumUnits: units}) })
}

// Relate adds a relation, and returns its id.
func (m *Model) Relate(a, b string) int {
	m.t.Helper()
	var r state.Relation
	m.Change(func(tx state.ModelTx) (err error) {
		r, err = tx.AddRelation(a, b)
		return err
	})
	return r.ID
}

// Elect makes a unit its application's leader, and returns its term.
func (m *Model) Elect(name string) (term int64) {
	m.t.Helper()
	m.Change(func(tx state.ModelTx) error {
		unit, err := tx.Unit(name)
		tx.Elect(name, tx.Leadership(unit.Application()).Term)
		term = tx.Leadership(unit.Application()).Term
		return cmp.Or(err, tx.CheckLeader(name, term))
	})
	return term
}

// AgentKey is the key that Provision enrols for a machine.
func AgentKey(machine string) string { return "AGENTKEYOFTHEFIXTUREMACHINE" + machine }

// Provision gives each machine that has no instance one, with an agent that
// has enrolled and greeted the controller.
func (m *Model) Provision() {
	m.t.Helper()
	m.Change(Provision)
}

// Provision is Model.Provision as a change.
func Provision(tx state.ModelTx) error {
	for _, machine := range tx.Machines() {
		if machine.Token != "" || machine.Life != state.Alive {
			continue
		}
		id, token, nonce := machine.ID, "token-"+machine.ID, secret.New()
		n, _ := strconv.Atoi(id)
		address := "127.1." + strconv.Itoa(n/250) + "." + strconv.Itoa(n%250+1)
		tags, err := tx.BeginStart(id, token, secret.Hash(nonce))
		tx.EditLedger().FinishStart(tags, state.Instance{InstanceID: "i-" + id, Address: address})
		if err := cmp.Or(err, tx.Enrol(id, nonce, AgentKey(id)), tx.Greet(id, "host-"+id, "boot-1")); err != nil {
			return err
		}
	}
	return nil
}

// Reap records that the cloud has done all that the ledger asks of it.
func Reap(tx state.ModelTx) error {
	ledger, listing := tx.EditLedger(), harvest.Listing{}
	for _, r := range ledger.Resources() {
		if r.State == harvest.Doomed {
			ledger.Gone(r)
		} else {
			listing[r.InstanceID] = harvest.Tags{Controller: ledger.Controller(), Model: r.Model, Token: r.Token, Marks: ledger.WantedMarks(r)}
		}
	}
	ledger.Reconcile(ledger.Ledger, listing)
	return nil
}

// Owed returns the run that a unit's agent would choose next, if it has one.
func Owed(m state.Model, name string) (hook.Run, bool) {
	unit, err := m.Unit(name)
	if machine, _ := m.Machine(unit.Machine); err != nil || machine.Boot == "" {
		return hook.Run{}, false
	}
	update, _, _ := state.NewFeed(unit.Machine).Next(m)
	return hook.Next(m.Progress(name), replica.Replica{}.With(update).View(name))
}

// RunHooks commits as done, in one change, what the named units owe, or what
// all units owe if none is named, until they owe nothing. It returns the hooks
// that charms would have seen, each as "db/0 install".
func (m *Model) RunHooks(units ...string) (ran []string) {
	m.t.Helper()
	m.Change(func(tx state.ModelTx) error {
		if len(units) == 0 {
			for _, unit := range tx.Units() {
				units = append(units, unit.Name)
			}
		}
		for busy := true; busy; {
			busy = false
			for _, unit := range units {
				for run, ok := Owed(tx.Model, unit); ok; run, ok = Owed(tx.Model, unit) {
					if err := tx.CommitRun(unit, hook.Result{Run: run, Outcome: hook.Done}); err != nil {
						return err
					}
					if busy = true; !run.Skip {
						ran = append(ran, strings.TrimSpace(unit+" "+run.Hook.Name()+" "+run.Hook.RemoteUnit))
					}
				}
			}
		}
		return nil
	})
	return ran
}
