package apiserver

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/state"
)

// effect says what a user's call does. Every one but reading is audited.
type effect struct {
	changes bool
	// block is the narrowest that stops it, if any does.
	block params.BlockType
}

// effectOf errs towards a change, so that a new row is audited and can be
// disabled unless it says otherwise.
func effectOf(who principal, name string) effect {
	switch {
	case slices.Contains([]principal{anyone, modelReader, machineAgent, newMachine}, who):
		return effect{}
	case strings.HasPrefix(name, "Destroy"), strings.HasPrefix(name, "Remove"), strings.HasPrefix(name, "Delete"):
		return effect{changes: true, block: params.BlockRemove}
	}
	return effect{changes: true, block: params.BlockChange}
}

func (rt route) effect() effect {
	switch verb, path, _ := strings.Cut(rt.pattern, " "); {
	case verb == http.MethodGet:
		return effect{}
	case path == params.BackupRoute:
		return effect{changes: true} // It hands out every secret, and no block stops it.
	}
	return effectOf(rt.who, "")
}

// reads marks a row that changes nothing.
func (m method) reads() method {
	m.effect = effect{}
	return m
}

// guards marks a change to access or to the blocks themselves, which no block stops.
func (m method) guards() method {
	m.effect = effect{changes: true}
	return m
}

// removes marks a removal whose name does not say so.
func (m method) removes() method {
	m.effect = effect{changes: true, block: params.BlockRemove}
	return m
}

// destroys marks the end of the models that the call names or, naming none, of all.
func (m method) destroys() method {
	m.effect = effect{changes: true, block: params.BlockDestroy}
	return m
}

// patient marks a row that finds its model itself, to wait out an outage of any length.
func (m method) patient() method {
	m.findsModel = true
	return m
}

// diagnoses marks a row that is served even while users cannot be looked up.
func (m method) diagnoses() method {
	m.inOutage = true
	return m.reads()
}

// request is a user's call or upload, as access, blocks and the audit log see it.
type request struct {
	access
	effect
	id identity
	// models holds the UUIDs of those that it is about.
	models []string
	name   string
	args   []byte
}

func modelsNamed(tags []string) []string {
	uuids := make([]string, len(tags))
	for i, tag := range tags {
		uuids[i], _ = names.Model.Parse(tag) // Only a superuser has access to "".
	}
	return slices.Compact(slices.Sorted(slices.Values(uuids)))
}

// check refuses what the caller may not do, and then what is disabled.
func (r request) check() error {
	if !r.admits(r.id) {
		return errDenied()
	}
	if r.on == onNamedModels && slices.ContainsFunc(r.models, func(uuid string) bool { return !r.id.mayOn(uuid, r.who.level()) }) {
		return errDenied()
	}
	if r.block == "" {
		return nil
	}
	// A restore cannot be confirmed until the cloud answers, so the way there can be mended.
	if err := r.id.view.CheckReleased(); err != nil && !strings.HasPrefix(r.name, "Cloud.Update") {
		return err
	}
	for _, entry := range r.subjects() {
		// A destruction that has begun must be able to end.
		if r.block == params.BlockDestroy && entry.Life != state.Alive {
			continue
		}
		if err := r.id.view.CheckBlocks(entry, r.block); err != nil {
			return err
		}
	}
	return nil
}

// subjects lists the models whose blocks count. Those of the controller's own
// model also cover its cloud, its credentials and its list of models.
func (r request) subjects() (entries []state.ModelEntry) {
	if r.on == onController {
		return slices.DeleteFunc(r.id.view.Models(), func(entry state.ModelEntry) bool { return entry.Host == nil && r.block != params.BlockDestroy })
	}
	for _, uuid := range r.models {
		if entry, err := r.id.view.Model(uuid); err == nil {
			entries = append(entries, entry)
		}
	}
	return entries
}

// perform is the one way to a handler, for calls and routes alike.
func (s *server) perform(ctx context.Context, r request, serve func() (any, error)) (any, error) {
	refusal := r.check()
	switch {
	case r.changes && r.id.user.Name != "":
		return s.audited(ctx, r, refusal, serve)
	case refusal != nil:
		return nil, refusal
	}
	return serve()
}

// checkTrust refuses a change that would hand a model's credential to an
// application, unless the caller may. Any way of granting trust comes by here.
func (id identity) checkTrust(tx state.ModelTx, change func() error) error {
	if id.user.Name == "" || id.user.Superuser {
		return change()
	}
	entry, _ := id.view.Model(id.model)
	if owner := entry.Credential.Owner; owner == "" || owner == id.user.Name {
		return change()
	}
	trusted := map[string]bool{}
	for _, app := range tx.Applications() {
		trusted[app.Name] = app.Trust
	}
	if err := change(); err != nil {
		return err
	}
	for _, app := range tx.Applications() {
		if app.Trust && !trusted[app.Name] {
			return fault.New(errors.Unauthorized, "permission denied: the model's credential belongs to %s; ask them to run `reeve trust %s`", entry.Credential.Owner, app.Name)
		}
	}
	return nil
}
