package cli

import (
	"cmp"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/juju/errors"
	"github.com/spf13/cobra"

	"github.com/reeve-project/reeve/internal/charm"
	"github.com/reeve-project/reeve/internal/charmhub"
	"github.com/reeve-project/reeve/internal/params"
)

// isStoreName reports whether an argument is not a path. A bare word never is, so that
// what a command deploys does not depend on the folder that it runs in.
func isStoreName(arg string) bool {
	isFile := slices.Contains([]string{".charm", ".bundle", ".zip", ".yaml", ".yml"}, filepath.Ext(arg))
	return strings.HasPrefix(arg, charmhub.Scheme) || !isFile && !strings.HasPrefix(arg, ".") && !strings.Contains(arg, "/")
}

// releaseFlags adds the flags that storeFlagsOf reads.
func releaseFlags(cmd *cobra.Command) {
	channelFlag(cmd)
	cmd.Flags().Int("revision", -1, "the `number` of a revision in the store, in place of the channel's latest")
	cmd.Flags().Lookup("revision").DefValue = "0" // Help would offer -1.
}

func channelFlag(cmd *cobra.Command) *string {
	return cmd.Flags().String("channel", "", "the store's `channel`, as [TRACK/]RISK")
}

// storeFlagsOf returns the channel and the revision that were asked for.
func storeFlagsOf(cmd *cobra.Command) (ref params.StoreRef, _ error) {
	ref.Channel, _ = cmd.Flags().GetString("channel")
	if _, err := charmhub.ParseChannel(ref.Channel); err != nil {
		return ref, usagef("%v", err)
	}
	if revision, err := cmd.Flags().GetInt("revision"); err == nil && revision >= 0 {
		ref.Revision = &revision
	} else if revision < -1 {
		return ref, usagef("--revision must be 0 or more")
	}
	return ref, nil
}

// storeRefOf adds a name to those flags.
func storeRefOf(cmd *cobra.Command, arg string) (params.StoreRef, error) {
	ref, err := storeFlagsOf(cmd)
	named, errName := charmhub.ParseRef(arg)
	if errName != nil {
		return ref, usagef("%v", errName)
	} else if ref.Revision != nil && named.Revision != nil {
		return ref, usagef("%s names a revision already; leave out --revision", arg)
	}
	ref.Name, ref.Base, ref.Revision = named.Name, params.Base(named.Base), cmp.Or(ref.Revision, named.Revision)
	return ref, err
}

// readCharmFlags reads what goes with a charm: a name, a path, or nothing for an
// application's own. Only a name gives the ref one. Even after an error, close the files.
func readCharmFlags(cmd *cobra.Command, arg string, resources []string) (params.StoreRef, resourceFiles, error) {
	ref, errRef := storeFlagsOf(cmd)
	if arg != "" && isStoreName(arg) {
		if ref, errRef = storeRefOf(cmd, arg); exists(filepath.Join(arg, "metadata.yaml")) {
			errRef = errors.Errorf("%s is also a charm's folder here; write ./%[1]s for that, or ch:%[1]s for the store's", arg)
		}
	}
	files, revisions, err := openResources(resources)
	if ref.Resources = revisions; arg != "" && !isStoreName(arg) && asksStore(ref) {
		errRef = usagef("--channel, --revision and a resource's revision are for a store's charm, and %s is a path", arg)
	}
	return ref, files, cmp.Or(errRef, err)
}

func asksStore(ref params.StoreRef) bool {
	return ref.Name != "" || ref.Channel != "" || ref.Revision != nil || len(ref.Resources) > 0
}

// charmArchive is an open archive that has been checked.
type charmArchive struct {
	*os.File
	size int64
	meta charm.Meta
}

// openCharm reads the charm that an argument names. verb says what it is for.
func openCharm(path, verb string) (*charmArchive, error) {
	f, err := archiveOf(path)
	if errors.Is(err, os.ErrNotExist) && !exists(path) {
		return nil, errors.Errorf("there is no charm at %s; give the path of its folder or .charm file", path)
	} else if err != nil {
		return nil, errors.Annotatef(err, "cannot %s %s", verb, path)
	}
	archive := &charmArchive{File: f}
	if archive.size, err = f.Seek(0, io.SeekEnd); err == nil {
		archive.meta, err = charm.ReadArchive(f, archive.size)
	}
	if err != nil {
		f.Close()
		return nil, errors.Annotatef(err, "cannot %s %s", verb, path)
	}
	return archive, nil
}

// archiveOf opens an archive, or packs a folder into one.
func archiveOf(path string) (*os.File, error) {
	switch info, err := os.Stat(path); {
	case err != nil:
		return nil, err
	case info.Mode().IsRegular():
		return os.Open(path)
	case !info.IsDir():
		return nil, errors.New("it is neither a folder nor a plain file")
	}
	f, err := os.CreateTemp("", "reeve-*.charm")
	if err != nil {
		return nil, err
	}
	// Without a name it cannot be left behind, nor packed into itself.
	if err = os.Remove(f.Name()); err == nil {
		err = charm.Pack(path, f)
	}
	if err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}
