package state_test

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/reeve-project/reeve/internal/harvest"
	"github.com/reeve-project/reeve/internal/hook"
	"github.com/reeve-project/reeve/state"
	"github.com/reeve-project/reeve/state/statetest"
)

func wantFlaws(t *testing.T, what string, flaws []state.Flaw, parts ...string) {
	t.Helper()
	if len(flaws) != len(parts) {
		t.Fatalf("%s: got %+v, want %q", what, flaws, parts)
	}
	for i, flaw := range flaws {
		if !strings.Contains(flaw.Subject+": "+flaw.Cause, parts[i]) || flaw.Remedy == "" {
			t.Errorf("%s: got %+v, want %q and a remedy", what, flaw, parts[i])
		}
	}
}

func TestTheLossOfARecordIsAFlaw(t *testing.T) {
	t.Parallel()
	m := statetest.New(t)
	m.Deploy("db", 1, "provider db sql")
	m.Deploy("web", 1, "requirer db sql")
	m.Relate("db", "web")
	m.Provision()
	m.RunHooks()
	wantFlaws(t, "a healthy model", m.Snapshot().Flaws())
	for key, want := range map[string][]string{
		"machine/0":                           {"unit/db/0: it refers to machine/0"},
		"unit/db/0":                           {"bag/0/db/0: it refers", "progress/db/0: it refers"},
		"charm/local:db-0":                    {"application/db: it refers"},
		"sequence/machine":                    {`machine/0: its number is 0, and the counter "machine"`, "machine/1: its number"},
		"sequence/unit/web":                   {"unit/web/0: its number"},
		"sequence/relation":                   {"relation/0: its number"},
		"ledger/" + m.Entry.UUID + "/token-1": {"machine/1: it refers to ledger/"},
	} {
		wantFlaws(t, "without "+key, m.Snapshot().Without(key).Flaws(), want...)
	}
}

func TestInspectionFindsWhatWasDoneBehindTheWritersBack(t *testing.T) {
	t.Parallel()
	m := statetest.New(t)
	m.Deploy("db", 2)
	db, ctx := m.Controller.DB, t.Context()
	const size = 600 << 10
	blob, err := db.Blobs(m.Entry.UUID).Put(ctx, bytes.NewReader(make([]byte, size)))
	statetest.Check(t, err)
	m.Change(func(tx state.ModelTx) error {
		_, err := tx.AddCharm(state.Charm{Meta: statetest.Meta("big"), Blob: blob, Size: size}, "")
		return err
	})
	inspect := func() []state.Flaw {
		_, flaws, err := m.Scope.Inspect(ctx)
		statetest.Check(t, err)
		return flaws
	}

	busy := make(chan error)
	go func() {
		var err error
		for i := 0; i < 30 && err == nil; i++ {
			err = m.Scope.Change(ctx, func(tx state.ModelTx) error {
				_ = tx.DestroyApplication(fmt.Sprint("app", i), state.Force{}) // There is none the first time.
				return tx.Deploy(state.Deployment{Name: fmt.Sprint("app", i+1), CharmURL: "local:db-0", NumUnits: 1})
			})
		}
		busy <- err
	}()
	for done := false; !done; {
		select {
		case err := <-busy:
			statetest.Check(t, err)
			done = true
		default:
		}
		wantFlaws(t, "while changes are made", inspect())
	}

	statetest.Check(t, errors.Join(
		db.Blobs(m.Entry.UUID).Delete(ctx, blob),
		db.Tamper(ctx, m.Entry.UUID+"/machine/0", `{"id":`),
		db.Tamper(ctx, m.Entry.UUID+"/machine/1", `{"id":"1"}`),
		db.Tamper(ctx, m.Entry.UUID+"/machine/99", `{"id":"99"}`),
		db.Tamper(ctx, m.Entry.UUID+"/unit/db/1", "")))
	wantFlaws(t, "afterwards", inspect(),
		"machine/0: what is stored cannot be read", "machine/1: the database and memory differ", "machine/99: it is in the database but not in memory",
		"local:big-0: the database has 0 of the 2 parts", "unit/db/1: it is in memory but not in the database")
}

func TestTheLedgerIsHeldAgainstTheCloudsList(t *testing.T) {
	t.Parallel()
	m := statetest.New(t)
	m.Deploy("db", 2)
	early := m.Snapshot().Ledger()
	m.Provision()
	ledger := m.Snapshot().Ledger()
	tags := func(token string) harvest.Tags {
		return harvest.Tags{Controller: ledger.Controller(), Model: m.Entry.UUID, Token: token}
	}
	listing := harvest.Listing{"i-0": tags("token-0"), "i-1": tags("token-1"), "other": {Controller: ledger.Controller(), Model: "another"}}
	wantFlaws(t, "in step", ledger.Against(ledger, listing))
	wantFlaws(t, "a list from before the starts", ledger.Against(early, nil))
	listing["i-1"] = tags("unheard-of")
	wantFlaws(t, "an id that was used again", ledger.Against(ledger, listing), "i-1: it is tagged for model", "i-1: machine 1 of model admin/test has it")
}

func TestAnOperationThatKeepsFailingStoresNoMoreEachTime(t *testing.T) {
	t.Parallel()
	m := statetest.New(t)
	m.Deploy("db", 1)
	m.Provision()
	failAgain := func(times int) (records, size int) {
		for range times {
			m.Change(func(tx state.ModelTx) error {
				tx.EditLedger().SurveyFailed("the cloud is down")
				return tx.CommitRun("db/0", hook.Result{
					Run: hook.Run{Seq: tx.Progress("db/0").Seq + 1, Hook: hook.Hook{Kind: hook.Install}}, Outcome: hook.Failed,
				})
			})
			_, err := state.Once(t.Context(), m.Scope, fmt.Sprint(m.Snapshot().Progress("db/0").Seq), func(tx state.ModelTx) (int, error) {
				return 0, tx.Deploy(state.Deployment{CharmURL: "local:db-0", NumUnits: 1})
			})
			if err == nil {
				t.Fatal("db was deployed twice")
			}
		}
		records, size, err := m.Controller.DB.Weigh(t.Context(), m.Entry.UUID)
		statetest.Check(t, err)
		return records, size
	}
	records, size := failAgain(2)
	// Only its counts have more digits, and its times may.
	if later, laterSize := failAgain(50); later != records || laterSize > size+32 || m.Snapshot().Progress("db/0").Failures != 52 {
		t.Errorf("%d records of %d bytes became %d of %d, with %+v", records, size, later, laterSize, m.Snapshot().Progress("db/0"))
	}
}
