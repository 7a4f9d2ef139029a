package bundle

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/reeve-project/reeve/internal/charm"
	"github.com/reeve-project/reeve/internal/names"
)

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if diff := gocmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// read takes a bundle and its overlays. They can include site/key.pem and site/raw.bin.
func read(texts ...string) (*Bundle, Faults, Faults) {
	files := []File{{"site/b.yaml", []byte(texts[0])}}
	for _, text := range texts[1:] {
		files = append(files, File{"o.yaml", []byte(text)})
	}
	return Read(files, func(_, path string) ([]byte, error) {
		if text, ok := map[string]string{"site/key.pem": "KEY\n", "site/raw.bin": "\xff\x00"}[path]; ok {
			return []byte(text), nil
		}
		return nil, os.ErrNotExist
	})
}

func mustRead(t testing.TB, texts ...string) *Bundle {
	t.Helper()
	b, faults, _ := read(texts...)
	if len(faults) > 0 {
		t.Fatal(faults)
	}
	return b
}

// haveFaults checks that there is one fault for each text, in order, that starts with it.
func haveFaults(t *testing.T, faults Faults, want ...string) {
	t.Helper()
	var got []string
	for i, f := range faults.Sorted() {
		if got = append(got, f.Error()); i < len(want) && strings.HasPrefix(got[i], want[i]) {
			got[i] = want[i]
		}
	}
	equal(t, "the faults", got, want)
}

var noble = charm.Base{Name: "ubuntu", Channel: "24.04"}

// world is a model that plans are carried out on, by the rules that state has.
type world struct {
	Inputs
	next map[string]int
}

func newWorld() *world {
	return &world{Inputs{Model: Model{DefaultBase: noble, Applications: map[string]Deployed{}, Machines: map[string]Host{}}, Trust: true}, map[string]int{}}
}

func (w *world) number(sequence string) string {
	w.next[sequence]++
	return fmt.Sprint(w.next[sequence] - 1)
}

// plan gives each application a charm that has all that the bundle asks of it.
func (w *world) plan(b *Bundle) ([]Change, Faults, Faults) {
	w.Charms = map[string]Charm{}
	for name, app := range b.Applications {
		meta := &charm.Meta{Name: app.Charm.Value.Name, Options: map[string]charm.Option{}}
		for option := range app.Options {
			meta.Options[option] = charm.Option{Type: "string"}
		}
		for _, pair := range b.Relations {
			for _, end := range pair.Value {
				if endpoint, ok := strings.CutPrefix(end, name+":"); ok {
					meta.Endpoints = append(meta.Endpoints, charm.Endpoint{Name: endpoint})
				}
			}
		}
		w.Charms[name] = Charm{URL: "ch:" + meta.Name, Name: meta.Name, Channel: app.Channel.Value, Meta: meta}
	}
	return Plan(b, w.Inputs)
}

// deploy returns where each new unit went.
func (w *world) deploy(t testing.TB, b *Bundle) (placed []string) {
	t.Helper()
	changes, faults, _ := w.plan(b)
	if len(faults) > 0 {
		t.Fatal(faults)
	}
	machines := map[ChangeID]string{}
	addMachine := func(h Host) string {
		id := w.number("")
		w.Model.Machines[id] = h
		return id
	}
	edit := func(name string, change func(*Deployed)) {
		d := w.Model.Applications[name]
		change(&d)
		w.Model.Applications[name] = d
	}
	for _, change := range changes {
		switch op := change.Op.(type) {
		case Deploy:
			w.Model.Applications[op.Application] = Deployed{
				Charm: op.Charm, Base: op.Base, Options: op.Options, Bindings: op.Bindings, Constraints: op.Constraints, Trust: op.Trust,
			}
		case AddMachine:
			machines[change.ID] = addMachine(Host{Base: op.Base})
		case AddUnit:
			edit(op.Application, func(d *Deployed) {
				unit := Unit{op.Application + "/" + w.number(op.Application), cmp.Or(op.On.ID, machines[op.On.Of])}
				if unit.Machine == "" {
					unit.Machine = addMachine(Host{Base: d.Base})
				}
				if op.Container {
					unit.Machine = names.Container(unit.host(), w.number(unit.host()))
				}
				d.Units, machines[change.ID] = append(d.Units, unit), unit.Machine
				placed = append(placed, unit.Name+"@"+unit.Machine)
			})
		case Relate:
			w.Model.Relations = append(w.Model.Relations, [2]string{op.A, op.B})
		case Expose:
			edit(op.Application, func(d *Deployed) { d.Exposed = op.Endpoints })
		case Annotate:
			edit(op.Application, func(d *Deployed) { d.Annotations = op.Values })
		default:
			t.Fatalf("unexpected change %+v", op)
		}
	}
	return placed
}

// agrees checks that a bundle and the model's export both ask nothing of it, and show no difference.
func (w *world) agrees(t testing.TB, b *Bundle) {
	t.Helper()
	text, err := Export(w.Model, false)
	if err != nil {
		t.Fatal(err)
	}
	for _, b := range []*Bundle{b, mustRead(t, string(text))} {
		changes, faults, warnings := w.plan(b)
		equal(t, "the changes", changes, nil)
		difference, more := Diff(b, w.Inputs, true)
		equal(t, "the difference", difference, Difference{})
		equal(t, "the faults and warnings", append(append(faults, warnings...), more...), nil)
	}
}
