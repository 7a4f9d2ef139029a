package state

import (
	"cmp"
	"maps"
	"slices"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/storage"
)

// maxStages is how many refreshes one rollout takes before it has to end.
const maxStages = 10

// ActiveRollouts covers the rolling refreshes and rollbacks that may have a step to take.
const ActiveRollouts Topic = "active-rollout/"

type rolloutPhase string

const (
	rolling     rolloutPhase = "rolling"
	rollingBack rolloutPhase = "rolling-back"
	// rolledOut is kept only as the way back.
	rolledOut rolloutPhase = "done"
)

// rolloutRecord is an application's latest refresh.
type rolloutRecord struct {
	Application string       `json:"application"`
	Phase       rolloutPhase `json:"phase"`
	// Earlier holds the application as it was before the refresh, and before each
	// further one that joined the rollout. A rollback returns to the first.
	Earlier []Application `json:"earlier,omitempty"`
	// Stages gives each unit's index in Earlier, and DefaultStage that of any that
	// it lacks. The index past the end stands for the application as it is.
	Stages       map[string]int `json:"stages,omitempty"`
	DefaultStage int            `json:"default-stage,omitempty"`

	BatchSize int `json:"batch-size,omitempty"`
	// Batch gives, for each unit that was released last, the status that it must regain.
	Batch map[string]string `json:"batch,omitempty"`
	// Pause says why it waits for the operator, if it does.
	Pause string `json:"pause,omitempty"`
}

func (r rolloutRecord) key() string { return "rollout/" + r.Application }

func (r rolloutRecord) indexes() []string {
	var keys []string
	for _, app := range r.Earlier {
		keys = append(keys, "charm-user/"+app.CharmURL+"/"+r.key())
	}
	if r.active() {
		keys = append(keys, string(ActiveRollouts)+r.Application)
	}
	return keys
}

func (r rolloutRecord) active() bool {
	return r.Phase == rolling && r.Pause == "" || r.Phase == rollingBack
}

func (r rolloutRecord) stageOf(unit string) int {
	if stage, ok := r.Stages[unit]; ok {
		return stage
	}
	return r.DefaultStage
}

func (r rolloutRecord) holds(unit string) bool {
	return r.Phase == rolling && r.stageOf(unit) < len(r.Earlier)
}

func (m Model) rollout(app string) rolloutRecord {
	r, _ := get[rolloutRecord](m.s, rolloutRecord{Application: app}.key())
	return r
}

// heldBack returns the application as it was, if a rolling refresh has yet to reach the unit.
func (m Model) heldBack(unit Unit) (Application, bool) {
	r := m.rollout(unit.Application())
	if !r.holds(unit.Name) {
		return Application{}, false
	}
	app, _ := m.Application(r.Application)
	return app.asIn(r.Earlier[r.stageOf(unit.Name)]), true
}

// asIn returns a with all that a refresh changes as it was in old.
func (a Application) asIn(old Application) Application {
	a.CharmURL, a.Base, a.Resources, a.Storage, a.Bindings = old.CharmURL, old.Base, old.Resources, old.Storage, old.Bindings
	a.Config, a.ConfigHash, a.Trust, a.ForceUpgrade, a.Channel = old.Config, old.ConfigHash, old.Trust, false, old.Channel
	return a
}

// rolloutTopics covers all that heldBack reads, apart from the unit and its application.
func rolloutTopics(unit Unit) []Topic {
	return []Topic{Topic(rolloutRecord{Application: unit.Application()}.key())}
}

// withheld lists the relations that a unit must not enter, since its charm lacks
// their endpoints. There are none but during a rollout.
func (m Model) withheld(unit Unit) (ids []int) {
	if m.rollout(unit.Application()).Phase != rolling {
		return nil
	}
	meta, entered := m.CharmOf(m.ApplicationFor(unit)).Meta, m.Progress(unit.Name).Relations
	for _, r := range m.RelationsOf(unit.Application()) {
		if _, in := entered[r.ID]; !in && !r.fits(unit.Application(), meta) {
			ids = append(ids, r.ID)
		}
	}
	return ids
}

// configureEarlier passes a change of options or trust on to what held units have,
// and a rollback would restore, as far as those charms have a place for it.
func (tx ModelTx) configureEarlier(name string, set map[string]string, unset []string, trust *bool) error {
	r, changed := tx.rollout(name), false
	r.Earlier = slices.Clone(r.Earlier)
	for i, old := range r.Earlier {
		app, meta := &r.Earlier[i], tx.CharmOf(old).Meta
		app.Trust = *cmp.Or(trust, &old.Trust)
		known := slices.DeleteFunc(slices.Clone(unset), func(name string) bool { _, ok := meta.Options[name]; return !ok })
		if err := app.configure(meta, fitting(meta, set), known); err != nil {
			return err
		}
		changed = changed || app.Trust != old.Trust || !maps.Equal(app.Config, old.Config)
	}
	if changed {
		tx.t.put(r)
	}
	return nil
}

// checkRollout refuses a refresh that does not go with a rollout.
func (m Model) checkRollout(app Application, asked Refresh) error {
	r := m.rollout(app.Name)
	switch {
	case asked.BatchSize < 0:
		return errBatchSize(asked.BatchSize)
	case asked.BatchSize > 0 && cmp.Or(asked.Base, app.Base) != app.Base:
		return fault.New(errors.NotValid, "a rolling refresh cannot change the base; refresh the charm first, and the base afterwards")
	case r.Phase == rolling && asked.BatchSize == 0:
		return fault.New(errors.NotValid, "a rolling refresh of %s is under way; join it with --rolling, or end it with --resume or --rollback", app.Name)
	case r.Phase == rolling && len(r.Earlier) >= maxStages:
		return fault.New(errors.QuotaLimitExceeded, "the rolling refresh of %s has reached its limit of %d charms; end it with --resume or --rollback", app.Name, maxStages)
	}
	return nil
}

func errBatchSize(size int) error {
	return fault.New(errors.NotValid, "a batch cannot have %d units; ask for 1 or more", size)
}

// beginRollout records the step from old to app. With no batch size, it takes
// every unit there at once.
func (tx ModelTx) beginRollout(old, app Application, batchSize int) {
	r := tx.rollout(app.Name)
	if r.Phase != rolling {
		r = rolloutRecord{Application: app.Name, Phase: rolling}
	}
	r.Earlier, r.BatchSize, r.Pause = append(slices.Clone(r.Earlier), old), batchSize, ""
	if batchSize == 0 {
		tx.finishRollout(r, app)
		return
	}
	// A further charm is most likely a fix, so it goes first to the batch that needs it.
	tx.release(r, app, r.Batch)
	for name := range r.Batch {
		tx.rescueUnit(name)
	}
}

// release gives a batch of units the application as it is.
func (tx ModelTx) release(r rolloutRecord, app Application, batch map[string]string) {
	stages, last := map[string]int{}, true
	for _, unit := range tx.UnitsOf(app.Name) {
		if _, in := batch[unit.Name]; in && unit.Life == Alive {
			stages[unit.Name] = len(r.Earlier)
			tx.addFirstStorage(app, unit)
		} else {
			stages[unit.Name] = r.stageOf(unit.Name)
			last = last && (unit.Life != Alive || !r.holds(unit.Name))
		}
	}
	// A new unit gets the proven charm, for as long as any other still has it.
	if r.Stages, r.Batch = stages, batch; last {
		r.DefaultStage = len(r.Earlier)
	}
	tx.t.put(r)
}

func (tx ModelTx) finishRollout(r rolloutRecord, app Application) {
	tx.t.put(rolloutRecord{Application: app.Name, Phase: rolledOut, Earlier: r.Earlier[:1]})
	tx.applyToAll(app)
}

// applyToAll does what is left to do once no unit is held back.
func (tx ModelTx) applyToAll(app Application) {
	for _, unit := range tx.UnitsOf(app.Name) {
		tx.addFirstStorage(app, unit)
		for _, s := range tx.listStorage(storageOf(unit.Name)) {
			// It was for an abandoned charm, and would stay pending for ever.
			if _, wanted := app.Storage[storage.NameOf(s.ID)]; !wanted && s.Location == "" && !tx.attached(s) {
				tx.t.remove(s.key())
			}
		}
	}
	tx.dropLostEndpoints(app)
	tx.dropUnusedFiles(app.Name)
}

// RollBack returns all of an application's units to the charm, options and
// resources from before its latest refresh. It returns that charm's URL.
func (tx ModelTx) RollBack(name string) (string, error) {
	app, err := tx.Application(name)
	if err := cmp.Or(err, app.mustLive("application", name)); err != nil {
		return "", err
	}
	r := tx.rollout(name)
	if len(r.Earlier) == 0 {
		return "", fault.New(errors.NotFound, "%s has no refresh to roll back; give the charm that it should have with --path", name)
	}
	app = app.asIn(r.Earlier[0])
	if err := tx.install(app); err != nil {
		return "", err
	}
	tx.t.put(rolloutRecord{Application: name, Phase: rollingBack})
	tx.applyToAll(app)
	for _, unit := range tx.UnitsOf(name) {
		tx.rescueUnit(unit.Name)
	}
	return app.CharmURL, nil
}

func (tx ModelTx) rescueUnit(name string) {
	unit, _ := tx.Unit(name)
	if how := tx.rescue(unit); how != "" {
		unit.Resolution = how
		tx.t.put(unit)
	}
}
