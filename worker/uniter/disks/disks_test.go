package disks

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/juju/errors"
	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"

	"github.com/reeve-project/reeve/internal/storage"
)

const namespaceEnv = "REEVE_TEST_OWN_MOUNTS"

// TestMain runs the tests again in a mount namespace of their own, if it may.
func TestMain(m *testing.M) {
	if os.Getenv(namespaceEnv) == "" {
		cmd := exec.Command("/proc/self/exe", os.Args[1:]...)
		cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), namespaceEnv+"=1"), os.Stdout, os.Stderr
		cmd.SysProcAttr = &syscall.SysProcAttr{Unshareflags: unix.CLONE_NEWNS}
		if cmd.Start() == nil {
			_ = cmd.Wait()
			os.Exit(cmd.ProcessState.ExitCode())
		}
	}
	m.Run()
}

// rig is a unit's storage, on a machine that is a folder.
type rig struct {
	*testing.T
	Set
	root string
	host *Host
}

func plainRig(t *testing.T) *rig {
	root, err := filepath.EvalSymlinks(t.TempDir())
	r := &rig{T: t, root: root, Set: Of(filepath.Join(root, "unit"))}
	r.check(err)
	return r
}

func mountingRig(t *testing.T) *rig {
	if os.Getenv(namespaceEnv) == "" {
		t.Skip("this user cannot make a mount namespace")
	}
	r := plainRig(t)
	r.host = &Host{Mounts: r.path("mounts"), Devices: r.path("devices")}
	// Shared, as systemd makes a machine's root.
	r.check(unix.Mount(r.root, r.root, "", unix.MS_BIND, ""))
	r.check(unix.Mount("", r.root, "", unix.MS_SHARED, ""))
	t.Cleanup(func() {
		r.dropLoops()
		r.check(unix.Unmount(r.root, unix.MNT_DETACH))
	})
	return r
}

func (r *rig) needLoops() {
	for _, program := range []string{"losetup", "mkfs.ext4"} {
		if _, err := exec.LookPath(program); err != nil {
			r.Skip(err)
		}
	}
	if err := unix.Access("/dev/loop-control", unix.W_OK); err != nil {
		r.Skipf("no loop devices: %v", err)
	}
}

func (r *rig) path(name string) string { return filepath.Join(r.root, name) }

func (r *rig) check(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) fails(err error, text string) {
	r.Helper()
	if err == nil || !strings.Contains(err.Error(), text) || strings.Contains(err.Error(), "\n") {
		r.Fatalf("got error %v, want one line with %q", err, text)
	}
}

func (r *rig) ensure(spec storage.Spec) string {
	r.Helper()
	location, err := r.Ensure(r.Context(), spec, r.host)
	r.check(err)
	return location
}

func (r *rig) refuses(spec storage.Spec, text string) {
	r.Helper()
	_, err := r.Ensure(r.Context(), spec, r.host)
	r.fails(err, text)
}

func (r *rig) write(path string) {
	r.Helper()
	r.check(os.MkdirAll(filepath.Dir(path), 0o755))
	r.check(os.WriteFile(path, []byte("precious"), 0o600))
}

func (r *rig) expect(path string, there bool) {
	r.Helper()
	if _, err := os.Lstat(path); there != (err == nil) {
		r.Fatalf("%s: got %v, but want it there: %v", path, err, there)
	}
}

func (r *rig) mounts() (points []string) {
	all, err := mountinfo.GetMounts(mountinfo.PrefixFilter(r.root))
	r.check(err)
	for _, m := range all {
		if m.Mountpoint != r.root {
			points = append(points, m.Mountpoint)
		}
	}
	return points
}

// loops lists the devices whose images are the rig's, deleted ones included.
func (r *rig) loops() (devices []string) {
	files, _ := filepath.Glob("/sys/block/loop*/loop/backing_file")
	for _, file := range files {
		if image, _ := os.ReadFile(file); strings.HasPrefix(string(image), r.root+"/") {
			devices = append(devices, "/dev/"+strings.Split(file, "/")[3])
		}
	}
	return devices
}

func (r *rig) dropLoops() {
	for _, device := range r.loops() {
		r.check(exec.Command("losetup", "--detach", device).Run())
	}
}

// reboot loses all that a machine holds only in memory.
func (r *rig) reboot() {
	for len(r.mounts()) > 0 {
		r.check(unix.Unmount(r.mounts()[0], unix.MNT_DETACH))
	}
	r.dropLoops()
	r.check(os.RemoveAll(r.host.Devices))
}

func (r *rig) expectClean() {
	r.Helper()
	if ids, err := r.List(); len(ids)+len(r.mounts())+len(r.loops()) > 0 || err != nil {
		r.Fatalf("left: storage %v (%v), mounts %v, loop devices %v", ids, err, r.mounts(), r.loops())
	}
}

func filesystem(id, pool, path string) storage.Spec {
	return storage.Spec{ID: id, Kind: storage.Filesystem, Pool: pool, Size: 8, Path: path}
}

func TestAHostThatIsNotOursGetsOnlyPlainFolders(t *testing.T) {
	r := plainRig(t)
	r.write(r.path("outside/file"))
	for _, pool := range storage.Pools() {
		location := r.ensure(filesystem(pool+"/0", pool, r.path("srv")))
		if !strings.HasPrefix(location, r.path("unit")+"/") {
			t.Errorf("%s is outside the unit's folder", location)
		}
		r.write(location + "/locked/file")
		r.check(os.Chmod(location+"/locked", 0o500))
		r.check(os.Symlink(r.path("outside"), location+"/link"))
	}
	r.refuses(storage.Spec{ID: "disk/3", Kind: storage.Block, Pool: storage.Loop, Size: 8}, "the local cloud has no block devices")
	r.refuses(filesystem("../0", storage.RootFS, ""), "is not the id")
	if _, err := r.Find("disk/3"); !errors.Is(err, errors.NotFound) || len(r.mounts())+len(r.loops()) > 0 {
		t.Errorf("got %v, mounts %v and loop devices %v", err, r.mounts(), r.loops())
	}
	r.expect(r.path("srv"), false)
	r.check(freeAll(t, r.Set))
	r.expectClean()
	r.expect(r.path("outside/file"), true)
}

func TestLostDataIsNotReplacedByAnEmptyFolder(t *testing.T) {
	r, spec := plainRig(t), filesystem("data/0", storage.RootFS, "")
	r.check(os.Remove(r.ensure(spec)))
	r.refuses(spec, "its data cannot be found")
}

func TestAFilesystemComesBackAfterARebootAndGoesWithoutTrace(t *testing.T) {
	for _, pool := range storage.Pools() {
		t.Run(pool, func(t *testing.T) {
			r := mountingRig(t)
			if pool == storage.Loop {
				r.needLoops()
			}
			spec := filesystem("data/0", pool, r.path("srv/my data"))
			location := r.ensure(spec)
			r.write(location + "/file")
			if before := len(r.mounts()); r.ensure(spec) != spec.Path || len(r.mounts()) != before {
				t.Fatalf("it is at %s, with mounts %v", location, r.mounts())
			}
			if err := os.WriteFile(location+"/big", make([]byte, 9<<20), 0o600); errors.Is(err, unix.ENOSPC) == (pool == storage.RootFS) {
				t.Errorf("writing past its size: got %v", err)
			}

			r.reboot()
			r.expect(location+"/file", false)
			r.ensure(storage.Spec{ID: spec.ID})
			r.expect(location+"/file", pool != storage.TmpFS)

			r.check(r.Free(t.Context(), spec.ID, false))
			r.expectClean()
			r.expect(r.path("srv"), false)
		})
	}
}

func TestABlockDeviceKeepsItsNameAndData(t *testing.T) {
	r, spec := mountingRig(t), storage.Spec{ID: "disk/1", Kind: storage.Block, Pool: storage.Loop, Size: 2}
	r.needLoops()
	location := r.ensure(spec)
	r.check(os.WriteFile(location, []byte("precious"), 0))
	// As after a crash between the two steps.
	r.check(os.Remove(location))
	if r.ensure(spec); len(r.loops()) != 1 {
		t.Fatalf("got devices %v", r.loops())
	}
	r.reboot()
	other := r.ensure(storage.Spec{ID: "disk/2", Kind: storage.Block, Pool: storage.Loop, Size: 1, ReadOnly: true})
	if os.WriteFile(other, []byte("x"), 0) == nil {
		t.Error("a read-only device was written to")
	}
	r.ensure(spec)
	data, err := os.ReadFile(location)
	if info, _ := os.Stat(location); err != nil || len(data) != 2<<20 || string(data[:8]) != "precious" || info.Mode()&os.ModeDevice == 0 {
		t.Fatalf("got %d bytes, %v", len(data), err)
	}
	r.refuses(storage.Spec{ID: "disk/3", Kind: storage.Block, Pool: storage.Loop, Size: storage.MaxSize}, "it needs 1P, but")
	r.check(freeAll(t, r.Set))
	r.expectClean()
	r.expect(r.host.Devices, false)
}

func TestAReadOnlyFilesystemRefusesWrites(t *testing.T) {
	r, spec := mountingRig(t), filesystem("data/0", storage.RootFS, "")
	spec.ReadOnly = true
	if err := os.WriteFile(r.ensure(spec)+"/file", nil, 0o600); !errors.Is(err, unix.EROFS) {
		t.Errorf("got %v", err)
	}
	r.check(freeAll(t, r.Set))
	r.expect(r.host.Mounts, false)
}

func TestWhatWasAtALocationIsNeitherHiddenNorDeleted(t *testing.T) {
	r := mountingRig(t)
	r.write(r.path("full/file"))
	r.refuses(filesystem("full/0", storage.TmpFS, r.path("full")), "is not empty")

	r.check(os.Mkdir(r.path("real"), 0o755))
	r.check(os.Symlink(r.path("real"), r.path("link")))
	r.write(r.ensure(filesystem("first/1", storage.RootFS, r.path("link"))) + "/file")
	r.refuses(filesystem("second/2", storage.RootFS, r.path("real")), "something else is mounted")
	r.check(r.Free(t.Context(), "second/2", true))
	r.expect(r.path("real/file"), true)

	r.reboot()
	r.write(r.path("real/early"))
	r.ensure(storage.Spec{ID: "first/1"})
	r.check(freeAll(t, r.Set))
	r.expectClean()
	r.expect(r.path("full/file"), true)
	r.expect(r.path("link/early"), true)
}

func TestStorageInUseIsFreedOnlyByForce(t *testing.T) {
	r := mountingRig(t)
	location := r.ensure(filesystem("data/0", storage.RootFS, ""))
	file, err := os.Create(location + "/file")
	r.check(err)
	defer file.Close()
	r.fails(r.Free(t.Context(), "data/0", false), "still in use")
	r.expect(location+"/file", true)
	r.check(freeAll(t, r.Set))
	r.expectClean()
}

func TestNothingIsDeletedThroughACharmsOwnMount(t *testing.T) {
	r := mountingRig(t)
	r.write(r.path("outside/file"))
	mountInside := func(location string) string {
		r.check(os.Mkdir(location+"/inside", 0o755))
		r.check(unix.Mount(r.path("outside"), location+"/inside", "", unix.MS_BIND, ""))
		return location + "/inside"
	}
	mountInside(r.ensure(filesystem("data/0", storage.RootFS, "")))
	r.check(freeAll(t, r.Set))
	r.expect(r.path("outside/file"), true)

	r.host = nil
	inside := mountInside(r.ensure(filesystem("data/1", storage.RootFS, "")))
	r.fails(freeAll(t, r.Set), "something else is mounted")
	r.check(unix.Unmount(inside, 0))
	r.check(freeAll(t, r.Set))
	r.expectClean()
	r.expect(r.path("outside/file"), true)
}

func freeAll(t *testing.T, s Set) error {
	ids, err := s.List()
	for _, id := range ids {
		if failed := s.Free(t.Context(), id, true); err == nil {
			err = failed
		}
	}
	return err
}
