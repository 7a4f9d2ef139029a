package apiserver

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"slices"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/redact"
	"github.com/reeve-project/reeve/state"
)

const (
	// The audit log is cut back to auditSize entries after each trimEvery more.
	auditSize = 200_000
	trimEvery = 1000
)

// audited records a request before it is served, so that no change is made
// without a trace, and then its outcome.
func (s *server) audited(ctx context.Context, r request, refusal error, serve func() (any, error)) (any, error) {
	now := time.Now().UTC()
	entry := params.AuditEntry{
		ID: state.AuditID(now) + rand.Text()[:8], Time: now, User: r.id.user.Name, Address: addressOf(ctx),
		Call: r.name, Args: redact.Args(r.args), Outcome: params.AuditUnknown,
	}
	for _, uuid := range r.models {
		if model, err := r.id.view.Model(uuid); err == nil {
			entry.Models = append(entry.Models, params.AuditModel{Name: model.Label(), UUID: uuid})
		}
	}
	record := func(ctx context.Context) error {
		_, err := persist(ctx, func() (none params.None, _ error) {
			controller, err := s.controller(ctx)
			if err != nil {
				return none, err
			}
			return none, state.AuditOf(controller).Put(ctx, entry)
		})
		return err
	}

	var result any
	err := refusal
	if err == nil {
		if err := record(ctx); err != nil {
			return nil, err
		}
		result, err = serve()
	}
	if err == nil || refusal != nil || ctx.Err() == nil {
		entry.Outcome, entry.ErrorCode = outcomeOf(result, err)
		// The caller's leaving does not unmake the change.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), holdFor)
		defer cancel()
		if err := record(ctx); err != nil {
			s.Logger.Warningf("cannot bring the audit log up to date after %s by %s: %v", entry.Call, entry.User, err)
		}
	}
	if s.audits.Add(1)%trimEvery == 1 {
		select {
		case s.trimDue <- struct{}{}:
		default:
		}
	}
	return result, err
}

// trimAudit holds up no call, since it may have to read the whole log.
func (s *server) trimAudit(ctx context.Context) {
	for {
		select {
		case <-s.trimDue:
		case <-ctx.Done():
			return
		}
		if controller, running := s.Sources.Controller.Get(s.Controller.UUID); running {
			if err := state.AuditOf(controller).Trim(ctx, auditSize); err != nil && ctx.Err() == nil {
				s.Logger.Warningf("cannot trim the audit log: %v", err)
			}
		}
	}
}

// outcomeOf also looks for the errors of a bulk call's items.
func outcomeOf(result any, err error) (outcome, code string) {
	var fields map[string]json.RawMessage
	data, _ := json.Marshal(result) // What is not an object, or a list of them, has no items.
	_ = json.Unmarshal(data, &fields)
	var whole params.ErrorResult
	_ = json.Unmarshal(data, &whole)
	failure, succeeded := cmp.Or(params.NewError(err), whole.Error), false
	for _, field := range fields {
		var items []params.ErrorResult
		_ = json.Unmarshal(field, &items)
		for _, item := range items {
			failure, succeeded = cmp.Or(failure, item.Error), succeeded || item.Error == nil
		}
	}
	switch {
	case failure == nil:
		return params.AuditDone, ""
	case succeeded && err == nil:
		return params.AuditPartly, failure.Code
	case errors.Is(failure, errors.Unauthorized) || errors.Is(failure, fault.Blocked):
		return params.AuditRefused, failure.Code
	}
	return params.AuditFailed, failure.Code
}

func (c *call) readAudit(q params.AuditQuery) (result params.Results[params.AuditEntry], _ error) {
	if !c.id.mayOn(q.Model, state.Admin) {
		return result, errDenied()
	}
	controller, err := c.controller(c.ctx)
	if err != nil {
		return result, err
	}
	if q.Limit <= 0 || q.Limit > params.MaxAuditPage {
		q.Limit = params.MaxAuditPage
	}
	result.Results, err = state.AuditOf(controller).Find(c.ctx, q)
	for i := range result.Results {
		// One call can be about several models.
		e := &result.Results[i]
		if shown := slices.DeleteFunc(e.Models, func(m params.AuditModel) bool { return !c.id.mayOn(m.UUID, state.Admin) }); len(shown) < len(e.Models) {
			e.Models, e.Args = shown, nil
		}
	}
	return result, err
}
