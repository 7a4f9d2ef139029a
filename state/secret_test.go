package state_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/hook"
	"github.com/reeve-project/reeve/internal/vault"
	"github.com/reeve-project/reeve/state"
	"github.com/reeve-project/reeve/state/statetest"
)

const secretID, otherSecretID = "aaaaaaaaaaaaaaaaaaaa", "bbbbbbbbbbbbbbbbbbbb"

// sealedText stands in for what the API server seals, which state never opens.
func sealedText(text string) *vault.Sealed { return &vault.Sealed{Data: []byte(text), Checksum: text} }

// secretModel is the model of related, in which db has a secret that it has granted to web.
type secretModel struct {
	*statetest.Model
	t *testing.T
}

func withSecret(t *testing.T) secretModel {
	t.Parallel()
	m := secretModel{related(t, statetest.NewController(t), "m"), t}
	check(t, m.commit("db/0", hook.SecretChange{
		NewOwner: "db", Content: sealedText("one"), Update: vault.Update{Label: new("own")}, Grant: []vault.Grant{{Subject: "web", Relation: 1}},
	}))
	return m
}

// commit ends a hook that made some changes, by default to that secret and in the unit's present term.
func (m secretModel) commit(unit string, changes ...hook.SecretChange) error {
	return m.commitIn(unit, hook.Hook{Kind: hook.UpdateStatus}, changes...)
}

func (m secretModel) commitIn(unit string, h hook.Hook, changes ...hook.SecretChange) error {
	return m.Scope.Change(m.t.Context(), func(tx tx) error {
		for i, c := range changes {
			if c.ID == "" {
				changes[i].ID = secretID
			}
			if c.Term == 0 {
				changes[i].Term = tx.Leadership("db").TermOf(unit)
			}
		}
		run := hook.Run{Seq: tx.Progress(unit).Seq + 1, Hook: h}
		return tx.CommitRun(unit, hook.Result{Run: run, Outcome: hook.Done, Effects: hook.Effects{Secrets: changes}})
	})
}

func (m secretModel) set(text string) {
	m.t.Helper()
	check(m.t, m.commit("db/0", hook.SecretChange{Content: sealedText(text)}))
}

// read returns the content, or else the error.
func (m secretModel) read(unit string, q vault.Query) string {
	var r state.SecretReading
	if err := m.Scope.Change(m.t.Context(), func(tx tx) (err error) { r, err = tx.TrackSecret(unit, q); return err }); err != nil {
		return err.Error()
	}
	return string(r.Content.Data)
}

// owes checks all secret hooks that are owed, each as "web/0 secret-changed 2 label".
func (m secretModel) owes(what string, want ...string) {
	m.t.Helper()
	var got []string
	for _, unit := range m.Snapshot().Units() {
		for _, h := range m.Snapshot().View(unit).SecretHooks {
			got = append(got, strings.TrimSpace(fmt.Sprintln(unit.Name, h.Kind, h.Secret.Revision, h.Secret.Label)))
		}
	}
	equal(m.t, what, got, want)
}

func (m secretModel) next(unit string) hook.Hook {
	run, _ := statetest.Owed(m.Snapshot(), unit)
	return run.Hook
}

func (m secretModel) secret() vault.Secret {
	s, _ := m.Snapshot().Secret(secretID)
	return s
}

func (m secretModel) records() []string {
	return slices.DeleteFunc(leftovers(m.Snapshot()), func(key string) bool { return !strings.HasPrefix(key, "secret") })
}

var byID, refreshing = vault.Query{ID: secretID}, vault.Query{ID: secretID, Refresh: true}

func TestEachReaderTracksARevisionOfItsOwn(t *testing.T) {
	m := withSecret(t)
	equal(t, "a first read", m.read("web/0", vault.Query{ID: secretID, Label: "mine"}), "one")
	m.set("one")
	m.owes("after the same content")

	m.set("two")
	m.owes("after new content", "web/0 secret-changed 2 mine")
	equal(t, "what wait sees", m.Snapshot().Unsettled(state.Goal{}, agents{})[0].Entity, "unit web/0")
	m.Reload()
	equal(t, "tracked, peeked at, tracked, and a new reader",
		[]string{m.read("web/0", byID), m.read("web/0", vault.Query{Label: "mine", Peek: true}), m.read("web/0", byID), m.read("web/1", byID)},
		[]string{"one", "two", "one", "two"})
	again, _ := m.Snapshot().ReadSecret("web/0", vault.Query{ID: secretID, Label: "mine"})
	equal(t, "a second read needs a write", again.Unrecorded, false)

	running := m.next("web/0")
	m.set("three")
	check(t, m.commitIn("web/0", running))
	m.owes("after a revision that came during the hook", "web/0 secret-changed 3 mine", "web/1 secret-changed 3")
	m.RunHooks()
	m.owes("for charms that never refresh")

	m.set("four")
	equal(t, "refreshed", m.read("web/0", refreshing), "four")
	m.owes("since a hook can refresh and then fail",
		"db/0 secret-remove 1 own", "db/0 secret-remove 3 own", "web/0 secret-changed 4 mine", "web/1 secret-changed 4")
	m.RunHooks()
	m.owes("for an owner that removes nothing")

	check(t, m.commit("db/0", hook.SecretChange{RemoveRevisions: []int{2}}))
	equal(t, "a reader whose revision has gone", m.read("web/1", byID), "four")
}

func TestAUnitCannotChangeASecretThatItDoesNotOwn(t *testing.T) {
	m := withSecret(t)
	check(t, m.commit("db/1", hook.SecretChange{ID: otherSecretID, NewOwner: "db/1", Content: sealedText("unit's")}))
	const users = "cccccccccccccccccccc"
	m.Change(func(tx tx) error {
		return tx.AddSecret(users, state.SecretUpdate{Name: new("api"), Content: sealedText("user's")})
	})
	m.Change(func(tx tx) error { return tx.GrantSecret("api", "web") })
	webTerm, oldTerm := m.Snapshot().Leadership("web").Term, m.Snapshot().Leadership("db").Term
	m.Elect("db/1")
	m.Elect("db/0")

	before := m.Snapshot().Dump()
	for _, tc := range []struct {
		who, unit, id string
		term          int64
		want          error
	}{
		{"a reader that leads its own application", "web/0", secretID, webTerm, errors.Unauthorized},
		{"a reader of a user's secret", "web/0", users, webTerm, errors.Unauthorized},
		{"a follower", "db/1", secretID, 0, fault.NotLeader},
		{"a leader that was deposed meanwhile", "db/0", secretID, oldTerm, fault.NotLeader},
		{"the leader, to a fellow unit's", "db/0", otherSecretID, 0, errors.Unauthorized},
	} {
		for _, change := range []hook.SecretChange{
			{Content: sealedText("stolen")}, {Update: vault.Update{Label: new("x")}}, {Remove: true}, {RemoveRevisions: []int{1}},
			{Grant: []vault.Grant{{Subject: "web/1", Relation: 1}}}, {Revoke: []vault.Grant{{Subject: "web", Relation: 1}}},
		} {
			change.ID, change.Term = tc.id, tc.term
			if err := m.commit(tc.unit, change); !errors.Is(err, tc.want) || !errors.Is(err, state.ErrRefused) {
				t.Errorf("%s, with %+v: got %v", tc.who, change, err)
			}
		}
	}
	const fresh = "dddddddddddddddddddd"
	isKind(t, m.commit("web/1", hook.SecretChange{NewOwner: "web/1", Content: sealedText("over it")}), errors.NotValid)
	isKind(t, m.commit("web/1", hook.SecretChange{ID: fresh, NewOwner: "db", Content: sealedText("x")}), errors.Unauthorized)
	isKind(t, m.commit("db/1", hook.SecretChange{ID: fresh, NewOwner: "db", Content: sealedText("x")}), fault.NotLeader)
	isKind(t, m.commit("db/0", hook.SecretChange{Grant: []vault.Grant{{Subject: "web", Relation: 0}}}), errors.Unauthorized)
	isKind(t, m.Scope.Change(t.Context(), func(tx tx) error { return tx.RemoveSecret(secretID) }), errors.NotValid)
	equal(t, "the model", m.Snapshot().Dump(), before)

	isKind(t, errOf(m.Snapshot().ReadSecret("db/0", vault.Query{ID: otherSecretID})), errors.Unauthorized)
	isKind(t, errOf(m.Snapshot().ReadSecret("db/0", vault.Query{ID: users})), errors.Unauthorized)
	equal(t, "a follower's read", m.read("db/1", vault.Query{Label: "own"}), "one")
}

func TestAnOwnersHooksGoToWhoeverLeads(t *testing.T) {
	m := withSecret(t)
	expires := time.Now().Add(2 * time.Hour)
	check(t, m.commit("db/0", hook.SecretChange{Update: vault.Update{Rotation: "hourly", Expires: expires}}))
	ring := func() {
		at, _ := m.Snapshot().NextSecretAlarm()
		m.Change(func(tx tx) error { tx.RingSecretAlarms(at); return nil })
	}
	m.owes("before their time")
	ring()
	m.owes("after an hour", "db/0 secret-rotate 0 own")
	ring()
	rotate := m.next("db/0")
	m.Elect("db/1")
	check(t, m.commitIn("db/0", rotate))
	m.owes("after the old leader's hook", "db/1 secret-rotate 0 own", "db/1 secret-expired 1 own")

	check(t, m.commitIn("db/1", rotate, hook.SecretChange{Content: sealedText("two")}))
	m.owes("after the rotation", "db/1 secret-expired 1 own", "db/1 secret-remove 1 own")
	equal(t, "the new revision's expiry", m.secret().Latest().Expires, time.Time{})
	m.RunHooks()
	m.owes("after those")
	ring()
	m.owes("while the expired revision stays", "db/1 secret-expired 1 own")
	check(t, m.commit("db/1", hook.SecretChange{RemoveRevisions: []int{1}}))
	at, _ := m.Snapshot().NextSecretAlarm()
	equal(t, "the next alarm", at, m.secret().Latest().Created.Add(time.Hour))
}

func TestAFeedFollowsAllThatSecretHooksDependOn(t *testing.T) {
	m := withSecret(t)
	woken := func(machine string, change func()) bool {
		_, topics, err := state.NewFeed(machine).Next(m.Snapshot())
		check(t, err)
		w := m.Scope.Watch(topics...)
		defer w.Close()
		w.Pending()
		change()
		return w.Pending()
	}
	equal(t, "a unit that has not read it", woken("0", func() { m.set("two") }), false)
	equal(t, "at its first read", woken("0", func() { m.read("web/0", byID) }), true)
	equal(t, "a reader", woken("0", func() { m.set("three") }), true)
	m.RunHooks()
	equal(t, "the owner, as a revision is let go", woken("2", func() { m.read("web/0", refreshing) }), true)
}

func TestSecretsEndWithWhatTheyDependOn(t *testing.T) {
	m := withSecret(t)
	check(t, m.commit("db/1", hook.SecretChange{
		ID: otherSecretID, NewOwner: "db/1", Content: sealedText("unit's"), Grant: []vault.Grant{{Subject: "web/1", Relation: 1}},
	}))
	other := vault.Query{ID: otherSecretID}
	equal(t, "the unit with the grant", m.read("web/1", other), "unit's")
	isKind(t, errOf(m.Snapshot().ReadSecret("web/0", other)), errors.Unauthorized)
	m.read("web/1", byID)
	m.set("two")
	m.read("web/0", vault.Query{ID: secretID, Label: "mine"})

	m.Change(func(tx tx) error { return tx.DestroyUnit("web/1", forced) })
	m.owes("once the last reader of a revision has gone", "db/0 secret-remove 1 own")
	equal(t, "records of it", strings.Count(fmt.Sprint(m.records()), "web/1")+strings.Count(fmt.Sprint(m.records()), "web-1"), 0)
	m.RunHooks()

	m.Change(func(tx tx) error { return tx.DestroyRelation(1, forced) })
	isKind(t, errOf(m.Snapshot().ReadSecret("web/0", byID)), errors.Unauthorized)
	check(t, m.commit("db/0", hook.SecretChange{Content: sealedText("three"), Grant: []vault.Grant{{Subject: "web", Relation: 1}}}))
	m.owes("without the relation", "db/0 secret-remove 2 own")
	again := m.Relate("web", "db")
	check(t, m.commit("db/0", hook.SecretChange{Grant: []vault.Grant{{Subject: "web", Relation: again}}}))
	m.owes("with a new grant", "web/0 secret-changed 3 mine")

	m.Change(func(tx tx) error { return tx.DestroyUnit("db/1", forced) })
	isKind(t, errOf(m.Snapshot().Secret(otherSecretID)), errors.NotFound)
	m.Change(func(tx tx) error { return tx.DestroyApplication("db", forced) })
	equal(t, "what is left", m.records(), nil)
}

func TestALabelStandsForOneSecret(t *testing.T) {
	m := withSecret(t)
	second := hook.SecretChange{
		ID: otherSecretID, NewOwner: "db", Content: sealedText("second"), Update: vault.Update{Label: new("own")}, Grant: []vault.Grant{{Subject: "web", Relation: 1}},
	}
	isKind(t, m.commit("db/0", second), errors.AlreadyExists)
	check(t, m.commit("db/0", second, hook.SecretChange{Update: vault.Update{Label: new("former")}}))

	isKind(t, errOf(m.Snapshot().ReadSecret("web/0", vault.Query{Label: "own"})), errors.NotFound)
	m.read("web/0", vault.Query{ID: secretID, Label: "mine"})
	isKind(t, errOf(m.Snapshot().ReadSecret("web/0", vault.Query{ID: otherSecretID, Label: "mine"})), errors.AlreadyExists)
	check(t, m.commit("db/0", hook.SecretChange{Revoke: []vault.Grant{{Subject: "web", Relation: 1}}}))
	m.read("web/0", vault.Query{ID: otherSecretID, Label: "mine"})
	equal(t, "a label taken from a revoked secret", m.read("web/0", vault.Query{Label: "mine"}), "second")

	m.read("db/1", vault.Query{ID: secretID, Label: "follower's"})
	equal(t, "the owner's label after a follower's read", m.secret().Label, "former")
	m.read("db/0", vault.Query{ID: secretID, Label: "leader's"})
	equal(t, "and after the leader's", m.secret().Label, "leader's")
}

func TestRevisionsAreCapped(t *testing.T) {
	m := withSecret(t)
	m.read("web/0", byID)
	update := func(u state.SecretUpdate) error {
		return m.Scope.Change(t.Context(), func(tx tx) error { return tx.UpdateSecret("api", u) })
	}
	m.Change(func(tx tx) error {
		err := tx.AddSecret(otherSecretID, state.SecretUpdate{Name: new("api"), Content: sealedText("first")})
		for i := 0; i < 99 && err == nil; i++ {
			err = tx.UpdateSecret("api", state.SecretUpdate{Content: sealedText(fmt.Sprint(i))})
		}
		return err
	})
	var changes []hook.SecretChange
	for i := range 105 {
		changes = append(changes, hook.SecretChange{Content: sealedText(fmt.Sprint(i))})
	}
	check(t, m.commit("db/0", changes...))
	equal(t, "a charm's revisions, and its second oldest", []int{len(m.secret().Revisions), m.secret().Revisions[1].Number}, []int{100, 8})
	equal(t, "the tracked one", m.read("web/0", byID), "one")

	isKind(t, update(state.SecretUpdate{Content: sealedText("more")}), errors.QuotaLimitExceeded)
	check(t, update(state.SecretUpdate{Content: sealedText("more"), AutoPrune: new(true)}))
	equal(t, "records of content", strings.Count(fmt.Sprint(m.records()), "secret-content/"), 100+1)
}
