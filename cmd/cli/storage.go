package cli

import (
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reeve-project/reeve/cmd/cli/display"
	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/storage"
)

const aStorageID = "the id of any storage; write it as in data/0"

func (a *app) storageCommands() []*cobra.Command {
	return []*cobra.Command{a.listStorageCommand(), a.showStorageCommand(), a.storagePoolsCommand(), a.addStorageCommand(), a.removeStorageCommand()}
}

// parseStorage reads the values of --storage.
func parseStorage(texts []string) (map[string]params.StorageDirective, error) {
	directives := map[string]params.StorageDirective{}
	for _, text := range texts {
		name, parts, _ := strings.Cut(text, "=")
		if !storage.IsName(name) {
			return nil, usagef("%.80q does not begin with the name of a store; write it as in data=loop,2,10G", text)
		} else if _, twice := directives[name]; twice {
			return nil, usagef("storage %q is given twice; to have several, give a count, as in %s=2", name, name)
		}
		d, err := storage.ParseDirective(parts)
		if err != nil {
			return nil, usagef("storage %q: %v", name, err)
		}
		directives[name] = params.StorageDirective(d)
	}
	return directives, nil
}

func (a *app) storagePoolsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "storage-pools",
		Aliases: []string{"list-storage-pools"},
		Short:   "List what storage can be made of",
		Example: "  reeve storage-pools",
		Args:    between(0, 0),
	}
	ref, out := modelFlag(cmd), a.outputFlags(cmd, formatTabular, formatJSON, formatYAML)
	var filter params.PoolFilter
	cmd.Flags().StringSliceVar(&filter.Names, "name", nil, "list only these `pools`")
	cmd.Flags().StringSliceVar(&filter.Providers, "provider", nil, "list only the pools of these `providers`")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		reply, err := callModel(cmd.Context(), a, *ref, params.ListPools, params.PoolFilters{Filters: []params.PoolFilter{filter}})
		if err != nil {
			return err
		}
		pools, table := map[string]map[string]string{}, display.NewTable("Name", "Provider")
		for _, result := range reply.Results {
			for _, pool := range result.Pools {
				pools[pool.Name] = map[string]string{"provider": pool.Provider}
				table.Row(pool.Name, pool.Provider)
			}
		}
		if len(pools) == 0 {
			a.infof("No storage pool matches.")
		}
		return out.write(pools, func() string { return table.Render(out.color()) })
	}
	return cmd
}

func (a *app) addStorageCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "add-storage UNIT NAME[=POOL,COUNT,SIZE]...",
		Short:   "Add storage to a unit",
		Long:    "Add storage to a unit. The count defaults to 1, and the pool and size to those of its application.",
		Example: "  reeve add-storage db/0 logs\n  reeve add-storage db/0 disks=loop,2,10G",
		Args:    between(2, unlimited),
	}
	ref := modelFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		unit := args[0]
		if err := checkNames(names.IsUnit, aUnit, unit); err != nil {
			return err
		}
		directives, err := parseStorage(args[1:])
		if err != nil {
			return err
		}
		var request params.AddStorageArgs
		for _, name := range slices.Sorted(maps.Keys(directives)) {
			request.Storages = append(request.Storages, params.StorageToAdd{UnitTag: names.Unit.Tag(unit), Name: name, Directive: params.StorageConstraints(directives[name])})
		}
		reply, err := callModel(cmd.Context(), a, *ref, params.AddStorage, request)
		var failed failures
		for _, result := range reply.Results {
			if failed.add(result.Error) && result.Result != nil {
				for _, tag := range result.Result.StorageTags {
					a.infof("Added storage %s to %s.", storageID(tag), unit)
				}
			}
		}
		return failed.and(err)
	}
	return cmd
}

func (a *app) removeStorageCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "remove-storage ID...",
		Short: "Remove storage, and delete its data",
		Long: `Remove storage, and delete its data. What is attached needs --force, and goes after the charm's
storage-detaching hook.`,
		Example: "  reeve remove-storage logs/3 --force",
		Args:    between(1, unlimited),
	}
	ref := modelFlag(cmd)
	force := cmd.Flags().Bool("force", false, "remove it even if it is attached")
	keep := cmd.Flags().Bool("no-destroy", false, "")
	cmd.Flags().Lookup("no-destroy").Hidden = true // The controller says why not.
	cmd.RunE = func(cmd *cobra.Command, ids []string) error {
		if err := checkNames(storage.IsID, aStorageID, ids...); err != nil {
			return err
		}
		var request params.RemoveStorageArgs
		for _, id := range ids {
			request.Storage = append(request.Storage, params.StorageToRemove{Tag: storage.Tag(id), DestroyAttachments: *force, DestroyStorage: !*keep})
		}
		reply, err := callModel(cmd.Context(), a, *ref, params.RemoveStorage, request)
		for i, result := range reply.Results {
			if result.Error == nil && i < len(ids) {
				a.infof("Removing storage %s.", ids[i])
			}
		}
		return bulkError(reply, err)
	}
	return cmd
}
