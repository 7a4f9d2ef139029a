package cli

import (
	"strings"
	"testing"

	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/params"
)

// A placement is refused in one line, or means just what was typed.
func FuzzPlacement(f *testing.F) {
	for _, seed := range []string{"3", "03", "lxd", "lxd:", "lxd:3", "lxd:3/lxd/0", "3/lxd/0", "3/lxd/", "kvm:1", "zone=a", "system-id=", "node-7.maas", "ssh:h", "lxd:\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		p, err := parsePlacement(text)
		if err != nil {
			if strings.Contains(err.Error(), "\n") {
				t.Errorf("the refusal is not one line: %q", err)
			}
			return
		}
		host, isNew := names.NewContainer(text)
		want := params.Placement{Scope: params.ModelScope, Directive: text}
		if isNew {
			want = params.Placement{Scope: names.LXD, Directive: host}
		} else if names.IsMachine(text) {
			want.Scope = params.MachineScope
			if id, err := names.Machine.Parse(names.Machine.Tag(text)); id != text {
				t.Errorf("the tag of %q reads back as %q, %v", text, id, err)
			}
		}
		if p != want || isNew && text != names.LXD && !names.IsNumber(host) {
			t.Errorf("%q is read as %+v", text, p)
		}
	})
}
