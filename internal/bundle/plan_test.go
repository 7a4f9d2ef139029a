package bundle

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/reeve-project/reeve/internal/charm"
	"github.com/reeve-project/reeve/internal/yamlfile"
)

// placing returns a bundle with an application for each "NAME UNITS TO...".
func placing(apps ...string) string {
	text := "applications:\n"
	for _, app := range apps {
		words := strings.Fields(app)
		text += fmt.Sprintf("  %s: {charm: c, num_units: %s, to: [%s]}\n", words[0], words[1], strings.Join(words[2:], ", "))
	}
	return text + "machines: {0: , 1: , 2: , 10: }\n"
}

func TestEveryFormOfPlacement(t *testing.T) {
	for _, tc := range []struct{ name, apps, want string }{
		{"with none, each unit gets a new machine", "a 2", "a/0@0 a/1@1"},
		{"machines are added in the bundle's order", "a 3 10 2 new", "a/0@1 a/1@0 a/2@2"},
		{"the last item repeats", "a 3 0 lxd:1", "a/0@0 a/1@1/lxd/0 a/2@1/lxd/1"},
		{"a container can have a new host", "a 2 lxd:new lxd", "a/0@0/lxd/0 a/1@1/lxd/0"},
		{"a unit waits for the one that it joins", "a 1 b/1, b 2", "b/0@0 b/1@1 a/0@1"},
		{"an application stands for each of its units, and then for new machines", "a 2, b 3 a", "a/0@0 a/1@1 b/0@0 b/1@1 b/2@2"},
		{"it goes on from a unit that was named", "a 3, b 2 a/1 a", "a/0@0 a/1@1 a/2@2 b/0@1 b/1@2"},
		{"a container is shared, and never nested", "a 1 lxd:0, b 2 a/0 lxd:a/0", "a/0@0/lxd/0 b/0@0/lxd/0 b/1@0/lxd/1"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			w, b := newWorld(), mustRead(t, placing(strings.Split(tc.apps, ",")...))
			equal(t, "the units", strings.Join(w.deploy(t, b), " "), tc.want)
			w.agrees(t, b)
		})
	}
	_, faults, _ := newWorld().plan(mustRead(t, placing("a 1 b/0", "b 1 lxd:a")))
	haveFaults(t, faults, "site/b.yaml:2: a is placed with b/0, but the placements lead in a circle", "site/b.yaml:3: b is placed with a/0")
}

func TestOnlyWhatIsMissingIsAddedAndOnTheRightMachine(t *testing.T) {
	w, b := newWorld(), mustRead(t, placing("a 3 0 1 2", "b 3 lxd:0 lxd:1 lxd:2"))
	w.deploy(t, mustRead(t, placing("other 1")))
	w.deploy(t, b)
	for _, name := range []string{"a", "b"} {
		d := w.Model.Applications[name]
		d.Units = slices.Delete(d.Units, int(name[0]-'a'), int(name[0]-'a')+1)
		w.Model.Applications[name] = d
	}
	equal(t, "lost units", w.deploy(t, b), []string{"a/3@1", "b/3@2/lxd/1"})
	equal(t, "once more", w.deploy(t, b), nil)
	more := mustRead(t, placing("a 4 0 1 2 10", "b 3 lxd:0 lxd:1 lxd:2", "c 1 0"))
	equal(t, "a larger bundle, though the units are no longer in order", w.deploy(t, more), []string{"a/4@4", "c/0@1"})
}

func TestMachinesCanBeMapped(t *testing.T) {
	for text, want := range map[string]string{
		"":             "a/0@2 a/1@3 a/2@4",
		"existing":     "a/0@0 a/1@1 a/2@2",
		"2=0":          "a/0@2 a/1@3 a/2@0",
		"existing,0=1": "a/0@1 a/1@2 a/2@3",
	} {
		w := newWorld()
		w.deploy(t, mustRead(t, placing("other 2")))
		w.Machines, _ = ParseMachineMap(text)
		equal(t, text, strings.Join(w.deploy(t, mustRead(t, placing("a 3 0 1 2"))), " "), want)
	}
	for _, text := range []string{"all", "1", "1=", "1=2,1=3", "1=0/lxd/0"} {
		if _, err := ParseMachineMap(text); err == nil {
			t.Errorf("%q was taken", text)
		}
	}
}

func TestAnyBundleOnceDeployedAsksForNothingMore(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 7))
	for range 200 {
		var apps []string
		places := []string{"0", "1", "2", "10", "new"}
		for _, name := range random.Perm(4) {
			n := 1 + random.IntN(3)
			app := fmt.Sprintf("%c %d", 'a'+name, n)
			for range random.IntN(n + 1) {
				app += []string{" ", " lxd:"}[random.IntN(2)] + places[random.IntN(len(places))]
			}
			apps, places = append(apps, app), append(places, app[:1], app[:1]+"/0")
		}
		w, b := newWorld(), mustRead(t, placing(apps...))
		w.next[""] = random.IntN(3)
		w.deploy(t, b)
		if w.agrees(t, b); t.Failed() {
			t.Fatal(apps)
		}
	}
}

func TestAnyTextSurvivesAnExport(t *testing.T) {
	w := newWorld()
	b := mustRead(t, "applications: {a: {charm: c, exposed-endpoints: {'': {expose-to-cidrs: [10.0.0.0/8]}}}}")
	b.Applications["a"].Options = map[string]At[string]{}
	for i, text := range []string{"", "no", "0755", "null", "<<", "\n a\n", "a\r\n", "\ta\nb", "a\n\n", "a \nb", "!x", "a\u2028b", "include-file://key.pem"} {
		b.Applications["a"].Options[fmt.Sprint("o", i)] = At[string]{Value: text}
	}
	w.deploy(t, b)
	exposed := w.Model.Applications["a"].Exposed[""]
	equal(t, "the exposure", fmt.Sprint(exposed.CIDRs), "[10.0.0.0/8]")
	w.agrees(t, b)
}

func TestABundleIsHeldAgainstItsCharms(t *testing.T) {
	b := mustRead(t, `applications:
  db:
    charm: ./db
    series: focal
    trust: true
    options:
      prot: 1
      port: high
    bindings: {sever: a}
    storage: {data: 1G}
    resources: {licence: 3}
  log:
    charm: log
    num_units: 1
relations:
- [db:sever, log]`)
	_, faults, _ := Plan(b, Inputs{Charms: map[string]Charm{"log": {Meta: &charm.Meta{Subordinate: true}}, "db": {Meta: &charm.Meta{
		Name: "db", Bases: []charm.Base{noble}, Endpoints: []charm.Endpoint{{Name: "server"}},
		Options: map[string]charm.Option{"port": {Type: "int"}}, Resources: map[string]charm.Resource{"licence": {Type: "file"}},
	}}}})
	haveFaults(t, faults,
		`site/b.yaml:4: charm "db" does not list base ubuntu@20.04`,
		`site/b.yaml:5: db asks for the model's cloud credential`,
		`site/b.yaml:7: charm "db" has no option "prot"; did you mean "port"?`,
		`site/b.yaml:8: option "port" of db expects an int`,
		`site/b.yaml:9: charm "db" has no endpoint "sever"; did you mean "server"?`,
		`site/b.yaml:10: charm "db" has no storage "data"; it has none`,
		`site/b.yaml:11: the charm of db is not from a store`,
		`site/b.yaml:14: log is a subordinate`,
		`site/b.yaml:16: charm "db" has no endpoint "sever"`,
	)
}

func TestDiffShowsBothSides(t *testing.T) {
	w := newWorld()
	w.deploy(t, mustRead(t, "applications: {a: {charm: c, num_units: 1, options: {x: 1}}, b: {charm: c}}\nrelations: [[a:x, b:y]]"))
	difference, _ := Diff(mustRead(t, "applications: {a: {charm: d, num_units: 2, expose: true}, c: {charm: c}}\nrelations: [[a, c]]"), w.Inputs, false)
	var got, want any
	text, _ := yamlfile.Encode(difference)
	_ = yamlfile.Decode(text, &got)
	_ = yamlfile.Decode([]byte(`
applications:
  a: {charm: {bundle: d, model: c}, num_units: {bundle: 2, model: 1}, expose: {bundle: true, model: false}, options: {x: {bundle: null, model: "1"}}}
  b: {missing: bundle}
  c: {missing: model}
relations: {bundle-additions: [[a, c]], model-additions: [[a:x, b:y]]}`), &want)
	if equal(t, "the difference", got, want); got == nil {
		t.Error("there is none")
	}
}

// shape counts applications, those with no units, units, those in containers, machines and relations.
func shape(m Model) (counts [6]int) {
	for _, app := range m.Applications {
		if counts[0]++; len(app.Units) == 0 {
			counts[1]++
		}
		for _, unit := range app.Units {
			if counts[2]++; unit.host() != unit.Machine {
				counts[3]++
			}
		}
	}
	counts[4], counts[5] = len(m.Machines), len(m.Relations)
	return counts
}

func TestOpenStackBaseAndItsStandInHaveOneShape(t *testing.T) {
	const samples = "../../../shared/samples/"
	for name, paths := range map[string][]string{
		"campus":                 {"../../examples/campus/bundle.yaml"},
		"openstack-base":         {samples + "openstack-base.bundle.yaml"},
		"openstack-base, spaces": {samples + "openstack-base.bundle.yaml", samples + "openstack-base-spaces.overlay.yaml"},
	} {
		t.Run(name, func(t *testing.T) {
			var texts []string
			for _, path := range paths {
				data, err := os.ReadFile(path)
				if err != nil && name != "campus" {
					t.Skipf("the sample is not part of the project, and is absent: %v", err)
				}
				texts = append(texts, string(data))
			}
			w, b := newWorld(), mustRead(t, texts...)
			placed := w.deploy(t, b)
			equal(t, "the shape", shape(w.Model), [6]int{27, 12, 25, 19, 3, 59})
			if w.agrees(t, b); name == "campus" {
				return
			}
			for _, unit := range []string{"ceph-mon/2@2/lxd/0", "ceph-osd/1@1", "nova-compute/1@1", "cinder/0@1/lxd/1"} {
				equal(t, unit, slices.Contains(placed, unit), true)
			}
			mon, bound := w.Model.Applications["ceph-mon"], 0
			equal(t, "ceph-mon", fmt.Sprint(mon.Base, " ", mon.Charm.Channel, " ", mon.Options["monitor-count"]), "ubuntu@20.04 quincy/stable 3")
			for _, app := range w.Model.Applications {
				if app.Bindings[""] == "public-space" {
					bound++
				}
			}
			equal(t, "bound applications", bound, 15*(len(paths)-1))
		})
	}
}
