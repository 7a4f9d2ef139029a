package params

import (
	"time"

	"github.com/reeve-project/reeve/internal/storage"
)

// The calls about storage, on a user's connection to a model.
var (
	ListStorage     = Method[StorageFilters, Results[Result[[]StorageDetails]]]{"Storage", 6, "ListStorageDetails"}
	GetStorage      = Method[Entities, Results[Result[StorageDetails]]]{"Storage", 6, "StorageDetails"}
	ListFilesystems = Method[MachineFilters, Results[Result[[]FilesystemDetails]]]{"Storage", 6, "ListFilesystems"}
	ListVolumes     = Method[MachineFilters, Results[Result[[]VolumeDetails]]]{"Storage", 6, "ListVolumes"}
	ListPools       = Method[PoolFilters, Results[PoolsResult]]{"Storage", 6, "ListPools"}
	AddStorage      = Method[AddStorageArgs, Results[Result[AddedStorage]]]{"Storage", 6, "AddToUnit"}
	RemoveStorage   = Method[RemoveStorageArgs, ErrorResults]{"Storage", 6, "Remove"}
)

// ReportStorage is for an agent to say where a piece is, or why it cannot be made.
var ReportStorage = Method[ReportStorageArgs, None]{"Agent", 1, "ReportStorage"}

// ReportStorageArgs is about one piece of a unit's storage.
type ReportStorageArgs struct {
	UnitRef
	ID string `json:"id"`
	storage.Report
}

// StorageDirective says what a store is made of. Size is in MiB, and 0 is the default.
type StorageDirective struct {
	Pool  string `json:"Pool"`
	Count uint64 `json:"Count"`
	Size  uint64 `json:"Size"`
}

// The values of StorageDetails.Kind.
const (
	BlockKind      = 1
	FilesystemKind = 2
)

// StorageDetails describes one piece of storage.
type StorageDetails struct {
	// StorageTag is such as "storage-data-0", and OwnerTag is its unit's.
	StorageTag string        `json:"storage-tag"`
	OwnerTag   string        `json:"owner-tag"`
	Kind       int           `json:"kind"`
	Status     StorageStatus `json:"status"`
	Life       string        `json:"life,omitempty"`
	// Persistent is never set: none outlives its unit.
	Persistent bool `json:"persistent"`
	// Attachments has one entry, under the unit's tag.
	Attachments map[string]StorageAttachment `json:"attachments,omitempty"`
}

// KindName is "block" or "filesystem".
func (d StorageDetails) KindName() string {
	if d.Kind == BlockKind {
		return "block"
	}
	return "filesystem"
}

// StorageStatus is pending, attached, detaching or error.
type StorageStatus struct {
	Status string    `json:"status"`
	Info   string    `json:"info"`
	Since  time.Time `json:"since"`
}

// StorageAttachment says where a unit finds a piece of storage.
type StorageAttachment struct {
	StorageTag string `json:"storage-tag"`
	UnitTag    string `json:"unit-tag"`
	MachineTag string `json:"machine-tag"`
	Location   string `json:"location,omitempty"`
	Life       string `json:"life,omitempty"`
}

// StorageFilters asks for one list of all the storage for each filter.
type StorageFilters struct {
	Filters []None `json:"filters,omitempty"`
}

// MachineFilters asks for one list for each filter.
type MachineFilters struct {
	Filters []MachineFilter `json:"filters,omitempty"`
}

// MachineFilter holds tags. With none, it matches every machine.
type MachineFilter struct {
	Machines []string `json:"machines,omitempty"`
}

// FilesystemDetails describes a piece of storage of that kind.
type FilesystemDetails struct {
	FilesystemTag      string                 `json:"filesystem-tag"`
	Info               FilesystemInfo         `json:"info"`
	Life               string                 `json:"life,omitempty"`
	Status             StorageStatus          `json:"status"`
	MachineAttachments map[string]MountDetail `json:"machine-attachments,omitempty"`
	Storage            StorageDetails         `json:"storage"`
}

// FilesystemInfo says what a filesystem is made of. Size is in MiB.
type FilesystemInfo struct {
	FilesystemID string `json:"filesystem-id"`
	Pool         string `json:"pool"`
	Size         uint64 `json:"size"`
}

// MountDetail says where a machine has a filesystem.
type MountDetail struct {
	MountPoint string `json:"mount-point,omitempty"`
	ReadOnly   bool   `json:"read-only,omitempty"`
	Life       string `json:"life,omitempty"`
}

// VolumeDetails describes a piece of block storage.
type VolumeDetails struct {
	VolumeTag          string                  `json:"volume-tag"`
	Info               VolumeInfo              `json:"info"`
	Life               string                  `json:"life,omitempty"`
	Status             StorageStatus           `json:"status"`
	MachineAttachments map[string]DeviceDetail `json:"machine-attachments,omitempty"`
	Storage            StorageDetails          `json:"storage"`
}

// VolumeInfo says what a volume is made of. Size is in MiB.
type VolumeInfo struct {
	VolumeID   string `json:"volume-id"`
	Pool       string `json:"pool"`
	Size       uint64 `json:"size"`
	Persistent bool   `json:"persistent"`
}

// DeviceDetail says where a machine has a volume.
type DeviceDetail struct {
	DeviceLink string `json:"device-link,omitempty"`
	ReadOnly   bool   `json:"read-only,omitempty"`
	Life       string `json:"life,omitempty"`
}

// PoolFilters asks for one list of pools for each filter.
type PoolFilters struct {
	Filters []PoolFilter `json:"filters,omitempty"`
}

// PoolFilter matches the pools in either list or, if both are empty, all.
type PoolFilter struct {
	Names     []string `json:"names,omitempty"`
	Providers []string `json:"providers,omitempty"`
}

// PoolsResult is one such list.
type PoolsResult struct {
	Pools []StoragePool `json:"storage-pools,omitempty"`
	Error *Error        `json:"error,omitempty"`
}

// StoragePool is what storage can be made of.
type StoragePool struct {
	Name     string `json:"name"`
	Provider string `json:"provider"`
	Attrs    None   `json:"attrs"`
}

// AddStorageArgs adds storage to units.
type AddStorageArgs struct {
	Storages []StorageToAdd `json:"storages"`
}

// StorageToAdd adds to one of a unit's stores.
type StorageToAdd struct {
	UnitTag   string             `json:"unit"`
	Name      string             `json:"name"`
	Directive StorageConstraints `json:"storage"`
}

// AddedStorage lists what was added to one store.
type AddedStorage struct {
	StorageTags []string `json:"storage-tags"`
}

// RemoveStorageArgs removes storage.
type RemoveStorageArgs struct {
	Storage []StorageToRemove `json:"storage"`
}

// StorageToRemove removes one piece.
type StorageToRemove struct {
	Tag string `json:"tag"`
	// DestroyAttachments allows the removal of what a charm has been told of.
	DestroyAttachments bool `json:"destroy-attachments,omitempty"`
	// DestroyStorage must be set. Without it Juju would keep the data.
	DestroyStorage bool `json:"destroy-storage,omitempty"`
	Force
}
