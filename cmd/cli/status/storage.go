package status

import (
	"maps"
	"slices"
	"strings"

	"github.com/reeve-project/reeve/cmd/cli/display"
	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/params"
)

type storage struct {
	Instances map[string]storageInstance `json:"storage,omitempty" yaml:"storage,omitempty"`
}

type storageInstance struct {
	Kind        string      `json:"kind" yaml:"kind"`
	Life        string      `json:"life,omitempty" yaml:"life,omitempty"`
	Status      detail      `json:"status" yaml:"status"`
	Persistent  bool        `json:"persistent" yaml:"persistent"`
	Attachments attachments `json:"attachments,omitzero" yaml:"attachments,omitempty"`
}

type attachments struct {
	Units map[string]attachment `json:"units" yaml:"units"`
}

type attachment struct {
	Machine  string `json:"machine,omitempty" yaml:"machine,omitempty"`
	Location string `json:"location,omitempty" yaml:"location,omitempty"`
	Life     string `json:"life,omitempty" yaml:"life,omitempty"`
}

func (r Report) storage() storage {
	out := storage{Instances: map[string]storageInstance{}}
	for _, s := range r.Storage {
		instance := storageInstance{
			Kind: s.KindName(), Life: s.Life, Persistent: s.Persistent,
			Status: detail{Current: s.Status.Status, Message: s.Status.Info, Since: formatTime(s.Status.Since, r.UTC)},
		}
		for _, a := range s.Attachments { // There is at most one.
			unit, _ := names.Unit.Parse(a.UnitTag)
			machine, _ := names.Machine.Parse(a.MachineTag)
			instance.Attachments.Units = map[string]attachment{unit: {machine, a.Location, a.Life}}
		}
		out.Instances[storageID(s)] = instance
	}
	return out
}

// storageID is such as "data/0".
func storageID(s params.StorageDetails) string {
	id := strings.TrimPrefix(s.StorageTag, "storage-")
	if i := strings.LastIndexByte(id, '-'); i >= 0 {
		return id[:i] + "/" + id[i+1:]
	}
	return id
}

func (r Report) storageTable() *display.Table {
	byID := map[string]params.StorageDetails{}
	for _, s := range r.Storage {
		byID[storageID(s)] = s
	}
	t := display.NewTable("Storage ID", "Unit", "Type", "Location", "Status", "Message")
	for _, id := range slices.SortedFunc(maps.Keys(byID), names.Compare) {
		s := byID[id]
		unit, _ := names.Unit.Parse(s.OwnerTag)
		t.Row(id, unit, s.KindName(), s.Attachments[s.OwnerTag].Location, colored(s.Status.Status), s.Status.Info)
	}
	return t
}
