package cli

import (
	"cmp"
	"context"
	"encoding/hex"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/reeve-project/reeve/cmd/cli/display"
	"github.com/reeve-project/reeve/internal/charm"
	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/names"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/rpc"
)

func resourceFlag(cmd *cobra.Command) *[]string {
	return cmd.Flags().StringArray("resource", nil, "one of the charm's `resources`, as NAME=FILE or NAME=REVISION in the store; may repeat")
}

// resourceFile is what NAME=FILE stands for.
type resourceFile struct {
	name string
	file *os.File
	size int64
	// err is why it could not be opened. The charm's objection comes first, since
	// what is given for an image is no file.
	err error
}

type resourceFiles []resourceFile

// openResources reads NAME=FILE and NAME=REVISION arguments. Even after an error, close the files.
func openResources(texts []string) (files resourceFiles, revisions map[string]int, _ error) {
	revisions = map[string]int{}
	for _, text := range texts {
		name, path, _ := strings.Cut(text, "=")
		if !charm.IsResourceName(name) || path == "" {
			return files, nil, usagef("%.100q is not a resource; write NAME=FILE or NAME=REVISION", text)
		}
		if _, pinned := revisions[name]; pinned || slices.ContainsFunc(files, func(f resourceFile) bool { return f.name == name }) {
			return files, nil, usagef("resource %q is given twice", name)
		}
		if revision, err := strconv.ParseUint(path, 10, 31); err == nil {
			revisions[name] = int(revision)
			continue
		}
		f := resourceFile{name: name}
		f.file, f.size, f.err = openResource(expandHome(path))
		f.err = errors.Annotatef(f.err, "cannot read %s for resource %q", path, name)
		files = append(files, f)
	}
	return files, revisions, nil
}

func openResource(path string) (*os.File, int64, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, os.ErrNotExist):
		return nil, 0, errors.New("there is no such file; give a file's path, or the number of a store's revision")
	case err != nil:
		return nil, 0, fault.Root(err)
	case !info.Mode().IsRegular():
		return nil, 0, errors.New("it is not a plain file; pack it into one")
	case info.Size() > charm.MaxResourceSize:
		return nil, 0, errors.Errorf("it is larger than the limit of %d GiB", charm.MaxResourceSize>>30)
	}
	f, err := os.Open(path)
	return f, info.Size(), err
}

func (files resourceFiles) close() {
	for _, f := range files {
		f.file.Close()
	}
}

func (files resourceFiles) check(meta charm.Meta) error {
	for _, f := range files {
		if err := cmp.Or(meta.CheckResource(f.name), f.err); err != nil {
			return err
		}
	}
	return nil
}

// announce has the controller check some files against a charm, and returns
// their pending ids.
func (files resourceFiles) announce(ctx context.Context, m *model, application, charmURL string) ([]string, error) {
	args, errOpen := params.PendingResourcesArgs{Tag: names.Application.Tag(application), CharmURL: charmURL}, error(nil)
	for _, f := range files {
		args.Resources, errOpen = append(args.Resources, params.CharmResource{Name: f.name, Origin: params.UploadOrigin}), cmp.Or(errOpen, f.err)
	}
	pending, err := rpc.Call(ctx, m.api, params.AddPendingResources, args)
	return pending.IDs, cmp.Or(err, errOpen)
}

// uploadPending stores files for a deployment or a refresh, and gives their ids by name.
func (a *app) uploadPending(ctx context.Context, m *model, application, charmURL string, files resourceFiles) (map[string]string, error) {
	if len(files) == 0 {
		return nil, nil
	}
	ids, err := files.announce(ctx, m, application, charmURL)
	byName := map[string]string{}
	for i := 0; err == nil && i < len(ids); i++ {
		byName[files[i].name] = ids[i]
		err = a.uploadResource(ctx, m, application, ids[i], files[i])
	}
	return byName, err
}

func (a *app) uploadResource(ctx context.Context, m *model, application, pendingID string, f resourceFile) error {
	progress := a.newProgress()
	defer progress.Close()
	progress.Set("Uploading resource " + f.name)
	return m.api.UploadResource(ctx, application, f.name, pendingID, io.NewSectionReader(f.file, 0, f.size))
}

func (a *app) attachResourceCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "attach-resource APP NAME=FILE|REVISION",
		Short:   "Give an application a file for one of its charm's resources",
		Long:    "Give an application a file for one of its charm's resources. Its units run upgrade-charm,\nunless it has those very bytes already.",
		Example: "  reeve attach-resource db software=./db-16.tar.gz",
		Args:    between(2, 2),
	}
	ref := modelFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		files, revisions, err := openResources(args[1:])
		defer files.close()
		if err := cmp.Or(checkNames(names.IsApplication, anApplication, args[0]), err); err != nil {
			return err
		}
		return a.inModel(cmd.Context(), *ref, func(ctx context.Context, m *model) error {
			origin, err := rpc.Call(ctx, m.api, params.GetCharmOrigin, params.GetApplicationArgs{Application: args[0]})
			if err != nil {
				return err
			}
			if len(revisions) > 0 {
				return attachRevisions(ctx, m, args[0], origin, revisions)
			}
			// Only so that a refusal comes before a long upload.
			if _, err := files.announce(ctx, m, args[0], origin.URL); err != nil {
				return err
			}
			return a.uploadResource(ctx, m, args[0], "", files[0])
		})
	}
	return cmd
}

func attachRevisions(ctx context.Context, m *model, application string, current params.CharmOriginResult, revisions map[string]int) error {
	args := params.PendingResourcesArgs{Tag: names.Application.Tag(application), CharmURL: current.URL, Origin: current.Origin}
	for name, revision := range revisions {
		args.Resources = append(args.Resources, params.CharmResource{Name: name, Origin: params.StoreOrigin, Revision: revision})
	}
	pending, err := rpc.Call(ctx, m.api, params.AddPendingResources, args)
	if err != nil {
		return err
	}
	ids := map[string]string{}
	for i, id := range pending.IDs {
		ids[args.Resources[i].Name] = id
	}
	_, err = rpc.Call(ctx, m.api, params.SetCharm, params.SetCharmArgs{Application: application, Resources: ids})
	return err
}

// shownResource has the keys of Juju's output.
type shownResource struct {
	ID          string    `json:"resourceid" yaml:"resourceid"`
	Application string    `json:"applicationId" yaml:"applicationId"`
	Name        string    `json:"name" yaml:"name"`
	Type        string    `json:"type" yaml:"type"`
	Path        string    `json:"path" yaml:"path"`
	Description string    `json:"description" yaml:"description"`
	Fingerprint string    `json:"fingerprint" yaml:"fingerprint"`
	Size        int64     `json:"size" yaml:"size"`
	Origin      string    `json:"origin" yaml:"origin"`
	Revision    string    `json:"revision,omitempty" yaml:"revision,omitempty"`
	Used        bool      `json:"used" yaml:"used"`
	Timestamp   time.Time `json:"timestamp,omitzero" yaml:"timestamp,omitempty"`
	Username    string    `json:"username,omitempty" yaml:"username,omitempty"`
}

func (a *app) resourcesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "resources APP|UNIT",
		Aliases: []string{"list-resources"},
		Short:   "List the resources of an application, or those that a unit is given",
		Example: "  reeve resources db\n  reeve resources db/0 --format json",
		Args:    between(1, 1),
	}
	ref, out := modelFlag(cmd), a.outputFlags(cmd, formatTabular, formatJSON, formatYAML)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		resources, err := a.listResources(cmd.Context(), *ref, args[0])
		if err != nil {
			return err
		}
		shown, table := []shownResource{}, display.NewTable("Resource", "Type", "File", "Bytes", "SHA-384", "Supplied by", "Since")
		for _, r := range resources {
			s := shownResource{
				ID: r.ID, Application: r.Application, Name: r.Name, Type: r.Type, Path: r.Path, Description: r.Description, Origin: r.Origin,
				Fingerprint: hex.EncodeToString(r.Fingerprint), Size: r.Size, Used: !r.Timestamp.IsZero(), Timestamp: r.Timestamp, Username: r.Username,
			}
			supplier := s.Username
			if r.Origin == params.StoreOrigin {
				s.Revision = strconv.Itoa(r.Revision)
				supplier = "store, revision " + s.Revision
			}
			if shown = append(shown, s); s.Used {
				table.Row(s.Name, s.Type, s.Path, s.Size, s.Fingerprint[:min(len(s.Fingerprint), 12)], supplier, s.Timestamp.Local().Format(time.DateTime))
			} else {
				table.Row(s.Name, s.Type, s.Path, "-", "-", "-", "-")
			}
		}
		if len(shown) == 0 && out.format == formatTabular {
			a.infof("%s has no resources.", args[0])
		}
		var value any = map[string]any{"resources": shown}
		if names.IsUnit(args[0]) {
			value = shown
		}
		return out.write(value, func() string { return table.Render(out.color()) })
	}
	return cmd
}

func (a *app) listResources(ctx context.Context, ref, name string) ([]params.Resource, error) {
	application := name
	if names.IsUnit(name) {
		application = names.ApplicationOf(name)
	} else if err := checkNames(names.IsApplication, "the name of an application or a unit", name); err != nil {
		return nil, err
	}
	listed, err := callModel(ctx, a, ref, params.ListResources, params.Entities{Entities: []params.Entity{{Tag: names.Application.Tag(application)}}})
	if err != nil {
		return nil, err
	}
	for _, result := range listed.Results {
		if result.Error != nil {
			return nil, result.Error
		} else if name == application {
			return result.Resources, nil
		}
		for _, unit := range result.Units {
			if unit.Tag == names.Unit.Tag(name) {
				return unit.Resources, nil
			}
		}
	}
	return nil, refusef(errors.NotFound, "unit %q not found; `reeve status` lists them", name)
}
