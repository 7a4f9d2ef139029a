package agent

import (
	"cmp"
	"errors"
	"testing"

	"github.com/reeve-project/reeve/internal/daemonconf"
	"github.com/reeve-project/reeve/worker/uplink"
)

func TestAnAgentNeverGoesBackToALowerIncarnation(t *testing.T) {
	dir := t.TempDir()
	open := func() addressBook {
		return openAddressBook(dir, uplink.New(), daemonconf.Agent{Addresses: []string{"seeded"}})
	}
	learnt, stale := daemonconf.Controllers{Addresses: []string{"learnt"}, Incarnation: 7}, daemonconf.Controllers{Addresses: []string{"stale"}, Incarnation: 5}
	if err := cmp.Or(learnt.Write(dir), stale.WritePointer(dir)); err != nil {
		t.Fatal(err)
	}
	b := open()
	if b.addresses()[0] != "learnt" || b.accept("learnt", 5) == nil || b.accept("learnt", 7) != nil {
		t.Errorf("after a stale pointer it knows %+v, or takes the wrong controller", b.first)
	}
	if err := b.accept("later", 9); !errors.Is(err, errRestored) || open().addresses()[0] != "later" || open().accept("learnt", 7) == nil {
		t.Errorf("after meeting a later one: got %v, and it knows %+v", err, open().first)
	}
}
