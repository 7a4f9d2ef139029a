package cli

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/hex"
	"hash"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/juju/errors"

	"github.com/reeve-project/reeve/internal/bundle"
	"github.com/reeve-project/reeve/internal/fault"
	"github.com/reeve-project/reeve/internal/params"
	"github.com/reeve-project/reeve/internal/yamlfile"
)

const bundleFileName = "bundle.yaml"

// bundleSource is where a bundle's own files are.
type bundleSource struct {
	// name is that of its bundle.yaml.
	name string
	// archive is set for a bundle that came as one. Others wrote that, so it may name
	// nothing outside itself.
	archive fs.FS
}

// isBundlePath reports whether an argument is a bundle's file or folder.
func isBundlePath(path string) bool {
	switch strings.ToLower(filepath.Ext(path)) {
	case ".yaml", ".yml", ".json", ".bundle":
		return true
	}
	return !isStoreName(path) && exists(filepath.Join(path, bundleFileName))
}

func bundleAt(path string) (bundleSource, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path = filepath.Join(path, bundleFileName)
	}
	if filepath.Ext(path) != ".bundle" {
		return bundleSource{name: filepath.Clean(path)}, nil
	}
	data, err := readLimited(os.DirFS(filepath.Dir(path)), filepath.Base(path))
	if err != nil {
		return bundleSource{}, errors.Annotatef(err, "cannot read %s", path)
	}
	return bundleIn(path, data)
}

func bundleIn(name string, archive []byte) (bundleSource, error) {
	files, err := zip.NewReader(bytes.NewReader(archive), int64(len(archive)))
	if err != nil {
		return bundleSource{}, errors.Errorf("%s is not a bundle's zip archive; if it is YAML, give it a name that ends in .yaml", name)
	}
	return bundleSource{filepath.Join(name, bundleFileName), files}, nil
}

// confines reports whether a file is the archive's.
func (s bundleSource) confines(file string) bool { return s.archive != nil && file == s.name }

func (s bundleSource) open(from, path string) ([]byte, error) {
	if !s.confines(from) {
		return readLimited(os.DirFS(filepath.Dir(path)), filepath.Base(path))
	}
	if inside, ok := strings.CutPrefix(path, filepath.Dir(s.name)+"/"); ok {
		return readLimited(s.archive, inside)
	}
	return nil, errOutsideArchive()
}

func errOutsideArchive() error {
	return errors.New("a bundle's archive may not use this machine's files; name them in an overlay")
}

func readLimited(files fs.FS, name string) ([]byte, error) {
	switch info, err := fs.Stat(files, name); {
	case err != nil:
		return nil, fault.Root(err)
	case !info.Mode().IsRegular():
		return nil, errors.New("it is not a plain file")
	case uint64(info.Size()) > yamlfile.MaxSize: // A zip's header can give a negative one.
		return nil, errors.Errorf("it is larger than the limit of %d MiB", yamlfile.MaxSize>>20)
	}
	data, err := fs.ReadFile(files, name)
	return data, fault.Root(err)
}

// openedBundle is a bundle with all that it names on this machine.
type openedBundle struct {
	params.Bundle
	// These two are by path.
	charms    map[string]*charmArchive
	resources map[string]resourceFile
	// faults are those that can be seen from here.
	faults bundle.Faults
}

// openBundle fails only for a bundle that cannot be read at all. Close the result.
func (a *app) openBundle(source bundleSource, flags *bundleFlags) (*openedBundle, error) {
	if _, err := bundle.ParseMachineMap(flags.mapMachines); err != nil {
		return nil, usagef("--map-machines: %v", err)
	}
	o := &openedBundle{charms: map[string]*charmArchive{}, resources: map[string]resourceFile{}, Bundle: params.Bundle{
		Included: map[string][]byte{}, Charms: map[string]params.BundleCharm{}, Resources: map[string]string{}, MapMachines: flags.mapMachines,
	}}
	var files []bundle.File
	for _, name := range append([]string{source.name}, flags.overlays...) {
		f, err := bundle.File{Name: expandHome(name)}, error(nil)
		if source.confines(name) {
			f.Data, err = source.open(name, name)
		} else {
			f.Data, err = a.readFile(name)
		}
		if err != nil {
			o.faults.Add(bundle.Pos{}, "cannot read %s: %v", name, fault.Root(err))
		}
		files, o.Files = append(files, f), append(o.Files, params.BundleFile(f))
	}
	if len(o.faults) > 0 {
		return nil, o.failures(nil)
	}
	b, faults, _ := bundle.Read(files, func(from, path string) ([]byte, error) {
		data, err := source.open(from, path)
		if err == nil {
			o.Included[path] = data
		}
		return data, err
	})
	if o.faults = faults; b == nil {
		return nil, o.failures(nil)
	}
	add := func(at bundle.Pos, path string, open func(string) error) {
		if path != "" && source.confines(at.File) {
			o.faults.Check(at, errOutsideArchive())
		} else if path != "" {
			o.faults.Check(at, open(path))
		}
	}
	for _, app := range b.Sorted() {
		add(app.Charm.Pos, app.Charm.Value.Path, o.addCharm)
		for _, r := range app.Resources {
			add(r.Pos, r.Value.Path, o.addResource)
		}
	}
	return o, nil
}

func (o *openedBundle) addCharm(path string) error {
	if o.charms[path] != nil {
		return nil
	}
	explicit := path
	if filepath.IsLocal(path) {
		explicit = "./" + path
	}
	archive, err := openCharm(explicit, "deploy")
	if err != nil {
		return err
	}
	o.charms[path] = archive
	sum, err := checksum(sha256.New(), archive, archive.size)
	o.Charms[path] = params.BundleCharm{SHA256: sum, Meta: &archive.meta}
	return err
}

func (o *openedBundle) addResource(path string) (err error) {
	if o.Resources[path] != "" {
		return nil
	}
	var f resourceFile
	if f.file, f.size, err = openResource(path); err == nil {
		o.resources[path] = f
		o.Resources[path], err = checksum(sha512.New384(), f.file, f.size)
	}
	return errors.Annotatef(err, "cannot read %s", path)
}

func checksum(sum hash.Hash, file io.ReaderAt, size int64) (string, error) {
	_, err := io.Copy(sum, io.NewSectionReader(file, 0, size))
	return hex.EncodeToString(sum.Sum(nil)), err
}

func (o *openedBundle) close() {
	for _, archive := range o.charms {
		archive.Close()
	}
	for _, f := range o.resources {
		f.file.Close()
	}
}

// failures joins the faults found here with the controller's. Where both have one,
// the controller's only says that something was not sent.
func (o *openedBundle) failures(remote []params.BundleFault) failures {
	all := slices.Clone(o.faults)
	for _, wire := range remote {
		if f := bundleFault(wire); !slices.ContainsFunc(o.faults, func(own bundle.Fault) bool { return own.Pos == f.Pos }) {
			all = append(all, f)
		}
	}
	var failed failures
	for _, f := range all.Sorted() {
		failed = append(failed, f)
	}
	return failed
}

func bundleFault(f params.BundleFault) bundle.Fault {
	return bundle.Fault{Pos: bundle.Pos{File: f.File, Line: f.Line}, Cause: f.Cause}
}
