package cli

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/reeve-project/reeve/cmd/cli/display"
	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/rpc"
	"github.com/reeve-project/reeve/internal/storage"
)

// storageEntry is a piece of storage as Juju prints it.
type storageEntry struct {
	Kind        string             `json:"kind" yaml:"kind"`
	Life        string             `json:"life" yaml:"life"`
	Status      storageStatus      `json:"status" yaml:"status"`
	Persistent  bool               `json:"persistent" yaml:"persistent"`
	Attachments storageAttachments `json:"attachments" yaml:"attachments"`
}

type storageStatus struct {
	Current string `json:"current" yaml:"current"`
	Message string `json:"message,omitempty" yaml:"message,omitempty"`
	Since   string `json:"since" yaml:"since"`
}

type storageAttachments struct {
	Machines map[string]machineAttachment `json:"machines,omitempty" yaml:"machines,omitempty"`
	Units    map[string]unitAttachment    `json:"units" yaml:"units"`
}

type unitAttachment struct {
	Machine  string `json:"machine" yaml:"machine"`
	Location string `json:"location,omitempty" yaml:"location,omitempty"`
	Life     string `json:"life" yaml:"life"`
}

type machineAttachment struct {
	MountPoint string `json:"mount-point,omitempty" yaml:"mount-point,omitempty"`
	DeviceLink string `json:"device-link,omitempty" yaml:"device-link,omitempty"`
	ReadOnly   bool   `json:"read-only" yaml:"read-only"`
	Life       string `json:"life" yaml:"life"`
}

// backingEntry is the filesystem or volume of a piece, as Juju prints it.
type backingEntry struct {
	Storage     string             `json:"storage" yaml:"storage"`
	Attachments storageAttachments `json:"attachments" yaml:"attachments"`
	Pool        string             `json:"pool" yaml:"pool"`
	Size        uint64             `json:"size" yaml:"size"`
	// Persistent is shown for a volume.
	Persistent *bool         `json:"persistent,omitempty" yaml:"persistent,omitempty"`
	Life       string        `json:"life" yaml:"life"`
	Status     storageStatus `json:"status" yaml:"status"`
}

func storageID(tag string) string {
	id, _ := storage.ParseTag(tag)
	return id
}

// attachmentOf returns the unit that has a piece, and where.
func attachmentOf(d params.StorageDetails) (string, unitAttachment) {
	at := d.Attachments[d.OwnerTag]
	unit, _ := names.Unit.Parse(d.OwnerTag)
	machine, _ := names.Machine.Parse(at.MachineTag)
	return unit, unitAttachment{machine, at.Location, at.Life}
}

func storageEntryOf(d params.StorageDetails) storageEntry {
	unit, at := attachmentOf(d)
	return storageEntry{
		Kind: d.KindName(), Life: d.Life, Persistent: d.Persistent,
		Status:      storageStatus{d.Status.Status, d.Status.Info, d.Status.Since.In(time.Local).Format("02 Jan 2006 15:04:05Z07:00")},
		Attachments: storageAttachments{Units: map[string]unitAttachment{unit: at}},
	}
}

// storageListing is the output of the storage command.
type storageListing struct {
	Storage     map[string]storageEntry `json:"storage,omitempty" yaml:"storage,omitempty"`
	Filesystems map[string]backingEntry `json:"filesystems,omitempty" yaml:"filesystems,omitempty"`
	Volumes     map[string]backingEntry `json:"volumes,omitempty" yaml:"volumes,omitempty"`

	// rows are the table's, by id.
	rows map[string][]any
}

// add notes a piece, and returns the id and the entry of its filesystem or volume.
func (l *storageListing) add(d params.StorageDetails, tag, pool string, size uint64, on machineAttachment) (string, backingEntry) {
	id, entry := storageID(d.StorageTag), storageEntryOf(d)
	unit, at := attachmentOf(d)
	l.Storage[id] = entry
	l.rows[id] = []any{unit, id, entry.Kind, pool, storage.FormatSize(size), at.Location, d.Status.Status, d.Status.Info}
	_, number, _ := strings.Cut(tag, "-")
	return strings.ReplaceAll(number, "-", "/"), backingEntry{
		Storage: id, Pool: pool, Size: size, Life: d.Life, Status: entry.Status,
		Attachments: storageAttachments{map[string]machineAttachment{at.Machine: on}, entry.Attachments.Units},
	}
}

func (l *storageListing) addFilesystems(ctx context.Context, m *model, args params.MachineFilters) error {
	reply, err := rpc.Call(ctx, m.api, params.ListFilesystems, args)
	for _, f := range onlyList(reply) {
		for _, on := range f.MachineAttachments {
			id, entry := l.add(f.Storage, f.FilesystemTag, f.Info.Pool, f.Info.Size, machineAttachment{MountPoint: on.MountPoint, ReadOnly: on.ReadOnly, Life: on.Life})
			l.Filesystems[id] = entry
		}
	}
	return err
}

func (l *storageListing) addVolumes(ctx context.Context, m *model, args params.MachineFilters) error {
	reply, err := rpc.Call(ctx, m.api, params.ListVolumes, args)
	for _, v := range onlyList(reply) {
		for _, on := range v.MachineAttachments {
			id, entry := l.add(v.Storage, v.VolumeTag, v.Info.Pool, v.Info.Size, machineAttachment{DeviceLink: on.DeviceLink, ReadOnly: on.ReadOnly, Life: on.Life})
			entry.Persistent = &v.Info.Persistent
			l.Volumes[id] = entry
		}
	}
	return err
}

// onlyList returns the answer to a call with one filter.
func onlyList[T any](reply params.Results[params.Result[[]T]]) []T {
	if len(reply.Results) == 0 || reply.Results[0].Result == nil {
		return nil
	}
	return *reply.Results[0].Result
}

func (l *storageListing) table() *display.Table {
	t := display.NewTable("Unit", "Storage ID", "Type", "Pool", "Size", "Location", "Status", "Message")
	ids := slices.SortedFunc(maps.Keys(l.rows), names.Compare)
	slices.SortStableFunc(ids, func(a, b string) int { return names.Compare(textOf(l.rows[a][0]), textOf(l.rows[b][0])) })
	for _, id := range ids {
		t.Row(l.rows[id]...)
	}
	return t
}

func (a *app) listStorageCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "storage [MACHINE...]",
		Aliases: []string{"list-storage"},
		Short:   "List the model's storage, or that on some machines",
		Example: "  reeve storage",
	}
	ref, out := modelFlag(cmd), a.outputFlags(cmd, formatTabular, formatJSON, formatYAML)
	filesystems := cmd.Flags().Bool("filesystem", false, "list only filesystems")
	volumes := cmd.Flags().Bool("volume", false, "list only block devices")
	cmd.RunE = func(cmd *cobra.Command, machines []string) error {
		if *filesystems && *volumes {
			return usagef("use either --filesystem or --volume")
		}
		if err := checkNames(names.IsMachine, aMachine, machines...); err != nil {
			return err
		}
		args := params.MachineFilters{Filters: []params.MachineFilter{{Machines: tagsOf(names.Machine, machines...)}}}
		l := storageListing{map[string]storageEntry{}, map[string]backingEntry{}, map[string]backingEntry{}, map[string][]any{}}
		err := a.inModel(cmd.Context(), *ref, func(ctx context.Context, m *model) (err error) {
			if !*volumes {
				err = l.addFilesystems(ctx, m, args)
			}
			if !*filesystems && err == nil {
				err = l.addVolumes(ctx, m, args)
			}
			return err
		})
		if err != nil {
			return err
		}
		if len(l.rows) == 0 && out.format == formatTabular {
			a.infof("No storage to display.")
		}
		if *filesystems || *volumes {
			l.Storage = nil
		}
		return out.write(l, func() string { return l.table().Render(out.color()) })
	}
	return cmd
}

func (a *app) showStorageCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "show-storage ID...",
		Short:   "Show where storage is, and its status",
		Example: "  reeve show-storage data/0",
		Args:    between(1, unlimited),
	}
	ref, out := modelFlag(cmd), a.outputFlags(cmd, formatYAML, formatJSON)
	cmd.RunE = func(cmd *cobra.Command, ids []string) error {
		if err := checkNames(storage.IsID, aStorageID, ids...); err != nil {
			return err
		}
		var args params.Entities
		for _, id := range ids {
			args.Entities = append(args.Entities, params.Entity{Tag: storage.Tag(id)})
		}
		reply, err := callModel(cmd.Context(), a, *ref, params.GetStorage, args)
		var failed failures
		entries := map[string]storageEntry{}
		for _, result := range reply.Results {
			if failed.add(result.Error) && result.Result != nil {
				entries[storageID(result.Result.StorageTag)] = storageEntryOf(*result.Result)
			}
		}
		if err := failed.and(err); err != nil {
			return err
		}
		return out.write(entries, nil)
	}
	return cmd
}
