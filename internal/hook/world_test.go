package hook_test

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/reeve-project/reeve/internal/charm"
	"github.com/reeve-project/reeve/internal/hook"
	"github.com/reeve-project/reeve/internal/modelconfig"
	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/replica"
)

const self = "app/0"

// world is the unit app/0, and its agent's copy of the model around it.
type world struct {
	progress hook.Progress
	// files is the charm that is unpacked.
	files string

	machine    replica.Machine
	unit       replica.Unit
	app        replica.Application
	leadership replica.Leadership
	relations  map[int]replica.Relation
	bags       map[int]map[string]hook.Bag

	retryDue, updateStatusDue bool
	// version is the last one given to a bag, a term or the like.
	version int64
}

func newWorld() *world {
	return &world{
		version: 1, machine: replica.Machine{Boot: "1", Address: "1"}, app: replica.Application{ConfigHash: "1", CharmStamp: "v1"},
		leadership: replica.Leadership{SettingsVersion: 1}, relations: map[int]replica.Relation{}, bags: map[int]map[string]hook.Bag{},
	}
}

func (w *world) view() hook.View {
	v := replica.Replica{
		Machine: w.machine, Relations: w.relations, Bags: w.bags, Units: map[string]replica.Unit{self: w.unit},
		Applications: map[string]replica.Application{"app": w.app}, Leaders: map[string]replica.Leadership{"app": w.leadership},
	}.View(self)
	v.RetryDue, v.UpdateStatusDue = w.retryDue, w.updateStatusDue
	return v
}

// do changes the model.
func (w *world) do(command string) {
	w.version++
	stamp, words := strconv.FormatInt(w.version, 10), append(strings.Fields(command), "", "")
	switch verb, arg := words[0], words[1]; verb {
	case "deploy", "wait":
	case "configure": // configure [VALUE]
		w.app.ConfigHash = cmp.Or(arg, stamp)
	case "change-address":
		w.machine.Address = stamp
	case "model-config": // model-config KEY VALUE
		w.machine.ModelConfig = modelconfig.Config{arg: words[2]}
	case "reboot":
		w.machine.Boot = stamp
	case "restart-agent":
		w.retryDue, w.updateStatusDue = false, false
	case "refresh": // refresh CHARM [--force-units]
		w.app.CharmStamp, w.app.ForceUpgrade = arg, words[2] != ""
	case "attach-resource":
		w.app.CharmStamp += "+" + arg
	case "elect":
		w.leadership.Holder, w.leadership.Term = self, w.version
	case "depose":
		w.leadership.Holder, w.leadership.Term = "app/1", w.version
	case "leader-set":
		w.leadership.SettingsVersion = w.version
	case "remove-unit":
		w.unit.Dying = true
	case "resolved":
		w.unit.Resolution = hook.Resolution(arg)
	case "retry-timer":
		w.retryDue = true
	case "update-status-timer":
		w.updateStatusDue = true
	case "add-storage":
		var store replica.Store
		store.ID = arg
		w.unit.Storage = append(w.unit.Storage, store)
	case "remove-storage":
		w.unit.Storage[slices.IndexFunc(w.unit.Storage, func(s replica.Store) bool { return s.ID == arg })].Dying = true
	case "owe": // owe HOOK SECRET [REVISION]
		revision, _ := strconv.Atoi(words[3])
		h := hook.Hook{Kind: hook.Kind(arg), Secret: hook.Secret{ID: words[2], Revision: revision}}
		w.forget(func(owed hook.Hook) bool {
			return owed == h || h.Kind == hook.SecretChanged && owed.Kind == h.Kind && owed.Secret.ID == h.Secret.ID
		})
		w.unit.SecretHooks = append(w.unit.SecretHooks, h)
	case "remove-secret":
		w.forget(func(owed hook.Hook) bool { return owed.Secret.ID == arg })
	case "beside": // It makes the unit a subordinate.
		w.unit.Principal = arg
	case "add-subordinate", "remove-subordinate":
		w.unit.HasSubordinates = verb == "add-subordinate"
	default:
		id, _ := strconv.Atoi(arg)
		w.doInRelation(verb, id, words[2:])
	}
}

func (w *world) forget(match func(hook.Hook) bool) {
	w.unit.SecretHooks = slices.DeleteFunc(w.unit.SecretHooks, match)
}

func (w *world) doInRelation(verb string, id int, args []string) {
	r, owner := w.relations[id], args[0]
	switch verb {
	case "relate": // relate ID ENDPOINT REMOTE-APP [container]
		subordinate := w.unit.Principal != ""
		own := hook.Side{Application: "app", Subordinate: subordinate, Endpoint: charm.Endpoint{Name: args[0], Role: charm.Provider, Scope: args[2]}}
		if r.Sides = []hook.Side{own}; args[1] != "app" {
			r.Sides = append(r.Sides, hook.Side{Application: args[1], Subordinate: !subordinate && args[2] != ""})
		}
		w.relations[id], w.bags[id] = r, map[string]hook.Bag{}
	case "enter", "write": // enter ID OWNER [CONTAINER]
		bag := hook.Bag{Owner: owner, InScope: names.IsUnit(owner), Version: w.version}
		if bag.InScope && hook.IsContainer(r.Sides) {
			bag.Container = cmp.Or(args[1], owner)
		}
		w.bags[id][owner] = bag
	case "leave":
		bag := w.bags[id][owner]
		bag.InScope = false
		w.bags[id][owner] = bag
	case "remove-relation":
		r.Dying = true
		w.relations[id] = r
	case "force-relation":
		delete(w.relations, id)
	default:
		panic("unknown command " + verb)
	}
}

// begin starts a run as the agent does.
func (w *world) begin(run hook.Run) {
	if w.view().Deploys(w.progress, run.Hook) {
		w.files = w.app.CharmStamp
	}
}

// commit ends a run as the agent and the controller do.
func (w *world) commit(result hook.Result) {
	w.progress = w.progress.After(result)
	w.retryDue = false
	w.updateStatusDue = w.updateStatusDue && result.Hook.Kind != hook.UpdateStatus
	if w.progress.Failures == 0 || result.Resolved && result.Outcome != hook.Interrupted {
		w.unit.Resolution = ""
	}
	if result.Outcome == hook.Done {
		w.forget(func(owed hook.Hook) bool { return owed == result.Hook })
	}
}
