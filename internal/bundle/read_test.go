package bundle

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/reeve-project/reeve/internal/charmhub"
)

const plain = `default-base: ubuntu@22.04
machines:
  0:
    constraints: mem=4G
applications:
  db:
    charm: db
    num_units: 2
    expose: true
    to:
    - 0
    - lxd:0
    options:
      mode: 0755
      version: 1.10
      debug: no
  web:
    charm: ./web
relations:
- [web:db, db]
`

// summary gives what a bundle means, without where it was said.
func summary(b *Bundle) string {
	text := fmt.Sprintln(b.DefaultBase.Value)
	for id, m := range sorted(b.Machines) {
		text += fmt.Sprintln(id, m.Constraints.Value)
	}
	for _, a := range b.Sorted() {
		text += fmt.Sprint(a.Name, " ", a.Charm.Value.Name, a.Charm.Value.Path, " ", a.Expose.Value, " ", values(a.Options))
		for _, p := range b.placements(a) {
			text += fmt.Sprintf(" %s/%t", p.Value.Machine, p.Value.Container)
		}
		text += "\n"
	}
	for _, pair := range b.Relations {
		text += fmt.Sprintln(pair.Value)
	}
	return text
}

func variants() map[string]string {
	with := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(plain) }
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(with("\n", "\r\n"))
	return map[string]string{
		"plain":             plain,
		"CRLF":              with("\n", "\r\n"),
		"a byte order mark": "\ufeff" + plain,
		"UTF-16":            utf16,
		"comments":          with("\n", "  # note\n\n"),
		"document marks":    "---\n" + plain + "---\n...\n",
		"quoted values":     with("  0:", "  '0':", ": 2", `: "2"`, "- 0", "- '0'", "true", `"true"`, "0755", `'0755'`),
		"yes":               with("true", "yes"),
		"True":              with("true", "True"),
		"old keys":          with("applications", "services", "default-base: ubuntu@22.04", "series: jammy", "lxd:", "lxc:"),
		"a ch: name":        with("charm: db", "charm: ch:db"),
		"a cs: name":        with("charm: db", "charm: cs:~someone/db"),
		"a list of lists":   with("- [web:db, db]", "- - web:db\n  - db"),
		"variables":         "variables:\n  n: &n 2\n" + with(": 2", ": *n"),
		"a key for anchors": "common: &common {expose: true}\n" + with("expose: true", "<<: *common"),
		"an overlay":        with("1.10", "2") + "---\napplications: {db: {options: {version: 1.10}}}\n",
		"JSON": `{"series": "jammy", "machines": {"0": {"constraints": "mem=4G"}}, "relations": [["web:db", "db"]], "applications": {"web": {"charm": "./web"},
			"db": {"charm": "db", "num_units": 2, "expose": true, "to": [0, "lxd:0"], "options": {"mode": "0755", "version": 1.10, "debug": "no"}}}}`,
	}
}

func TestABundleMeansTheSameHoweverItIsSaved(t *testing.T) {
	const want = "ubuntu@22.04\n0 mem=4096M\ndb db true map[debug:no mode:0755 version:1.10] 0/false 0/true\nweb site/web false map[]\n[web:db db]\n"
	for name, text := range variants() {
		equal(t, name+", as a bundle", summary(mustRead(t, text)), want)
		equal(t, name+", as an overlay", summary(mustRead(t, "applications: {db: {charm: old}}", text)), strings.Replace(want, "site/", "", 1))
	}
}

func TestAnOverlayTellsAbsentFromEmpty(t *testing.T) {
	before := summary(mustRead(t, plain))
	for overlay, edits := range map[string][]string{
		"applications: {db: {channel: edge}}":            {},
		"applications:\nrelations: []":                   {},
		"applications: {db: {options: {mode: 1, a: b}}}": {"debug:no mode:0755", "a:b debug:no mode:1"},
		"applications: {db: {options: {mode: }}}":        {" mode:0755", ""},
		"applications: {db: {options: {mode: ''}}}":      {"0755", ""},
		"applications: {db: {options: {}}}":              {"debug:no mode:0755 version:1.10", ""},
		"applications: {db: {expose: false}}":            {"db true", "db false"},
		"applications: {db: {num_units: 1}}":             {" 0/true", ""},
		"applications: {db: {to: [lxd:0]}}":              {"0/false", "0/true"},
		"applications: {web: }":                          {"web site/web false map[]\n[web:db db]\n", ""},
		"applications: {x: {charm: ./x}}":                {"[web:db", "x x false map[]\n[web:db"},
		"relations: [[web:log, db]]":                     {"db]\n", "db]\n[web:log db]\n"},
		"machines: {0: }":                                {"mem=4096M", ""},
		"series: noble":                                  {"22.04", "24.04"},
	} {
		equal(t, overlay, summary(mustRead(t, plain, overlay)), strings.NewReplacer(edits...).Replace(before))
	}
}

func TestIncludesAreRelativeToTheirOwnFile(t *testing.T) {
	b := mustRead(t, `applications: {db: {charm: db, options: {
		a: "include-file://key.pem", b: "include-base64://raw.bin", c: !!str "include-file://key.pem", d: "include-file://gone"}}}`,
		`applications: {db: {options: {d: "include-file://site/key.pem"}}}`)
	equal(t, "the options", values(b.Applications["db"].Options), map[string]string{"a": "KEY\n", "b": "/wA=", "c": "include-file://key.pem", "d": "KEY\n"})
}

func TestANameCanHoldASeriesAndARevision(t *testing.T) {
	b := mustRead(t, "series: noble\napplications: {a: {charm: 'cs:~me/focal/my-db-12'}, b: {charm: 'ch:"+charmhub.OwnArch()+"/jammy/k8s'}}")
	for name, want := range map[string]string{"a": "my-db ubuntu@20.04 12", "b": "k8s ubuntu@22.04 0"} {
		app := b.Applications[name]
		equal(t, name, fmt.Sprint(app.Charm.Value.Name, " ", b.BaseOf(app).Value, " ", app.Revision.Value), want)
	}
}

const faulty = `relatons: []
series: jammy
default-base: ubuntu@24.04
applications:
  db:
    charm: charms/db
    num-units: 2
    to: [7, "lxd:wbe/0"]
    expose: maybe
    constraints: mem=lots
    options:
      key: include-file://gone.pem
      raw: include-file://raw.bin
      list: [a]
  web:
    charm: web
    num_units: 010
    to:
    - lxd: 0
    - kvm:0
    - db/5
    offers: {a: b}
  Bad_Name: {charm: x}
relations:
- [web:db]
- [web:db, mysql]
`

func TestAllFaultsAreReportedWithTheirLines(t *testing.T) {
	_, faults, _ := read(faulty, "applications:\n  wev:\n    num_units: 1\n    to: [new, new]")
	haveFaults(t, faults,
		`o.yaml:2: application "wev" has no charm`,
		`o.yaml:4: wev has more placements (2) than units (1)`,
		`site/b.yaml:1: a bundle has no key "relatons"; did you mean "relations"?`,
		`site/b.yaml:3: default-base means ubuntu@24.04, but line 2 says ubuntu@22.04`,
		`site/b.yaml:6: charm: "charms/db" is not a charm`,
		`site/b.yaml:7: an application has no key "num-units"; did you mean "num_units"?`,
		`site/b.yaml:8: the bundle has no application "wbe"; did you mean "web"?`,
		`site/b.yaml:8: the bundle has no machine 7`,
		`site/b.yaml:9: expose: expects a boolean`,
		`site/b.yaml:10: constraints: cannot use constraint mem=`,
		`site/b.yaml:12: cannot include site/gone.pem`,
		`site/b.yaml:13: site/raw.bin is not UTF-8`,
		`site/b.yaml:14: in "list", the value must be a single value`,
		`site/b.yaml:17: num_units: expects an int, got "010", which could be decimal or octal`,
		`site/b.yaml:19: an item of "to" is read as a map`,
		`site/b.yaml:20: kvm containers are not supported`,
		`site/b.yaml:21: the bundle has no unit db/5`,
		`site/b.yaml:22: relations across models are not supported`,
		`site/b.yaml:23: "Bad_Name" is not a valid application name`,
		`site/b.yaml:25: a relation is a list of two endpoints`,
		`site/b.yaml:26: the bundle has no application "mysql"`,
	)
}

func TestWhatCannotBeReadAtAllHasOneFault(t *testing.T) {
	bomb := "a0: &a0 [x, x]\n"
	for i := range 30 {
		bomb += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	for text, want := range map[string]string{
		"":                                  "site/b.yaml: the bundle has no applications",
		"applications:\n  a:\u00a0b":        "site/b.yaml:2: there is a no-break space",
		"- a":                               "site/b.yaml:1: this is not a bundle",
		"a: 1\n---\nb: 1\n---\nc:\n\td: 1":  "site/b.yaml:6: a tab",
		"applications:\n  a: {}\n  a: {}\n": `site/b.yaml:3: key "a" is already set at line 2`,
		bomb:                                "site/b.yaml:15: aliases add more than",
		strings.Repeat("#", 5<<20):          "site/b.yaml: the file is larger than the limit",
		"applications: {a: {charm: a, num_units: 2000000000}}": "site/b.yaml:1: this brings the bundle past the limit",
	} {
		_, faults, _ := read(text)
		haveFaults(t, faults, want)
	}
	_, faults, _ := read(slices.Repeat([]string{plain}, 34)...)
	haveFaults(t, faults, "o.yaml: there are more than the limit of 32 overlays")
}

func TestWhatHasNoEffectGetsAWarning(t *testing.T) {
	_, _, warnings := read(plain, "machines: {0: , 1: }\napplications: {wbe: }\n---\napplications: {db: {name: sql}}", "")
	haveFaults(t, warnings, "o.yaml: the file is empty", "o.yaml:1: no unit is placed on machine 1",
		`o.yaml:2: there is no application "wbe" to remove; did you mean "web"?`, `o.yaml:4: "name" has no effect`)
}

// FuzzRead also plans whatever was read, faults and all, as the controller does.
func FuzzRead(f *testing.F) {
	for _, text := range variants() {
		f.Add(text, "applications: {web: , db: {num_units: 3, to: [db, new, lxd:db/1]}}")
	}
	f.Add(faulty, plain)
	f.Fuzz(func(t *testing.T, text, overlay string) {
		b, faults, _ := read(text, overlay)
		if b == nil && len(faults) == 0 {
			t.Fatal("no bundle, and no fault")
		}
		if b != nil {
			changes, more, _ := newWorld().plan(b)
			faults = append(faults, more...)
			for _, change := range changes {
				for _, id := range change.Requires {
					if id >= change.ID {
						t.Fatalf("change %d requires %d", change.ID, id)
					}
				}
			}
		}
		for _, fault := range faults {
			if fault.File == "" || fault.Cause == "" {
				t.Errorf("a fault lacks its file or its cause: %#v", fault)
			}
		}
	})
}

func TestAnEmptyChannelIsNone(t *testing.T) {
	b := mustRead(t, "applications: {a: {charm: a, channel: beta}}", "applications: {a: {channel: ''}}")
	equal(t, "whether a charm from edge will do", b.Applications["a"].Takes(Charm{Name: "a", Channel: "latest/edge"}), true)
}
