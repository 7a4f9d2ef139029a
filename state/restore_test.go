package state_test

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reeve-project/reeve/internal/backup"
	"github.com/reeve-project/reeve/internal/builds"
	"github.com/reeve-project/reeve/internal/cluster"
	"github.com/reeve-project/reeve/internal/harvest"
	"github.com/reeve-project/reeve/internal/hook"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/state"
	"github.com/reeve-project/reeve/state/statetest"
)

// capture takes one of a model's controller, and returns the function that writes it out.
func capture(t *testing.T, m *statetest.Model) func() ([]byte, error) {
	c, err := state.NewCapture(t.Context(), m.Controller.Scope, func(uuid string) (*state.ModelScope, error) {
		if uuid == m.Entry.UUID {
			return m.Scope, nil
		}
		entry, _ := m.Controller.Scope.Snapshot().Model(uuid)
		writer, scope, err := state.OpenModel(t.Context(), m.Controller.Lease, entry)
		if err == nil {
			statetest.Own(t, writer)
		}
		return scope, err
	})
	statetest.Check(t, err)
	return func() ([]byte, error) {
		var file bytes.Buffer
		w, err := backup.NewWriter(&file, c.Describe(backup.Manifest{ModelUUID: m.Controller.Seed.ModelUUID}))
		statetest.Check(t, err)
		err = cmp.Or(c.Write(t.Context(), w), w.End(nil))
		return file.Bytes(), err
	}
}

// restore moves a model to a new database, at the second try and once too often.
func restore(t *testing.T, m *statetest.Model, file []byte) {
	c := m.Controller
	rebirth := state.Rebirth{Seed: c.Seed, Incarnation: 5, Machine: 2000}
	if err := state.Restore(t.Context(), c.Lease, rebirth, bytes.NewReader(file)); err == nil || !strings.Contains(err.Error(), "not empty") {
		t.Fatalf("over a database that is in use: got %v", err)
	}
	db, err := state.Open(t.Context(), statetest.DBConfig(t))
	statetest.Check(t, err)
	t.Cleanup(db.Close)
	keeper, lease, err := db.AcquireLease(t.Context(), cluster.NewView("2000", nil), time.Minute)
	statetest.Check(t, err)
	statetest.Own(t, keeper)
	if state.Restore(t.Context(), lease, rebirth, bytes.NewReader(file[:len(file)-1])) == nil {
		t.Fatal("a backup that is cut short was restored")
	}
	statetest.Check(t, state.Restore(t.Context(), lease, rebirth, bytes.NewReader(file)))
	statetest.Check(t, state.Restore(t.Context(), lease, rebirth, bytes.NewReader(nil)))
	c.DB, c.Lease = db, lease
	c.Reload(t)
	m.Reload()
}

func TestARestoreRepeatsNoHookOrNumberAndDoomsNothing(t *testing.T) {
	t.Parallel()
	m := statetest.New(t)
	m.Change(func(tx state.ModelTx) error {
		return tx.Configure(map[string]string{"provisioner-harvest-mode": "all"})
	})
	m.Deploy("db", 1, "provider db sql")
	m.Deploy("web", 1, "requirer db sql")
	m.Provision()
	id := m.Relate("db", "web")
	var starting harvest.Tags
	m.Change(func(tx state.ModelTx) error {
		machine, errAdd := tx.AddMachine(state.NewMachine{})
		var err error
		starting, err = tx.BeginStart(machine, "starting", "nonce")
		return cmp.Or(errAdd, err)
	})
	write := capture(t, m)
	term := m.Elect("db/0")
	m.RunHooks()
	ahead := m.Snapshot()
	file, err := write()
	statetest.Check(t, err)
	restore(t, m, file)
	if m.Snapshot().Progress("db/0").Installed || m.Controller.Scope.Snapshot().CheckReleased() == nil {
		t.Fatal("the restore has what came after its capture, or is not on hold")
	}

	tagged := func(machine string) harvest.Tags {
		return harvest.Tags{Controller: starting.Controller, Model: starting.Model, Machine: machine, Token: "t" + machine}
	}
	m.Change(func(tx state.ModelTx) error {
		ledger := tx.EditLedger()
		ledger.EndHold(harvest.Listing{"newer": tagged("2500"), "begun": starting})
		ledger.AbandonStart(starting, state.Failure{})
		ledger.Reconcile(ledger.Ledger, harvest.Listing{"newer": tagged("2500"), "begun": starting, "late": tagged("7"), "stray": tagged("9000")})
		return cmp.Or(
			tx.Rejoin("0", params.Inventory{Units: map[string]hook.Progress{"db/0": ahead.Progress("db/0"), "db/3100": {}}}),
			tx.Rejoin("1", params.Inventory{Units: map[string]hook.Progress{"web/0": ahead.Progress("web/0")}}))
	})
	var fates []string
	for _, r := range m.Snapshot().Ledger().Resources() {
		if r.Found {
			fates = append(fates, r.InstanceID+" "+string(r.State))
		}
	}
	if slices.Sort(fates); !slices.Equal(fates, []string{"begun kept", "late kept", "newer kept", "stray doomed"}) {
		t.Errorf("fates: %q", fates)
	}
	if bag, _ := m.Snapshot().Bag(id, "db/0"); !bag.InScope {
		t.Error("db/0 has not entered the relation")
	}
	for _, ran := range m.RunHooks() {
		if !strings.Contains(ran, "-changed") {
			t.Errorf("%s ran again", ran)
		}
	}
	m.Deploy("new", 1, "requirer db sql")
	unit, _ := m.Snapshot().Unit("new/5000")
	if next := m.Elect("db/0"); unit.Machine != "4000" || m.Relate("db", "new") != 2000 || next < term+1000 {
		t.Errorf("units %v, relations %v, and term %d after %d", m.Snapshot().Units(), m.Snapshot().Relations(), next, term)
	}
}

// restored returns a model in mode all, restored from a backup that was taken between two steps.
func restored(t *testing.T, before, after func(*statetest.Model)) (m *statetest.Model, ahead state.Model) {
	t.Parallel()
	m = statetest.New(t)
	m.Change(func(tx state.ModelTx) error {
		return tx.Configure(map[string]string{"provisioner-harvest-mode": "all"})
	})
	before(m)
	write := capture(t, m)
	after(m)
	file, err := write()
	statetest.Check(t, err)
	ahead = m.Snapshot()
	restore(t, m, file)
	return m, ahead
}

// listingOf is what the cloud, or with containers a host, would list.
func listingOf(m state.Model, containers bool) harvest.Listing {
	listing := harvest.Listing{}
	for _, r := range m.Ledger().Resources() {
		if r.IsContainer() == containers {
			listing[r.InstanceID] = harvest.Tags{Controller: m.Ledger().Controller(), Model: r.Model, Machine: r.Machine, Token: r.Token}
		}
	}
	return listing
}

func confirm(m *statetest.Model, ahead state.Model) {
	m.Change(func(tx state.ModelTx) error { tx.EditLedger().EndHold(listingOf(ahead, false)); return nil })
}

func TestAContainerThatIsNewerThanTheBackupIsKeptWithItsHost(t *testing.T) {
	addContainer := func(tx state.ModelTx) error { return errOf(tx.AddMachine(state.NewMachine{Placement: "lxd:0"})) }
	m, ahead := restored(t, func(m *statetest.Model) { m.Change(addMachine); m.Provision(); m.Change(addContainer) }, func(m *statetest.Model) {
		m.Change(addContainer)
		m.Provision()
	})
	found := params.Inventory{Containers: listingOf(ahead, true)}
	equal(t, "differences", len(m.Snapshot().AgentDifferences("0", found)), 2)
	confirm(m, ahead)
	m.Change(func(tx state.ModelTx) error { return tx.Rejoin("0", found) })
	host, _ := m.Snapshot().Machine("0")
	r, _ := m.Snapshot().ResourceOf(host)
	equal(t, "fates", fates(m.Snapshot()), []string{"0/lxd/0 kept", "0/lxd/1 kept"})
	equal(t, "containers to start again", len(m.Snapshot().Unstarted()), 0)
	equal(t, "the host is to be kept", r.KeepAsked, true)
}

func TestAMachineThatCameUpAfterTheBackupIsNeitherDestroyedNorBuiltTwice(t *testing.T) {
	m, ahead := restored(t, func(m *statetest.Model) {
		m.Change(func(tx state.ModelTx) error {
			err := cmp.Or(addMachine(tx), addMachine(tx))
			tags, errStart := tx.BeginStart("0", "booting", "nonce")
			tx.EditLedger().FinishStart(tags, state.Instance{InstanceID: "booting"})
			return cmp.Or(err, errStart)
		})
	}, func(m *statetest.Model) {
		m.Change(func(tx state.ModelTx) error {
			tags, err := tx.BeginStart("1", "later", "nonce")
			tx.EditLedger().FinishStart(tags, state.Instance{InstanceID: "later"})
			return err
		})
	})
	confirm(m, ahead)
	equal(t, "machines to start", len(m.Snapshot().Unstarted()), 0)
	m.Change(func(tx state.ModelTx) error {
		tx.EditLedger().GiveUp("0", "booting")
		return tx.RetryProvisioning("0")
	})
	equal(t, "fates", fates(m.Snapshot()), []string{"0 kept", "1 kept"})
}

func TestAUnitDoesNotSeeThoseDepartWhoHaveYetToRejoin(t *testing.T) {
	m, ahead := restored(t, func(m *statetest.Model) {
		m.Deploy("db", 1, "provider db sql")
		m.Deploy("web", 1, "requirer db sql")
		m.Provision()
		m.Relate("db", "web")
	}, func(m *statetest.Model) { m.RunHooks() })
	confirm(m, ahead)
	m.Change(func(tx state.ModelTx) error {
		return tx.Rejoin("0", params.Inventory{Units: map[string]hook.Progress{"db/0": ahead.Progress("db/0")}})
	})
	unit, _ := m.Snapshot().Unit("db/0")
	if run, _ := hook.Next(m.Snapshot().Progress("db/0"), m.Snapshot().View(unit)); run.Hook.Kind == hook.RelationDeparted {
		t.Errorf("db/0 is to run %+v", run.Hook)
	}
	// Nor is it known which build its agent runs.
	equal(t, "agents to ask", m.Snapshot().AgentsNotOn(builds.Build{Version: "1"}, builds.Build{Version: "1"}), []string{"0", "1"})
}

func TestOnlyAListWithoutTheSuccessorEndsASuspension(t *testing.T) {
	t.Parallel()
	m := statetest.New(t)
	m.Change(func(tx state.ModelTx) error {
		tx.EditLedger().Superseded("heir")
		tx.EditLedger().SurveyFailed("timeout")
		return nil
	})
	equal(t, "after a failed list", m.Snapshot().CloudStatus().Value, "suspended")
	m.Change(func(tx state.ModelTx) error { tx.EditLedger().Reconcile(tx.Ledger(), harvest.Listing{}); return nil })
	equal(t, "after a list", m.Snapshot().CloudStatus().Value, "")
}

func TestABackupHasEachBlobOrFails(t *testing.T) {
	t.Parallel()
	m := statetest.New(t)
	content, blobs := strings.Repeat("x", 600<<10), m.Controller.DB.Blobs(m.Entry.UUID)
	id, err := blobs.Put(t.Context(), strings.NewReader(content))
	statetest.Check(t, err)
	m.Change(func(tx state.ModelTx) error {
		return tx.AddPendingFile(state.File{Application: "db", ID: "f", Blob: id, Size: int64(len(content))})
	})
	write := capture(t, m)
	file, err := write()
	statetest.Check(t, cmp.Or(err, blobs.Delete(t.Context(), id)))
	if _, err := write(); err == nil || !strings.Contains(err.Error(), "removed meanwhile") {
		t.Errorf("without the blob: got %v", err)
	}
	restore(t, m, file)
	if tail, err := m.Controller.DB.Blobs(m.Entry.UUID).Chunk(t.Context(), id, 1); len(tail) != 88<<10 {
		t.Errorf("its last chunk has %d bytes: %v", len(tail), err)
	}
}
