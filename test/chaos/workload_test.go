package chaos

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/reeve-project/reeve/test/chaos/history"
	"github.com/reeve-project/reeve/test/harness"
)

// operator gives one command at a time, about things that no other touches.
type operator struct {
	*cluster
	dice *rand.Rand
	// ctx ends when no more is to be begun.
	ctx context.Context
}

// application is what its operator has been told of one.
type application struct {
	model, name string
	units       []string
	next        int
	related     bool
}

func (a *application) thing(aspect string) string { return aspect + " of " + a.model + ":" + a.name }

func (c *cluster) record(e history.Event) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.events = append(c.events, e)
}

func (c *cluster) set(thing, value string) {
	c.record(history.Event{Verb: history.Set, Thing: thing, Value: value})
}

func (c *cluster) saw(thing, value string) {
	c.record(history.Event{Verb: history.Saw, Thing: thing, Value: value})
}

// inDoubt reports whether a command got no answer.
func inDoubt(r harness.Result) bool {
	outages := []string{"cannot reach the controller", "try again", "connection is closed", "stopped answering"}
	return r.Code < 0 || r.Code > 0 && slices.ContainsFunc(outages, func(text string) bool { return strings.Contains(r.Stderr, text) })
}

// insist repeats a command until it is answered. After a try in doubt, an error with
// the text done shows that that try took effect. Any other refusal is recorded.
func (c *cluster) insist(done string, args ...string) (r harness.Result, doubts int, ok bool) {
	command := strings.Join(args, " ")
	for began := time.Now(); ; doubts++ {
		c.note("> %s", command)
		r = c.Try(args...)
		c.note("< %s: exit %d %q", command, r.Code, r.Stderr)
		if !inDoubt(r) || time.Since(began) > c.Patience || !pause(c.T.Context(), c.Poll) {
			break
		}
	}
	if ok = r.Code == 0 || doubts > 0 && done != "" && strings.Contains(r.Stderr, done); !ok {
		c.record(history.Event{Verb: history.Refused, Thing: command, Value: r.Stderr, Doubts: doubts})
	}
	return r, doubts, ok
}

// change insists on a command that gives a thing a value.
func (c *cluster) change(thing, value, done string, args ...string) bool {
	_, _, ok := c.insist(done, args...)
	if ok {
		c.set(thing, value)
	}
	return ok
}

// rest parts two commands, and reports whether there is to be another.
func (o operator) rest() bool {
	return pause(o.ctx, span(o.dice, 500*time.Millisecond, 2500*time.Millisecond))
}

// tendApplications takes one after another from deployment to removal.
func (o operator) tendApplications() {
	for i := 0; o.rest(); i++ {
		a := o.deploy("m", fmt.Sprint("app", i))
		if a == nil || !o.vary(a, 8) {
			return
		}
		if o.change(a.thing("units"), "", "not found", "remove-application", "-m", "m", a.name, "--no-prompt") {
			o.set(a.thing("relations"), "")
			o.set(a.thing("config"), "")
		}
	}
}

// tendModels does the same with models.
func (o operator) tendModels() {
	for i := 0; o.rest(); i++ {
		model := fmt.Sprint("model", i)
		if !o.change("model "+model, "there", "already", "add-model", model, "--no-switch") {
			return
		}
		a := o.deploy(model, "app")
		if a == nil || !o.vary(a, 4) || !o.change("model "+model, "", "not found", "destroy-model", model, "--no-prompt") {
			return
		}
		o.set(a.thing("units"), "")
		o.set(a.thing("config"), "")
	}
}

// tendRegister changes its setting, and now and then replaces its leader.
func (o operator) tendRegister(a *application) {
	for o.rest() {
		if unit, h := o.leader(); o.dice.IntN(15) == 0 && slices.Contains(a.units, unit) {
			o.addUnit(a, "--to", h.machine)
			o.removeUnit(a, unit)
		} else if o.dice.IntN(3) == 0 {
			o.configure(a)
		} else {
			o.lookAtConfig(a.model, a.name)
		}
	}
}

// placement is a new machine, or in "m" as often a lasting one.
func (o operator) placement(model string) []string {
	if model == "m" && o.dice.IntN(2) == 0 {
		return []string{"--to", pick(o.dice, o.machines).machine}
	}
	return nil
}

func (o operator) deploy(model, name string) *application {
	if _, _, ok := o.insist("already", append([]string{"deploy", "-m", model, witness, name}, o.placement(model)...)...); !ok {
		return nil
	}
	return o.deployed(model, name, 1)
}

func (c *cluster) deployed(model, name string, units int) *application {
	a := &application{model: model, name: name}
	for n := range units {
		c.added(a, n, 0)
	}
	c.set(a.thing("config"), "first")
	return a
}

// vary makes some random changes, and reports false if it was stopped first.
func (o operator) vary(a *application, changes int) bool {
	canRelate := a.model == "m"
	for range changes {
		if !o.rest() {
			return false
		}
		switch roll := o.dice.IntN(4); {
		case roll == 0 && len(a.units) > 1:
			o.removeUnit(a, pick(o.dice, a.units))
		case roll <= 1 && len(a.units) < 3:
			o.addUnit(a, o.placement(a.model)...)
		case roll == 2 && a.related:
			a.related = !o.change(a.thing("relations"), "", "not found", "remove-relation", "-m", "m", a.name+":in", "register:out")
		case roll == 2 && canRelate:
			// Only once, since the last relation may still be dying.
			a.related, canRelate = o.change(a.thing("relations"), "register", "already", "integrate", "-m", "m", a.name+":in", "register:out"), false
		default:
			o.configure(a)
		}
	}
	o.lookAtConfig(a.model, a.name)
	if st, ok := o.status(a.model); ok {
		o.saw(a.thing("units"), st.Applications[a.name].living())
	}
	return o.rest()
}

func (o operator) configure(a *application) {
	text := fmt.Sprint("t", o.dice.Uint32())
	o.change(a.thing("config"), text, "", "config", "-m", a.model, a.name, "text="+text)
}

func (c *cluster) lookAtConfig(model, name string) string {
	r, _, ok := c.insist("", "config", "-m", model, name, "text")
	if ok {
		c.saw("config of "+model+":"+name, strings.TrimSpace(r.Stdout))
	}
	return strings.TrimSpace(r.Stdout)
}

func (o operator) addUnit(a *application, placement ...string) {
	if r, doubts, ok := o.insist("", append([]string{"add-unit", "-m", a.model, a.name}, placement...)...); ok {
		_, number, _ := strings.Cut(strings.TrimRight(r.Stderr, ".\n"), "Adding "+a.name+"/")
		n, _ := strconv.Atoi(number)
		o.added(a, n, doubts)
	}
}

// added records a new unit's number. Any that it skips were made by the tries in doubt.
func (c *cluster) added(a *application, n, doubts int) {
	c.record(history.Event{Verb: history.Numbered, Thing: a.thing("units"), Value: strconv.Itoa(n), Doubts: doubts})
	for ; a.next <= n; a.next++ {
		a.units = append(a.units, fmt.Sprint(a.name, "/", a.next))
	}
	c.set(a.thing("units"), list(a.units))
}

func (o operator) removeUnit(a *application, unit string) {
	a.units = slices.DeleteFunc(a.units, func(u string) bool { return u == unit })
	o.change(a.thing("units"), list(a.units), "not found", "remove-unit", "-m", a.model, unit, "--no-prompt")
}

func list(names []string) string { return strings.Join(slices.Sorted(slices.Values(names)), " ") }

// status is what the checks read of `reeve status`.
type status struct {
	Machines     map[string]harness.Machine
	Applications map[string]applicationStatus
}

type applicationStatus struct {
	Units     map[string]harness.Unit
	Relations map[string][]struct {
		Application string `json:"related-application"`
	}
}

func (a applicationStatus) living() string {
	return list(slices.DeleteFunc(slices.Collect(maps.Keys(a.Units)), func(unit string) bool {
		life := a.Units[unit].Agent.Life
		return life == "dying" || life == "dead"
	}))
}

func (c *cluster) status(model string) (st status, ok bool) {
	r, _, ok := c.insist("", "status", "-m", model, "--format", "json")
	if err := json.Unmarshal([]byte(r.Stdout), &st); ok && err != nil {
		c.T.Error(err)
	}
	return st, ok
}
