package apiserver

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/provider"
	"github.com/reeve-project/reeve/state"
	"github.com/reeve-project/reeve/worker"
)

const (
	// maxFindings bounds those of one check, so that the answer always fits.
	maxFindings = 200
	// inspectTimeout bounds the reading of one scope.
	inspectTimeout = time.Minute
)

// check gathers what one part of a diagnosis finds.
type check struct {
	params.Check
	omitted int
}

func newCheck(name string) *check {
	return &check{Check: params.Check{Name: name, Result: params.CheckOK}}
}

func (c *check) find(subject, cause, remedy string) {
	if c.Result = params.CheckWrong; len(c.Findings) == maxFindings {
		c.omitted++
		return
	}
	c.Findings = append(c.Findings, params.Finding{Subject: subject, Cause: cause, Remedy: remedy})
}

func (c *check) saw(format string, args ...any) params.Check {
	if c.Detail = fmt.Sprintf(format, args...); c.omitted > 0 {
		c.Detail += fmt.Sprintf("; %d more findings are left out", c.omitted)
	}
	return c.Check
}

// blind ends a check that cannot go on.
func (c *check) blind(why any) params.Check {
	if c.Result == params.CheckOK {
		c.Result = params.CheckUnknown
	}
	return c.saw("%v", why)
}

const noDatabase = "the database is not available"

// diagnose waits for no worker: one that is down is what it has to report.
func (c *call) diagnose(params.None) (params.Diagnosis, error) {
	controller, running := c.Sources.Controller.Get(c.Controller.UUID)
	if !running || controller.Check() != nil {
		controller = nil
	}
	visits := c.visitMembers(c.ctx)
	checks := []params.Check{
		checkDisks(visits), checkWorkers(c.Report(c.ctx), visits), c.checkReplicaSet(visits),
		checkCertificates(c.Controller.CA.Cert, visits, time.Now()), c.checkRecords(controller), c.checkCloud(controller),
	}
	ailing := slices.ContainsFunc(checks, func(c params.Check) bool { return c.Result != params.CheckOK })
	return params.Diagnosis{Healthy: !ailing, Checks: checks}, c.ctx.Err()
}

// checkWorkers finds those that have failed, and not those that only wait for them.
func checkWorkers(report worker.Report, visits []visit) params.Check {
	c, n := newCheck("workers"), 0
	var walk func(prefix string, workers map[string]worker.Report)
	walk = func(prefix string, workers map[string]worker.Report) {
		for _, name := range slices.Sorted(maps.Keys(workers)) {
			w := workers[name]
			if n++; w.State != worker.StateStarted && w.LastError != "" && len(w.MissingInputs) == 0 {
				c.find("worker "+prefix+name, w.LastError, "mend the cause, and it starts again by itself; `reeve engine-report` shows when")
			}
			walk(prefix+name+"/", w.Workers)
		}
	}
	walk("", report.Workers)
	for _, v := range visits {
		if v.MongodTrouble != "" {
			c.find("mongod on machine "+v.Machine, v.MongodTrouble, "mend the cause, and it starts again by itself")
		}
	}
	return c.saw("%d workers", n)
}

// openModels returns those that are running. checkWorkers says why any other is not.
func (c *call) openModels(controller *state.ControllerScope) (open []Model, closed []string) {
	for _, entry := range controller.Snapshot().Models() {
		if model, ok := c.Sources.Models.Get(entry.UUID); ok && model.Check() == nil {
			open = append(open, model)
		} else if entry.Life == state.Alive {
			closed = append(closed, entry.Label())
		}
	}
	return open, closed
}

func (c *call) checkRecords(controller *state.ControllerScope) params.Check {
	records, total := newCheck("records"), 0
	if controller == nil {
		return records.blind(noDatabase)
	}
	examine := func(scope string, flaws []state.Flaw, inspect func(context.Context) (int, []state.Flaw, error)) error {
		ctx, cancel := context.WithTimeout(c.ctx, inspectTimeout)
		defer cancel()
		n, stored, err := inspect(ctx)
		total += n
		for _, flaw := range append(flaws, stored...) {
			records.find(flaw.Subject+" of "+scope, flaw.Cause, flaw.Remedy)
		}
		return err
	}
	if err := examine("the controller", controller.Snapshot().Flaws(), controller.Inspect); err != nil {
		return records.blind(err)
	}
	open, closed := c.openModels(controller)
	for _, model := range open {
		snapshot := model.Snapshot()
		// A model that is being destroyed may go at any moment.
		if err := examine("model "+snapshot.Info().Label(), snapshot.Flaws(), model.Inspect); err != nil && model.Snapshot().Info().Life == state.Alive {
			return records.blind(err)
		}
	}
	if len(closed) > 0 {
		return records.blind(fmt.Sprintf("the state of model %s is not loaded", closed[0]))
	}
	return records.saw("%d records", total)
}

func (c *call) checkCloud(controller *state.ControllerScope) params.Check {
	cloud := newCheck("cloud")
	if controller == nil {
		return cloud.blind(noDatabase)
	}
	books := []state.Books{controller}
	open, _ := c.openModels(controller)
	for _, model := range open {
		books = append(books, model)
	}
	asked := make([]state.Ledger, len(books))
	for i, b := range books {
		asked[i] = b.Ledger()
	}
	// Every credential leads to the controller's own project, so one list serves all.
	n, err := askCloud(c, func(ctx context.Context, reached provider.Provider) (int, error) {
		listing, err := provider.List(ctx, reached, c.Controller.UUID)
		for i := 0; i < len(books) && err == nil; i++ {
			if ledger := books[i].Ledger(); !ledger.Closed() {
				for _, flaw := range ledger.Against(asked[i], listing) {
					cloud.find(flaw.Subject, flaw.Cause, flaw.Remedy)
				}
			}
		}
		return len(listing), err
	})
	if err != nil {
		cloud.find("the cloud", err.Error(), "mend the way to the cloud, or replace the credential with `reeve update-credential`")
		return cloud.saw("it gave no list")
	}
	return cloud.saw("instances: %d", n)
}
