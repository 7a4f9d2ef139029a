package hook_test

import (
	"slices"
	"strconv"
	"strings"

	"github.com/reeve-project/reeve/internal/charm"
	"github.com/reeve-project/reeve/internal/hook"
)

// world is the unit app/0 and the model around it.
type world struct {
	progress hook.Progress
	view     hook.View
	// version is the last one given to a bag, a term or the like.
	version int64
}

func newWorld() *world {
	return &world{version: 1, view: hook.View{
		Unit: "app/0", Boot: "1", Config: "1", LeaderSettings: 1, Relations: map[int]hook.RelationView{},
	}}
}

// do changes the model.
func (w *world) do(command string) {
	w.version++
	v, stamp := &w.view, strconv.FormatInt(w.version, 10)
	words := append(strings.Fields(command), "", "")
	switch words[0] {
	case "deploy", "wait":
	case "configure":
		v.Config = stamp
	case "reboot":
		v.Boot = stamp
	case "elect":
		v.Term = w.version
	case "depose":
		v.Term = 0
	case "leader-set":
		v.LeaderSettings = w.version
	case "remove-unit":
		v.Dying = true
	case "resolved":
		v.Resolution = hook.Resolution(words[1])
	case "retry-timer":
		v.RetryDue = true
	case "update-status-timer":
		v.UpdateStatusDue = true
	case "relate": // relate ID ENDPOINT REMOTE-APP
		id, _ := strconv.Atoi(words[1])
		sides := []hook.Side{{Application: "app", Endpoint: charm.Endpoint{Name: words[2], Role: charm.Provider}}, {Application: words[3]}}
		v.AddRelation(id, slices.CompactFunc(sides, func(a, b hook.Side) bool { return a.Application == b.Application }), false, slices.Values([]hook.Bag{}))
	default:
		w.doInRelation(words[0], words[1], words[2])
	}
}

func (w *world) doInRelation(verb, number, owner string) {
	id, _ := strconv.Atoi(number)
	r := w.view.Relations[id]
	switch {
	case verb == "write" && owner == r.RemoteApp:
		r.AppVersion = w.version
	case verb == "enter", verb == "write":
		r.Members[owner] = w.version
	case verb == "leave":
		delete(r.Members, owner)
	case verb == "remove-relation":
		r.Dying = true
	case verb == "force-relation":
		delete(w.view.Relations, id)
		return
	default:
		panic("unknown command " + verb)
	}
	w.view.Relations[id] = r
}

// commit ends a run as the agent and the controller do.
func (w *world) commit(run hook.Run, outcome hook.Outcome) {
	w.progress = w.progress.After(hook.Result{Run: run, Outcome: outcome})
	w.view.RetryDue = false
	w.view.UpdateStatusDue = w.view.UpdateStatusDue && run.Hook.Kind != hook.UpdateStatus
	if w.progress.Failures == 0 || run.Resolved && outcome != hook.Interrupted {
		w.view.Resolution = ""
	}
}
