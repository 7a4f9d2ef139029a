package relationstatus_test

import (
	"testing"

	"github.com/reeve-project/reeve/state"
	"github.com/reeve-project/reeve/state/statetest"
	"github.com/reeve-project/reeve/worker/relationstatus"
)

func TestMain(m *testing.M) { statetest.Main(m) }

func TestARelationIsJoinedWithNoLeaderAtAll(t *testing.T) {
	m := statetest.New(t)
	m.Deploy("db", 2, "provider server sql")
	m.Deploy("web", 2, "requirer db sql")
	m.Deploy("blog", 2, "requirer db sql")
	web, blog := m.Relate("web", "db"), m.Relate("blog", "db")
	m.Provision()
	await := func(id int) state.Model {
		return statetest.Await(t, m.Scope, "the relation is joined", func(m state.Model) bool {
			r, _ := m.Relation(id)
			return r.Status == state.Joined
		})
	}

	// This unit enters while the updater is down, and the next while it runs.
	m.RunHooks("web/1")
	statetest.Own(t, relationstatus.Start(m.Scope))
	if r, _ := await(web).Relation(blog); r.Status != state.Joining {
		t.Errorf("a relation that no unit has entered is %s", r.Status)
	}
	m.RunHooks("blog/1")
	await(blog)
}
