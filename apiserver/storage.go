package apiserver

import (
	"cmp"
	"slices"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/storage"
	"github.com/reeve-project/reeve/state"
)

func storageDirectives(given map[string]params.StorageDirective) map[string]state.StorageDirective {
	directives := map[string]state.StorageDirective{}
	for name, d := range given {
		directives[name] = state.StorageDirective{Pool: d.Pool, Count: d.Count, Size: d.Size}
	}
	return directives
}

// storageDetails lists all of a model's, for status.
func storageDetails(model state.Model) []params.StorageDetails {
	all := []params.StorageDetails{}
	for _, s := range model.AllStorage() {
		all = append(all, describeStorage(model, s))
	}
	return all
}

func describeStorage(model state.Model, s state.Storage) params.StorageDetails {
	unit, _ := model.Unit(s.Unit)
	status, life := model.StorageStatus(s), unit.Life
	if s.Dying {
		life = state.Dying
	}
	d := params.StorageDetails{
		StorageTag: storage.Tag(s.ID), OwnerTag: names.Unit.Tag(s.Unit), Kind: params.FilesystemKind, Life: string(life),
		Status: params.StorageStatus{Status: status.Value, Info: status.Message, Since: status.Since},
	}
	if s.Kind == storage.Block {
		d.Kind = params.BlockKind
	}
	d.Attachments = map[string]params.StorageAttachment{d.OwnerTag: {
		StorageTag: d.StorageTag, UnitTag: d.OwnerTag, MachineTag: names.Machine.Tag(unit.Machine), Location: s.Location, Life: d.Life,
	}}
	return d
}

// maxStorageFilters bounds a reply, since each filter may list the whole model.
const maxStorageFilters = 16

func checkFilters(n int) error {
	if n > maxStorageFilters {
		return fault.New(errors.NotValid, "%d filters were given; give at most %d", n, maxStorageFilters)
	}
	return nil
}

func (c *call) listStorage(args params.StorageFilters) (reply params.Results[params.Result[[]params.StorageDetails]], err error) {
	if err := checkFilters(len(args.Filters)); err != nil {
		return reply, err
	}
	all := params.Result[[]params.StorageDetails]{Result: new(storageDetails(c.model.Snapshot()))}
	reply.Results = slices.Repeat([]params.Result[[]params.StorageDetails]{all}, len(args.Filters))
	return reply, nil
}

func (c *call) getStorage(args params.Entities) (reply params.Results[params.Result[params.StorageDetails]], _ error) {
	model := c.model.Snapshot()
	reply.Results = make([]params.Result[params.StorageDetails], len(args.Entities))
	for i, e := range args.Entities {
		id, errTag := storage.ParseTag(e.Tag)
		s, err := model.Storage(id)
		if reply.Results[i].Error = params.NewError(cmp.Or(errTag, err)); err == nil {
			reply.Results[i].Result = new(describeStorage(model, s))
		}
	}
	return reply, nil
}

// listOfKind answers each filter with the storage of one kind on its machines.
func listOfKind[T any](c *call, args params.MachineFilters, kind storage.Kind, describe func(s state.Storage, d params.StorageDetails, machineTag string) T) (reply params.Results[params.Result[[]T]], _ error) {
	if err := checkFilters(len(args.Filters)); err != nil {
		return reply, err
	}
	model := c.model.Snapshot()
	for _, filter := range args.Filters {
		found := []T{}
		for _, s := range model.AllStorage() {
			d := describeStorage(model, s)
			machine := d.Attachments[d.OwnerTag].MachineTag
			if s.Kind == kind && (len(filter.Machines) == 0 || slices.Contains(filter.Machines, machine)) {
				found = append(found, describe(s, d, machine))
			}
		}
		reply.Results = append(reply.Results, params.Result[[]T]{Result: &found})
	}
	return reply, nil
}

// backingTag names the filesystem or volume of a piece of storage, by its machine and number.
func backingTag(kind names.Kind, machineTag, id string) string {
	machine, _ := names.Machine.Parse(machineTag)
	return kind.Tag(machine + id[len(storage.NameOf(id)):])
}

func (c *call) listFilesystems(args params.MachineFilters) (params.Results[params.Result[[]params.FilesystemDetails]], error) {
	return listOfKind(c, args, storage.Filesystem, func(s state.Storage, d params.StorageDetails, machine string) params.FilesystemDetails {
		return params.FilesystemDetails{
			FilesystemTag: backingTag("filesystem", machine, s.ID), Life: d.Life, Status: d.Status, Storage: d,
			Info:               params.FilesystemInfo{FilesystemID: s.ID, Pool: s.Pool, Size: s.Size},
			MachineAttachments: map[string]params.MountDetail{machine: {MountPoint: s.Location, ReadOnly: s.ReadOnly, Life: d.Life}},
		}
	})
}

func (c *call) listVolumes(args params.MachineFilters) (params.Results[params.Result[[]params.VolumeDetails]], error) {
	return listOfKind(c, args, storage.Block, func(s state.Storage, d params.StorageDetails, machine string) params.VolumeDetails {
		return params.VolumeDetails{
			VolumeTag: backingTag("volume", machine, s.ID), Life: d.Life, Status: d.Status, Storage: d,
			Info:               params.VolumeInfo{VolumeID: s.ID, Pool: s.Pool, Size: s.Size},
			MachineAttachments: map[string]params.DeviceDetail{machine: {DeviceLink: s.Location, ReadOnly: s.ReadOnly, Life: d.Life}},
		}
	})
}

func (c *call) listPools(args params.PoolFilters) (reply params.Results[params.PoolsResult], _ error) {
	if err := checkFilters(len(args.Filters)); err != nil {
		return reply, err
	}
	for _, filter := range args.Filters {
		var result params.PoolsResult
		wanted := slices.Concat(filter.Names, filter.Providers)
		for _, pool := range storage.Pools() {
			if len(wanted) == 0 || slices.Contains(wanted, pool) {
				result.Pools = append(result.Pools, params.StoragePool{Name: pool, Provider: pool})
			}
		}
		reply.Results = append(reply.Results, result)
	}
	return reply, nil
}

func (c *call) addStorage(args params.AddStorageArgs) (params.Results[params.Result[params.AddedStorage]], error) {
	return change(c, func(tx state.ModelTx) (reply params.Results[params.Result[params.AddedStorage]], _ error) {
		reply.Results = make([]params.Result[params.AddedStorage], len(args.Storages))
		for i, a := range args.Storages {
			added, err := addToUnit(tx, a)
			reply.Results[i] = params.Result[params.AddedStorage]{Result: added, Error: params.NewError(err)}
		}
		return reply, nil
	})
}

func addToUnit(tx state.ModelTx, a params.StorageToAdd) (*params.AddedStorage, error) {
	unit, err := names.Unit.Parse(a.UnitTag)
	if err != nil {
		return nil, err
	}
	ids, err := tx.AddStorage(unit, a.Name, state.StorageDirective{Pool: a.Directive.Pool, Count: a.Directive.Count, Size: a.Directive.Size})
	if err != nil {
		return nil, err
	}
	var added params.AddedStorage
	for _, id := range ids {
		added.StorageTags = append(added.StorageTags, storage.Tag(id))
	}
	return &added, nil
}

func (c *call) removeStorage(args params.RemoveStorageArgs) (params.ErrorResults, error) {
	return changeEach(c, args.Storage, func(tx state.ModelTx, a params.StorageToRemove) error {
		id, err := storage.ParseTag(a.Tag)
		if err != nil {
			return err
		}
		if !a.DestroyStorage {
			return fault.New(errors.NotSupported, "storage %s cannot be kept apart from its unit; copy its data off, and then destroy it", id)
		}
		return tx.RemoveStorage(id, a.DestroyAttachments || a.Force.Force)
	})
}

func (c *call) reportStorage(args params.ReportStorageArgs) (params.None, error) {
	return params.None{}, c.model.Change(c.ctx, func(tx state.ModelTx) error {
		tx.ReportStorage(args.Unit, args.ID, args.Report)
		return nil
	})
}
