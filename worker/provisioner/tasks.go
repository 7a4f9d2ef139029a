package provisioner

import (
	"cmp"
	"context"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/harvest"
	"github.com/reeve-project/reeve/provider"
	"github.com/reeve-project/reeve/state"
)

// farewell is how long a kept machine's record waits for its agent to leave.
const farewell = 3 * time.Second

// maxFarewells is how many existing hosts are seen off at once.
const maxFarewells = 1024

// A report is what came of a call to the cloud, to be stored.
type report struct {
	record func(state.LedgerTx)
	err    error
}

// do carries a task out and records how it went. The cloud's error is the
// task's own affair; only err, a failure to record, ends the worker. The call
// to the cloud is cut short once wanted ends.
func (p *provisioner) do(ctx, wanted context.Context, t task) (cloudErr, err error) {
	timeout := p.Pace.CallTimeout
	if t.action == start {
		timeout = p.model.Snapshot().Info().Config.ProvisioningTimeout()
	}
	called := "the cloud"
	if t.host != "" {
		called = "machine " + t.host
	}
	call, cancel := context.WithTimeoutCause(ctx, timeout, errors.Errorf("%s did not answer within %v", called, timeout))
	defer cancel()
	defer context.AfterFunc(wanted, cancel)()

	var r report
	switch t.action {
	case survey:
		if t.host != "" {
			r = p.surveyHost(call, t.resource)
		} else {
			r = p.survey(call)
		}
	case free:
		r = p.free(call, t.resource)
	case start:
		if r, err = p.start(ctx, call, t.machine); errors.Is(err, errors.NotFound) {
			return nil, nil // The machine was removed meanwhile.
		} else if err != nil {
			return nil, err
		}
	case abandon:
		r.record = func(tx state.LedgerTx) {
			// It counts as an attempt, in case the start is what stops the provisioner.
			tx.AbandonStart(harvest.Tags{Model: t.resource.Model, Token: t.resource.Token}, state.Failure{Cause: "the provisioner stopped during the start"})
		}
	case expire:
		r.record = func(tx state.LedgerTx) { tx.GiveUp(t.machine, t.resource.Token) }
	default:
		r = p.tend(call, t.resource)
	}
	return r.err, p.books.ChangeLedger(ctx, func(tx state.LedgerTx) error {
		if r.record(tx); errors.Is(r.err, provider.ErrCredential) {
			tx.CredentialRejected(errors.Cause(r.err).Error())
		}
		return nil
	})
}

// cause words a cloud's error for the operator.
func cause(call context.Context, err error) string {
	if errors.Is(call.Err(), context.DeadlineExceeded) {
		return context.Cause(call).Error()
	}
	return err.Error()
}

// survey also removes the parts that nothing needs any more. It finds those in the
// cloud, not the ledger, so no crash or late landing can hide one.
func (p *provisioner) survey(ctx context.Context) report {
	asked := p.books.Ledger()
	listing, err := provider.List(ctx, p.Cloud, asked.Controller())
	doing := "cannot list instances"
	if p.Successor != nil && listing != nil {
		// Its machines are in no record here, and must not be taken for strays.
		var id string
		if id, err = p.Successor(ctx, listing); id != "" {
			return report{func(tx state.LedgerTx) { tx.Superseded(id) }, errors.Errorf("instance %s runs this controller's successor", id)}
		} else if err != nil {
			listing = nil
		}
	}
	if err == nil {
		err = p.addUnlisted(ctx, asked, listing)
	}
	if err == nil {
		doing = "cannot tidy up"
		err = provider.Tidy(ctx, p.Cloud, asked.Controller(), listing, func(part provider.Part) bool {
			return p.books.Ledger().Needs(part.Model, part.Token)
		})
		err = cmp.Or(err, p.freeLate(ctx, asked))
	}
	var trouble string
	if err != nil && !errors.Is(err, provider.ErrCredential) {
		trouble = doing + ": " + cause(ctx, err)
	}
	return report{func(tx state.LedgerTx) {
		if listing != nil {
			tx.Reconcile(asked, listing)
		}
		if trouble != "" {
			tx.SurveyFailed(trouble)
		}
	}, errors.Annotate(err, doing)}
}

// addUnlisted looks up each instance that a listing would newly show as gone, since
// Nova leaves out a cell that is down with no error. One that cannot be looked up
// is taken to be as it was.
func (p *provisioner) addUnlisted(ctx context.Context, ledger state.Ledger, listing harvest.Listing) (first error) {
	for _, r := range ledger.Resources() {
		if _, listed := listing[r.InstanceID]; listed || r.InstanceID == "" || r.Existing || r.IsContainer() || r.Missing || r.State == harvest.Doomed {
			continue
		}
		switch instance, err := p.Cloud.Instance(ctx, r.InstanceID); {
		case errors.Is(err, errors.NotFound):
		case err != nil:
			first = cmp.Or(first, err)
			listing[r.InstanceID] = harvest.Tags{Controller: ledger.Controller(), Model: r.Model, Token: r.Token, Marks: r.Marks}
		case instance.Tags.Controller == ledger.Controller():
			listing[r.InstanceID] = instance.Tags
		}
	}
	return first
}

// tend is the only place where the controller destroys or marks an instance.
func (p *provisioner) tend(ctx context.Context, r state.Resource) report {
	if r.Existing {
		p.seeOff(ctx, r.Machine)
		return report{record: func(tx state.LedgerTx) { tx.Marked(r, harvest.Marks{Kept: true}) }}
	}
	cloud := p.Cloud
	if r.IsContainer() {
		cloud = p.cloudOn(r.Host())
	}
	gone := report{record: func(tx state.LedgerTx) {
		tx.Gone(r)
		if _, leavesParts := provider.As[provider.Tidier](cloud); leavesParts {
			tx.WantSurvey()
		}
	}}
	failed := func(doing string, err error) report {
		if errors.Is(err, errors.NotFound) {
			return gone
		}
		text := cause(ctx, err)
		return report{func(tx state.LedgerTx) { tx.Failed(r, text) }, errors.Annotatef(err, "cannot %s %s %s", doing, r.Kind(), r.InstanceID)}
	}
	instance, err := cloud.Instance(ctx, r.InstanceID)
	if err != nil {
		return failed("look up", err)
	}
	ledger := p.books.Ledger()
	r, _ = ledger.Resource(r)
	switch verdict := ledger.Verdict(r, instance.Tags); {
	case verdict.Fate == harvest.Foreign:
		p.Logger.Warningf("machine %s: left instance %s alone: %s", r.Machine, instance.ID, verdict.Reason)
		return gone
	case r.State == harvest.Doomed && verdict.Fate == harvest.Destroy:
		if err := cloud.Destroy(ctx, instance.ID); err != nil {
			return failed("destroy", err)
		}
		p.Logger.Infof("machine %s: destroyed %s %s: %s", r.Machine, r.Kind(), instance.ID, r.Reason)
		return gone
	}
	r.Marks = instance.Tags.Marks
	marks := ledger.WantedMarks(r)
	if marks != r.Marks {
		err := p.books.ChangeLedger(ctx, func(tx state.LedgerTx) error {
			tx.BeginMarking(r)
			return nil
		})
		if err == nil {
			err = cloud.Mark(ctx, instance.ID, marks)
		}
		if err != nil {
			return failed("mark", err)
		}
	}
	if r.State == harvest.Kept {
		p.seeOff(ctx, r.Machine)
	}
	return report{record: func(tx state.LedgerTx) { tx.Marked(r, marks) }}
}

// seeOff lets a kept machine's agent uninstall itself while there is still a
// controller to tell it to.
func (p *provisioner) seeOff(ctx context.Context, machine string) {
	if p.model == nil {
		return
	}
	for patience := time.After(farewell); ; {
		agent := p.model.Agents.Agent(machine)
		if m, _ := p.model.Snapshot().Machine(machine); m.Life == state.Alive || agent == nil {
			return
		}
		select {
		case <-agent.Gone():
		case <-patience:
			return
		case <-ctx.Done():
			return
		}
	}
}
