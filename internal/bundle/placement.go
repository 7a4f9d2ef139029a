package bundle

import (
	"strconv"
	"strings"

	"github.com/reeve-project/reeve/internal/names"
)

// Placement is an item of "to". With no Machine or Application, it asks for a new machine.
type Placement struct {
	// Container asks for a new container there.
	Container bool
	// Machine is one of the bundle's.
	Machine string
	// Application and Unit name a unit, counting from 0, whose machine is shared.
	Application string
	Unit        int
	// Directive, such as zone=a, is for the cloud.
	Directive string
}

// nextUnit as a Unit stands for each of the application's in turn.
const nextUnit = -1

func readPlacements(f field) (to []At[Placement]) {
	for _, item := range f.items() {
		text := item.word()
		p, ok := parsePlacement(text)
		if !ok && strings.HasPrefix(text, "kvm:") {
			item.fault("kvm containers are not supported; use lxd")
		} else if !ok && text != "" {
			item.fault("%.64q is not a placement; write a machine's number, APPLICATION, APPLICATION/N or new, with lxd: in front for a container", text)
		}
		to = append(to, At[Placement]{p, item.Pos})
	}
	return to
}

func parsePlacement(text string) (p Placement, ok bool) {
	// Bundles from before LXD say lxc.
	if kind, rest, cut := strings.Cut(text, ":"); cut && (kind == names.LXD || kind == "lxc") {
		p.Container, text = true, rest
	}
	app, number, _ := strings.Cut(text, "/")
	switch {
	case text == "new":
	case names.IsNumber(text):
		p.Machine = text
	case names.IsApplication(text):
		p.Application, p.Unit = text, nextUnit
	case names.IsUnit(text):
		p.Application = app
		p.Unit, _ = strconv.Atoi(number)
	case strings.Contains(text, "=") && !p.Container:
		p.Directive = text
	default:
		return Placement{}, false
	}
	return p, true
}

// placements returns one for each of an application's units, with no nextUnit in it.
func (b *Bundle) placements(app *Application) []At[Placement] {
	all, next := make([]At[Placement], app.NumUnits.Value), map[string]int{}
	for i := range all {
		if all[i].Pos = app.NumUnits.Pos; len(app.To) > 0 {
			all[i] = app.To[min(i, len(app.To)-1)]
		}
		if p := &all[i].Value; p.Application != "" {
			if p.Unit == nextUnit {
				p.Unit = next[p.Application]
			}
			if next[p.Application] = p.Unit + 1; p.Unit >= b.Applications[p.Application].NumUnits.Value {
				*p = Placement{Container: p.Container}
			}
		}
	}
	return all
}
